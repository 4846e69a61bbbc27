"""The measurements that analysis and synthesis share, on (bands, height, width) arrays."""

from functools import lru_cache

import numpy as np


def covariance(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The mean product of each band of `first` with each band of `second`."""
    a, b = first.reshape(len(first), -1), second.reshape(len(second), -1)
    return np.einsum("ip,jp->ij", a, b).astype(np.float64) / a.shape[1]


def centred_magnitudes(bands: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Complex bands' magnitudes less their means, and the means."""
    magnitudes = np.abs(bands)
    means = magnitudes.mean((1, 2))
    return magnitudes - means[:, None, None], means


def doubled_phase(bands: np.ndarray) -> np.ndarray:
    """Real parts, then imaginary parts, of bands whose phase is doubled."""
    re, im = bands.real, bands.imag
    inverse = 1 / (np.abs(bands) + 1e-30)
    return np.concatenate([(im * im - re * re) * inverse, 2 * re * im * inverse])


@lru_cache(maxsize=64)
def lag_waves(shape: tuple[int, int], reach: int, dtype: type) -> tuple[np.ndarray, np.ndarray]:
    lags = np.arange(-reach, reach + 1)[:, None]
    return (
        np.exp(2j * np.pi * lags * np.arange(shape[0]) / shape[0]).astype(dtype),
        np.exp(2j * np.pi * lags * np.arange(shape[1] // 2 + 1) / shape[1]).astype(dtype),
    )


def autocovariance(spectra: np.ndarray, reach: int) -> np.ndarray:
    """Circular autocovariances, (bands, 2 * reach + 1, 2 * reach + 1), from half spectra."""
    shape = (spectra.shape[1], 2 * spectra.shape[2] - 2)
    wy, wx = lag_waves(shape, reach, spectra.dtype.type)
    power = spectra.real**2 + spectra.imag**2
    power[..., 1:-1] *= 2
    return (wy @ power @ wx.T).real.astype(np.float64) / (shape[0] * shape[1]) ** 2


def moments(image: np.ndarray) -> np.ndarray:
    """The mean of image ** k for k = 0 to 8."""
    x = image.ravel()
    x2 = x * x
    x3, x4 = x2 * x, x2 * x2
    return (
        np.array(
            [x.size, x.sum(), x2.sum(), x3.sum(), x4.sum(), x4 @ x, x3 @ x3, x4 @ x3, x4 @ x4],
            np.float64,
        )
        / x.size
    )
