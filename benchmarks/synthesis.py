"""Time texsel's synthesis, and plenoptic's L-BFGS until it reaches the same judged score.

    python benchmarks/synthesis.py IMAGE_FOLDER JUDGE.py [--images 12] [--threads 1]

JUDGE.py defines `Judge(original)(image)["score"]`, where lower is better. Judging and one warm-up
call per tool are not timed. With `--quality-only`, plenoptic is left out.
"""

import argparse
import os
import runpy
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr
from pathlib import Path
from typing import Any

import numpy as np
import plenoptic as po
import torch
from PIL import Image

from texsel.stimuli.geometry import DEFAULT_ITERATIONS
from texsel.stimuli.synthesis import synthesize

# The recipe in the documentation of plenoptic's PortillaSimoncelli model.
LBFGS = {
    "max_iter": 10,
    "max_eval": 10,
    "history_size": 100,
    "line_search_fn": "strong_wolfe",
    "lr": 1,
}
MOST_STEPS = 150
FIXED_SCORE = 0.03

Score = Callable[[np.ndarray], float]


@contextmanager
def timed(total: np.ndarray) -> Iterator[None]:
    """Add the block's CPU and wall seconds to `total`."""
    start = np.array([time.process_time(), time.perf_counter()])
    yield
    total += np.array([time.process_time(), time.perf_counter()]) - start


def plenoptic_curve(image: np.ndarray, score: Score, goal: float, dtype: torch.dtype) -> np.ndarray:
    """Rows of (score, CPU s, wall s) after each L-BFGS step, until the score reaches `goal`."""
    seconds, rows = np.zeros(2), []
    target = torch.tensor(image / 255, dtype=dtype)[None, None]
    model = po.models.PortillaSimoncelli(image.shape, 4, 4, 7).to(dtype)
    with timed(seconds):
        loss = po.loss.portilla_simoncelli_loss_factory(model, target)
        metamer = po.Metamer(target, model, loss_function=loss)
        metamer.setup(optimizer=torch.optim.LBFGS, optimizer_kwargs=dict(LBFGS))
    for _ in range(MOST_STEPS):
        with Path(os.devnull).open("w") as sink, redirect_stderr(sink), timed(seconds):
            metamer.synthesize(max_iter=1)
        rows.append([score(255 * metamer.metamer.detach().numpy()[0, 0]), *seconds])
        if rows[-1][0] <= goal:
            break
    return np.array(rows)


def seconds_to(curve: np.ndarray, goal: float) -> np.ndarray:
    """CPU and wall seconds to reach `goal`, interpolated within the step that crosses it.

    A run that never gets there is charged only the time that it used.
    """
    best = -np.log(np.minimum.accumulate(curve[:, 0]))
    return np.array([np.interp(-np.log(goal), best, curve[:, column]) for column in (1, 2)])


def scorer(judge: Any, original: np.ndarray) -> Score:
    verdict = judge(original)
    return lambda image: verdict(image.astype(np.float64))["score"]


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="8-bit grey PNGs of one size, at any depth")
    parser.add_argument("judge", type=Path)
    parser.add_argument("--images", type=int, default=12, help="how many, evenly spaced")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--iterations", type=int, default=DEFAULT_ITERATIONS)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--dtype", choices=["float32", "float64"], default="float32")
    parser.add_argument("--quality-only", action="store_true")
    return parser.parse_args()


def main() -> None:
    args = arguments()
    warnings.simplefilter("ignore")
    torch.set_num_threads(args.threads)
    judge = runpy.run_path(str(args.judge))["Judge"]
    found = sorted(args.folder.rglob("*.png"))
    if not 0 < args.images <= len(found):
        raise SystemExit(f"{args.folder} has {len(found)} PNG files; --images is {args.images}.")
    paths = [found[int((i + 0.5) * len(found) / args.images)] for i in range(args.images)]
    images = np.stack([np.asarray(Image.open(path), np.float64) for path in paths])

    synthesize(images[:1], iterations=1)
    ours = np.zeros(2)
    with timed(ours):
        textures = synthesize(images, args.seed, iterations=args.iterations)
    ours /= len(images)
    scores = [scorer(judge, a)(b) for a, b in zip(images, textures, strict=True)]
    print(f"{len(images)} images, {args.threads} thread(s), {args.iterations} iterations")
    print(f"texsel: {ours[0]:.4f} CPU s and {ours[1]:.4f} wall s per image")
    print(
        "score: median {:.4f}, 90% {:.4f}, worst {:.4f}".format(*np.quantile(scores, [0.5, 0.9, 1]))
    )
    if args.quality_only:
        return

    dtype = getattr(torch, args.dtype)
    plenoptic_curve(images[0], lambda _: 0.0, 1.0, dtype)
    po.set_seed(args.seed)
    same, fixed = [], []
    for path, image, score in zip(paths, images, scores, strict=True):
        curve = plenoptic_curve(image, scorer(judge, image), min(score, FIXED_SCORE), dtype)
        same.append(seconds_to(curve, score))
        fixed.append(seconds_to(curve, FIXED_SCORE))
        print(
            f"{path.name}: texsel {score:.4f}; plenoptic {curve[-1, 0]:.4f} after {len(curve)} "
            f"steps, {same[-1][0]:.2f} CPU s to match",
            flush=True,
        )
    for label, times in (("texsel's score", same), (f"a score of {FIXED_SCORE}", fixed)):
        cpu, wall = np.median(times, 0)
        print(
            f"plenoptic ({args.dtype}) to {label}, median: {cpu:.2f} CPU s ({cpu / ours[0]:.0f}x), "
            f"{wall:.2f} wall s ({wall / ours[1]:.0f}x)"
        )


if __name__ == "__main__":
    main()
