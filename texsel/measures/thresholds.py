"""Raising a layer's thresholds until it has a chosen sparseness, with no training."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch

from texsel.arrays import like, to_numpy
from texsel.measures.probing import Pass
from texsel.models.layers import Sublayer
from texsel.seeding import stream

PHOTOGRAPHS = 64
_PLACES = 1024  # of each map, in each photograph


def set_thresholds(
    forward: Pass, sublayers: Sequence[Sublayer], non_firing: float, files: list[tuple[bytes, str]]
) -> None:
    """Give each channel the threshold that silences this share of its responses to photographs.

    Sublayers go from the bottom up, since each one's input has passed the thresholds below it.
    """
    step = forward.batch_size
    batches = [files[start : start + step] for start in range(0, len(files), step)]
    images = list(
        map(replace(forward.presentation, aperture=False, equalise=False).photographs, batches)
    )
    for sublayer in sublayers:
        levels = np.quantile(
            abs(_responses(forward, sublayer, images)), non_firing, 0, method="lower"
        )
        forward.thresholds[sublayer] = torch.from_numpy(levels).to(forward.device)


def _responses(forward: Pass, sublayer: Sublayer, batches: list[torch.Tensor]) -> np.ndarray:
    """(images and places, channels)."""
    channels, seen = sublayer.shape[-1], []
    places = stream(0, "thresholds").permutation(sublayer.units // channels)[:_PLACES]

    def keep(_: Sublayer, responses: np.ndarray) -> None:
        maps = responses.reshape(len(responses), -1, channels)
        seen.append(to_numpy(maps[:, like(places, maps)]).reshape(-1, channels))

    for images in batches:
        forward.show(images, keep, [sublayer])
    return np.concatenate(seen)
