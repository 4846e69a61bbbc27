"""Whole commands, each with the start and the stop of its embedded server."""

import os
import shutil
from collections.abc import Iterator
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
    shutil.copytree(inputs.scratch / "lab", inputs.scratch / "alone")
    with patch.dict(os.environ, OMP_NUM_THREADS="1"):
        one, two = inputs.command("work", "--lab", "alone"), inputs.command("work", "-n", 2)
    yield row("`work -n 2`, on one thread each", two, "one such worker", one, "45 jobs")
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
