"""A batch of images at the package's edge: checks, seeds and threads.

Images are computed a few at a time, each chunk on one thread, with no arithmetic shared between
images. That is why a result depends neither on the rest of the batch nor on the number of threads.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import pairwise
from typing import Any, TypeAlias, TypeVar

import numpy as np
from scipy import fft

from texsel.arrays import Array, thread_count, to_numpy
from texsel.errors import InputError
from texsel.seeding import stream
from texsel.stimuli.geometry import ImageError, check_count

Seed: TypeAlias = int | Sequence[int] | np.ndarray
T = TypeVar("T")

# Chunks of this many pixels keep a thread out of the GIL most of the time, and still fit in cache.
CHUNK_PIXELS = 8 * 128 * 128


def checked_images(images: Array) -> np.ndarray:
    """`images` as an (n, height, width) array in which every image is finite and has contrast."""
    try:
        pixels = to_numpy(images)
    except ValueError as error:
        raise InputError("The images differ in size. Resize them to one size first.") from error
    if pixels.dtype.kind not in "buif":
        raise InputError(f"The images have dtype {pixels.dtype}. Give an array of real numbers.")
    if pixels.ndim != 3:
        advice = "For one image, pass image[None]." if pixels.ndim == 2 else "Give grey images."
        raise InputError(f"Expected shape (n, height, width), not {pixels.shape}. {advice}")
    if pixels.size == 0:
        raise InputError(f"Shape {pixels.shape} holds no pixels. Give at least one image.")
    for index, image in enumerate(pixels):
        _check_intensities(index, float(image.min()), float(image.max()))
    return pixels


def _check_intensities(index: int, low: float, high: float) -> None:
    """Stimuli are float32, so an image's contrast must survive in that type."""
    if not np.isfinite([low, high]).all():
        raise ImageError(index, "has NaN or infinite pixels. Fill them in, or leave it out.")
    if low == high:
        raise ImageError(index, "is constant, so it has no texture. Leave it out.")
    peak = max(-low, high)
    if not 1e-30 < peak < 1e30:
        raise ImageError(index, f"reaches {peak:.3g}, too extreme for float32. Rescale it.")
    if high - low < 1e-6 * peak:
        raise ImageError(
            index, "is constant to six digits. Subtract its mean if the rest is texture."
        )


def checked_seeds(seed: Seed, count: int) -> list[int]:
    """One seed for each of `count` images."""
    given: Any = seed.tolist() if hasattr(seed, "tolist") else seed
    seeds = list(given) if isinstance(given, list | tuple | range) else [given] * count
    if len(seeds) != count:
        raise InputError(f"Got {len(seeds)} seeds for {count} images. Give one, or one per image.")
    for value in seeds:
        check_count("seed", value, 0)
    return seeds


def content_stream(seed: int, purpose: str, values: np.ndarray) -> np.random.Generator:
    """The random stream that belongs to these values, whatever their dtype or memory layout."""
    canonical = (values.astype(np.float64) + 0.0).astype("<f8")  # adding zero turns -0.0 into 0.0
    return stream(seed, purpose, str(values.shape), canonical.tobytes())


@cache
def _fft_ignores_neighbours() -> bool:
    """Whether a stacked FFT equals single ones bit for bit.

    SciPy transforms most rows in vector registers and the leftover rows one by one. The two agree
    unless the compiler fused multiplications and additions differently in each.
    """
    stack = np.random.default_rng(0).standard_normal((16, 6, 96), np.float32)
    return all(
        np.array_equal(transform(planes), [transform(plane) for plane in planes])
        for planes in (stack, stack.mT)
        for transform in (fft.rfft2, fft.irfft2, fft.fft2)
    )


def in_chunks(
    compute: Callable[[range], list[T]], shape: tuple[int, ...], most: int = 0
) -> list[T]:
    """One result per image of an (n, height, width) batch, from `compute(some indices)`."""
    count, height, width = shape
    threads = min(thread_count(), count)
    if most:  # a GPU's batches are best full
        parts = -(-count // most)
    else:
        most = max(CHUNK_PIXELS // (height * width), 1) if _fft_ignores_neighbours() else 1
        parts = min(threads * -(-count // (threads * most)), count)  # equal shares for the threads
    chunks = [range(*ends) for ends in pairwise(count * i // parts for i in range(parts + 1))]
    if threads == 1:
        return [result for chunk in chunks for result in compute(chunk)]
    with ThreadPoolExecutor(threads) as pool:
        return [result for results in pool.map(compute, chunks) for result in results]
