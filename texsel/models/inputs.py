"""Stimuli as a network's input."""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import interpolate, pad

from texsel.models.presentation import Presentation
from texsel.stimuli.display import raised_cosine
from texsel.stimuli.images import LUMA, read_grey, read_photograph
from texsel.stimuli.whitening import cut_patches, log_luminance, standardise, whiten

EQUAL_SD = 32  # grey levels, an RMS contrast of a quarter on mid-grey


def textures(
    shown: Presentation, images: np.ndarray, rng: np.random.Generator | None, views: int
) -> Tensor:
    """As in the paper, each loses its own mean, which takes the place of the training mean.

    A model that takes patches gets `views` of each: from the centre, or with `rng` from anywhere.
    """
    if shown.patches:
        sized = _resized(images, shown.stimulus_size).numpy() if shown.stimulus_size else images
        return _patches(shown, list(sized.reshape(len(images), *sized.shape[-2:])), rng, views)
    resized = _resized(images, shown.stimulus_size or shown.input_size)
    if shown.equalise:
        resized = EQUAL_SD * torch.from_numpy(standardise(resized.numpy()))
    if shown.aperture:
        resized = resized * _aperture(resized.shape[-1])
    room = shown.input_size - resized.shape[-1]
    return _scaled(shown, pad(resized, [room // 2, room - room // 2] * 2) / 255)


def photographs(shown: Presentation, files: list[tuple[bytes, str]]) -> Tensor:
    if shown.patches:
        return _patches(shown, [log_luminance(read_grey(*file)) for file in files], None, 1)
    crop = shown.input_size, shown.crop_fraction, shown.interpolation
    return crops(shown, [read_photograph(data, name, *crop) for data, name in files])


def crops(shown: Presentation, images: list[np.ndarray]) -> Tensor:
    """8-bit RGB images of the input's size as network input."""
    pixels = torch.from_numpy(np.stack(images)) / 255
    if len(shown.mean) == 1:
        pixels = pixels @ torch.tensor(LUMA)[:, None]
    return _scaled(shown, (pixels - torch.tensor(shown.mean)).movedim(-1, 1))


def _patches(
    shown: Presentation, images: list[np.ndarray], rng: np.random.Generator | None, views: int
) -> Tensor:
    whitened = (standardise(whiten(image)) for image in images)
    views_of_each = [cut_patches(each, shown.input_size, views, rng) for each in whitened]
    patches = np.vstack(views_of_each)[:, None]
    cut = torch.from_numpy(standardise(patches) if shown.equalise else patches)
    return cut * _aperture(shown.input_size) if shown.aperture else cut


def _scaled(shown: Presentation, images: Tensor) -> Tensor:
    scaled = images / torch.tensor(shown.sd)[:, None, None]
    return scaled.contiguous(memory_format=torch.channels_last)


def _resized(images: np.ndarray, side: int) -> Tensor:
    grey = torch.tensor(images, dtype=torch.float32)[:, None]
    centred = grey - grey.mean(dim=(2, 3), keepdim=True)
    return interpolate(centred, (side, side), mode="bicubic", antialias=True)


def _aperture(side: int) -> Tensor:
    return torch.from_numpy(raised_cosine(side, side)).float()
