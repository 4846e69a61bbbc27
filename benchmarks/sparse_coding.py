"""Sparse coding beside SPAMS at SHMAX's five shapes, and a sweep, on one thread in float32.

Each layer's patches come from the layers that were learned below it.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np
import spams
import torch

from benchmarks.timing import Inputs, one_thread, row, seconds, timed
from texsel.measures.probing import Pass
from texsel.models import Network, sparse_code, trace
from texsel.models.dictionaries import DictionaryLearner
from texsel.models.stacks import Variant

BATCH, HELD_OUT = 512, 4096
PENALTIES = 0.15, 0.15, 0.1, 0.1, 0.1


def objective(x: np.ndarray, atoms: np.ndarray, codes: np.ndarray, penalty: float) -> float:
    return float(np.square(x - codes @ atoms, dtype=float).sum() / 2 + penalty * codes.sum())


def learn(patches: torch.Tensor, atoms: torch.Tensor, penalty: float) -> np.ndarray:
    learner = DictionaryLearner(atoms, penalty)
    for batch in patches.split(BATCH):
        learner.step(batch)
    return learner.atoms.numpy()


def compare(name: str, patches: torch.Tensor, coder: torch.nn.Module) -> Iterator[str]:
    """Leaves the learned dictionary in `coder`."""
    x, taught, penalty = patches[:HELD_OUT].numpy(), patches[HELD_OUT:], coder.penalty
    options, start = {"lambda1": penalty, "numThreads": 1}, coder.weight.flatten(1)
    learn(taught[:BATCH], start, penalty)
    atoms, learning = timed(partial(learn, taught, start, penalty))
    steps = {"K": len(start), "batchsize": BATCH, "iter": -(-len(taught) // BATCH)}
    peer, peer_learning = timed(
        lambda: spams.trainDL(taught.numpy().T, posAlpha=True, verbose=False, **steps, **options).T
    )
    code = partial(sparse_code, x, atoms, penalty)
    lasso = partial(spams.lasso, x.T, atoms.T, pos=True, **options)
    ours, theirs = (objective(x, atoms, each, penalty) for each in (code(), lasso().toarray().T))
    times = (seconds(each, 2) / len(x) for each in (code, lasso))
    what, note = f"Coding a patch, {name}", f"Objective x {ours / theirs:.6f}"
    yield row(what, next(times), "SPAMS `lasso`", next(times), note)
    learned = objective(x, peer, sparse_code(x, peer, penalty), penalty)
    note = f"Held-out objective x {ours / learned:.3f}"
    yield row(f"Learning {name}", learning, "SPAMS `trainDL`", peer_learning, note)
    coder.weight.copy_(torch.from_numpy(atoms).view(coder.weight.shape))


def shmax(*penalties: float) -> Network:
    return Network("paper", "shmax", None, Variant(channels=1, penalties=penalties))


def sweep(learned: torch.nn.Module, files: list[tuple[bytes, str]]) -> str:
    """Whole passes over photographs, by seven models that differ in LAYER5."""
    shown = shmax(*PENALTIES).presentation()
    top = [each for each in trace(learned, shown.input_shape) if each.name.startswith("layer5.")]
    probe = {"sublayers": list(map(vars, top)), "presentation": shown.parameters()}
    passes = []
    for penalty in 0.01, 0.02, 0.05, 0.1, 0.25, 0.35, 0.45:
        (model := shmax(*PENALTIES[:4], penalty).random(0)).load_state_dict(learned.state_dict())
        passes.append(Pass.of(model, probe | {"sample_units": 1000, "seed": 0}, int))
    ours = seconds(lambda: [list(each.photographs(iter(files), len(files))) for each in passes])
    for each in passes:
        each.model.read_only(["layer1"])
    apart = seconds(lambda: [list(each.photographs(iter(files), len(files))) for each in passes])
    return row("Responses of 7 lambdas at LAYER5", ours, "7 separate passes", apart)


@torch.no_grad()
def rows(inputs: Inputs) -> Iterator[str]:
    paths = sorted((inputs.data / "imagenet_sample").iterdir())[::7]
    files, rng = [(path.read_bytes(), path.name) for path in paths], np.random.default_rng(0)
    network = shmax(*PENALTIES)
    below, model = network.presentation().photographs(files[:96]), network.random(0)
    with one_thread():
        for name, layer in model.named_children():
            patches = layer.code1.patches(below, 200, rng)
            patches = patches[torch.from_numpy(rng.permutation(len(patches)))]
            yield from compare(name.upper(), patches, layer.code1)
            below = layer(below)
        yield sweep(model, files[96:126])
