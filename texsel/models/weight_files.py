"""Weights to and from files."""

import zipfile
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from torch import Tensor, nn

from texsel.errors import InputError

State = dict[str, Tensor]
_WRAPPER_KEYS = "state_dict", "model_state_dict", "model"
_WRAPPER_PREFIXES = "module.", "_orig_mod.", "model."


def weights_bytes(model: nn.Module) -> bytes:
    """The model's state as a safetensors file."""
    return safetensors.torch.save(
        {k: v.cpu().contiguous().clone() for k, v in model.state_dict().items()}
    )


def read_state(path: Path, shown: str) -> State:
    """A safetensors file, or a PyTorch checkpoint read without running the code in it."""
    with path.open("rb") as file:
        is_safetensors = file.read(9).endswith(b"{") and not zipfile.is_zipfile(file)
    state: Any
    try:
        if is_safetensors:
            state = safetensors.torch.load_file(path)
        else:
            state = torch.load(path, map_location="cpu", weights_only=True)
        state = next((state[key] for key in _WRAPPER_KEYS if key in state), state)
        finite = all(
            tensor.sum(dtype=torch.float32).isfinite()
            for tensor in state.values()
            if tensor.is_floating_point()
        )
    except Exception:  # whatever a damaged file or a refused pickle raises
        raise InputError(
            f"{shown} is not a readable file of weights. Save model.state_dict() with "
            "safetensors or torch.save; a whole pickled model is never loaded."
        ) from None
    if not finite:
        raise InputError(f"{shown} holds NaN or infinite weights. Did its training diverge?")
    for prefix in _WRAPPER_PREFIXES:
        if all(key.startswith(prefix) for key in state):
            state = {key.removeprefix(prefix): tensor for key, tensor in state.items()}
    return state
