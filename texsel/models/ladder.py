"""The ladder variational autoencoder (Sønderby et al. 2016) of Bányai et al. (2019).

Layers are numbered from the image up. The lowest is linear in the pixels, both ways.
"""

import math
from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor, nn

from texsel.models.ladder_shape import Ladder

_LOG_VARIANCES = -12, 8  # bounds that keep precisions finite


class Gaussian(NamedTuple):
    """Independent units, each tensor (images, units)."""

    mean: Tensor
    log_variance: Tensor

    def sample(self) -> Tensor:
        return torch.addcmul(self.mean, (self.log_variance / 2).exp(), torch.randn_like(self.mean))


def merge(bottom_up: Gaussian, top_down: Gaussian) -> Gaussian:
    """The normalised product of two Gaussians: precisions add, and weigh the means."""
    weight = torch.sigmoid(top_down.log_variance - bottom_up.log_variance)
    log_variance = -torch.logaddexp(-bottom_up.log_variance, -top_down.log_variance)
    return Gaussian(torch.lerp(top_down.mean, bottom_up.mean, weight), log_variance)


def kl_divergence(posterior: Gaussian, prior: Gaussian) -> Tensor:
    """KL(posterior || prior) of each unit, in nats."""
    log_ratio = posterior.log_variance - prior.log_variance
    shift = (posterior.mean - prior.mean).square() * (-prior.log_variance).exp()
    return (log_ratio.exp() - log_ratio + shift - 1) / 2


class _Mapping(nn.Sequential):
    """ReLU layers and one batch normalisation, then a Gaussian. With no hidden layer, linear."""

    def __init__(self, inputs: int, hidden: tuple[int, ...], outputs: int) -> None:
        widths = inputs, *hidden
        steps = [step for pair in pairwise(widths) for step in (nn.Linear(*pair), nn.ReLU())]
        norm = [nn.BatchNorm1d(hidden[-1])] if hidden else []
        super().__init__(*steps, *norm, nn.Linear(widths[-1], 2 * outputs))

    def forward(self, inputs: Tensor) -> Gaussian:
        mean, log_variance = super().forward(inputs).chunk(2, dim=1)
        return Gaussian(mean, log_variance.clamp(*_LOG_VARIANCES))


class Inference(NamedTuple):
    """Each list goes from the lowest layer up."""

    values: list[Tensor]
    posteriors: list[Gaussian]
    priors: list[Gaussian]


class LadderVae(nn.Module):
    """Its modules `z1`, `z2` and so on give each layer's posterior mean."""

    def __init__(self, shape: Ladder) -> None:
        super().__init__()
        self.shape, steps = shape, list(pairwise(shape.latents))
        self.encoders = nn.ModuleList([_Mapping(shape.side**2, (), shape.latents[0])])
        self.encoders.extend(_Mapping(lower, shape.encoder, upper) for lower, upper in steps)
        self.decoders = nn.ModuleList(_Mapping(up, shape.decoder, low) for low, up in steps)
        self.to_pixels = nn.Linear(shape.latents[0], shape.side**2)
        self.default_layers = [f"z{depth}" for depth in range(1, len(shape.latents) + 1)]
        for name in self.default_layers:
            self.add_module(name, nn.Identity())

    def infer(self, patches: Tensor, choose: Callable[[Gaussian], Tensor]) -> Inference:
        """Up through the encoders, then down, with `choose` giving each layer its value."""
        bottom_up, below = [], patches.flatten(1)
        for encoder in self.encoders:
            bottom_up.append(encoder(below))
            below = bottom_up[-1].mean
        posteriors = [bottom_up.pop()]
        priors = [Gaussian(torch.zeros_like(below), torch.zeros_like(below))]
        values = [choose(posteriors[0])]
        for decoder in reversed(self.decoders):
            priors.insert(0, decoder(values[0]))
            posteriors.insert(0, merge(bottom_up.pop(), priors[0]))
            values.insert(0, choose(posteriors[0]))
        return Inference(values, posteriors, priors)

    def forward(self, patches: Tensor) -> list[Tensor]:
        means = self.infer(patches, lambda posterior: posterior.mean).values
        return [
            self.get_submodule(n)(mean) for n, mean in zip(self.default_layers, means, strict=True)
        ]

    def bound(self, patches: Tensor) -> tuple[Tensor, Tensor]:
        """The ELBO's terms from one sample: -log p(x | z1), (images,), and KL, (images, units)."""
        values, posteriors, priors = self.infer(patches, Gaussian.sample)
        error = (patches.flatten(1) - self.to_pixels(values[0])).square().sum(dim=1)
        variance = self.shape.noise**2
        surprise = (error / variance + self.shape.side**2 * math.log(2 * math.pi * variance)) / 2
        return surprise, torch.cat(list(map(kl_divergence, posteriors, priors)), dim=1)

    def trials(self, patches: Tensor, count: int) -> dict[str, Tensor]:
        """Posterior samples by layer, (images, count, units)."""
        values = self.infer(patches.repeat_interleave(count, dim=0), Gaussian.sample).values
        return {
            n: v.unflatten(0, (-1, count)) for n, v in zip(self.default_layers, values, strict=True)
        }

    def imagine(self, values: Tensor, depth: int) -> Tensor:
        """Patches sampled from the model, given the values of layer `depth` (Figure 4)."""
        for decoder in reversed(self.decoders[: depth - 1]):
            values = decoder(values).sample()
        pixels = self.to_pixels(values).unflatten(1, (self.shape.side, self.shape.side))
        return pixels + self.shape.noise * torch.randn_like(pixels)


class Pixels(nn.Module):
    """The control with no model: its one layer is the input."""

    def __init__(self) -> None:
        super().__init__()
        self.default_layers = ["pixels"]
        self.pixels = nn.Identity()

    def forward(self, images: Tensor) -> Tensor:
        return self.pixels(images)
