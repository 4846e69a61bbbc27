"""Learning SHMAX's dictionaries, one layer at a time, from a stream of patches."""

from collections.abc import Callable, Iterator

import numpy as np
import torch
from numba import njit
from torch import Tensor, nn

from texsel import devices
from texsel.devices import for_kernels
from texsel.errors import InputError
from texsel.models.examples import Examples
from texsel.models.recall import recall
from texsel.models.sparse_coding import SparseCoding, inner, or_on_gpu, solve
from texsel.models.stack_modules import TwoPaths
from texsel.seeding import stream

_IMAGES_AT_ONCE = 32
_PATCHES_AT_ONCE = 512
_FORGETTING = 8  # the statistics remember about the last eighth of the steps so far
_BLOCK = 32  # atoms whose residuals come from one matrix product


class DictionaryLearner:
    """Online dictionary learning (Mairal, Bach, Ponce and Sapiro 2010), with |atom| <= 1.

    Two running sums stand for all the patches seen, so memory does not grow with them.
    """

    def __init__(self, atoms: Tensor, penalty: float) -> None:
        self.atoms, self._penalty, self._steps = atoms.contiguous().clone(), penalty, 0
        self._code_by_code = atoms.new_zeros(len(atoms), len(atoms))
        self._code_by_patch = torch.zeros_like(self.atoms)

    def step(self, patches: Tensor) -> float:
        """Learn from (patches, length), in random order. Returns their summed objective before."""
        self._replace_unused(patches)
        drive, gram = inner(patches, self.atoms), inner(self.atoms, self.atoms)
        codes = solve(drive, gram, self._penalty)
        by_atom = codes.T.contiguous()
        products = inner(by_atom, by_atom)
        self._steps += 1
        memory = (1 - 1 / self._steps) ** _FORGETTING
        self._code_by_code.mul_(memory).add_(products)
        self._code_by_patch.mul_(memory)
        _add_sparse_product(*map(for_kernels, (self._code_by_patch, by_atom, patches)))
        self._refit()
        error = patches.norm() ** 2 - 2 * (codes * drive).sum() + (products * gram).sum()
        return float(error / 2 + self._penalty * codes.sum())

    def _replace_unused(self, patches: Tensor) -> None:
        """An atom that no patch uses, as all are at first, becomes one of the patches."""
        unused = (self._code_by_code.diagonal() < 1e-6).nonzero()[:, 0]
        if not len(unused):
            return
        spare = patches[patches.norm(dim=1) > 0.99][: len(unused)]
        unused = unused[: len(spare)]
        self.atoms[unused] = spare
        self._code_by_patch[unused] = self._code_by_code[unused] = self._code_by_code[:, unused] = 0

    def _refit(self) -> None:
        """One pass of block coordinate descent: each atom in turn takes its best value."""
        for start in range(0, len(self.atoms), _BLOCK):
            block = slice(start, start + _BLOCK)
            products = self._code_by_code[block]
            residuals = torch.addmm(self._code_by_patch[block], products, self.atoms, alpha=-1)
            _move_atoms(*map(for_kernels, (self.atoms[block], residuals, products[:, block])))


@or_on_gpu
@njit(cache=True, nogil=True, fastmath=True)
def _add_sparse_product(total: np.ndarray, sparse: np.ndarray, dense: np.ndarray) -> None:
    """`total += sparse @ dense`, where few weights are not zero."""
    for row, inner_index in np.ndindex(sparse.shape):
        weight = sparse[row, inner_index]
        if weight:
            for k in range(dense.shape[1]):
                total[row, k] += weight * dense[inner_index, k]


@or_on_gpu
@njit(cache=True, nogil=True, fastmath=True)
def _move_atoms(atoms: np.ndarray, residuals: np.ndarray, among: np.ndarray) -> None:
    """`among` is the codes' products within the block. Each move changes the later residuals."""
    count, length = atoms.shape
    move = np.empty(length, atoms.dtype)
    for i in range(count):
        if among[i, i] > 0:
            best = atoms[i] + residuals[i] / among[i, i]
            shrink = atoms.dtype.type(1 / max(np.sqrt((best * best).sum()), 1))
            for k in range(length):
                move[k] = shrink * best[k] - atoms[i, k]
                atoms[i, k] += move[k]
            for later in range(i + 1, count):
                weight = among[later, i]
                if weight:
                    for k in range(length):
                        residuals[later, k] -= weight * move[k]


def _top_coders(model: nn.Module, images: Tensor) -> Iterator[tuple[SparseCoding, Tensor]]:
    """Each sparse coding module of the highest layer, with its input."""
    *lower, top = model.children()
    below = recall(lower, images)
    inputs = top.inputs(below) if isinstance(top, TwoPaths) else (below,)
    coders = [module for module in top.modules() if isinstance(module, SparseCoding)]
    return zip(coders, inputs, strict=True)


@torch.no_grad()
@torch.backends.cudnn.flags(enabled=True, deterministic=True, allow_tf32=False)
def learn_top_layer(
    model: nn.Module,
    examples: Examples,
    *,
    patches: int,
    epochs: int,
    seed: int,
    advance: Callable[[int], object] = int,
) -> list[dict[str, float]]:
    """Learn the highest layer's dictionaries, in place. Returns each epoch's mean objective."""
    rng = stream(seed, "dictionary", str(len(list(model.children()))))
    learners: dict[SparseCoding, DictionaryLearner] = {}
    curve, device = [], devices.best_device()
    model.to(device)
    for _ in range(epochs):
        objective, seen = 0.0, 0
        order = rng.permutation(examples.for_training)
        for chosen in np.array_split(order, -(-len(order) // _IMAGES_AT_ONCE)):
            for coder, below in _top_coders(model, examples.show(chosen, None).to(device)):
                if coder not in learners:
                    learners[coder] = DictionaryLearner(coder.weight.flatten(1), coder.penalty)
                rows = coder.patches(below, patches, rng)
                shuffled = torch.from_numpy(rng.permutation(len(rows)))
                for batch in shuffled.chunk(-(-len(rows) // _PATCHES_AT_ONCE)):
                    objective += learners[coder].step(rows[batch])
                seen += len(rows)
            advance(len(chosen))
        if objective == 0:
            raise InputError(
                "Every patch is flat, so there is nothing to learn. Lower the penalty below."
            )
        curve.append({"loss": objective / seen})
    for coder, learner in learners.items():
        coder.weight.copy_(learner.atoms.view(coder.weight.shape))
    return curve
