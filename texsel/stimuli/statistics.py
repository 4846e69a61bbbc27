"""The Portilla-Simoncelli texture statistics of a batch, and their seven groups."""

from collections.abc import Iterable
from dataclasses import dataclass, fields

import numpy as np

from texsel.arrays import Array, like, to_numpy
from texsel.devices import keep_work_arrays_on_the_heap
from texsel.errors import InputError, suggest
from texsel.stimuli.analysis import Fields, analyse, stacked
from texsel.stimuli.batches import checked_images, in_chunks
from texsel.stimuli.geometry import GROUPS, check_geometry


@dataclass(frozen=True, eq=False)
class TextureStatistics:
    """Statistics of n images, for S scales (finest first), K orientations and M x M lags.

    Units are those of Portilla and Simoncelli's code: second moments are not normalised, and
    amplitudes at scale s are 4**s times image units. Each comment gives that code's field.
    """

    pixel: Array  # (n, 6) mean, variance, skew, kurtosis, min, max; pixelStats
    lowpass_moments: Array  # (n, S + 1, 2) skew, kurtosis; pixelLPStats
    lowpass_autocovariance: Array  # (n, S + 1, M, M); autoCorrReal
    magnitude_autocovariance: Array  # (n, S, K, M, M); autoCorrMag
    magnitude_means: Array  # (n, S * K + 2) high-pass, bands, low-pass; magMeans
    magnitude_covariance: Array  # (n, S, K, K); cousinMagCorr
    magnitude_parent_covariance: Array  # (n, S - 1, K child, K parent); parentMagCorr
    real_covariance: Array  # (n, S, K, K); cousinRealCorr
    real_parent_covariance: Array  # (n, S - 1, K child, 2 * K parent); parentRealCorr
    residual_covariance: Array  # (n, 5, 5); the last slice of cousinRealCorr
    real_residual_covariance: Array  # (n, K, 5); the last slice of parentRealCorr
    highpass_variance: Array  # (n,); varianceHPR

    def __post_init__(self) -> None:
        """People build their own targets, and the compiled kernels do not check their bounds."""
        lags = tuple(np.shape(self.magnitude_autocovariance))
        if len(lags) != 5:
            raise InputError(f"magnitude_autocovariance has shape {lags}. Give (n, S, K, M, M).")
        n, s, k, m, _ = lags
        expected = {
            "pixel": (n, 6),
            "lowpass_moments": (n, s + 1, 2),
            "lowpass_autocovariance": (n, s + 1, m, m),
            "magnitude_autocovariance": (n, s, k, m, m),
            "magnitude_means": (n, s * k + 2),
            "magnitude_covariance": (n, s, k, k),
            "magnitude_parent_covariance": (n, s - 1, k, k),
            "real_covariance": (n, s, k, k),
            "real_parent_covariance": (n, s - 1, k, 2 * k),
            "residual_covariance": (n, 5, 5),
            "real_residual_covariance": (n, k, 5),
            "highpass_variance": (n,),
        }
        for name, shape in expected.items():
            if (found := tuple(np.shape(getattr(self, name)))) != shape:
                raise InputError(
                    f"{name} has shape {found}. Give {shape}, to fit the other fields."
                )

    def __len__(self) -> int:
        return len(self.pixel)

    def arrays(self) -> Fields:
        """Every field by name, as float64 NumPy arrays."""
        values = {field.name: to_numpy(getattr(self, field.name)) for field in fields(self)}
        return {name: array.astype(np.float64, copy=False) for name, array in values.items()}

    def group(self, name: str) -> Array:
        """One of `GROUPS` as an (n, k) matrix, without the entries that symmetry repeats."""
        check_groups([name])
        return like(_group_matrices(self.arrays())[name], self.pixel)

    def groups(self) -> dict[str, Array]:
        """All seven groups, each as an (n, k) matrix."""
        return {name: like(m, self.pixel) for name, m in _group_matrices(self.arrays()).items()}


def check_groups(names: Iterable[str]) -> frozenset[str]:
    """`names` as a set, each of them one of `GROUPS`."""
    chosen = [names] if isinstance(names, str) else list(names)
    for name in chosen:
        if name not in GROUPS:
            raise InputError(f"{name!r} is not a group of statistics. {suggest(str(name), GROUPS)}")
    return frozenset(chosen)


def _group_matrices(batch: Fields) -> Fields:
    def distinct_lags(table: np.ndarray) -> np.ndarray:
        lags = table.shape[-1] ** 2
        return table.reshape(*table.shape[:-2], lags)[..., lags // 2 :]

    # The diagonal is in energy_position already, as the lag of zero.
    rows, columns = np.triu_indices(batch["magnitude_covariance"].shape[-1], 1)
    members = {
        "marginal": [batch["pixel"], batch["lowpass_moments"]],
        "spectral": [batch["magnitude_means"], batch["highpass_variance"]],
        "linear_position": [distinct_lags(batch["lowpass_autocovariance"])],
        "linear_scale": [batch["real_parent_covariance"]],
        "energy_position": [distinct_lags(batch["magnitude_autocovariance"])],
        "energy_orientation": [batch["magnitude_covariance"][..., rows, columns]],
        "energy_scale": [batch["magnitude_parent_covariance"]],
    }
    return {
        name: np.concatenate([part.reshape(len(part), part[0].size) for part in parts], 1)
        for name, parts in members.items()
    }


def texture_statistics(
    images: Array, scales: int = 4, orientations: int = 4, neighborhood: int = 7
) -> TextureStatistics:
    """The statistics of (n, height, width) images, in float64."""
    pixels = checked_images(images)
    _, height, width = pixels.shape
    check_geometry(height, width, scales, orientations, neighborhood)
    keep_work_arrays_on_the_heap()

    def measure(chunk: range) -> list[Fields]:
        return [analyse(pixels[i], scales, orientations, neighborhood, np.float64) for i in chunk]

    batch = stacked(in_chunks(measure, pixels.shape))
    return TextureStatistics(**{name: like(values, images) for name, values in batch.items()})
