"""Time the sparse coding solver and the dictionary learner beside SPAMS, at SHMAX's five shapes.

python benchmarks/sparse_coding.py PHOTOGRAPHS [--images 96]

Each layer's patches come from the layers that were learned below it. One thread each.
"""

import argparse
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import spams
import torch
from threadpoolctl import threadpool_limits

from texsel.models import Network, sparse_code
from texsel.models.dictionaries import DictionaryLearner
from texsel.models.stacks import Variant

BATCH = 512
HELD_OUT = 2048


def timed(work: Callable[[], Any]) -> tuple[Any, float]:
    start = time.process_time()
    return work(), time.process_time() - start


def objective(x: np.ndarray, atoms: np.ndarray, codes: np.ndarray, penalty: float) -> float:
    return float(
        (np.square(x - codes @ atoms, dtype=float).sum() / 2 + penalty * codes.sum()) / len(x)
    )


def learn(patches: torch.Tensor, atoms: torch.Tensor, penalty: float) -> np.ndarray:
    learner = DictionaryLearner(atoms, penalty)
    for batch in patches.split(BATCH):
        learner.step(batch)
    return learner.atoms.numpy()


def compare(name: str, patches: torch.Tensor, start: torch.Tensor, penalty: float) -> np.ndarray:
    x, taught = patches[:HELD_OUT].numpy(), patches[HELD_OUT:]
    options = {"lambda1": penalty, "numThreads": 1}
    atoms, learning = timed(partial(learn, taught, start, penalty))
    steps = {"K": len(start), "batchsize": BATCH, "iter": -(-len(taught) // BATCH)}
    peer, peer_learning = timed(
        lambda: spams.trainDL(taught.numpy().T, posAlpha=True, verbose=False, **steps, **options).T
    )
    codes, coding = timed(lambda: sparse_code(x, atoms, penalty))
    lars, peer_coding = timed(lambda: spams.lasso(x.T, atoms.T, pos=True, **options))
    ours, theirs = (objective(x, atoms, each, penalty) for each in (codes, lars.toarray().T))
    learned = objective(x, peer, sparse_code(x, peer, penalty), penalty)
    print(
        f"| {name} | {len(atoms)} x {x.shape[1]} | {1e6 * coding / len(x):.0f} "
        f"| {peer_coding / coding:.1f}x | {ours / theirs:.6f} "
        f"| {peer_learning / learning:.1f}x | {ours / learned:.3f} |",
        flush=True,
    )
    return atoms


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photographs", type=Path)
    parser.add_argument("--images", type=int, default=96)
    options = parser.parse_args()
    torch.set_num_threads(1)
    network = Network(
        "paper", "shmax", None, Variant(channels=1, penalties=(0.15, 0.15, 0.1, 0.1, 0.1))
    )
    files = [
        (path.read_bytes(), path.name)
        for path in sorted(options.photographs.iterdir())[: options.images]
    ]
    below, rng = network.presentation().photographs(files), np.random.default_rng(0)
    sparse_code(np.ones((1, 1), np.float32), [[1.0]], 0.1)  # compiles
    print(
        "| Layer | Atoms | µs per patch | Faster than `lasso` | Objective "
        "| Faster than `trainDL` | Held-out objective |"
    )
    print("|---" * 7 + "|")
    for name, layer in network.random(0).named_children():
        coder = layer.code1
        patches = coder.patches(below, 200, rng)
        patches = patches[torch.from_numpy(rng.permutation(len(patches)))]
        atoms = compare(name.upper(), patches, coder.weight.flatten(1), coder.penalty)
        coder.weight.copy_(torch.from_numpy(atoms).view(coder.weight.shape))
        below = layer(below)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
