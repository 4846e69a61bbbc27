"""A model, a kind of stimulus and a measure, as a lab might write them."""

import numpy as np
import timm
from torch import nn


def smooth_resnet(name: str = "resnet18.a1_in1k", pretrained: bool = True) -> nn.Module:
    """A ResNet that pools by the mean, not the maximum."""
    model = timm.create_model(name, pretrained=pretrained)
    model.maxpool = nn.AvgPool2d(3, 2, 1)
    return model


def scrambled(original: np.ndarray, rng: np.random.Generator, side: int = 8) -> tuple:
    """The photograph, against its own tiles in a random order."""
    height, width = original.shape
    tiles = original.reshape(height // side, side, width // side, side).swapaxes(1, 2)
    shuffled = rng.permutation(tiles.reshape(-1, side, side)).reshape(tiles.shape)
    return original, shuffled.swapaxes(1, 2).reshape(height, width)


def d_prime(cm: np.ndarray, sm: np.ndarray) -> np.ndarray:
    """For each unit, from its responses to the two images of every pair."""
    return (cm.mean(axis=0) - sm.mean(axis=0)) / np.sqrt((cm.var(axis=0) + sm.var(axis=0)) / 2)
