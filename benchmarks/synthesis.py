"""Synthesis and the statistics, on one thread. Judging and a warm-up are not timed."""

import io
import os
import runpy
import subprocess
from collections.abc import Callable, Iterator
from contextlib import redirect_stderr
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import plenoptic as po
import torch
from PIL import Image

from benchmarks.timing import Inputs, one_thread, row, seconds, timed
from texsel.stimuli import synthesize, texture_statistics
from texsel.stimuli.geometry import PRECISE_ITERATIONS
from texsel.stimuli.images import read_texture

# The recipe in the documentation of plenoptic's PortillaSimoncelli model.
LBFGS = {"max_iter": 10, "max_eval": 10, "history_size": 100, "line_search_fn": "strong_wolfe"}
STEPS = 100


def textures(folder: Path, count: int, side: int) -> np.ndarray:
    found = sorted(path for path in folder.rglob("*.*") if path.suffix in (".png", ".jpg"))
    chosen = [found[int((i + 0.3) * len(found) / count)] for i in range(count)]
    return np.stack([read_texture(p, p.name, (side, side), "crop").round() for p in chosen])


def plenoptic_curve(image: np.ndarray, score: Callable[[np.ndarray], float], steps: int) -> Any:
    """The best score so far, and the seconds so far, after each step of L-BFGS."""
    target = torch.tensor(image / 255, dtype=torch.float32)[None, None]
    model = po.models.PortillaSimoncelli(image.shape, 4, 4, 7)
    loss = po.loss.portilla_simoncelli_loss_factory(model, target)
    metamer = po.Metamer(target, model, loss_function=loss)
    metamer.setup(optimizer=torch.optim.LBFGS, optimizer_kwargs=LBFGS | {"lr": 1})
    scores, times = [], []
    for _ in range(steps):
        with redirect_stderr(io.StringIO()):
            times.append(seconds(lambda: metamer.synthesize(max_iter=1)))
        scores.append(score(255 * metamer.metamer.detach().numpy()[0, 0]))
    return np.minimum.accumulate(scores), np.cumsum(times)


def _scorers(inputs: Inputs, images: np.ndarray) -> list[Callable[[np.ndarray], float]]:
    judge = runpy.run_path(str(inputs.judge))["Judge"]
    verdicts = [judge(image.astype(float)) for image in images]
    return [lambda made, own=each: own(made.astype(float))["score"] for each in verdicts]


def _ours(images: np.ndarray, scorers: list, **options: int) -> tuple[list[float], float]:
    made, time = timed(lambda: synthesize(images, **options))
    return [score(each) for score, each in zip(scorers, made, strict=True)], time / len(images)


def beside_plenoptic(inputs: Inputs) -> Iterator[str]:
    scorers = _scorers(inputs, images := textures(inputs.data / "uiuc", 4, 128))
    po.set_seed(0)
    plenoptic_curve(images[0], scorers[0], 1)
    curves = [plenoptic_curve(*each, STEPS) for each in zip(images, scorers, strict=True)]
    scores, time = _ours(images, scorers)
    # Within the step that crosses the score. A run that never does is charged what it used.
    matched = [
        np.interp(-np.log(s), -np.log(c), t) for s, (c, t) in zip(scores, curves, strict=True)
    ]
    note = f"Score {np.median(scores):.4f}"
    yield row("Synthesis, 128 px", time, "plenoptic, to that score", np.median(matched), note)
    scores, time = _ours(images, scorers, iterations=PRECISE_ITERATIONS)
    theirs, whole = np.median([(best[-1], times[-1]) for best, times in curves], axis=0)
    note = f"Score {np.median(scores):.4f} against {theirs:.4f}"
    yield row("The same, `precise`", time, f"plenoptic's {STEPS} steps", whole, note)


def beside_cpp(inputs: Inputs) -> Iterator[str]:
    """At 256 pixels, since it drops a scale at 128."""
    scorers = _scorers(inputs, images := textures(inputs.data / "uiuc_640x480", 5, 256))
    files, theirs, times = (inputs.scratch / "in.png", inputs.scratch / "out.png"), [], []
    for image, score in zip(images, scorers, strict=True):
        Image.fromarray(image.clip(0, 255).astype(np.uint8)).save(files[0])
        command, alone = [inputs.cpp, *files], os.environ | {"OMP_NUM_THREADS": "1"}
        times.append(seconds(partial(subprocess.run, command, env=alone, capture_output=True)))
        theirs.append(score(np.asarray(Image.open(files[1]).convert("L"))))
    scores, time = _ours(images, scorers)
    note = f"Score {np.median(scores):.4f} against {np.median(theirs):.4f}"
    yield row("Synthesis, 256 px", time, "Vacher and Briand's C++", np.mean(times), note)


def statistics(inputs: Inputs) -> Iterator[str]:
    images = textures(inputs.data / "uiuc", 64, 128)
    model = po.models.PortillaSimoncelli((128, 128), 4, 4, 7).to(torch.float64)
    batches = torch.from_numpy(images).double()[:, None].split(16)
    with torch.inference_mode():
        theirs = seconds(lambda: [model(batch) for batch in batches], 7) / 64
    ours = seconds(lambda: texture_statistics(images), 7) / 64
    yield row("Texture statistics, 128 px", ours, "plenoptic, batched", theirs, "Both in float64")


def rows(inputs: Inputs) -> Iterator[str]:
    with one_thread():
        synthesize(textures(inputs.data / "uiuc", 1, 128), iterations=1)
        yield from statistics(inputs)
        if inputs.judge and inputs.cpp:
            yield from beside_cpp(inputs)
        if inputs.judge:
            yield from beside_plenoptic(inputs)
