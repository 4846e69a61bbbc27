"""Resolving a model to weights by checksum, a presentation, and layers with their shapes."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path

from texsel.digests import content_id, file_sha256
from texsel.errors import InputError, suggest
from texsel.models.activations import Sublayer, trace
from texsel.models.layers import Layers, choose_layers, default_layers
from texsel.models.networks import Network
from texsel.models.presentation import Presentation
from texsel.spec import language
from texsel.spec.graph import Graph, Row, blame, locate
from texsel.spec.sweeps import Arm


@dataclass(frozen=True)
class Resolved:
    model_id: str
    readout_id: str
    looking: Row  # how stimuli are shown and which sublayers are read: the probe's part


class ModelResolver:
    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._digests: dict[Path, str] = {}
        self._traces: dict[tuple[Network, int], list[Sublayer]] = {}
        self._defaults: dict[tuple[Network, int], Layers] = {}
        self._resolved: dict[str, Resolved] = {}

    def resolve(self, arm: Arm) -> Resolved:
        spec = arm.experiment.models[arm.model]
        key = spec.model_dump_json()
        if key not in self._resolved:
            self._resolved[key] = self._resolve(arm, spec)
        return self._resolved[key]

    def _resolve(self, arm: Arm, spec: language.Network) -> Resolved:
        here = arm.document, "models", arm.model
        with blame(*here, "name"):
            network = Network(spec.use, Network(spec.use, spec.name).full_name, spec.classes)
        shown = network.presentation()
        shown = replace(shown, input_size=spec.input_size or shown.input_size)
        with blame(*here, "input_size"):
            traced = self._trace(network, shown, spec.layers is None)
        with blame(*here, "layers"):
            key = network, shown.input_size
            layers = choose_layers(traced, spec.layers) if spec.layers else self._defaults[key]
        model_id = self._model(arm, spec, network)
        read = [each for each in traced if any(each in members for members in layers.values())]
        looking = {"presentation": asdict(shown), "sublayers": [asdict(each) for each in read]}
        return Resolved(model_id, self._readout(model_id, shown, layers), looking)

    def _trace(self, network: Network, shown: Presentation, defaults: bool) -> list[Sublayer]:
        key = network, shown.input_size
        if key not in self._traces or (defaults and key not in self._defaults):
            model = network.random(0)
            try:
                self._traces[key] = trace(model, shown.input_shape)
            except (RuntimeError, AssertionError, ValueError) as error:
                raise InputError(
                    f"{network.name} cannot take {shown.input_size} pixels on a side ({error}). "
                    f"It was trained at {network.presentation().input_size}."
                ) from None
            if defaults:
                self._defaults[key] = default_layers(model, self._traces[key])
        return self._traces[key]

    def _model(self, arm: Arm, spec: language.Network, network: Network) -> str:
        parameters: Row = {"name": network.name, "classes": network.classes}
        here = arm.document, "models", arm.model, "weights"
        origin = (
            spec.weights.lower() if spec.weights.lower() in ("random", "pretrained") else "file"
        )
        if origin == "random":
            row = self._graph.recipe("model", spec.use, parameters | {"seed": spec.seed})
            digest = None
        else:
            with blame(*here):
                given = origin == "file"
                path = locate(arm.document, spec.weights) if given else network.pretrained_file()
                digest = self._digest(path, spec.weights)
            row = self._graph.recipe("model", spec.use, parameters, digest)
            self._graph.files[digest] = path

            def check() -> None:
                with blame(*here):
                    network.load(path)

            self._graph.checks["Model", row["model_id"]] = check
        described = {
            "architecture": network.name,
            "weights_origin": origin,
            "source_sha256": digest,
        }
        self._graph.add("Model", row["model_id"], row | described)
        return row["model_id"]

    def _digest(self, path: Path, written: str) -> str:
        if path not in self._digests:
            try:
                self._digests[path] = file_sha256(path)
            except OSError as error:
                hint = suggest(written, ["pretrained", "random", "the path of a file"])
                raise InputError(
                    f"Cannot read the weights {path}: {error.strerror}. {hint}"
                ) from None
        return self._digests[path]

    def _readout(self, model_id: str, shown: Presentation, layers: Layers) -> str:
        names = [[layer, [each.name for each in members]] for layer, members in layers.items()]
        readout_id = content_id("readout", model_id, shown.input_size, names)
        key = {"model_id": model_id, "readout_id": readout_id}
        self._graph.add("Readout", readout_id, key | {"input_size": shown.input_size})
        for depth, (layer, members) in enumerate(layers.items(), 1):
            row = key | {"layer": layer}
            size = {"depth": depth, "layer_size": sum(each.units for each in members)}
            self._graph.add("Layer", f"{readout_id} {depth}", row | size)
            for order, each in enumerate(members, 1):
                shape = "x".join(map(str, each.shape))
                part = row | {"sublayer": each.name, "sublayer_order": order, "shape": shape}
                self._graph.add("Layer.Sublayer", f"{readout_id} {depth} {order}", part)
        return readout_id
