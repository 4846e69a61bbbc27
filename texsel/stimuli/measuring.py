"""The measurements that analysis and synthesis share.

Bands are (n, bands, samples), with each band's grid flattened. Images are (n, height, width), and
their spectra (n, height, width // 2 + 1). All are C-contiguous, in single or double precision.
"""

from functools import lru_cache

import numpy as np

from texsel.arrays import to_numpy
from texsel.stimuli.kernels import kernel, or_on_gpu, sandwich


@or_on_gpu
@kernel
def covariance(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The mean product of each band of `first` with each band of `second`, in float64."""
    count, rows, samples = first.shape
    result = np.empty((count, rows, second.shape[1]))
    for n, i, j in np.ndindex(result.shape):
        a, b, total = first[n, i], second[n, j], first.dtype.type(0)
        for p in range(samples):
            total += a[p] * b[p]
        result[n, i, j] = total / samples
    return result


@or_on_gpu
@kernel
def centred_magnitudes(bands: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Complex bands' magnitudes less their means, and the means, (n, bands)."""
    real, samples = bands.real.dtype, bands.shape[2]
    centred, means = np.empty(bands.shape, real), np.empty(bands.shape[:2], real)
    for n, k in np.ndindex(means.shape):
        z, magnitudes, total = bands[n, k], centred[n, k], real.type(0)
        for p in range(samples):
            magnitudes[p] = np.sqrt(z[p].real * z[p].real + z[p].imag * z[p].imag)
            total += magnitudes[p]
        means[n, k] = mean = real.type(total / samples)
        for p in range(samples):
            magnitudes[p] -= mean
    return centred, means


@or_on_gpu
@kernel
def doubled_phase(bands: np.ndarray) -> np.ndarray:
    """K complex bands with their phases doubled, as K real parts and then K imaginary parts.

    The original measures phase from the imaginary axis, which negates the real parts.
    """
    count, orientations, samples = bands.shape
    doubled = np.empty((count, 2 * orientations, samples), bands.real.dtype)
    for n, k in np.ndindex(bands.shape[:2]):
        z, real, imaginary = bands[n, k], doubled[n, k], doubled[n, orientations + k]
        for p in range(samples):
            x, y = z[p].real, z[p].imag
            inverse = np.float32(1) / np.sqrt(x * x + y * y + np.float32(1e-30))
            real[p], imaginary[p] = (y * y - x * x) * inverse, (x + x) * y * inverse
    return doubled


@or_on_gpu
@kernel
def moments(images: np.ndarray) -> np.ndarray:
    """The mean of `image ** k` for k = 0 to 6, as (n, 7) in float64."""
    result = np.empty((len(images), 7))
    for n in range(len(images)):
        pixels = images[n].ravel()
        m1 = m2 = m3 = m4 = m5 = m6 = 0.0
        for p in range(len(pixels)):
            x = np.float64(pixels[p])
            square = x * x
            cube = square * x
            m1, m2, m3 = m1 + x, m2 + square, m3 + cube
            m4, m5, m6 = m4 + cube * x, m5 + cube * square, m6 + cube * cube
        for k, total in enumerate((float(len(pixels)), m1, m2, m3, m4, m5, m6)):
            result[n, k] = total / len(pixels)
    return result


@or_on_gpu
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
def _power_to_lags(rows: int, columns: int, reach: int, dtype: str) -> tuple[np.ndarray, ...]:
    down, across = lag_waves(rows, columns, reach)
    across[:, 1:-1] *= 2  # these columns stand for their mirror images too
    samples = rows * 2 * (columns - 1)
    return (down / samples).astype(dtype), (across.T / samples / 2).astype(dtype, order="C")


def autocovariance(spectra: np.ndarray, reach: int) -> np.ndarray:
    """Circular autocovariances, (n, dy, dx), at lags from -`reach` to `reach`, in float64."""
    power = _power(spectra)
    down, across = _power_to_lags(power.shape[1], power.shape[2], reach, f"f{power.itemsize}")
    halves = to_numpy(sandwich(power, down, across)).astype(np.float64)
    return halves + halves[:, ::-1, ::-1]
