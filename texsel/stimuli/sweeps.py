"""The iteration: coarse-to-fine sweeps of projections over a few images' spectra.

Everything here is float32, in units where the target has zero mean and unit variance. Images,
spectra and filters are NumPy arrays, or tensors on a GPU.
"""

from dataclasses import dataclass

import numpy as np

from texsel.arrays import like
from texsel.devices import namespace
from texsel.stimuli.analysis import NEGLIGIBLE_VARIANCE, Fields
from texsel.stimuli.kernels import TINY, irfft2, rfft2
from texsel.stimuli.measuring import (
    autocovariance,
    centred_magnitudes,
    covariance,
    doubled_phase,
    moments,
)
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

    This is for one image. The noise is white if no imposed group describes the spectrum, so that
    an ablation is complete.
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
    return irfft2(rfft2(noise) * np.sqrt(envelope))


@dataclass(frozen=True)
class Sweeper:
    """Imposes the chosen `groups` of `target`, whose fields have a first axis of n images."""

    target: Fields
    levels: tuple[Level, ...]
    groups: frozenset[str]
    pace: Pace

    def run(self, start: np.ndarray, iterations: int) -> np.ndarray:
        """The (n, height, width) images after sweeps of coarse scales, then of all scales."""
        spectra = rfft2(start)
        for finest in range(len(self.levels) - 2, 0, -1):
            # The largest of these grids costs more than all the others together.
            self._settle(spectra, finest, iterations // 2 if finest == 1 else iterations)
        previous = spectra
        for _ in range(iterations):
            ahead = spectra + self.pace.extrapolation * (spectra - previous)
            self._sweep(ahead, 0)
            self._impose_highpass(ahead)
            images = self._impose_pixels(ahead)
            spectra, previous = rfft2(images), spectra
        return images

    def _settle(self, spectra: np.ndarray, finest: int, sweeps: int) -> None:
        """Sweep down to scale `finest` only. Fine scales converge sooner under settled parents."""
        first = current = previous = crop(spectra, self.levels[finest].shape)
        for _ in range(sweeps):
            ahead = current + self.pace.coarse_extrapolation * (current - previous)
            self._sweep(ahead, finest)
            current, previous = ahead, current
        add_cropped(spectra, current - first)

    def _sweep(self, spectra: np.ndarray, finest: int) -> None:
        """Each step edits `spectra` in place, so the next one measures what is really there."""
        self._impose_lowpass(spectra, len(self.levels) - 1)
        for scale in range(len(self.levels) - 2, finest - 1, -1):
            self._impose_bands(spectra, scale)
            self._impose_lowpass(spectra, scale)

    def _target(self, field: str, scale: int) -> np.ndarray:
        return np.ascontiguousarray(self.target[field][:, scale])

    def _impose_lowpass(self, spectra: np.ndarray, scale: int) -> None:
        """Autocovariance, skew and kurtosis of the reconstruction from `scale` and coarser."""
        level, lags = self.levels[scale], self._target("lowpass_autocovariance", scale)
        before = crop(spectra, level.shape) * level.partial
        after = namespace(before).asarray(before, copy=True)
        if "linear_position" in self.groups:
            match_autocovariance(after, lags, LOWPASS_RIDGE, LOWPASS_STEP)
        if "marginal" in self.groups:
            images = irfft2(after)
            present = lags.max((1, 2))[:, None] > NEGLIGIBLE_VARIANCE
            match_moments(images, np.where(present, self._target("lowpass_moments", scale), np.nan))
            after = rfft2(images)
        add_cropped(spectra, (after - before) * level.lowpass)

    def _impose_bands(self, spectra: np.ndarray, scale: int) -> None:
        """Everything about one scale's oriented bands, given the next coarser scale."""
        level, parent_level = self.levels[scale : scale + 2]
        bands, parents = oriented_bands(spectra, level, level.shape), None
        if parent_level is not self.levels[-1]:
            parents = oriented_bands(spectra, parent_level, level.shape)
        old = centred, means = centred_magnitudes(bands)
        new = self._matched_magnitudes(centred, means, parents, scale)
        change = magnitude_change(bands, old, new, self.pace.magnitude_step)
        if parents is not None and "linear_scale" in self.groups:
            doubled = doubled_phase(parents)
            have = covariance(bands.real + change.real, doubled)
            weights = regression(doubled, self._target("real_parent_covariance", scale) - have)
            # A band holds one side of the frequency plane, so it keeps half of a real change.
            change.real += mixture((2 * weights, doubled))
        add_bands(spectra, level, change)

    def _matched_magnitudes(
        self, centred: np.ndarray, means: np.ndarray, parents: np.ndarray | None, scale: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Centred magnitudes with the target's covariances, and the means that go with them."""
        among = across = predictors = None
        if "energy_orientation" in self.groups:
            among = self._target("magnitude_covariance", scale)
        if "energy_scale" in self.groups and parents is not None:
            across = self._target("magnitude_parent_covariance", scale)
            predictors = centred_magnitudes(parents)[0]
        centred = match_covariances(centred, among, predictors, across)
        if "energy_position" in self.groups:
            band_spectra = rfft2(centred.reshape(-1, *self.levels[scale].shape))
            lags = self._target("magnitude_autocovariance", scale)
            match_autocovariance(
                band_spectra, lags.reshape(-1, *lags.shape[2:]), MAGNITUDE_RIDGE, 1.0
            )
            centred = irfft2(band_spectra, overwrite_x=True).reshape(centred.shape)
        if "spectral" in self.groups:
            means = self.target["magnitude_means"][:, 1:-1].reshape(len(means), -1, means.shape[1])[
                :, scale
            ]
        return centred, means.astype(np.float32, order="C")

    def _impose_highpass(self, spectra: np.ndarray) -> None:
        if "spectral" in self.groups:
            highpass = self.levels[0].highpass
            have = autocovariance(spectra * highpass, 0)
            gain = np.sqrt(abs(self.target["highpass_variance"][:, None, None]) / (have + TINY))
            spectra *= 1 + like((gain - 1).astype(np.float32), spectra) * highpass**2

    def _impose_pixels(self, spectra: np.ndarray) -> np.ndarray:
        """The images of `spectra`, with the target's mean, variance, skew, kurtosis and range."""
        spectra[:, 0, 0] = 0
        images = irfft2(spectra)
        if "marginal" in self.groups:
            pixel, size = self.target["pixel"], images.shape[1] * images.shape[2]
            variance = moments(images)[:, 2, None, None] * size / (size - 1)
            images /= like(np.sqrt(variance).astype(np.float32), images)
            match_moments(images, pixel[:, 2:4])
            low, high = like(pixel.T[4:, :, None, None].astype(np.float32), images)
            xp = namespace(images)
            xp.minimum(xp.maximum(images, low, out=images), high, out=images)
        return images
