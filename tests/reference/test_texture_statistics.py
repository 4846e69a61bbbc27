"""Our statistics against `textureAnalysis(im, 4, 4, 7)` of Portilla and Simoncelli's textureSynth.

data/{brick,grass,gravel}.npz hold its output under GNU Octave 7.3.0, with its dither turned off,
for the CC0 scikit-image photographs that `photograph` rebuilds.
"""

from pathlib import Path

import numpy as np
import pytest
import skimage.data

from texsel.stimuli.statistics import texture_statistics


def photograph(name):
    centre = getattr(skimage.data, name)()[128:384, 128:384]
    return np.floor(centre.reshape(128, 2, 128, 2).mean((1, 3)) + 0.5)


def slices(matrices, size, count):
    """Matrices as the slices of a zero-padded MATLAB array."""
    padded = np.zeros((size, size, count))
    for index, matrix in enumerate(matrices):
        padded[: matrix.shape[0], : matrix.shape[1], index] = matrix
    return padded


def matlab_layout(s):
    return {
        "pixelStats": s["pixel"],
        "pixelLPStats": s["lowpass_moments"],
        "autoCorrReal": s["lowpass_autocovariance"].transpose(1, 2, 0),
        "autoCorrMag": s["magnitude_autocovariance"].transpose(2, 3, 0, 1),
        "magMeans": s["magnitude_means"],
        "cousinMagCorr": slices(s["magnitude_covariance"], 4, 5),
        "parentMagCorr": slices(s["magnitude_parent_covariance"], 4, 4),
        "cousinRealCorr": slices([*s["real_covariance"], s["residual_covariance"]], 8, 5),
        "parentRealCorr": slices(
            [*s["real_parent_covariance"], s["real_residual_covariance"]], 8, 4
        ),
        "varianceHPR": s["highpass_variance"],
    }


@pytest.mark.parametrize("name", ["brick", "grass", "gravel"])
def test_every_entry_matches_the_original_code(name):
    batch = texture_statistics(photograph(name)[None]).arrays()
    ours = matlab_layout({field: values[0] for field, values in batch.items()})
    with np.load(Path(__file__).parent / "data" / f"{name}.npz") as reference:
        assert set(ours) == set(reference)
        for field, values in ours.items():
            np.testing.assert_allclose(values, reference[field], 1e-6, 1e-9, err_msg=field)
