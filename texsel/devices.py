"""Where computations run. `CUDA_VISIBLE_DEVICES=` keeps them on the CPU."""

import platform
import sys
from collections.abc import Callable
from functools import wraps
from importlib import import_module
from typing import TYPE_CHECKING, Any

import numpy as np

from texsel.arrays import Array, to_numpy

if TYPE_CHECKING:
    import torch

CPU = f"cpu ({platform.machine()})"


def best_device() -> "torch.device":
    import torch

    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def best_device_name() -> str:
    import torch

    return torch.cuda.get_device_name() if best_device().type == "cuda" else CPU


def on_any_gpu(values: np.ndarray) -> Array:
    import torch

    return values if (device := best_device()).type == "cpu" else torch.tensor(values).to(device)


def is_remote(array: Array) -> bool:
    """Whether it is a tensor that NumPy cannot reach."""
    return str(getattr(array, "device", "cpu")) != "cpu"


def for_kernels(array: Array) -> Array:
    """A tensor on a GPU as it is, and anything else as a NumPy array that shares its memory."""
    return array if is_remote(array) else to_numpy(array)


def namespace(array: Array) -> Any:
    """NumPy or torch, for the few functions that they spell alike."""
    return np if isinstance(array, np.ndarray) else sys.modules["torch"]


def portable(package: str) -> Callable[[Any], Any]:
    """A function of arrays, whose namesake in the package's `tensor_kernels` takes tensors."""

    def decorate(kernel: Any) -> Any:
        @wraps(kernel, updated=())
        def either(first: Array, *arguments: Any, **options: Any) -> Any:
            if isinstance(first, np.ndarray):
                return kernel(first, *arguments, **options)
            twin = getattr(import_module(f"{package}.tensor_kernels"), kernel.__name__)
            return twin(first, *arguments, **options)

        return either

    return decorate


def keep_work_arrays_on_the_heap() -> None:
    """Free one large block, after which glibc stops returning smaller ones to the system.

    Otherwise every step faults its work arrays in afresh, which takes a quarter of the time.
    """
    np.empty(30 << 20, np.uint8)
