"""The measurements that analysis and synthesis share.

Bands are (bands, samples), with each band's grid flattened. Spectra are (bands, height,
width // 2 + 1). All are C-contiguous, in single or double precision.
"""

from functools import lru_cache

import numpy as np

from texsel.stimuli.kernels import kernel, sandwich


@kernel
def covariance(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The mean product of each band of `first` with each band of `second`, in float64."""
    result, samples = np.empty((len(first), len(second))), first.shape[1]
    for i in range(len(first)):
        for j in range(len(second)):
            total = first.dtype.type(0)
            for p in range(samples):
                total += first[i, p] * second[j, p]
            result[i, j] = total / samples
    return result


@kernel
def centred_magnitudes(bands: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Complex bands' magnitudes less their means, and the means."""
    real = bands.real.dtype
    centred, means = np.empty(bands.shape, real), np.empty(len(bands), real)
    for k in range(len(bands)):
        total = real.type(0)
        for p in range(bands.shape[1]):
            z = bands[k, p]
            centred[k, p] = magnitude = np.sqrt(z.real * z.real + z.imag * z.imag)
            total += magnitude
        means[k] = total / bands.shape[1]
        mean = means[k]
        for p in range(bands.shape[1]):
            centred[k, p] -= mean
    return centred, means


@kernel
def doubled_phase(bands: np.ndarray) -> np.ndarray:
    """K complex bands with their phases doubled, as K real parts and then K imaginary parts.

    The original measures phase from the imaginary axis, which negates the real parts.
    """
    count, samples = bands.shape
    doubled = np.empty((2 * count, samples), bands.real.dtype)
    for k in range(count):
        for p in range(samples):
            x, y = bands[k, p].real, bands[k, p].imag
            inverse = np.float32(1) / np.sqrt(x * x + y * y + np.float32(1e-30))
            doubled[k, p] = (y * y - x * x) * inverse
            doubled[count + k, p] = (x + x) * y * inverse
    return doubled


@kernel
def moments(image: np.ndarray) -> np.ndarray:
    """The mean of `image ** k` for k = 0 to 6, in float64."""
    m1 = m2 = m3 = m4 = m5 = m6 = 0.0
    for row in range(len(image)):
        for column in range(image.shape[1]):
            x = np.float64(image[row, column])
            square = x * x
            cube = square * x
            m1, m2, m3 = m1 + x, m2 + square, m3 + cube
            m4, m5, m6 = m4 + cube * x, m5 + cube * square, m6 + cube * cube
    n = image.size
    return np.array((1.0, m1 / n, m2 / n, m3 / n, m4 / n, m5 / n, m6 / n))


@kernel
def _power(spectra: np.ndarray) -> np.ndarray:
    power = np.empty(spectra.shape, spectra.real.dtype)
    source, flat = spectra.ravel(), power.ravel()
    for p in range(len(flat)):
        flat[p] = source[p].real * source[p].real + source[p].imag * source[p].imag
    return power


def lag_waves(rows: int, columns: int, reach: int) -> tuple[np.ndarray, np.ndarray]:
    """Hartley waves (lags, rows) and (lags, columns) over a spectrum, for lags up to +-`reach`.

    The product of two is `cos(dy wy + dx wx)` plus a term that is odd in the lag (dy, dx). So a
    two-dimensional cosine transform for a few lags is two small real matrix products.
    """
    lags = np.arange(-reach, reach + 1)[:, None]
    down = 2 * np.pi * lags * np.arange(rows) / rows
    across = np.pi * lags * np.arange(columns) / (columns - 1)
    return np.cos(down) + np.sin(down), np.cos(across) - np.sin(across)


@lru_cache(maxsize=128)
def _power_to_lags(rows: int, columns: int, reach: int, dtype: np.dtype) -> tuple[np.ndarray, ...]:
    down, across = lag_waves(rows, columns, reach)
    across[:, 1:-1] *= 2  # these columns stand for their mirror images too
    samples = rows * 2 * (columns - 1)
    return (down / samples).astype(dtype), (across.T / samples / 2).astype(dtype, order="C")


def autocovariance(spectra: np.ndarray, reach: int) -> np.ndarray:
    """Circular autocovariances, (bands, dy, dx), at lags from -`reach` to `reach`, in float64."""
    power = _power(spectra)
    down, across = _power_to_lags(power.shape[1], power.shape[2], reach, power.dtype)
    halves = sandwich(down, power, across).astype(np.float64)
    return halves + halves[:, ::-1, ::-1]
