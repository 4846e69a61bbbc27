"""The iteration: coarse-to-fine sweeps of projections over one image's spectrum."""

import numpy as np
from scipy import fft

from texsel.stimuli.analysis import NEGLIGIBLE_VARIANCE, Fields
from texsel.stimuli.measuring import centred_magnitudes, covariance, doubled_phase
from texsel.stimuli.projections import (
    FLOOR,
    _power,
    autocovariance_gain,
    match_covariances,
    match_moments,
    mix,
)
from texsel.stimuli.pyramid import Level, add_cropped, crop, mirrored, oriented_bands

P = dict(mom=0.8, rl=0.1, rm=0.1, gm=1.0, gr=1.0, gl=1.0, gk=1.0, cplx=0, tail=0, gmean=1.0, lowf=0)


def starting_noise(
    target: Fields, levels: tuple[Level, ...], groups: frozenset[str], rng: np.random.Generator
) -> np.ndarray:
    noise = rng.standard_normal(levels[0].shape, np.float32)
    if not groups & {"spectral", "linear_position"}:
        return noise
    size = noise.size

    def power(gain, variance, level):
        return gain**2 * variance / (gain**2).mean() * size / np.prod(level.shape)

    envelope = power(levels[0].highpass, target["highpass_variance"], levels[0])
    for s, level in enumerate(levels[:-1]):
        real = ((level.oriented + mirrored(level.oriented)) / 2)[..., : level.shape[1] // 2 + 1]
        for gain, variance in zip(real, np.diag(target["real_covariance"][s])):
            add_cropped(envelope, power(gain, variance / 16**s, level))
    add_cropped(
        envelope,
        power(
            levels[-1].lowpass,
            target["residual_covariance"][0, 0] * 4 / 16 ** (len(levels) - 1),
            levels[-1],
        ),
    )
    return fft.irfft2(fft.rfft2(noise) * np.sqrt(np.abs(envelope) + 1e-8).astype(np.float32))


def _lowpass(spectrum, level, s, target, groups):
    before = crop(spectrum, level.shape) * level.partial
    partial = before
    want = target["lowpass_autocovariance"][s]
    if "linear_position" in groups:
        partial = partial * (
            1 + P["gl"] * (autocovariance_gain(partial[None], want[None], P["rl"])[0] - 1)
        )
    if "marginal" in groups and want.max() > 100 * NEGLIGIBLE_VARIANCE:
        partial = partial + P["gk"] * (
            fft.rfft2(match_moments(fft.irfft2(partial), *target["lowpass_moments"][s])) - partial
        )
    add_cropped(spectrum, (partial - before) * (level.partial if P["lowf"] else level.lowpass))


def _bands(spectrum, levels, s, target, groups):
    level = levels[s]
    bands = oriented_bands(spectrum, level, level.shape)
    k = len(bands)
    old, means = centred_magnitudes(bands)
    parents = oriented_bands(spectrum, levels[s + 1], level.shape) if s < len(levels) - 2 else None
    new = match_covariances(
        old,
        target["magnitude_covariance"][s] if "energy_orientation" in groups else None,
        None if parents is None else centred_magnitudes(parents)[0],
        target["magnitude_parent_covariance"][s]
        if parents is not None and "energy_scale" in groups
        else None,
    )
    if "energy_position" in groups:
        spectra = fft.rfft2(new)
        new = fft.irfft2(
            spectra * autocovariance_gain(spectra, target["magnitude_autocovariance"][s], P["rm"])
        )
    want = (
        target["magnitude_means"][1 + s * k : 1 + s * k + k].astype(np.float32)
        if "spectral" in groups
        else means
    )
    mag = old + means[:, None, None]
    change = bands * (
        np.maximum(P["gm"] * (new - old) + P["gmean"] * (want - means)[:, None, None], -mag)
        / (mag + FLOOR)
    )
    if parents is not None and "linear_scale" in groups:
        doubled = doubled_phase(parents)
        miss = target["real_parent_covariance"][s] - covariance(bands.real + change.real, doubled)
        change += mix(
            (1 + P["cplx"]) * P["gr"] * miss @ _power(covariance(doubled, doubled), -1), doubled
        )
    half = level.shape[1] // 2 + 1
    if P["cplx"]:
        whole = (fft.fft2(change) * level.oriented).sum(0) * level.phase.conjugate()
        add_cropped(spectrum, (whole + mirrored(whole).conj())[:, :half] / 4)
    else:
        f = (level.oriented + (-1) ** (k - 1) * mirrored(level.oriented))[..., :half] / 2
        add_cropped(spectrum, (fft.rfft2(change.real) * f).sum(0) * level.phase.conjugate())


def sweep(image, target, levels, groups):
    spectrum = fft.rfft2(image)
    spectrum[0, 0] = 0
    _lowpass(spectrum, levels[-1], len(levels) - 1, target, groups)
    for s in range(len(levels) - 2, -1, -1):
        _bands(spectrum, levels, s, target, groups)
        _lowpass(spectrum, levels[s], s, target, groups)
    if "spectral" in groups:
        from texsel.stimuli.measuring import autocovariance

        have = autocovariance((spectrum * levels[0].highpass)[None], 0).item()
        spectrum *= 1 + levels[0].highpass ** 2 * float(
            np.sqrt(target["highpass_variance"] / (have + FLOOR)) - 1
        )
    spectrum[0, 0] = 0
    image = fft.irfft2(spectrum)
    if "marginal" in groups:
        _, _, skew, kurtosis, low, high = target["pixel"].tolist()
        image = np.clip(match_moments(image / image.std(ddof=1), skew, kurtosis), low, high)
    return image


def iterate(
    start: np.ndarray,
    target: Fields,
    levels: tuple[Level, ...],
    groups: frozenset[str],
    iterations: int,
    cautious: bool,
) -> np.ndarray:
    image = previous = start
    for i in range(iterations):
        m = 0 if cautious or i >= iterations - P["tail"] else P["mom"]
        image, previous = sweep(image + m * (image - previous), target, levels, groups), image
    return image
