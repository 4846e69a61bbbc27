"""Correlation-matched (CM) textures: noise that is given Portilla-Simoncelli statistics."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from texsel.stimuli.analysis import Fields, analyse, rescaled
from texsel.stimuli.batches import (
    Array,
    Seed,
    checked_images,
    checked_seeds,
    content_stream,
    each_image,
    like,
)
from texsel.stimuli.geometry import DEFAULT_ITERATIONS, ImageError, check_count, check_geometry
from texsel.stimuli.mismatch import group_errors
from texsel.stimuli.pyramid import build_pyramid
from texsel.stimuli.statistics import GROUPS, TextureStatistics, check_groups
from texsel.stimuli.sweeps import BRISK, CAUTIOUS, Sweeper, starting_noise

# A mean error over the imposed groups below this needs no second attempt.
ACCEPTABLE_ERROR = 0.1
# Attempts are compared with this floor on each band's share of the variance. Without it, a trace of
# noise in a grating's empty bands would outweigh a faithful grating.
VISIBLE_VARIANCE = 1e-3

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


def _synthesize_one(
    job: Job, shape: tuple[int, int], groups: frozenset[str], iterations: int
) -> tuple[np.ndarray, dict[str, float]] | None:
    """One image and its errors, or None if it diverged.

    A poor result is tried again at a cautious pace, and the better of the two is kept. It has
    diverged if it is then neither acceptable nor closer to the target than its starting noise.
    """
    statistics, rng = job
    mean, deviation = statistics["pixel"][0], np.sqrt(statistics["pixel"][1])
    target = rescaled(statistics, 1 / deviation, 0)
    scales, orientations, neighborhood, _ = target["magnitude_autocovariance"].shape
    levels = build_pyramid(shape, scales, orientations, np.float32)

    start = starting_noise(target, levels, groups, rng)

    def assess(image: np.ndarray) -> _Attempt:
        if not np.isfinite(image).all() or image.min() == image.max():
            return _Attempt(image, {}, np.inf)
        reached = analyse(image, scales, orientations, neighborhood, np.float32)
        visible = group_errors(reached, target, VISIBLE_VARIANCE)
        missed = np.nansum([visible[name] for name in GROUPS if name in groups])
        return _Attempt(image, group_errors(reached, target), missed / max(len(groups), 1))

    with np.errstate(all="ignore"):  # overflow in a diverging attempt is caught by `assess`
        best = assess(Sweeper(target, levels, groups, BRISK).run(start, iterations))
        if best.missed > ACCEPTABLE_ERROR:
            retry = assess(Sweeper(target, levels, groups, CAUTIOUS).run(start, 2 * iterations))
            best = retry if retry.missed < best.missed else best
    if best.missed > ACCEPTABLE_ERROR and best.missed >= assess(start).missed:
        return None
    return mean + deviation * best.image, best.errors


def _keep_work_arrays_on_the_heap() -> None:
    """Free one large block, after which glibc stops returning smaller ones to the system.

    Otherwise every sweep faults its work arrays in afresh, which takes a quarter of the time.
    """
    np.empty(30 << 20, np.uint8)


def _synthesize_all(
    job: Callable[[int], Job],
    shape: tuple[int, ...],
    groups: frozenset[str],
    iterations: int,
    kind: Array,
) -> Synthesis:
    """An (n, height, width) result, NumPy or torch like `kind`, from each `job(index)`."""
    check_count("iterations", iterations, 1)
    count, height, width = shape
    images = np.empty(shape, np.float32)
    _keep_work_arrays_on_the_heap()

    def compute(index: int) -> dict[str, float]:
        result = _synthesize_one(job(index), (height, width), groups, iterations)
        if result is None:
            raise ImageError(
                index,
                "could not be synthesised: the iteration diverged twice. "
                "Try another seed or fewer scales, or leave it out.",
            )
        images[index], errors = result
        return errors

    rows = list(each_image(compute, count))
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
    count, scales, orientations, neighborhood, _ = batch["magnitude_autocovariance"].shape
    height, width = shape
    check_geometry(height, width, scales, orientations, neighborhood)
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
) -> Synthesis:
    """`synthesize`, with the error that remains in each group of statistics."""
    pixels = checked_images(images)
    count, height, width = pixels.shape
    check_geometry(height, width, scales, orientations, neighborhood)
    seeds = checked_seeds(seed, count)

    def job(index: int) -> Job:
        target = analyse(pixels[index], scales, orientations, neighborhood, np.float32)
        return target, content_stream(seeds[index], "synthesis", pixels[index])

    return _synthesize_all(job, pixels.shape, frozenset(GROUPS), iterations, images)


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
