"""The Portilla-Simoncelli statistics of one image, field by field."""

import numpy as np
from scipy import fft

from texsel.stimuli.measuring import (
    autocovariance,
    centred_magnitudes,
    covariance,
    doubled_phase,
    moments,
)
from texsel.stimuli.pyramid import Level, add_cropped, build_pyramid, crop, oriented_bands

Fields = dict[str, np.ndarray]

# A band with less than this share of the pixel variance holds rounding error and little else.
NEGLIGIBLE_VARIANCE = 1e-6

# The power of the intensity unit in each field but `pixel`.
UNIT_POWERS = {
    "lowpass_moments": 0,
    "lowpass_autocovariance": 2,
    "magnitude_autocovariance": 2,
    "magnitude_means": 1,
    "magnitude_covariance": 2,
    "magnitude_parent_covariance": 2,
    "real_covariance": 2,
    "real_parent_covariance": 2,
    "residual_covariance": 2,
    "real_residual_covariance": 2,
    "highpass_variance": 2,
}


def rescaled(fields: Fields, gain: float, mean: float) -> Fields:
    """The statistics of the same image with its contrast times `gain`, around a new mean."""
    old_mean, variance, skew, kurtosis, *extremes = fields["pixel"]
    low, high = (mean + gain * (extreme - old_mean) for extreme in extremes)
    pixel = np.array([mean, variance * gain**2, skew, kurtosis, low, high])
    return {"pixel": pixel} | {name: fields[name] * gain**p for name, p in UNIT_POWERS.items()}


def _partial_reconstruction(spectrum: np.ndarray, level: Level, reach: int) -> Fields:
    """Skew, kurtosis and autocovariance of the image rebuilt from `level` and coarser ones."""
    partial = crop(spectrum, level.shape) * level.partial
    variance, third, fourth = moments(fft.irfft2(partial))[0, 2:5]
    audible = variance > NEGLIGIBLE_VARIANCE
    shape = [third / variance**1.5, fourth / variance**2] if audible else [0.0, 3.0]
    return {
        "lowpass_moments": np.array(shape),
        "lowpass_autocovariance": autocovariance(partial, reach)[0],
    }


def _shifted_residual(residual: np.ndarray, level: Level) -> np.ndarray:
    """The low-pass residual on the last scale's grid, and its four shifts by one sample."""
    padded = np.zeros((1, *level.lowpass.shape), residual.dtype)
    add_cropped(padded, residual)
    image = fft.irfft2(padded)
    shifts = [(0, 0), (0, 1), (0, -1), (1, 0), (-1, 0)]
    return np.stack([np.roll(image, shift, (1, 2)).reshape(1, -1) for shift in shifts], 1)


def stacked(rows: list[Fields]) -> Fields:
    """Rows of the same fields as one set of fields with a new first axis."""
    return {name: np.stack([row[name] for row in rows]) for name in rows[0]}


def _pyramid_statistics(image: np.ndarray, levels: tuple[Level, ...], reach: int) -> Fields:
    """Every field but `pixel`, for a (1, height, width) image of zero mean and unit variance."""
    spectrum = fft.rfft2(image)
    highpass = fft.irfft2(spectrum * levels[0].highpass)
    residual = crop(spectrum, levels[-1].shape) * levels[-1].lowpass
    shifted = _shifted_residual(residual, levels[-2])
    scales, count = len(levels) - 1, len(levels[0].oriented)
    with_parent = np.empty((scales - 1, count, count))
    with_doubled = np.empty((scales - 1, count, 2 * count))
    means, within = [np.abs(highpass).mean()], []
    for scale, level in enumerate(levels[:-1]):
        bands = oriented_bands(spectrum, level, level.shape)
        real = np.ascontiguousarray(bands.real)
        magnitudes, band_means = centred_magnitudes(bands)
        means.extend(band_means[0])
        spectra = fft.rfft2(magnitudes.reshape(count, *level.shape))
        within.append(
            {
                "magnitude_autocovariance": autocovariance(spectra, reach),
                "magnitude_covariance": covariance(magnitudes, magnitudes)[0],
                "real_covariance": covariance(real, real)[0],
            }
        )
        if scale < scales - 1:
            parents = oriented_bands(spectrum, levels[scale + 1], level.shape)
            with_parent[scale] = covariance(magnitudes, centred_magnitudes(parents)[0])[0]
            with_doubled[scale] = covariance(real, doubled_phase(parents))[0]
    return {
        **stacked([_partial_reconstruction(spectrum, level, reach) for level in levels]),
        **stacked(within),
        "magnitude_means": np.array([*means, np.abs(fft.irfft2(residual)).mean()], np.float64),
        "magnitude_parent_covariance": with_parent,
        "real_parent_covariance": with_doubled,
        # The original divides this sum by the residual's own size, a quarter of the grid's.
        "residual_covariance": 4 * covariance(shifted, shifted)[0],
        "real_residual_covariance": covariance(real, shifted)[0],
        "highpass_variance": np.array(moments(highpass)[0, 2]),
    }


def analyse(
    image: np.ndarray, scales: int, orientations: int, neighborhood: int, dtype: type
) -> Fields:
    """The statistics of one (height, width) image in its own units, computed in `dtype`."""
    pixels = image.astype(np.float64, order="C")
    mean, deviation = pixels.mean(), pixels.std(ddof=1)
    standard = ((pixels - mean) / deviation).astype(dtype)[None]
    levels = build_pyramid(image.shape, scales, orientations, dtype)
    fields = _pyramid_statistics(standard, levels, neighborhood // 2)
    fields["pixel"] = np.array([0, 1, *moments(standard)[0, 3:5], 0, 0])
    fields = rescaled(fields, deviation, mean)
    fields["pixel"][4:] = pixels.min(), pixels.max()
    return fields
