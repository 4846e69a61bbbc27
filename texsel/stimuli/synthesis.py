"""Correlation-matched (CM) textures: noise that is given Portilla-Simoncelli statistics."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from texsel.arrays import Array, like, to_numpy
from texsel.devices import is_remote, keep_work_arrays_on_the_heap
from texsel.errors import InputError
from texsel.stimuli.analysis import Fields, analyse, rescaled, stacked
from texsel.stimuli.batches import Seed, checked_images, checked_seeds, content_stream, in_chunks
from texsel.stimuli.geometry import DEFAULT_ITERATIONS, ImageError, check_count, check_geometry
from texsel.stimuli.mismatch import group_errors
from texsel.stimuli.noise import phase_randomize
from texsel.stimuli.pyramid import Level, build_pyramid
from texsel.stimuli.statistics import GROUPS, TextureStatistics, check_groups
from texsel.stimuli.sweeps import BRISK, CAUTIOUS, Pace, Sweeper, starting_noise

# A mean error over the imposed groups below this needs no second attempt.
ACCEPTABLE_ERROR = 0.1
# Attempts are compared with this floor on each band's share of the variance. Without it, a trace of
# noise in a grating's empty bands would outweigh a faithful grating.
VISIBLE_VARIANCE = 1e-3
# An image that keeps more than this share of its starting error has diverged.
DIVERGED_SHARE = 0.8
# Without one of these the bands' variances are free, and so correlations need not converge.
AMPLITUDE_GROUPS = {"spectral", "linear_position", "energy_position", "energy_orientation"}
_OTHER_NOISE = 2**61  # added to a seed, so that it is not the noise of the same pair
GPU_PIXELS = 64 * 128 * 128

Job = tuple[Fields, np.random.Generator]


@dataclass(frozen=True, eq=False)
class Synthesis:
    """Synthesised images, and how far each one remains from its target."""

    images: Array  # (n, height, width), float32, in the target's units
    errors: dict[str, Array]  # group -> (n,) RMS dimensionless error; NaN for an empty group


class _Attempt(NamedTuple):
    image: np.ndarray
    errors: dict[str, float]
    missed: float  # the mean error over the imposed groups


def _levels(target: Fields, shape: tuple[int, ...]) -> tuple[Level, ...]:
    scales, orientations = target["magnitude_autocovariance"].shape[:2]
    return build_pyramid(shape, scales, orientations, np.float32)


def _assess(image: np.ndarray, target: Fields, groups: frozenset[str]) -> _Attempt:
    if not np.isfinite(image).all() or image.min() == image.max():
        return _Attempt(image, {}, np.inf)
    scales, orientations, neighborhood, _ = target["magnitude_autocovariance"].shape
    reached = analyse(image, scales, orientations, neighborhood, np.float32)
    visible = group_errors(reached, target, VISIBLE_VARIANCE)
    missed = np.nansum([visible[name] for name in GROUPS if name in groups])
    return _Attempt(image, group_errors(reached, target), missed / max(len(groups), 1))


def _attempt(
    targets: list[Fields], starts: Array, groups: frozenset[str], pace: Pace, iterations: int
) -> list[_Attempt]:
    """`starts` may be padded with copies of its first image."""
    levels = tuple(each.beside(starts) for each in _levels(targets[0], tuple(starts.shape[1:])))
    padded = targets + targets[:1] * (len(starts) - len(targets))
    with np.errstate(all="ignore"):  # a diverging image may overflow, which `_assess` catches
        images = to_numpy(Sweeper(stacked(padded), levels, groups, pace).run(starts, iterations))
    return [_assess(*pair, groups) for pair in zip(images, targets, strict=False)]


def _vetted(
    first: _Attempt, target: Fields, start: np.ndarray, groups: frozenset[str], iterations: int
) -> _Attempt | None:
    """`first` if it is acceptable, else the better of it and a cautious retry; None if diverged."""
    if first.missed <= ACCEPTABLE_ERROR:
        return first
    (retry,) = _attempt([target], start[None], groups, CAUTIOUS, 2 * iterations)
    best = retry if retry.missed < first.missed else first
    limit = np.inf
    if groups & AMPLITUDE_GROUPS:
        limit = max(ACCEPTABLE_ERROR, DIVERGED_SHARE * _assess(start, target, groups).missed)
    return best if best.missed < limit else None


def _synthesize_all(
    job: Callable[[int], Job],
    shape: tuple[int, ...],
    groups: frozenset[str],
    iterations: int,
    kind: Array,
) -> Synthesis:
    """An (n, height, width) result, NumPy or torch like `kind`, from each `job(index)`."""
    check_count("iterations", iterations, 1)
    images = np.empty(shape, np.float32)
    on_gpu = max(GPU_PIXELS // images[0].size, 1) if is_remote(kind) else 0  # images at once
    keep_work_arrays_on_the_heap()

    def compute(chunk: range) -> list[dict[str, float]]:
        pixel, targets, starts, errors = [], [], [], []
        for statistics, rng in map(job, chunk):
            target = rescaled(statistics, statistics["pixel"][1] ** -0.5, 0)
            pixel.append(statistics["pixel"])
            targets.append(target)
            starts.append(starting_noise(target, _levels(target, shape[1:]), groups, rng))
        # A GPU's rounding depends on the size of the batch, so there it is always the same.
        batch = np.stack(starts + starts[:1] * (on_gpu - len(starts)))
        placed = like(batch, kind) if on_gpu else batch
        attempts = _attempt(targets, placed, groups, BRISK, iterations)
        for i, index in enumerate(chunk):
            best = _vetted(attempts[i], targets[i], starts[i], groups, iterations)
            if best is None:
                raise ImageError(
                    index,
                    "could not be synthesised: the iteration diverged twice. "
                    "Try more iterations, another seed or fewer scales, or leave it out.",
                )
            mean, variance = pixel[i][:2]
            images[index] = mean + np.sqrt(variance) * best.image
            errors.append(best.errors)
        return errors

    rows = in_chunks(compute, shape, on_gpu)
    errors = {name: like(np.array([row[name] for row in rows]), kind) for name in GROUPS}
    return Synthesis(like(images, kind), errors)


def synthesize_from_statistics(
    target: TextureStatistics,
    shape: tuple[int, int],
    seed: Seed = 0,
    *,
    groups: Iterable[str] = GROUPS,
    iterations: int = DEFAULT_ITERATIONS,
) -> Synthesis:
    """One (height, width) image for each row of `target`, with only `groups` imposed.

    Errors are reported for all seven groups. The random stream comes from the seed and the row's
    values, so ablations of one target are paired.
    """
    imposed, batch = check_groups(groups), target.arrays()
    if np.shape(shape) != (2,):
        raise InputError(f"shape is {shape!r}. Give (height, width).")
    count, scales, orientations, neighborhood, _ = batch["magnitude_autocovariance"].shape
    height, width = shape
    check_geometry(height, width, scales, orientations, neighborhood)
    check_count("The number of targets", count, 1)
    seeds = checked_seeds(seed, count)

    def job(index: int) -> Job:
        row = {name: values[index] for name, values in batch.items()}
        values = np.concatenate([np.ravel(field) for field in row.values()])
        if not np.isfinite(values).all() or row["pixel"][1] <= 0:
            raise ImageError(
                index, "has a target that is not finite or has no variance. Check its statistics."
            )
        return row, content_stream(seeds[index], "synthesis", values)

    return _synthesize_all(job, (count, height, width), imposed, iterations, target.pixel)


def synthesize_with_errors(
    images: Array,
    seed: Seed = 0,
    *,
    scales: int = 4,
    orientations: int = 4,
    neighborhood: int = 7,
    iterations: int = DEFAULT_ITERATIONS,
    without: Iterable[str] = (),
    naturalness: float = 1,
) -> Synthesis:
    """`synthesize`, with the error that remains in each group of statistics.

    The groups `without` are not imposed. Below a `naturalness` of 1, the target lies that share of
    the way from a spectrally matched noise's statistics to the image's.
    """
    if not 0 <= naturalness <= 1:
        raise InputError(f"naturalness is {naturalness!r}. Give a number from 0 to 1.")
    pixels = checked_images(images)
    count, height, width = pixels.shape
    check_geometry(height, width, scales, orientations, neighborhood)
    seeds = checked_seeds(seed, count)

    def job(index: int) -> Job:
        model = scales, orientations, neighborhood, np.float32
        target = analyse(pixels[index], *model)
        if naturalness < 1:
            (noise,) = phase_randomize(pixels[index, None], seeds[index] + _OTHER_NOISE)
            start = analyse(noise, *model)
            target = {n: v + naturalness * (target[n] - v) for n, v in start.items()}
        return target, content_stream(seeds[index], "synthesis", pixels[index])

    imposed = frozenset(GROUPS) - check_groups(without)
    return _synthesize_all(job, pixels.shape, imposed, iterations, images)


def synthesize(
    images: Array,
    seed: Seed = 0,
    *,
    scales: int = 4,
    orientations: int = 4,
    neighborhood: int = 7,
    iterations: int = DEFAULT_ITERATIONS,
) -> Array:
    """New float32 textures with the statistics of (n, height, width) `images`, in their units.

    `seed` is one integer or one per image. A texture depends only on its seed, the pixel values of
    its own image, and the parameters.
    """
    return synthesize_with_errors(
        images,
        seed,
        scales=scales,
        orientations=orientations,
        neighborhood=neighborhood,
        iterations=iterations,
    ).images
