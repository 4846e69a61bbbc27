"""Training a ladder VAE on its evidence lower bound (ELBO), in the supervised models' loop."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from texsel.models.examples import Examples
from texsel.models.ladder import LadderVae
from texsel.models.training import Settings, Trainer
from texsel.seeding import seeded_torch

Row = dict[str, Any]


class LadderTrainer(Trainer):
    """Adam at a constant rate. `loss` is minus the ELBO, and `penalty_loss` its KL term."""

    model: LadderVae

    def __init__(self, model: LadderVae, examples: Examples, warm_up: int, **settings: Any) -> None:
        adam: Row = {"optimizer": "adamw", "weight_decay": 0, "precision": "float32", "penalty": ()}
        super().__init__(model, examples, Settings(**settings | adam))
        self._warm_up = warm_up / self._settings.epochs

    def _rate(self, done: float) -> float:
        return 1

    def _losses(self, images: Tensor, labels: Tensor, done: float) -> tuple[Tensor, Tensor]:
        """The KL term's weight rises from 0 to 1 over the warm-up."""
        surprise, divergences = self.model.bound(images)
        error, divergence = surprise.mean(), divergences.sum() / len(images)
        weight = min(done / self._warm_up, 1) if self._warm_up else 1
        return error + weight * divergence, torch.stack([error + divergence, divergence])

    def _diverged(self, loss: float) -> bool:
        return not np.isfinite(loss)

    def _scores(self, images: Tensor, labels: Tensor) -> dict[str, Tensor]:
        surprise, divergences = self.model.bound(images)
        return {"held_out_loss": surprise.sum() + divergences.sum()}


@torch.no_grad()
def held_out_bound(model: LadderVae, examples: Examples, seed: int) -> tuple[float, list[Row]]:
    """The mean ELBO, and each latent unit's mean KL. A unit near zero says nothing of the patch."""
    chosen = np.flatnonzero(examples.held_out) if examples.held_out.any() else examples.for_training
    model.cpu().eval()
    with seeded_torch(seed, "bound"):
        batches = np.array_split(chosen, -(-len(chosen) // 4096))
        terms = [model.bound(examples.show(batch, None)) for batch in batches]
    surprise, divergences = (torch.cat(each).mean(dim=0) for each in zip(*terms, strict=True))
    layers = zip(model.default_layers, divergences.split(list(model.shape.latents)), strict=True)
    units = [
        {"latent_layer": name, "latent_unit": unit, "kl": kl}
        for name, layer in layers
        for unit, kl in enumerate(layer.tolist(), 1)
    ]
    return -float(surprise + divergences.sum()), units
