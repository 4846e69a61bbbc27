"""The iteration: coarse-to-fine sweeps of projections over one image's spectrum.

Everything here is float32, in units where the target has zero mean and unit variance.
"""

from dataclasses import dataclass

import numpy as np
from scipy import fft

from texsel.stimuli.analysis import NEGLIGIBLE_VARIANCE, Fields
from texsel.stimuli.kernels import TINY
from texsel.stimuli.measuring import autocovariance, centred_magnitudes, covariance, doubled_phase
from texsel.stimuli.projections import (
    magnitude_change,
    match_autocovariance,
    match_covariances,
    match_moments,
    mixture,
    regression,
)
from texsel.stimuli.pyramid import Level, add_bands, add_cropped, crop, mirrored, oriented_bands

LOWPASS_RIDGE = 0.03
MAGNITUDE_RIDGE = 0.15
# The low-pass reconstructions overlap, so each frequency is corrected several times in a sweep.
LOWPASS_STEP = 0.6
# Starting power at every frequency, so that no band is exactly zero and without a phase.
DITHER_POWER = 1e-8


@dataclass(frozen=True)
class Pace:
    """How boldly to iterate."""

    extrapolation: float  # share of a sweep's change that is added again before the next sweep
    coarse_extrapolation: float  # the same, while only coarse scales are swept
    magnitude_step: float  # above 1, since the pyramid keeps only part of a change to its bands


BRISK = Pace(extrapolation=0.77, coarse_extrapolation=0.87, magnitude_step=1.7)
CAUTIOUS = Pace(extrapolation=0.3, coarse_extrapolation=0.3, magnitude_step=0.8)


