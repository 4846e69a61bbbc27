"""Whole commands, each with the start and the stop of its embedded server."""

import os
import shutil
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from unittest.mock import patch

from benchmarks.timing import Inputs, row

SECTIONS = {
    "stimuli": {
        "pairs": {"use": "texture_pairs", "images": "uiuc", "per_family": 8},
        "natural": {"use": "photographs", "images": "imagenet_sample", "count": 200},
    },
    "models": {"net": {"use": "timm", "name": "resnet18.a1_in1k", "weights": "$weights"}},
    "sweep": {"weights": ["pretrained", "random"]},
    "measure": {"modulation": {"stimuli": "pairs"}, "sparseness": {"stimuli": "natural"}},
}


def rows(inputs: Inputs) -> Iterator[str]:
    inputs.command("submit", file := inputs.experiment("commands", **SECTIONS))
    for copy in "alone", "left", "right":
        shutil.copytree(inputs.scratch / "lab", inputs.scratch / copy)
    work = partial(inputs.command, "work", "--lab")
    with patch.dict(os.environ, OMP_NUM_THREADS="1"), ThreadPoolExecutor(2) as pool:
        one, apart, two = (
            work("alone"),
            max(pool.map(work, ["left", "right"])),
            work("lab", "-n", 2),
        )
    note = f"Two that share no work reach {2 * one / apart:.2f}x"
    yield row("`work -n 2`, on one thread each", two, "one such worker", one, note)
    yield row("`report`", inputs.command("report"), note="Two arms")
    for arguments in ["--help"], ["sql", "SELECT * FROM layer_stats"], ["status"]:
        yield row(f"`{arguments[0]}`", min(inputs.command(*arguments) for _ in range(2)))
    for command in "plan", "run":
        yield row(f"`{command}`, with nothing to do", inputs.command(command, file))
    image = next((inputs.data / "uiuc").rglob("*.png"))
    with patch.dict(os.environ, NUMBA_CACHE_DIR=str(inputs.scratch / "kernels")):
        yield row(
            "`synth`, one image, on first use", inputs.command("synth", image), note="Compiles"
        )
        yield row("`synth`, one image", inputs.command("synth", image))
