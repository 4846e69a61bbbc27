"""What a network offers at an input size, found once for each architecture."""

from dataclasses import dataclass, replace

from texsel.errors import InputError
from texsel.models.activations import Sublayer, trace
from texsel.models.layers import Layers, default_layers
from texsel.models.networks import Network
from texsel.models.presentation import Presentation


@dataclass(frozen=True)
class Outline:
    traced: list[Sublayer]
    defaults: Layers  # empty if the network has no obvious stages
    receptive_fields: dict[str, int]  # by module, where its description gives them


class Outlines:
    def __init__(self) -> None:
        self._known: dict[tuple[Network, int], Outline] = {}

    def of(self, network: Network, shown: Presentation) -> Outline:
        if variant := network.variant:  # a sweep of lambda changes no shape
            network = replace(
                network, variant=replace(variant, penalties=(0.5,) * len(variant.penalties))
            )
        key = network, shown.input_size
        if key not in self._known:
            model = network.outline()
            try:
                traced = trace(model, shown.input_shape)
            except (RuntimeError, AssertionError, ValueError) as error:
                raise InputError(
                    f"{network.name} cannot take {shown.input_size} pixels on a side ({error}). "
                    f"It was built for {network.presentation().input_size}."
                ) from None
            fields = getattr(model, "receptive_fields", {})
            self._known[key] = Outline(traced, default_layers(model, traced), fields)
        return self._known[key]
