"""Supervised training, with the activity penalty of Eq. 4, one resumable epoch at a time."""

import io
import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils.data import DataLoader, Dataset

from texsel import devices
from texsel.arrays import thread_count
from texsel.errors import TexselError
from texsel.models.activations import hooked
from texsel.models.examples import Examples
from texsel.seeding import stream

_WARM_UP = 0.1  # of all the steps
_DIVERGED = 10  # times the cross-entropy of guessing


class Diverged(TexselError):
    """Training left the range of sensible numbers."""


@dataclass(frozen=True)
class Settings:
    epochs: int
    batch_size: int
    optimizer: str  # adamw, or sgd with momentum
    learning_rate: float  # its peak, after a linear warm-up and before a cosine decay
    weight_decay: float
    precision: str
    penalty: Sequence[dict[str, Any]]  # a sublayer's module, call and item, with its lambda
    seed: int


class _Batches(Dataset[tuple[Tensor, Tensor]]):
    """Each batch has its own random stream, so it does not matter who loads it, or when."""

    def __init__(self, examples: Examples, order: np.ndarray, size: int, purpose: Any) -> None:
        self._examples, self._purpose = examples, purpose
        self._batches = np.array_split(order, max(1, round(len(order) / size)))

    def __len__(self) -> int:
        return len(self._batches)

    def __getitem__(self, step: int) -> tuple[Tensor, Tensor]:
        chosen = self._batches[step]
        rng = stream(*self._purpose, str(step)) if self._purpose else None
        return self._examples.show(chosen, rng), torch.from_numpy(self._examples.labels[chosen])


class Trainer:
    """Trains `model` in place. An epoch depends only on the seed and on the epochs before it."""

    def __init__(self, model: nn.Module, examples: Examples, settings: Settings) -> None:
        self._device = devices.best_device()
        self.model = model.to(self._device)
        self.curve: list[dict[str, float]] = []
        self._examples, self._settings = examples, settings
        self._lambdas = {(p["module"], p["call"], p["item"]): p["lambda"] for p in settings.penalty}
        rates: Any = {"lr": settings.learning_rate, "weight_decay": settings.weight_decay}
        self._optimizer = (
            torch.optim.SGD(model.parameters(), momentum=0.9, fused=True, **rates)
            if settings.optimizer == "sgd"
            else torch.optim.AdamW(model.parameters(), fused=True, **rates)
        )

    @property
    def finished(self) -> bool:
        return len(self.curve) == self._settings.epochs

    def checkpoint(self) -> bytes:
        file = io.BytesIO()
        torch.save([self.model.state_dict(), self._optimizer.state_dict(), self.curve], file)
        return file.getvalue()

    def resume(self, checkpoint: bytes) -> None:
        saved = torch.load(io.BytesIO(checkpoint), self._device, weights_only=True)
        weights, moments, self.curve = saved
        self.model.load_state_dict(weights)
        self._optimizer.load_state_dict(moments)

    def run_epoch(self, advance: Callable[[int], object] = int) -> None:
        epoch, seed = len(self.curve), self._settings.seed
        rng = stream(seed, "epoch", str(epoch))
        order = rng.permutation(self._examples.for_training)
        batches = _Batches(self._examples, order, self._settings.batch_size, (seed, str(epoch)))
        totals = torch.zeros(2, device=self._device)
        self.model.train()
        with torch.random.fork_rng(), torch.backends.cudnn.flags(enabled=True, deterministic=True):
            torch.manual_seed(int(rng.integers(2**63)))  # for dropout
            for step, (images, labels) in enumerate(self._loaded(batches)):
                done = (epoch + (step + 0.5) / len(batches)) / self._settings.epochs
                totals += len(images) * self._step(images, labels, done)
                advance(len(images))
            loss, penalty = (totals / len(order)).tolist()
            self._check(loss, epoch)
            self.curve.append({"loss": loss, "penalty_loss": penalty} | self._evaluate())

    def _loaded(self, batches: _Batches) -> Iterable[tuple[Tensor, Tensor]]:
        # On a CPU, loaders would only take cores from the training itself.
        workers = min(8, thread_count()) if self._device.type == "cuda" else 0
        for images, labels in DataLoader(batches, batch_size=None, num_workers=workers):
            yield images.to(self._device), labels.to(self._device)

    def _step(self, images: Tensor, labels: Tensor, done: float) -> Tensor:
        for group in self._optimizer.param_groups:
            group["lr"] = self._rate(done) * self._settings.learning_rate
        objective, reported = self._losses(images, labels, done)
        self._optimizer.zero_grad()
        objective.backward()
        self._optimizer.step()
        return reported.detach()

    def _rate(self, done: float) -> float:
        """The share of the learning rate, once this share of the training is done."""
        return min(done / _WARM_UP, 1) * (1 + math.cos(math.pi * done)) / 2

    def _logits(self, images: Tensor) -> Tensor:
        reduced = self._settings.precision == "bfloat16"
        with torch.autocast(self._device.type, torch.bfloat16, enabled=reduced):
            output = self.model(images)
        return (output[0] if isinstance(output, tuple) else output).float()

    def _losses(self, images: Tensor, labels: Tensor, done: float) -> tuple[Tensor, Tensor]:
        """Eq. 4: the cross-entropy plus lambda times each image's summed responses, and the two."""
        terms = [torch.zeros((), device=self._device)]

        def penalise(module: str, call: int, item: int, responses: Tensor) -> None:
            if weight := self._lambdas.get((module, call, item)):
                # A copy, since a later step may overwrite the responses in place.
                terms.append(
                    weight * responses.to(torch.float32, copy=True).abs().sum() / len(images)
                )

        with hooked(self.model, {module for module, *_ in self._lambdas}, penalise):
            error = nn.functional.cross_entropy(self._logits(images), labels)
        losses = torch.stack([error, torch.stack(terms).sum()])
        return losses.sum(), losses

    def _diverged(self, loss: float) -> bool:
        return not loss < _DIVERGED * math.log(1 + self._examples.labels.max())

    def _check(self, loss: float, epoch: int) -> None:
        finite = all(bool(each.isfinite().all()) for each in self.model.state_dict().values())
        if not finite or self._diverged(loss):
            raise Diverged(
                f"Training diverged in epoch {epoch + 1}, with a loss of {loss:.3g}. "
                "Lower learning_rate or the penalty."
            )

    @torch.no_grad()
    def _evaluate(self) -> dict[str, float]:
        held_out = np.flatnonzero(self._examples.held_out)
        if not len(held_out):
            return {}
        self.model.eval()
        batches = _Batches(self._examples, held_out, self._settings.batch_size, None)
        scores = [self._scores(images, labels) for images, labels in self._loaded(batches)]
        return {name: float(sum(s[name] for s in scores) / len(held_out)) for name in scores[0]}

    def _scores(self, images: Tensor, labels: Tensor) -> dict[str, Tensor]:
        """Each summed over the batch."""
        logits = self._logits(images)
        # Ties go to the lower class, or a dead network would be right about everything.
        hits = logits.argsort(dim=1, descending=True, stable=True) == labels[:, None]
        return {
            "held_out_loss": nn.functional.cross_entropy(logits, labels, reduction="sum"),
            "held_out_top1": hits[:, :1].sum(),
            "held_out_top5": hits[:, :5].sum(),
        }