def starting_noise(
    target: Fields, levels: tuple[Level, ...], groups: frozenset[str], rng: np.random.Generator
) -> np.ndarray:
    """Gaussian noise whose smooth spectrum has about the target's energy in each pyramid band.

    It is white if no imposed group describes the spectrum, so that an ablation is complete.
    """
    noise = rng.standard_normal(levels[0].shape, np.float32)
    if not groups & {"spectral", "linear_position"}:
        return noise

    def power(gain: np.ndarray, variance: np.ndarray, scale: int) -> np.ndarray:
        return gain**2 * abs(float(variance)) / (gain**2).mean() / 4**scale

    *scales, residual = levels
    envelope = DITHER_POWER + power(scales[0].highpass, target["highpass_variance"], 0)
    for scale, level in enumerate(scales):
        gains = (level.oriented + mirrored(level.oriented))[..., : level.shape[1] // 2 + 1]
        for gain, variance in zip(gains, target["real_covariance"][scale].diagonal(), strict=True):
            add_cropped(envelope, power(gain, variance, scale))
    variance = 4 * target["residual_covariance"][0, 0]
    add_cropped(envelope, power(residual.lowpass, variance, len(scales)))
    return fft.irfft2(fft.rfft2(noise) * np.sqrt(envelope))


@dataclass(frozen=True)
class Sweeper:
    """Imposes the chosen `groups` of one image's `target` statistics."""

    target: Fields
    levels: tuple[Level, ...]
    groups: frozenset[str]
    pace: Pace

    def run(self, start: np.ndarray, iterations: int) -> np.ndarray:
        """The image after `iterations` full sweeps, which follow sweeps of coarse scales alone."""
        spectrum = fft.rfft2(start)
        for finest in range(len(self.levels) - 2, 0, -1):
            # The largest of these grids costs more than all the others together.
            self._settle(spectrum, finest, iterations // 2 if finest == 1 else iterations)
        previous = spectrum
        for _ in range(iterations):
            ahead = spectrum + self.pace.extrapolation * (spectrum - previous)
            self._sweep(ahead, 0)
            self._impose_highpass(ahead)
            image = self._impose_pixels(ahead)
            spectrum, previous = fft.rfft2(image), spectrum
        return image

    def _settle(self, spectrum: np.ndarray, finest: int, sweeps: int) -> None:
        """Sweep down to scale `finest` only. Fine scales converge sooner under settled parents."""
        first = current = previous = crop(spectrum, self.levels[finest].shape)
        for _ in range(sweeps):
            ahead = current + self.pace.coarse_extrapolation * (current - previous)
            self._sweep(ahead, finest)
            current, previous = ahead, current
        add_cropped(spectrum, current - first)

    def _sweep(self, spectrum: np.ndarray, finest: int) -> None:
        """Each step edits `spectrum` in place, so the next one measures what is really there."""
        self._impose_lowpass(spectrum, len(self.levels) - 1)
        for scale in range(len(self.levels) - 2, finest - 1, -1):
            self._impose_bands(spectrum, scale)
            self._impose_lowpass(spectrum, scale)

    def _impose_lowpass(self, spectrum: np.ndarray, scale: int) -> None:
        """Autocovariance, skew and kurtosis of the reconstruction from `scale` and coarser."""
        level, lags = self.levels[scale], self.target["lowpass_autocovariance"][scale]
        before = crop(spectrum, level.shape) * level.partial
        after = before.copy()
        if "linear_position" in self.groups:
            match_autocovariance(after[None], lags[None], LOWPASS_RIDGE, LOWPASS_STEP)
        if "marginal" in self.groups and lags.max() > NEGLIGIBLE_VARIANCE:
            image = fft.irfft2(after)
            match_moments(image, *self.target["lowpass_moments"][scale])
            after = fft.rfft2(image)
        add_cropped(spectrum, (after - before) * level.lowpass)

    def _impose_bands(self, spectrum: np.ndarray, scale: int) -> None:
        """Everything about one scale's oriented bands, given the next coarser scale."""
        level, parent_level = self.levels[scale : scale + 2]
        bands, parents = oriented_bands(spectrum, level, level.shape), None
        if parent_level is not self.levels[-1]:
            parents = oriented_bands(spectrum, parent_level, level.shape)
        old = centred_magnitudes(bands)
        new = self._matched_magnitudes(*old, parents, scale)
        change = magnitude_change(bands, old, new, self.pace.magnitude_step)
        if parents is not None and "linear_scale" in self.groups:
            doubled = doubled_phase(parents)
            have = covariance(bands.real + change.real, doubled)
            weights = regression(doubled, self.target["real_parent_covariance"][scale] - have)
            # A band holds one side of the frequency plane, so it keeps half of a real change.
            change.real += mixture((2 * weights, doubled))
        add_bands(spectrum, level, change)

    def _matched_magnitudes(
        self, centred: np.ndarray, means: np.ndarray, parents: np.ndarray | None, scale: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Centred magnitudes with the target's covariances, and the means that go with them."""
        among = across = predictors = None
        if "energy_orientation" in self.groups:
            among = self.target["magnitude_covariance"][scale]
        if "energy_scale" in self.groups and parents is not None:
            across = self.target["magnitude_parent_covariance"][scale]
            predictors = centred_magnitudes(parents)[0]
        centred = match_covariances(centred, among, predictors, across)
        if "energy_position" in self.groups:
            spectra = fft.rfft2(centred.reshape(-1, *self.levels[scale].shape))
            lags = self.target["magnitude_autocovariance"][scale]
            match_autocovariance(spectra, lags, MAGNITUDE_RIDGE, 1.0)
            centred = fft.irfft2(spectra, overwrite_x=True).reshape(centred.shape)
        if "spectral" in self.groups:
            means = self.target["magnitude_means"][1:-1].reshape(-1, len(means))[scale]
        return centred, means.astype(np.float32)

    def _impose_highpass(self, spectrum: np.ndarray) -> None:
        if "spectral" in self.groups:
            highpass = self.levels[0].highpass
            have = autocovariance((spectrum * highpass)[None], 0).item()
            gain = float(np.sqrt(abs(self.target["highpass_variance"]) / (have + TINY)))
            spectrum *= 1 + (gain - 1) * highpass**2

    def _impose_pixels(self, spectrum: np.ndarray) -> np.ndarray:
        """The image of `spectrum`, with the target's mean, variance, skew, kurtosis and range."""
        spectrum[0, 0] = 0
        image = fft.irfft2(spectrum)
        if "marginal" in self.groups:
            skew, kurtosis, low, high = self.target["pixel"][2:].tolist()
            image /= image.std(ddof=1)
            match_moments(image, skew, kurtosis)
            image.clip(low, high, out=image)
        return image
