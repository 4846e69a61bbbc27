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
    milestone: Callable[[int], Checkpoint],
) -> Curve:
    """Train `model` in place, from the checkpoint of its last whole epoch if there is one.

    A training that stops early leaves a `milestone`, from which a longer one goes on.
    """
    settings = {name: value for name, value in parameters.items() if name != "stop_after"}
    last = parameters.get("stop_after", settings["epochs"])
    trainer = (
        LadderTrainer(model, examples, **settings)
        if isinstance(model, LadderVae)
        else Trainer(model, examples, Settings(**settings))
    )
    starts = (each.read() for each in (checkpoint, *map(milestone, range(last, 0, -1))))
    if saved := next(filter(None, starts), None):
        trainer.resume(saved)
        advance(len(trainer.curve) * len(examples.for_training))
    resumed = len(trainer.curve)
    try:
        while len(trainer.curve) < last:
            trainer.run_epoch(advance)
            checkpoint.write(trainer.checkpoint())
    except Diverged:
        checkpoint.remove()
        raise
    milestone(resumed).remove()
    if 0 < last < settings["epochs"]:
        milestone(last).write(trainer.checkpoint())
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
