"""What a network offers at an input size, found once for each architecture."""

from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

from texsel.errors import InputError
from texsel.memos import remembered
from texsel.models.layers import Layers, Sublayer
from texsel.models.networks import Network
from texsel.models.presentation import Presentation

if TYPE_CHECKING:
    from torch import nn


@dataclass(frozen=True)
class Outline:
    traced: list[Sublayer]
    defaults: Layers  # empty if the network has no obvious stages
    receptive_fields: dict[str, int]  # by module, where its description gives them
    parameters: int
    operations: int  # floating-point ones, for one image


class Outlines:
    def __init__(self) -> None:
        self._known: dict[tuple[Network, int], Outline] = {}

    def of(self, network: Network, shown: Presentation) -> Outline:
        if variant := network.variant:  # a sweep of lambda changes no shape
            network = replace(
                network, variant=replace(variant, penalties=(0.5,) * len(variant.penalties))
            )
        if (key := (network, shown.input_size)) not in self._known:
            work_out = partial(_outline, network, shown)
            question = asdict(network), shown.input_shape
            found = work_out() if network.plugin else remembered(Outline, question, work_out)
            self._known[key] = found
        return self._known[key]


def _outline(network: Network, shown: Presentation) -> Outline:
    try:
        return outline_of(network.outline(), shown)
    except _MisfitError as error:
        if (usual := network.presentation().input_size) == shown.input_size or network.plugin:
            raise
        raise InputError(f"{network.name} {error.cause} It was built for {usual}.") from None


class _MisfitError(InputError):
    def __init__(self, cause: str) -> None:
        super().__init__(
            f"The model {cause} Check 'input_size'. A module of yours says what it takes as in "
            "presentation = {'input_size': 64, 'mean': 0.5, 'sd': 0.25}, which is a grey input."
        )
        self.cause = cause


def outline_of(model: "nn.Module", shown: Presentation) -> Outline:
    from torch.utils.flop_counter import FlopCounterMode

    from texsel.models.activations import trace
    from texsel.models.stages import default_layers

    model.requires_grad_(False)  # or the counter would follow gradients
    try:
        with FlopCounterMode(display=False) as counter:
            traced = trace(model, shown.input_shape)
    except (RuntimeError, AssertionError, ValueError) as error:
        raise _MisfitError(f"cannot take {shown.input_size} pixels on a side ({error}).") from None
    sizes = sum(each.numel() for each in model.parameters()), counter.get_total_flops() // 3
    fields = getattr(model, "receptive_fields", {})
    return Outline(traced, default_layers(model, traced), fields, *sizes)
