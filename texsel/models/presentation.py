"""How stimuli are shown to a network."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import interpolate

from texsel.stimuli.images import LUMA, read_photograph


@dataclass(frozen=True)
class Presentation:
    input_size: int  # pixels on a side
    mean: tuple[float, ...]  # per channel, on the 0-1 scale
    sd: tuple[float, ...]
    crop_fraction: float  # of a photograph's short side
    interpolation: str

    @property
    def input_shape(self) -> tuple[int, int, int]:
        return len(self.mean), self.input_size, self.input_size

    def textures(self, images: np.ndarray) -> Tensor:
        """Grey stimuli (n, height, width) on the 0-255 scale as network input.

        As in the paper, each loses its own mean, which takes the place of the training mean.
        """
        grey = torch.tensor(images, dtype=torch.float32)[:, None]
        centred = grey - grey.mean(dim=(2, 3), keepdim=True)
        resized = interpolate(centred, self.input_shape[1:], mode="bicubic", antialias=True)
        return self._scaled(resized / 255)

    def photographs(self, files: list[tuple[bytes, str]]) -> Tensor:
        """Image files, with their names, as network input with the model's own preprocessing."""
        crop = self.input_size, self.crop_fraction, self.interpolation
        return self.crops([read_photograph(data, name, *crop) for data, name in files])

    def crops(self, crops: list[np.ndarray]) -> Tensor:
        """8-bit RGB images of the input's size as network input."""
        pixels = torch.from_numpy(np.stack(crops)) / 255
        if len(self.mean) == 1:
            pixels = pixels @ torch.tensor(LUMA)[:, None]
        return self._scaled((pixels - torch.tensor(self.mean)).movedim(-1, 1))

    def _scaled(self, images: Tensor) -> Tensor:
        scaled = images / torch.tensor(self.sd)[:, None, None]
        return scaled.contiguous(memory_format=torch.channels_last)
