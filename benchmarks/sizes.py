"""Pairs of stimuli through each interface, for one image and for many, on every core."""

from collections.abc import Iterator

import numpy as np
from PIL import Image

import texsel
from benchmarks.synthesis import textures
from benchmarks.timing import Inputs, row, seconds
from texsel.stimuli import phase_randomize, synthesize
from texsel.tables import Stimulus

FAMILIES = 25


def compare(inputs: Inputs, side: int, count: int) -> Iterator[str]:
    """A family's images are shifts of one photograph, since the lab would merge equal ones."""
    photographs = textures(inputs.data / "uiuc_640x480", FAMILIES, side).clip(0, 255)
    images = np.stack([np.roll(photographs[i % FAMILIES], i // FAMILIES, 0) for i in range(count)])
    folder = inputs.scratch / f"{count}-at-{side}"
    for number, image in enumerate(images):
        (family := folder / str(number % FAMILIES)).mkdir(parents=True, exist_ok=True)
        Image.fromarray(image.astype(np.uint8)).save(family / f"{number}.png")
    texsel.submit(
        inputs.experiment(
            folder.name,
            images={"own": {"path": str(folder)}},
            stimuli={"pairs": {"use": "texture_pairs", "images": "own", "size": side}},
            models={"none": {"use": "pixels"}},
            measure={"modulation": {"stimuli": "pairs"}},
        )
    )
    synthesize(images[:1], iterations=1)
    beside = "the array functions", seconds(lambda: (synthesize(images), phase_randomize(images)))
    what = f"{count:,} at {side} px"
    yield row(f"`Stimulus.populate()`, {what}", seconds(Stimulus.populate), *beside)
    yield row(f"`texsel synth`, {what}", inputs.command("synth", folder), *beside)


def rows(inputs: Inputs) -> Iterator[str]:
    texsel.connect()
    for side in 64, 128, 256, 512:
        for count in 1, inputs.images:
            yield from compare(inputs, side, count)
