"""Reading the MatConvNet files that hold the paper's own AlexNet and VGG weights."""

from pathlib import Path
from typing import Any

import numpy as np
import scipy.io
import torch
from torch import Tensor, nn

from texsel.errors import InputError
from texsel.models.operations import LRN, LocalResponseNorm
from texsel.models.presentation import Presentation

_KINDS = {
    nn.Conv2d: "conv",
    nn.Linear: "conv",  # MatConvNet has no other kind of fully connected layer
    nn.ReLU: "relu",
    LocalResponseNorm: "lrn",
    nn.MaxPool2d: "pool",
    nn.Sigmoid: "sigmoid",
    nn.BatchNorm2d: "bnorm",
}


def _unreadable(shown: str, error: Exception) -> InputError:
    return InputError(
        f"{shown} is not a MatConvNet network in SimpleNN form ({type(error).__name__}: {error}). "
        "Use a file such as imagenet-caffe-alex.mat, saved in MATLAB's v7 format."
    )


def read_presentation(path: Path) -> Presentation:
    """Input is RGB on the 0-255 scale, less a mean colour. A mean image gives its mean colour."""
    try:
        found = scipy.io.loadmat(
            path, simplify_cells=True, variable_names=["meta", "normalization"]
        )
        normalization = found.get("meta", found)["normalization"]
        size = int(normalization["imageSize"][0])
        mean = np.reshape(normalization["averageImage"], (-1, 3)).mean(axis=0, dtype=float) / 255
    except Exception as error:  # whatever a damaged or foreign file raises
        raise _unreadable(str(path), error) from None
    return Presentation(size, tuple(mean.tolist()), (1 / 255,) * 3, size / 256, "bicubic")


def read_state(path: Path, model: nn.Module, shown: str) -> dict[str, Tensor]:
    """The file's weights under `model`'s names, once its layers are seen to be `model`'s."""
    modules = [(name, each) for name, each in model.named_modules() if type(each) in _KINDS]
    state = {}
    try:
        layers = scipy.io.loadmat(path, simplify_cells=True, variable_names=["layers"])["layers"]
        layers = [layer for layer in layers if layer["type"] not in ("softmax", "dropout")]
        kinds = [layer["type"].replace("normalize", "lrn") for layer in layers]
        if kinds != [_KINDS[type(module)] for _, module in modules]:
            raise InputError(f"its layers are {' '.join(kinds)}")
        for layer, (name, module) in zip(layers, modules, strict=True):
            if not _same_settings(layer, module):
                raise InputError(f"its layer {layer['name']} has other settings")
            if isinstance(module, nn.Conv2d | nn.Linear):
                state[f"{name}.weight"], state[f"{name}.bias"] = _weights(layer, module)
    except InputError as error:
        raise InputError(f"{shown} is another network: {error}. Check the model's 'use'.") from None
    except Exception as error:
        raise _unreadable(shown, error) from None
    return state


def _same_settings(layer: dict[str, Any], module: nn.Module) -> bool:
    def equal(name: str, expected: Any) -> bool:
        return bool(np.all(layer[name] == np.ravel(expected)[0]))

    if isinstance(module, nn.Conv2d):
        return equal("stride", module.stride) and equal("pad", module.padding)
    if isinstance(module, nn.MaxPool2d):
        # Its padding below and to the right imitates Caffe, and is never reached at this size.
        window = equal("pool", module.kernel_size) and equal("stride", module.stride)
        return window and layer["method"] == "max"
    if isinstance(module, LocalResponseNorm):
        size, k, alpha, beta = LRN.values()
        return np.allclose(layer["param"], [size, k, alpha / size, beta], atol=0)
    return True


def _weights(layer: dict[str, Any], module: nn.Conv2d | nn.Linear) -> tuple[Tensor, Tensor]:
    """From (height, width, inputs, outputs), less any sides of one, to torch's order."""
    filters, biases = (torch.tensor(np.asarray(each, np.float32)) for each in layer["weights"])
    filters = filters.permute(3, 2, 0, 1) if filters.ndim == 4 else filters.T
    filters = filters.flatten(1) if isinstance(module, nn.Linear) else filters
    if filters.shape != module.weight.shape:
        raise InputError(f"its layer {layer['name']} has weights of shape {tuple(filters.shape)}")
    return filters, biases.flatten()
