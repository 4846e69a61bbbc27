"""Time the measures and the commands beside what they stand on, in one run.

python benchmarks/measuring.py TEXTURES PHOTOGRAPHS [--network resnet18.a1_in1k] [--per-family 10]
"""

import argparse
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
import yaml
from scipy import stats

import texsel
from texsel.db import session
from texsel.models import Network
from texsel.stats import randomization_test
from texsel.tables import Probe, Stimulus, StimulusSet, UnitResponse, Weights


def seconds(work: Callable[[], object], repeats: int = 1) -> float:
    def once() -> float:
        start = time.perf_counter()
        work()
        return time.perf_counter() - start

    return min(once() for _ in range(repeats))


def show(what: str, ours: float, beside: str, theirs: float) -> None:
    print(
        f"| {what} | {ours:.2f} s | {beside} | {theirs:.2f} s | {ours / theirs:.3g} |", flush=True
    )


def forward_pass(name: str, images: int) -> float:
    """The network's feature stages alone, channels last, at the better of two batch sizes."""
    model = Network("timm", name).random(0)

    def whole_pass(batch: int) -> float:
        inputs = torch.randn(batch, 3, 224, 224).contiguous(memory_format=torch.channels_last)
        with torch.inference_mode():
            model.forward_features(inputs)
            some = seconds(lambda: [model.forward_features(inputs) for _ in range(128 // batch)])
        return some * images / 128

    return min(whole_pass(4), whole_pass(16))


def responses(network: str) -> None:
    Stimulus.populate()
    Weights.populate()
    for kind, images_each in ("texture_pairs", 2), ("photographs", 1):
        shown = StimulusSet & {"stimulus_set_method": kind}
        images = images_each * shown.fetch1("set_size")
        ours = seconds(lambda shown=shown: UnitResponse.populate(Probe & shown))
        what = f"`UnitResponse.populate()`, {images} images of {kind}"
        show(what, ours, "the bare forward pass", forward_pass(network, images))


def randomization(pairs: int = 250, units: int = 256, shuffles: int = 1000) -> None:
    cm, sm = np.random.default_rng(0).normal(size=(2, pairs, units)).clip(min=0).astype(np.float32)

    def index(a: np.ndarray, b: np.ndarray, axis: int) -> np.ndarray:
        with np.errstate(invalid="ignore"):
            return np.nanmean((a - b) / (a + b), axis=axis)

    options = {"vectorized": True, "n_resamples": shuffles, "alternative": "greater", "batch": 20}
    peer = seconds(lambda: stats.permutation_test((cm, sm), index, **options), 2)
    ours = seconds(lambda: randomization_test(cm, sm, shuffles), 2)
    show(f"Randomization test, {units} units", ours, "`scipy.stats.permutation_test`", peer)


def commands(folder: Path) -> None:
    def python(*arguments: str) -> float:
        command = [sys.executable, *arguments]
        return seconds(
            lambda: subprocess.run(command, cwd=folder, capture_output=True, check=True), 2
        )

    floors = {each: python("-c", f"import {each}") for each in ("typer", "datajoint", "timm")}
    for arguments, floor in [
        (["--help"], "typer"),
        (["status"], "datajoint"),
        (["sql", "SELECT * FROM layer_stats"], "datajoint"),
        (["plan", "bench.yaml"], "timm"),
        (["run", "bench.yaml"], "timm"),
    ]:
        ours = python("-m", "texsel", "--lab", "lab", *arguments)
        show(
            f"`texsel {arguments[0]}`, nothing to compute", ours, f"`import {floor}`", floors[floor]
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("textures", type=Path)
    parser.add_argument("photographs", type=Path)
    parser.add_argument("--network", default="resnet18.a1_in1k")
    parser.add_argument("--per-family", type=int, default=10)
    options = parser.parse_args()
    experiment = {
        "name": "bench",
        "images": {
            n: {"path": str(getattr(options, n).resolve())} for n in ("textures", "photographs")
        },
        "stimuli": {
            "pairs": {
                "use": "texture_pairs",
                "images": "textures",
                "per_family": options.per_family,
            },
            "natural": {"use": "photographs", "images": "photographs"},
        },
        "models": {"net": {"use": "timm", "name": options.network, "weights": "random"}},
        "measure": {"modulation": {"stimuli": "pairs"}, "sparseness": {"stimuli": "natural"}},
    }
    print("| What | Time | Beside | Time | Ratio |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "bench.yaml").write_text(yaml.safe_dump(experiment))
        texsel.connect(folder / "lab")
        texsel.submit(folder / "bench.yaml")
        responses(options.network)
        texsel.populate()
        session.close()
        randomization()
        commands(folder)


if __name__ == "__main__":
    main()
