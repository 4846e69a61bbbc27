"""Training images, read batch by batch, as they are or augmented."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from texsel.models.inputs import crops
from texsel.models.presentation import Presentation
from texsel.stimuli.images import read_colour

_LEAST_AREA = 0.35  # of a photograph, in a random crop
_HELD_OUT_EVERY = 10  # among noise images


@dataclass(frozen=True)
class Examples:
    labels: np.ndarray
    held_out: np.ndarray  # booleans
    show: Callable[[np.ndarray, np.random.Generator | None], Tensor]
    """Network input for some of the examples, augmented if a generator is given."""

    @property
    def for_training(self) -> np.ndarray:
        return np.flatnonzero(~self.held_out)


def photograph_examples(
    presentation: Presentation,
    read: Callable[[int], tuple[bytes, str]],
    labels: Sequence[int],
    held_out: Sequence[bool],
) -> Examples:
    """`read(i)` gives a file and its name. Augmenting takes a random crop, and may mirror it."""

    def show(chosen: np.ndarray, rng: np.random.Generator | None) -> Tensor:
        files = [read(i) for i in chosen]
        if rng is None:
            return presentation.photographs(files)
        size = presentation.input_size
        return crops(presentation, [_random_crop(read_colour(*file), size, rng) for file in files])

    return Examples(np.array(labels, np.int64), np.array(held_out, bool), show)


def _random_crop(image: Image.Image, size: int, rng: np.random.Generator) -> np.ndarray:
    area = rng.uniform(_LEAST_AREA, 1) * image.width * image.height
    aspect = (4 / 3) ** rng.uniform(-1, 1)
    width, height = (
        min((area * aspect) ** 0.5, image.width),
        min((area / aspect) ** 0.5, image.height),
    )
    left, top = rng.uniform(0, image.width - width), rng.uniform(0, image.height - height)
    box = left, top, min(left + width, image.width), min(top + height, image.height)
    crop = np.asarray(image.resize((size, size), Image.Resampling.BICUBIC, box))
    return crop[:, ::-1] if rng.random() < 0.5 else crop


def noise_examples(
    presentation: Presentation, families: Sequence[tuple[np.ndarray, np.ndarray]]
) -> Examples:
    """Each family's SM images and their sources. The label is the family.

    SM images are periodic, so augmenting shifts them around the edges. Those of every tenth
    original are held out.
    """
    images = np.concatenate([sm for sm, _ in families])

    def show(chosen: np.ndarray, rng: np.random.Generator | None) -> Tensor:
        batch = images[chosen]
        if rng is not None:
            batch = np.stack([np.roll(each, rng.integers(each.shape), (0, 1)) for each in batch])
        return presentation.textures(batch)

    labels = np.repeat(np.arange(len(families)), [len(sm) for sm, _ in families])
    sources = np.concatenate([source for _, source in families])
    return Examples(labels, sources % _HELD_OUT_EVERY == 1, show)


def patch_examples(patches: np.ndarray, held_out: np.ndarray) -> Examples:
    """Whitened patches, (n, side, side), which have no labels and are not augmented."""
    labels = np.zeros(len(patches), np.int64)
    return Examples(labels, held_out, lambda chosen, _: torch.from_numpy(patches[chosen, None]))
