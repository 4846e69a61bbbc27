"""The rows that divide a model into layers."""

from dataclasses import asdict, dataclass, replace

from texsel.digests import content_id
from texsel.errors import InputError
from texsel.models.layers import Layers, Sublayer, write_shape
from texsel.models.presentation import Presentation
from texsel.spec.graph import Graph, Row


@dataclass(frozen=True)
class Readout:
    """A model, how stimuli are shown to it, and what is read."""

    model_id: str
    readout_id: str
    presentation: Presentation | None  # recordings have none
    sublayers: list[Sublayer]
    layers: list[str]
    threshold: Row | None = None

    def looking(self, textures: bool) -> Row:
        """The probe's part. A photograph is shown alike, whatever is done to textures."""
        sublayers = {"sublayers": [asdict(each) for each in self.sublayers]}
        if (shown := self.presentation) is None:
            return sublayers
        if not textures:
            shown = replace(shown, stimulus_size=None, aperture=False, equalise=False)
        raised = {"threshold": self.threshold} if self.threshold else {}
        return {"presentation": shown.parameters()} | sublayers | raised


def central_part(sublayer: Sublayer, share: float) -> Sublayer:
    """The middle of a feature map, with at least one position, and equal margins."""
    if len(sublayer.shape) != 3:
        raise InputError(f"{sublayer.name} is not a feature map, so it has no central units.")
    *sides, channels = sublayer.shape
    kept = (side - 2 * min(round(side * (1 - share) / 2), (side - 1) // 2) for side in sides)
    return replace(sublayer, shape=(*kept, channels))


def add_readout(
    graph: Graph, model_id: str, size: int, layers: Layers, fields: dict[str, int], *more: object
) -> str:
    """`more` is whatever else shapes the layers."""
    names = [[layer, [each.name for each in members]] for layer, members in layers.items()]
    readout_id = content_id("readout", model_id, size, names, *more)
    key = {"model_id": model_id, "readout_id": readout_id}
    graph.add("Readout", readout_id, key | {"input_size": size})
    for depth, (layer, members) in enumerate(layers.items(), 1):
        row = key | {"layer": layer}
        described = {
            "depth": depth,
            "layer_size": sum(each.units for each in members),
            "receptive_field": max(fields.get(each.module, 0) for each in members) or None,
        }
        graph.add("Layer", f"{readout_id} {depth}", row | described)
        for order, each in enumerate(members, 1):
            part = row | {"sublayer": each.name, "sublayer_order": order}
            part |= {
                "shape": write_shape(each.shape),
                "sublayer_field": fields.get(each.module),
            }
            graph.add("Layer.Sublayer", f"{readout_id} {depth} {order}", part)
    return readout_id
