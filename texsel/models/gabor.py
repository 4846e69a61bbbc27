"""The energy model of V1 (Adelson and Bergen 1985), as a plugin that comes with texsel."""

import math

import torch
from torch import Tensor, nn

_STRIDE = 4
_WIDTH = 0.4  # the envelope's SD over the wavelength, for a bandwidth of about 1.5 octaves


def _gabor(wavelength: float, angle: float, reach: int) -> Tensor:
    """A quadrature pair, (2, side, side), each with zero mean and unit norm."""
    y, x = torch.meshgrid(2 * [torch.arange(-reach, reach + 1.0)], indexing="ij")
    envelope = torch.exp(-(x**2 + y**2) / (2 * (_WIDTH * wavelength) ** 2))
    phase = 2 * math.pi * (x * math.cos(angle) + y * math.sin(angle)) / wavelength
    pair = envelope * torch.stack([phase.cos(), phase.sin()])
    pair -= envelope * pair.sum(dim=(1, 2), keepdim=True) / envelope.sum()
    return pair / pair.norm(dim=(1, 2), keepdim=True)


class GaborEnergy(nn.Module):
    """`simple` cells are the four rectified phases, and `complex` cells their amplitude."""

    presentation = {"input_size": 128, "mean": 0.5, "sd": 0.25}  # noqa: RUF012
    default_layers = "simple", "complex"
    filters: Tensor

    def __init__(self, wavelengths: list[float], orientations: int) -> None:
        super().__init__()
        reach = math.ceil(2.5 * _WIDTH * max(wavelengths))
        angles = [math.pi * k / orientations for k in range(orientations)]
        pairs = [_gabor(wavelength, angle, reach) for wavelength in wavelengths for angle in angles]
        self.register_buffer("filters", torch.stack(pairs, dim=1).flatten(0, 1)[:, None])
        self.simple, self.complex = nn.ReLU(), nn.Identity()
        self.receptive_fields = dict.fromkeys(self.default_layers, 2 * reach + 1)

    def forward(self, images: Tensor) -> Tensor:
        linear = nn.functional.conv2d(images, self.filters, stride=_STRIDE)
        rates = self.simple(torch.cat([linear, -linear], dim=1))
        return self.complex(rates.unflatten(1, (4, -1)).norm(dim=1))


def gabor_energy(wavelengths: tuple[float, ...] = (4, 8, 16), orientations: int = 8) -> nn.Module:
    """Wavelengths are in pixels. No filter reaches past the image's edge."""
    if not (wavelengths and 2 <= min(wavelengths) <= max(wavelengths) <= 256):
        raise ValueError("wavelengths are 2 to 256 pixels")
    if not 1 <= orientations <= 64:
        raise ValueError("there are 1 to 64 orientations")
    return GaborEnergy(list(wavelengths), orientations)
