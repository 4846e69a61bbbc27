"""NumPy or torch in, the same kind out, without importing torch for those who do not use it."""

import os
import sys
from typing import Any, TypeAlias

import numpy as np

Array: TypeAlias = Any  # numpy.ndarray or torch.Tensor; naming the second would import torch


def _is_tensor(array: Array) -> bool:
    return "torch" in sys.modules and isinstance(array, sys.modules["torch"].Tensor)


def to_numpy(array: Array) -> np.ndarray:
    """The values of a NumPy array, a tensor on any device, or nested lists."""
    if not _is_tensor(array):
        return np.asarray(array)
    if array.is_floating_point() and array.element_size() < 4:
        array = array.float()  # NumPy has no bfloat16
    return array.numpy(force=True)


def to_floats(array: Array) -> np.ndarray:
    """The values in float32 if they are in it already, and otherwise in float64."""
    values = to_numpy(array)
    return values if values.dtype == np.float32 else values.astype(np.float64, copy=False)


def like(values: np.ndarray, model: Array) -> Array:
    """`values` as a tensor on `model`'s device if `model` is a tensor, and otherwise unchanged."""
    if _is_tensor(model):
        return sys.modules["torch"].from_numpy(values).to(model.device)
    return values


def thread_count() -> int:
    """Torch's thread count if torch is loaded, else OMP_NUM_THREADS, else the usable cores."""
    if "torch" in sys.modules:
        return int(sys.modules["torch"].get_num_threads())
    if (asked := os.environ.get("OMP_NUM_THREADS", "")).isdigit():
        return max(int(asked), 1)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
