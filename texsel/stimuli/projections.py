"""Changes that move bands towards target statistics."""

from functools import lru_cache

import numpy as np

from texsel.stimuli.measuring import autocovariance, covariance, lag_waves, moments

FLOOR = 1e-10


@lru_cache
def _lag_tables(reach: int) -> tuple[np.ndarray, np.ndarray]:
    side, wide = 2 * reach + 1, 4 * reach + 1
    y, x = np.divmod(np.arange(side * side // 2, side * side), side)
    flat = (y - reach) * wide + x - reach
    return wide**2 // 2 + flat[:, None] + flat, wide**2 // 2 + flat[:, None] - flat


def autocovariance_gain(spectra: np.ndarray, target: np.ndarray, ridge: float) -> np.ndarray:
    reach = target.shape[-1] // 2
    n = len(spectra)
    plus, minus = _lag_tables(reach)
    have = autocovariance(spectra, 2 * reach).reshape(n, -1)
    system = (have[:, plus] + have[:, minus]) / 2
    want = target.reshape(n, -1)[:, -len(plus) :]
    var = system[:, 0, :1] + FLOOR
    scale = (np.abs(want[:, :1]) + FLOOR) / var
    h = np.linalg.solve(
        system + ridge * var[..., None] * np.eye(len(plus)),
        (want / scale - system[:, 0])[..., None],
    )
    table = np.zeros((n, target[0].size), np.float32)
    table[:, -len(plus) :] = h[..., 0]
    wy, wx = lag_waves((spectra.shape[1], 2 * spectra.shape[2] - 2), reach, np.complex64)
    return np.sqrt(
        np.abs(1 + (wy.T @ table.reshape(target.shape) @ wx).real)
        * scale[..., None].astype(np.float32)
    )


def _power(matrix: np.ndarray, exponent: float) -> np.ndarray:
    values, vectors = np.linalg.eigh(matrix)
    return vectors * np.maximum(values, 1e-4 * abs(values[-1]) + FLOOR) ** exponent @ vectors.T


def mix(weights: np.ndarray, bands: np.ndarray) -> np.ndarray:
    return (weights.astype(np.float32) @ bands.reshape(len(bands), -1)).reshape(
        -1, *bands.shape[1:]
    )


def match_covariances(bands, target, parents, parent_target):  # type: ignore[no-untyped-def]
    have = covariance(bands, bands)
    target = have if target is None else target
    if parents is None:
        return mix(_power(target, 0.5) @ _power(have, -0.5), bands)
    cross, inverse = covariance(bands, parents), _power(covariance(parents, parents), -1)
    parent_target = cross if parent_target is None else parent_target
    own = _power(target - parent_target @ inverse @ parent_target.T, 0.5) @ _power(
        have - cross @ inverse @ cross.T, -0.5
    )
    return mix(own, bands) + mix((parent_target - own @ cross) @ inverse, parents)


def match_moments(image: np.ndarray, skew: float, kurtosis: float) -> np.ndarray:
    sd = float(np.sqrt((image * image).mean() + FLOOR))
    x = image / sd
    m = moments(x)
    s, k = m[3], m[4]
    g = np.array([[-3, -3 * s, 3, 0], [-4 * s, -4 * k, 0, 4]])
    gram = g @ m[np.add.outer(np.arange(4), np.arange(4))] @ g.T
    c = np.linalg.solve(gram + 1e-3 * np.eye(2), [skew - s, kurtosis - k]) @ g
    size = np.sqrt(abs(c @ m[np.add.outer(np.arange(4), np.arange(4))] @ c))
    c = (c / max(1, size / 0.2)).astype(np.float32)
    y = x + c[0] + x * (c[1] + x * (c[2] + x * c[3]))
    return y * float(sd / np.sqrt((y * y).mean() + FLOOR))
