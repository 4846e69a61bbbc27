"""From a training request's parameters to weights: by epochs, or one stage of SHMAX."""

from collections.abc import Callable
from typing import Any, Protocol

import safetensors.torch
from torch import nn

from texsel.models.dictionaries import learn_top_layer
from texsel.models.examples import Examples
from texsel.models.ladder import LadderVae
from texsel.models.ladder_training import LadderTrainer
from texsel.models.training import Diverged, Settings, Trainer

Curve = list[dict[str, float]]


class Checkpoint(Protocol):
    def read(self) -> bytes | None: ...
    def write(self, data: bytes) -> None: ...
    def remove(self) -> None: ...


def train_by_epochs(
    model: nn.Module,
    examples: Examples,
    parameters: dict[str, Any],
    checkpoint: Checkpoint,
    advance: Callable[[int], object],
) -> Curve:
    """Train `model` in place, from the checkpoint of its last whole epoch if there is one."""
    trainer = (
        LadderTrainer(model, examples, **parameters)
        if isinstance(model, LadderVae)
        else Trainer(model, examples, Settings(**parameters))
    )
    if saved := checkpoint.read():
        trainer.resume(saved)
        advance(len(trainer.curve) * len(examples.for_training))
    try:
        while not trainer.finished:
            trainer.run_epoch(advance)
            checkpoint.write(trainer.checkpoint())
    except Diverged:
        checkpoint.remove()
        raise
    return trainer.curve


def train_stage(
    model: nn.Module,
    examples: Examples,
    parameters: dict[str, Any],
    base: bytes | None,
    advance: Callable[[int], object],
) -> Curve:
    """Give `model` the layers of the stage below it, and learn its highest layer."""
    if base:
        model.load_state_dict(model.state_dict() | safetensors.torch.load(base))
    return learn_top_layer(model, examples, advance=advance, **parameters)
