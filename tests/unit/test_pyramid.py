import numpy as np
import pytest
from pyrtools.pyramids import SteerablePyramidFreq
from scipy.signal import resample

from texsel.stimuli.pyramid import add_bands, build_pyramid, crop, oriented_bands

IMAGE = np.random.default_rng(0).standard_normal((48, 64))
SPECTRA = np.fft.rfft2(IMAGE)[None]


def bands_of(level, shape, spectra=SPECTRA):
    return oriented_bands(spectra, level, shape).reshape(-1, *shape)


@pytest.mark.parametrize("orientations", [2, 3, 4, 7])
def test_bands_and_residuals_match_pyrtools(orientations):
    theirs = SteerablePyramidFreq(IMAGE, 3, orientations - 1, is_complex=True).pyr_coeffs
    *scales, last = build_pyramid(IMAGE.shape, 3, orientations, np.float64)
    for scale, level in enumerate(scales):
        expected = [theirs[scale, k] for k in range(orientations)]
        np.testing.assert_allclose(bands_of(level, level.shape), expected, atol=1e-9)
    high = np.fft.irfft2(SPECTRA[0] * scales[0].highpass)
    low = np.fft.irfft2(crop(SPECTRA[0], last.shape) * last.lowpass)
    np.testing.assert_allclose(high, theirs["residual_highpass"], atol=1e-9)
    expected = theirs["residual_lowpass"]
    np.testing.assert_allclose(low, expected - expected.mean(), atol=1e-9)


@pytest.mark.parametrize("orientations", [1, 2, 5, 16])
def test_every_frequency_but_the_mean_is_reconstructed(orientations):
    finest = build_pyramid(IMAGE.shape, 3, orientations, np.float64)[0]
    expected = np.ones_like(finest.partial)
    expected[0, 0] = 0
    np.testing.assert_allclose(finest.partial + finest.highpass**2, expected, atol=1e-4)


def test_parents_are_the_fourier_interpolation_of_the_coarser_bands():
    fine, coarse, _ = build_pyramid(IMAGE.shape, 2, 4, np.float64)
    expected = resample(resample(bands_of(coarse, coarse.shape), 48, axis=1), 64, axis=2) / 4
    np.testing.assert_allclose(bands_of(coarse, fine.shape), expected, atol=1e-12)


@pytest.mark.parametrize("orientations", [1, 2, 3, 4])
@pytest.mark.parametrize("cycles", [(8, 0), (0, 8), (-8, 0)])
def test_a_grating_at_a_scales_peak_comes_back_from_its_bands(orientations, cycles):
    y, x = np.mgrid[:64, :64]
    grating = np.fft.rfft2(np.cos(2 * np.pi * (cycles[0] * y + cycles[1] * x) / 64 + 1))[None]
    level = build_pyramid((64, 64), 2, orientations, np.float64)[1]
    rebuilt = np.zeros_like(grating)
    add_bands(rebuilt, level, oriented_bands(grating, level, level.shape))
    np.testing.assert_allclose(np.fft.irfft2(rebuilt), np.fft.irfft2(grating), atol=1e-4)
