"""Small changes that give signals a target statistic, one kind of statistic per function.

Shapes are those of `measuring`. Signals are float32, and statistics are float64.
"""

from functools import lru_cache

import numpy as np

from texsel.arrays import like
from texsel.devices import namespace
from texsel.stimuli.kernels import (
    TINY,
    add_products,
    kernel,
    or_on_gpu,
    sandwich,
    solve_ridge,
    symmetric_power,
)
from texsel.stimuli.measuring import autocovariance, covariance, lag_waves, moments

REGRESSION_RIDGE = 1e-4  # as a share of the predictors' total variance
MOMENT_RIDGE = 1e-3
LARGEST_MOMENT_STEP = 0.2  # RMS change, in standard deviations


@lru_cache
def _lag_pairs(reach: int) -> np.ndarray:
    """Flat indices (2, lags, lags) of `l + k` and `l - k` in a table that reaches twice as far.

    Only lag zero and the lags after it are listed, because the others mirror them.
    """
    side, wide = 2 * reach + 1, 4 * reach + 1
    y, x = np.divmod(np.arange(side * side // 2, side * side), side)
    offsets = (y - reach) * wide + x - reach
    return wide**2 // 2 + np.stack([offsets[:, None] + offsets, offsets[:, None] - offsets])


@lru_cache(maxsize=128)
def _lags_to_power(rows: int, columns: int, reach: int) -> tuple[np.ndarray, np.ndarray]:
    down, across = lag_waves(rows, columns, reach)
    return down.T.astype(np.float32, order="C"), across.astype(np.float32)


@kernel
def _lag_systems(
    have: np.ndarray, want: np.ndarray, pairs: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each signal's equations for its taps, in correlations, and its ratio of variances.

    Multiplying a power spectrum by `1 + sum_k h[k] cos(k . w)` adds `sum_k h[k] (have[l + k] +
    have[l - k]) / 2` to the autocovariance at lag l. `have` and `want` are (n, flat lags).
    """
    count, lags = len(have), pairs.shape[1]
    systems, missing = np.empty((count, lags, lags)), np.empty((count, 1, lags))
    ratios = np.empty(count)
    for b in range(count):
        variance, wanted = have[b, pairs[0, 0, 0]] + TINY, abs(want[b, lags - 1]) + TINY
        ratios[b] = wanted / variance
        for i in range(lags):
            for k in range(lags):
                systems[b, i, k] = (
                    (have[b, pairs[0, i, k]] + have[b, pairs[1, i, k]]) / variance / 2
                )
            missing[b, 0, i] = want[b, lags - 1 + i] / wanted - systems[b, i, 0]
    return systems, missing, ratios


@kernel
def _symmetric_taps(taps: np.ndarray, ratios: np.ndarray) -> np.ndarray:
    """The power gain `ratio * (1 + sum_k h[k] cos(k . w))` as taps over all lags, flat."""
    count, _, lags = taps.shape
    table = np.zeros((count, 2 * lags - 1), np.float32)
    for b in range(count):
        table[b, lags - 1] = ratios[b]
        for k in range(lags):
            table[b, lags - 1 + k] += ratios[b] * taps[b, 0, k] / 2
            table[b, lags - 1 - k] += ratios[b] * taps[b, 0, k] / 2
    return table


@or_on_gpu
@kernel
def _apply_power_gain(spectra: np.ndarray, gain: np.ndarray, step: float) -> None:
    moved, kept = np.float32(step), np.float32(1 - step)
    for n in range(len(spectra)):
        flat, power = spectra[n].ravel(), gain[n].ravel()
        for p in range(len(flat)):
            # A negative power means that the target is out of reach in one step.
            factor = kept + moved * np.sqrt(abs(power[p]))
            flat[p] = complex(flat[p].real * factor, flat[p].imag * factor)


def match_autocovariance(
    spectra: np.ndarray, target: np.ndarray, ridge: float, step: float
) -> None:
    """Filter `spectra` in place towards autocovariances (n, M, M), by a share `step`.

    Oversampled bands make the equations nearly singular. `ridge` is the share of the variance
    that is added to their diagonal.
    """
    count, reach = len(target), target.shape[1] // 2
    have = autocovariance(spectra, 2 * reach).reshape(count, -1)
    systems, missing, ratios = _lag_systems(have, target.reshape(count, -1), _lag_pairs(reach))
    solutions = solve_ridge(systems, missing, np.full(count, ridge))
    taps = _symmetric_taps(solutions, ratios).reshape(target.shape)
    down, across = _lags_to_power(spectra.shape[1], spectra.shape[2], reach)
    _apply_power_gain(spectra, sandwich(like(taps, spectra), down, across), step)


def regression(predictors: np.ndarray, covariances: np.ndarray) -> np.ndarray:
    """The weights of the mixtures of `predictors` that have these `covariances` with them."""
    gram = covariance(predictors, predictors)
    return solve_ridge(gram, covariances, REGRESSION_RIDGE * gram.trace(0, 1, 2))


def mixture(*terms: tuple[np.ndarray, np.ndarray]) -> np.ndarray:
    """The sum of `weights @ bands` over `(weights, bands)` pairs."""
    weights, bands = terms[0]
    shape = *weights.shape[:2], bands.shape[2]
    total = namespace(bands).zeros(shape, dtype=bands.dtype, device=bands.device)
    for weights, bands in terms:
        add_products(total, weights.astype(np.float32), bands)
    return total


def _recolouring(have: np.ndarray, want: np.ndarray) -> np.ndarray:
    return symmetric_power(want, 0.5) @ symmetric_power(have, -0.5)


def match_covariances(
    bands: np.ndarray,
    target: np.ndarray | None,
    parents: np.ndarray | None,
    parent_target: np.ndarray | None,
) -> np.ndarray:
    """Mixtures of `bands` and `parents` with target covariances among them and with the parents.

    A `target` of None keeps the covariances among the bands as they are.
    """
    have = covariance(bands, bands)
    want = have if target is None else target
    if parents is None or parent_target is None:
        return mixture((_recolouring(have, want), bands))
    cross = covariance(bands, parents)
    slopes = regression(parents, np.concatenate([cross, parent_target], 1))
    slope, want_slope = slopes[:, : bands.shape[1]], slopes[:, bands.shape[1] :]
    # What the parents predict is replaced outright, and only the rest is recoloured.
    own = _recolouring(have - slope @ cross.mT, want - want_slope @ parent_target.mT)
    return mixture((own, bands), (want_slope - own @ slope, parents))


@or_on_gpu
@kernel
def magnitude_change(
    bands: np.ndarray,
    old: tuple[np.ndarray, np.ndarray],
    new: tuple[np.ndarray, np.ndarray],
    step: float,
) -> np.ndarray:
    """The change to complex `bands` that moves their magnitudes and keeps their phases.

    `old` and `new` are centred magnitudes with their means. No magnitude goes below zero.
    """
    change = np.empty(bands.shape, bands.dtype)
    for n, k in np.ndindex(bands.shape[:2]):
        z, out, have, want = bands[n, k], change[n, k], old[0][n, k], new[0][n, k]
        mean, shift = old[1][n, k], new[1][n, k] - old[1][n, k]
        # The floor covers the rounding of a small magnitude when its mean was removed.
        floor = np.float32(1e-6 * mean + TINY)
        for p in range(len(z)):
            move = np.float32(step) * (want[p] - have[p] + shift)
            gain = max(move / (abs(have[p] + mean) + floor), np.float32(-1))
            out[p] = complex(z[p].real * gain, z[p].imag * gain)
    return change


@kernel
def _moment_step(raw: np.ndarray, skew: float, kurtosis: float) -> tuple[float, ...]:
    """The cubic in z = x / sd that is one damped Newton step towards a skew and a kurtosis.

    With `s` and `k` the present skew and kurtosis, their gradients at constant mean and variance
    are 3 u and 4 v, where u = z^2 - s z - 1 and v = z^3 - k z - s.
    """
    sd = np.sqrt(raw[2] + TINY)
    s, k, fifth, sixth = raw[3] / sd**3, raw[4] / sd**4, raw[5] / sd**5, raw[6] / sd**6
    uu = abs(k - s * s - 1) + MOMENT_RIDGE
    vv = abs(sixth - k * k - s * s) + MOMENT_RIDGE
    uv = fifth - s * k - s
    along_u, along_v, determinant = (skew - s) / 3, (kurtosis - k) / 4, uu * vv - uv * uv
    a, b = (vv * along_u - uv * along_v) / determinant, (uu * along_v - uv * along_u) / determinant
    size = np.sqrt(abs(a * along_u + b * along_v))
    damping = max(size / LARGEST_MOMENT_STEP, 1.0)
    a, b, size = a / damping, b / damping, size / damping
    # The step is orthogonal to z, so it adds its own variance, which `shrink` takes out again.
    shrink = 1 / np.sqrt(1 + size * size)
    constant, linear = -(a + b * s), 1 - a * s - b * k
    return shrink * constant * sd, shrink * linear, shrink * a / sd, shrink * b / sd**2


@kernel
def _moment_steps(raw: np.ndarray, target: np.ndarray) -> np.ndarray:
    cubics = np.zeros((len(raw), 4), np.float32)
    for n in range(len(raw)):
        skew, kurtosis = target[n]
        cubics[n] = (0.0, 1.0, 0.0, 0.0) if np.isnan(skew) else _moment_step(raw[n], skew, kurtosis)
    return cubics


@or_on_gpu
@kernel
def _apply_cubics(images: np.ndarray, cubics: np.ndarray) -> None:
    for n in range(len(images)):
        pixels, (c0, c1, c2, c3) = images[n].ravel(), cubics[n]
        for p in range(len(pixels)):
            x = pixels[p]
            pixels[p] = c0 + x * (c1 + x * (c2 + x * c3))


def match_moments(images: np.ndarray, target: np.ndarray) -> None:
    """Move zero-mean `images` towards (n, 2) skews and kurtoses in place, at equal variance.

    An image whose target is NaN is left alone.
    """
    _apply_cubics(images, _moment_steps(moments(images), np.ascontiguousarray(target)))
