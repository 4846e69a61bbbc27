"""Sparse coding's loops for tensors on a GPU, each with the contract of a compiled one."""

import torch
from torch import Tensor

from texsel.models.sparse_coding import OVERSHOOT, STEPS_PER_ATOM

_STEPS_BETWEEN_CHECKS = 16


def _descend(slacks: Tensor, codes: Tensor, gram: Tensor, penalty: float, tolerance: float) -> None:
    """Every unfinished patch takes its next step at once."""
    curvature = gram.diagonal()
    enough = tolerance * (slacks.amax(dim=1, keepdim=True) + penalty)
    waiting = torch.arange(len(slacks), device=slacks.device)
    for _ in range(STEPS_PER_ATOM * len(gram) // _STEPS_BETWEEN_CHECKS):
        slack, code, least = slacks[waiting], codes[waiting], enough[waiting].clamp(min=0)
        for _ in range(_STEPS_BETWEEN_CHECKS):
            worst, atom = slack.maximum(-code * curvature).abs().max(dim=1, keepdim=True)
            step, own = slack.gather(1, atom) / curvature[atom], code.gather(1, atom)
            step = torch.where(own > 0, OVERSHOOT * step, step).maximum(-own)
            step = torch.where(worst > least, step, 0)
            code.scatter_add_(1, atom, step)
            slack -= step * gram[atom[:, 0]]
        slacks[waiting], codes[waiting] = slack, code
        if not len(waiting := waiting[(worst > least)[:, 0]]):
            break
    codes *= codes * curvature > enough


def _add_sparse_product(total: Tensor, sparse: Tensor, dense: Tensor) -> None:
    total.addmm_(sparse, dense)


def _move_atoms(atoms: Tensor, residuals: Tensor, among: Tensor) -> None:
    for i, used in enumerate(among.diagonal().tolist()):
        if used > 0:
            best = atoms[i] + residuals[i] / used
            move = best / best.norm().clamp(min=1) - atoms[i]
            atoms[i] += move
            residuals -= among[:, i, None] * move
