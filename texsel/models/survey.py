"""What a network's sublayers are like: whether they are signed, and how much they see."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import nn

from texsel.models.activations import read
from texsel.models.layers import Sublayer

_AT_ONCE = 16
ONLY_MODULES = "Only a module's output can be read, so write a rectifier as nn.ReLU, not F.relu."


def signed(model: nn.Module, sublayers: Sequence[Sublayer], shape: tuple[int, ...]) -> set[str]:
    """The sublayers that noise drives below zero."""
    lowest: dict[str, float] = {}
    noise = torch.randn(2, *shape, generator=torch.Generator().manual_seed(0))
    read(model, noise, sublayers, lambda each, values: lowest.update({each.name: values.min()}))
    return {name for name, value in lowest.items() if value < 0}


def receptive_fields(
    model: nn.Module,
    sublayers: Sequence[Sublayer],
    shape: tuple[int, ...],
    advance: Callable[[int], object] = int,
) -> dict[str, int]:
    """The rows of the input that reach each sublayer's central unit, whatever the weights.

    NaN passes through every product, maximum and rectifier, so each image has NaN in one row.
    """
    reached: dict[str, list[bool]] = {each.name: [] for each in sublayers}

    def note(sublayer: Sublayer, responses: np.ndarray) -> None:
        units = np.arange(sublayer.units).reshape(sublayer.shape)
        centre = responses[:, units[tuple(side // 2 for side in sublayer.shape[:-1])]]
        reached[sublayer.name] += np.isnan(centre.reshape(len(responses), -1)).any(axis=1).tolist()

    for rows in torch.arange(shape[1]).split(_AT_ONCE):
        images = torch.zeros(len(rows), *shape)
        images[torch.arange(len(rows)), :, rows] = torch.nan
        read(model, images, sublayers, note)
        advance(len(rows))
    spans = {name: np.flatnonzero(each) for name, each in reached.items()}
    return {name: int(np.ptp(rows)) + 1 for name, rows in spans.items() if len(rows)}
