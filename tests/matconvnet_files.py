"""Writing networks in MatConvNet's layout, and running that layout with no help from texsel."""

import numpy as np
import scipy.io
import torch
from torch.nn import functional


def conv(name, weight, bias, stride=1, pad=0):
    """From torch's (outputs, inputs, height, width)."""
    weights = np.empty(2, object)
    weights[:] = np.asarray(weight).transpose(2, 3, 1, 0), np.asarray(bias)[:, None]
    return {
        "name": name,
        "type": "conv",
        "weights": weights,
        "stride": [stride] * 2,
        "pad": [pad] * 4,
    }


def pool(size):
    window = {"pool": [size] * 2, "stride": [2, 2], "pad": [0, 1, 0, 1]}
    return {"name": "pool", "type": "pool", "method": "max"} | window


RELU = {"name": "relu", "type": "relu"}
LRN = {"name": "norm", "type": "lrn", "param": [5, 1, 2e-5, 0.75]}
SOFTMAX = {"name": "prob", "type": "softmax"}


def save(path, layers, size, average, old=False):
    normalization = {"normalization": {"imageSize": [size, size, 3], "averageImage": average}}
    cells = np.empty((1, len(layers)), object)
    cells[0] = layers
    scipy.io.savemat(path, {"layers": cells} | (normalization if old else {"meta": normalization}))


def logits(layers, x):
    for layer in layers:
        match layer["type"]:
            case "conv":
                weight, bias = (torch.tensor(each) for each in layer["weights"])
                options = layer["stride"], layer["pad"][0], 1, x.shape[1] // weight.shape[2]
                x = functional.conv2d(x, weight.permute(3, 2, 0, 1), bias[:, 0], *options)
            case "relu":
                x = x.relu()
            case "lrn":
                n, kappa, alpha, beta = layer["param"]
                x = functional.local_response_norm(x, n, alpha * n, beta, kappa)
            case "pool":
                padded = functional.pad(x, (0, 1, 0, 1), value=-torch.inf)
                x = functional.max_pool2d(padded, layer["pool"], layer["stride"])
    return x.flatten(1)
