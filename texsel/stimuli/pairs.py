"""Pairs of stimuli made from one original: a naturalistic texture (CM) and its noise (SM)."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from texsel.arrays import Array, to_numpy
from texsel.errors import InputError
from texsel.stimuli.batches import content_stream
from texsel.stimuli.geometry import ImageError
from texsel.stimuli.noise import phase_randomize
from texsel.stimuli.synthesis import synthesize_with_errors

# Users' seeds are below 2**32, so these offsets give streams that no other seed reaches.
_NEXT_SAMPLE = 2**32
_CONTROL = 2**60


@dataclass(frozen=True)
class Pairs:
    cm: np.ndarray  # (pairs, height, width), in the originals' units
    sm: np.ndarray
    source: np.ndarray  # (pairs,), the original behind each pair
    errors: dict[str, np.ndarray]  # the remaining error of each CM image, by group of statistics


def _draws(originals: np.ndarray, samples: int, seed: int) -> tuple[np.ndarray, list[int]]:
    source, sample = np.divmod(np.arange(len(originals) * samples), samples)
    return source, [seed + int(k) * _NEXT_SAMPLE for k in sample]


def texture_pairs(
    originals: Array,
    names: Sequence[str],
    samples: int,
    seed: int,
    noise_from: str = "original",
    **synthesis: Any,
) -> Pairs:
    """`samples` pairs from each of `originals`, (n, height, width). Errors use their `names`."""
    source, seeds = _draws(originals, samples, seed)
    try:
        result = synthesize_with_errors(originals[source], seeds, **synthesis)
    except ImageError as error:
        raise InputError(f"{names[source[error.index]]} {error.cause}") from None
    matched = result.images if noise_from == "synthesis" else originals[source]
    sm = phase_randomize(to_numpy(matched), seeds)
    errors = {group: to_numpy(error) for group, error in result.errors.items()}
    return Pairs(to_numpy(result.images), sm, source, errors)


def noise_pairs(originals: np.ndarray, samples: int, seed: int) -> Pairs:
    """The null control: a second, independent SM image stands where the CM image would."""
    source, seeds = _draws(originals, samples, seed)
    cm = phase_randomize(originals[source], [each + _CONTROL for each in seeds])
    sm = phase_randomize(originals[source], seeds)
    return Pairs(np.asarray(cm, np.float32), np.asarray(sm, np.float32), source, {})


def own_pairs(make: Callable[..., Any], originals: np.ndarray, samples: int, seed: int) -> Pairs:
    """From a user's `make(original, rng)`, whose first image stands where the texture would."""
    source, seeds = _draws(originals, samples, seed)
    both = np.empty((2, len(source), *originals.shape[1:]), np.float32)
    for pair, (original, own) in enumerate(zip(originals[source], seeds, strict=True)):
        rng = content_stream(own, "plugin", original)
        made = make(original=original.astype(np.float64), rng=rng)
        images = [to_numpy(each) for each in made] if isinstance(made, tuple | list) else []
        if [each.shape for each in images] != [original.shape] * 2 or not np.isfinite(images).all():
            raise InputError(
                f"A function for stimuli must return two finite images of shape {original.shape}."
            )
        if np.abs(images).max() <= 2 < original.max() / 8:
            raise InputError("A function for stimuli must keep the scale of 0 to 255, not 0 to 1.")
        both[:, pair] = images
    return Pairs(both[0], both[1], source, {})


def quantize_pair(cm: np.ndarray, sm: np.ndarray, bits: int) -> tuple[np.ndarray, np.ndarray]:
    """Both images as integers. One gain about their mean keeps both in range, with no clipping."""
    both = np.stack([cm, sm]).astype(np.float64)
    mean = float(np.clip(both.mean(), 1, 254))
    overshoot = max(1, (both.max() - mean) / (255 - mean), (mean - both.min()) / mean)
    scaled = (mean + (both - mean) / overshoot) * (2**bits - 1) / 255
    cm_levels, sm_levels = scaled.round().astype(f"uint{bits}")
    return cm_levels, sm_levels
