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

P = dict(
    mom=0.8,
    momc=0.8,
    rl=0.03,
    rm=0.1,
    gm=1.3,
    gr=1.0,
    gl=0.7,
    ga=1.0,
    p1=8,
    p2=8,
    p3=0,
    last=1.0,
    tail=0,
    pix=0,
    rep=1,
)


@dataclass
class Sweeper:
    """Imposes the chosen `groups` of one image's `target` statistics on a spectrum, in place."""

    target: Fields
    levels: tuple[Level, ...]
    groups: frozenset[str]
    cautious: bool
    g: float = 1.0

    def starting_noise(self, rng: np.random.Generator) -> np.ndarray:
        """Gaussian noise whose smooth spectrum has the target's energy in each pyramid band."""
        noise = rng.standard_normal(self.levels[0].shape, np.float32)
        if not self.groups & {"spectral", "linear_position"}:
            return noise

        def power(gain: np.ndarray, variance: float, scale: int) -> np.ndarray:
            return gain**2 * variance / (gain**2).mean() / 4**scale

        *scales, residual = self.levels
        envelope = power(scales[0].highpass, float(self.target["highpass_variance"]), 0)
        for scale, level in enumerate(scales):
            gains = (level.oriented + mirrored(level.oriented))[..., : level.shape[1] // 2 + 1]
            for k, gain in enumerate(gains):
                add_cropped(
                    envelope, power(gain, self.target["real_covariance"][scale, k, k], scale)
                )
        variance = 4 * self.target["residual_covariance"][0, 0]
        add_cropped(envelope, power(residual.lowpass, variance, len(scales)))
        return fft.irfft2(fft.rfft2(noise) * np.sqrt(np.abs(envelope) + 1e-8))

    def _wanted(self, group: str, field: str, scale: int) -> np.ndarray | None:
        return self.target[field][scale] if group in self.groups else None

    def _impose_lowpass(self, spectrum: np.ndarray, scale: int) -> None:
        """Autocovariance, skew and kurtosis of the reconstruction from `scale` and coarser."""
        level, lags = self.levels[scale], self.target["lowpass_autocovariance"][scale]
        before = crop(spectrum, level.shape) * level.partial
        after = before.copy()
        if "linear_position" in self.groups:
            match_autocovariance(after[None], lags[None], P["rl"], P["gl"])
        if "marginal" in self.groups and lags.max() > NEGLIGIBLE_VARIANCE:
            image = fft.irfft2(after)
            match_moments(image, *self.target["lowpass_moments"][scale])
            after = fft.rfft2(image)
        add_cropped(spectrum, (after - before) * level.lowpass)

    def _magnitude_change(
        self, bands: np.ndarray, parents: np.ndarray | None, scale: int
    ) -> np.ndarray:
        """The change to complex bands that imposes the means and covariances of their magnitudes."""
        centred, means = old = centred_magnitudes(bands)
        among = self._wanted("energy_orientation", "magnitude_covariance", scale)
        if parents is None:
            centred = match_covariances(centred, among)
        else:
            across = self._wanted("energy_scale", "magnitude_parent_covariance", scale)
            centred = match_covariances(centred, among, centred_magnitudes(parents)[0], across)
        if "energy_position" in self.groups:
            spectra = fft.rfft2(centred.reshape(-1, *self.levels[scale].shape))
            match_autocovariance(
                spectra, self.target["magnitude_autocovariance"][scale], P["rm"], P["ga"]
            )
            centred = fft.irfft2(spectra, overwrite_x=True).reshape(bands.shape)
        if "spectral" in self.groups:
            means = self.target["magnitude_means"][1:-1].reshape(-1, len(bands))[scale]
        return magnitude_change(
            bands,
            old,
            (centred, means.astype(np.float32)),
            1.0 if self.cautious else P["gm"] * self.g,
        )

    def _impose_bands(self, spectrum: np.ndarray, scale: int) -> None:
        level, coarsest = self.levels[scale], scale == len(self.levels) - 2
        bands = oriented_bands(spectrum, level, level.shape)
        parents = (
            None if coarsest else oriented_bands(spectrum, self.levels[scale + 1], level.shape)
        )
        change = self._magnitude_change(bands, parents, scale)
        if parents is not None and "linear_scale" in self.groups:
            doubled = doubled_phase(parents)
            have = covariance(bands.real + change.real, doubled)
            weights = regression(doubled, self.target["real_parent_covariance"][scale] - have)
            # A band holds one side of the frequency plane, so it keeps half of a real change.
            change.real += mixture((2 * P["gr"] * self.g * weights, doubled))
        add_bands(spectrum, level, change)

    def _impose_pixels(self, spectrum: np.ndarray) -> np.ndarray:
        """The image of `spectrum`, with the high-pass variance and the pixel statistics imposed."""
        if "spectral" in self.groups:
            highpass = self.levels[0].highpass
            have = autocovariance((spectrum * highpass)[None], 0).item()
            gain = float(np.sqrt(abs(self.target["highpass_variance"]) / (have + TINY)))
            spectrum *= 1 + (gain - 1) * highpass**2
        spectrum[0, 0] = 0
        image = fft.irfft2(spectrum)
        if "marginal" in self.groups:
            skew, kurtosis, low, high = self.target["pixel"][2:].tolist()
            image /= image.std(ddof=1)
            match_moments(image, skew, kurtosis)
            image.clip(low, high, out=image)
        return image

    def _sweep(self, spectrum: np.ndarray, finest: int) -> None:
        self._impose_lowpass(spectrum, len(self.levels) - 1)
        for scale in range(len(self.levels) - 2, finest - 1, -1):
            self._impose_bands(spectrum, scale)
            self._impose_lowpass(spectrum, scale)

    def run(self, start: np.ndarray, iterations: int) -> np.ndarray:
        spectrum = fft.rfft2(start)
        for finest in range(len(self.levels) - 2, 0, -1):
            first = crop(spectrum, self.levels[finest].shape)
            current = previous = first
            for _ in range(int(P[f"p{min(finest, 3)}"])):
                current, previous = (
                    current + (0 if self.cautious else P["momc"]) * (current - previous),
                    current,
                )
                self._sweep(current, finest)
            add_cropped(spectrum, current - first)
        previous = spectrum
        for i in range(iterations):
            end = i >= iterations - P["tail"]
            self.g = P["last"] if end else 1.0
            spectrum, previous = (
                spectrum + (0 if self.cautious else P["mom"] * self.g) * (spectrum - previous),
                spectrum,
            )
            self._sweep(spectrum, 0)
            image = self._impose_pixels(spectrum)
            spectrum = fft.rfft2(image)
        return image
