"""The streamed reductions for responses on a GPU, each with the contract of a compiled one.

The sums per unit stay on the device, and those per image are on the host.
"""

import numpy as np
import torch
from torch import Tensor

from texsel.arrays import to_numpy

_DOUBLES_AT_ONCE = 2**24


def _negativity(responses: Tensor) -> float:
    return float((responses - responses.abs()).sum())


def _add_pairs(
    responses: Tensor, sign: float, family: Tensor, pair_sum: np.ndarray, pair_count: np.ndarray
) -> float:
    cm, sm = (float(sign) * responses).clamp(min=0).unbind(dim=1)
    driven = cm + sm > 0
    index = (cm - sm) / torch.where(driven, cm + sm, 1)
    family += torch.stack([each.sum(dim=0, dtype=family.dtype) for each in (index, driven, cm, sm)])
    pair_sum[: len(cm)] += to_numpy(index.sum(dim=1, dtype=torch.float64))
    pair_count[: len(cm)] += to_numpy(driven.sum(dim=1))
    return _negativity(responses)


def _add_images(
    responses: Tensor,
    sign: float,
    origin: Tensor,
    powers: Tensor,
    active_count: Tensor,
    image_sum: np.ndarray,
    image_square_sum: np.ndarray,
) -> float:
    step = max(_DOUBLES_AT_ONCE // responses.shape[1], 1)
    for start in range(0, len(responses), step):
        rates = (sign * responses[start : start + step]).clamp(min=0).double()
        deviations = rates - origin
        powers += torch.stack([deviations.pow(k).sum(dim=0) for k in (1, 2, 3, 4)])
        active_count += (rates > 0).sum(dim=0, dtype=active_count.dtype)
        image_sum[start:][: len(rates)] += to_numpy(rates.sum(dim=1))
        image_square_sum[start:][: len(rates)] += to_numpy(rates.square().sum(dim=1))
    return _negativity(responses)
