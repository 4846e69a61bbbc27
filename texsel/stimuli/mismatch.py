"""How far one image's statistics are from a target's, as one dimensionless number per group."""

import numpy as np

from texsel.stimuli.analysis import NEGLIGIBLE_VARIANCE, Fields


def _outer(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return first[..., :, None] * second[..., None, :]


def _spread(variances: np.ndarray, floor: float) -> np.ndarray:
    """Standard deviations, (scales, bands), with `floor` added to each variance in image units."""
    return np.sqrt(np.abs(variances) + floor * 16.0 ** np.arange(len(variances))[:, None])


def _lowpass_variances(image: Fields) -> np.ndarray:
    centre = image["lowpass_autocovariance"].shape[-1] // 2
    return image["lowpass_autocovariance"][:, centre, centre, None]


def _dimensionless(image: Fields, floor: float, present: np.ndarray) -> Fields:
    """Each group as a vector of correlations and logarithms; `present` picks low-pass moments."""
    lowpass = _spread(_lowpass_variances(image), floor)
    magnitude = _spread(image["magnitude_covariance"].diagonal(0, 1, 2), floor)
    real = _spread(image["real_covariance"].diagonal(0, 1, 2), floor)
    # On its child's grid a parent has a quarter of the amplitude. Doubling a phase keeps the power.
    parent_magnitude, doubled = magnitude[1:] / 4, np.tile(real[1:], 2) / 4
    mean, variance, skew, kurtosis = image["pixel"][:4]
    skews, kurtoses = image["lowpass_moments"][present].T
    # The first and last means belong to the residuals, and synthesis does not impose them.
    band_means = image["magnitude_means"][1:-1].reshape(real.shape)
    members = {
        "marginal": [mean, np.log(variance) / 2, skew, skews, np.log([kurtosis, *kurtoses])],
        "spectral": [
            np.log(_spread(band_means**2, floor)),
            np.log(abs(image["highpass_variance"]) + floor) / 2,
        ],
        "linear_position": [
            image["lowpass_autocovariance"] / lowpass[..., None] ** 2,
            np.log(lowpass),
        ],
        "linear_scale": [image["real_parent_covariance"] / _outer(real[:-1], doubled)],
        "energy_position": [image["magnitude_autocovariance"] / magnitude[..., None, None] ** 2],
        "energy_orientation": [
            image["magnitude_covariance"] / _outer(magnitude, magnitude),
            np.log(magnitude),
        ],
        "energy_scale": [
            image["magnitude_parent_covariance"] / _outer(magnitude[:-1], parent_magnitude)
        ],
    }
    return {name: np.concatenate([np.ravel(p) for p in parts]) for name, parts in members.items()}


def group_errors(
    reached: Fields, target: Fields, floor: float = NEGLIGIBLE_VARIANCE
) -> dict[str, float]:
    """The RMS dimensionless difference in each group, or NaN for an empty group.

    Both sets of statistics are in units where the target has unit variance. Bands with less
    variance than `floor` count for little, so a periodic target's empty bands give finite errors.
    """
    variances = _lowpass_variances(target).ravel()
    present = variances > floor * 16.0 ** np.arange(len(variances))
    ours, theirs = _dimensionless(reached, floor, present), _dimensionless(target, floor, present)
    squares = {name: (ours[name] - theirs[name]) ** 2 for name in theirs}
    return {name: float(np.sqrt(s.mean())) if s.size else np.nan for name, s in squares.items()}
