"""The complex steerable pyramid, as filters on spectra.

Spectra here are the unnormalised `rfft2` of real images: (n, height, width // 2 + 1). Scale s
lives on a grid 2**s times coarser than the image, reached by cropping the spectrum, so its
amplitudes are 4**s times image units, as in Portilla and Simoncelli's code.
"""

from dataclasses import dataclass, replace
from functools import lru_cache
from math import comb

import numpy as np
from scipy import fft

from texsel.arrays import Array, like
from texsel.devices import namespace
from texsel.stimuli.kernels import fft2, ifft2, kernel, or_on_gpu

# The original reads its filters from tables by linear interpolation. Exact formulas would differ
# from its statistics in the fourth digit, so these are tables of the same lengths.
RADIAL_STEPS = 256
ANGULAR_STEPS = 1024

# A scale is weak at the edges of its octaves. Its inverse filters divide by its power there,
# plus this ridge.
INVERSE_RIDGE = 1.0


def _radial_split(radius: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Low- and high-pass gains whose squares sum to 1, crossing over from radius 1/2 to 1."""
    octaves = np.linspace(-1, 0, RADIAL_STEPS + 1)
    high = np.sin(np.pi / 2 * (octaves + 1))
    position = np.log2(np.maximum(radius, 0.25))
    return np.interp(position, octaves, np.sqrt(1 - high**2)), np.interp(position, octaves, high)


def _angular_lobe(angle: np.ndarray, orientations: int) -> np.ndarray:
    """The gain, cos ** (orientations - 1) on one half plane, at `angle` from a band's direction."""
    order = orientations - 1
    turn = (angle + np.pi) % (2 * np.pi) - np.pi
    if order == 0:
        # The half plane includes one of its two edges, so that no frequency is lost.
        return 2.0 * (np.abs(turn + 1e-9) < np.pi / 2)
    knots = np.linspace(0, np.pi / 2, ANGULAR_STEPS // 2 + 1)
    peak = 2 * np.sqrt(4**order / (orientations * comb(2 * order, order)))
    return np.interp(np.abs(turn), knots, peak * np.cos(knots) ** order, right=0)


@dataclass(frozen=True)
class Level:
    """The filters on one grid. Gains are real, and laid out like a spectrum unless noted."""

    shape: tuple[int, int]
    phase: complex  # the factor that all oriented filters share
    oriented: np.ndarray  # (orientations, height, width), on the whole frequency plane
    inverse: np.ndarray  # like `oriented`: takes a change of the bands back to the image
    lowpass: np.ndarray  # keeps what this grid can hold, without the mean
    highpass: np.ndarray  # the rest; on the image's own grid, the high-pass residual
    partial: np.ndarray  # gives the reconstruction from this scale and all coarser ones

    def beside(self, spectra: Array) -> "Level":
        gains = {n: like(v, spectra) for n, v in vars(self).items() if isinstance(v, np.ndarray)}
        return replace(self, **gains)


def crop(spectrum: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """The low frequencies of `spectrum`, as a spectrum on the smaller grid `shape`."""
    rows, columns = shape[0] // 2, shape[1] // 2 + 1
    corners = [spectrum[..., :rows, :columns], spectrum[..., -rows:, :columns]]
    return namespace(spectrum).concatenate(corners, -2)


def add_cropped(spectrum: np.ndarray, change: np.ndarray) -> None:
    """Add a smaller grid's spectrum, which is zero at its Nyquist frequency, in place."""
    rows, columns = change.shape[-2] // 2, change.shape[-1]
    spectrum[..., :rows, :columns] += change[..., :rows, :]
    spectrum[..., -rows:, :columns] += change[..., rows:, :]


def mirrored(plane: np.ndarray) -> np.ndarray:
    """The values at the opposite frequencies, for (..., height, width) on the whole plane."""
    return np.roll(plane[..., ::-1, ::-1], 1, (-2, -1))


def _level(shape: tuple[int, int], orientations: int, coarser: Level | None, dtype: type) -> Level:
    """The filters on one grid; without a `coarser` level, those of the low-pass residual."""
    fy, fx = np.meshgrid(2 * fft.fftfreq(shape[0]), 2 * fft.fftfreq(shape[1]), indexing="ij")
    radius, angle, half = np.hypot(fy, fx), np.arctan2(fy, fx), np.s_[:, : shape[1] // 2 + 1]
    low, high = _radial_split(radius)
    low[0, 0] = 0
    directions = np.pi * np.arange(orientations)[:, None, None] / orientations
    oriented = low * _radial_split(2 * radius)[1] * _angular_lobe(angle - directions, orientations)
    coverage = (((oriented + mirrored(oriented)) / 2) ** 2).sum(0)
    inverse = oriented / 4 * (1 + INVERSE_RIDGE) / (coverage + INVERSE_RIDGE)
    if coarser is None:
        partial = low[half] ** 2
    else:
        partial = coverage[half].copy()
        add_cropped(partial, coarser.partial)
    gains = oriented, inverse, low[half], high[half], partial
    return Level(shape, (-1j) ** (orientations - 1), *(g.astype(dtype, order="C") for g in gains))


@lru_cache(maxsize=8)
def build_pyramid(
    shape: tuple[int, int], scales: int, orientations: int, dtype: type
) -> tuple[Level, ...]:
    """One level per scale, finest first, and a last one for the low-pass residual."""
    levels: list[Level] = []
    for scale in range(scales, -1, -1):
        grid = (shape[0] >> scale, shape[1] >> scale)
        levels.insert(0, _level(grid, orientations, levels[0] if levels else None, dtype))
    return tuple(levels)


@or_on_gpu
@kernel
def _split(spectra: np.ndarray, gains: np.ndarray, phase: complex, planes: np.ndarray) -> None:
    """Write each spectrum times each gain into `planes`, which may be on a finer grid."""
    (count, height, width), turn = gains.shape, spectra.dtype.type(phase)
    line, half = np.empty(width, spectra.dtype), width // 2
    for n in range(len(spectra)):
        for y in range(1 - height // 2, height // 2):
            for x in range(half):
                line[x] = turn * spectra[n, y, x]
                line[half + x] = turn * spectra[n, -y, half - x].conjugate()
            for k in range(count):
                # Negative frequencies sit at the far end of a row, however long the row is.
                for source, start in ((0, 0), (half, planes.shape[3] - half)):
                    z, gain, out = line[source:], gains[k, y, source:], planes[n, k, y, start:]
                    for x in range(half):
                        out[x] = complex(z[x].real * gain[x], z[x].imag * gain[x])


@or_on_gpu
@kernel
def _merge(spectra: np.ndarray, gains: np.ndarray, phase: complex, planes: np.ndarray) -> None:
    """Add the real images that `planes` times `gains` make to `spectra`: `_split` transposed."""
    (count, height, width), turn = gains.shape, spectra.dtype.type(phase)
    for n in range(len(spectra)):
        for y in range(1 - height // 2, height // 2):
            line = np.zeros(width, spectra.dtype)
            for k in range(count):
                z, gain = planes[n, k, y], gains[k, y]
                for x in range(width):
                    line[x] += complex(z[x].real * gain[x], z[x].imag * gain[x])
            for x in range(width // 2):
                spectra[n, y, x] += turn.conjugate() * line[x]
                spectra[n, -y, x] += turn * line[-x].conjugate()


def oriented_bands(spectra: np.ndarray, level: Level, shape: tuple[int, int]) -> np.ndarray:
    """One scale's complex bands, (n, orientations, samples), on its own grid or a finer `shape`."""
    size = len(spectra), len(level.oriented), *shape
    planes = namespace(spectra).zeros(size, dtype=spectra.dtype, device=spectra.device)
    _split(spectra, level.oriented, level.phase, planes)
    return ifft2(planes, overwrite_x=True).reshape(*planes.shape[:2], -1)


def add_bands(spectra: np.ndarray, level: Level, change: np.ndarray) -> None:
    """Add to `spectra` the images whose bands best follow `change`, which is overwritten."""
    planes = fft2(change.reshape(-1, *level.oriented.shape), overwrite_x=True)
    _merge(spectra, level.inverse, level.phase, planes)
