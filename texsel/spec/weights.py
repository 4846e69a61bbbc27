"""Resolving a model to its `Model` rows: given, random or trained weights, and SHMAX's stages."""

from dataclasses import dataclass, replace
from pathlib import Path

from texsel.digests import file_sha256
from texsel.errors import InputError, suggest
from texsel.models.downloads import is_matlab_file
from texsel.models.ladder_shape import Ladder
from texsel.models.layers import Sublayer, choose_layers
from texsel.models.networks import Network
from texsel.models.outlines import Outlines
from texsel.models.presentation import Presentation
from texsel.models.stacks import Variant, describe
from texsel.spec.graph import Graph, Row, blame
from texsel.spec.graph import Resolved as Lessons
from texsel.spec.language import WhitenedPatches
from texsel.spec.model_language import (
    Classifier,
    Computable,
    LadderVae,
    LibraryNetwork,
    PaperNetwork,
    Pixels,
    PluginModel,
    Shmax,
    Training,
)
from texsel.spec.plugin_language import choose
from texsel.spec.sweeps import Arm

_KEYWORDS = "pretrained", "random", "trained"
_RATES = {"adamw": (5e-4, 0.05), "sgd": (0.01, 5e-4)}  # learning rate and weight decay


@dataclass(frozen=True)
class Built:
    model_id: str
    network: Network
    presentation: Presentation  # as it was trained


def weights_origin(spec: Classifier | Computable) -> str:
    written = (spec.weights or ("trained" if spec.train else "pretrained")).lower()
    return written if written in _KEYWORDS else "file"


class WeightsResolver:
    def __init__(self, graph: Graph, outlines: Outlines) -> None:
        self._graph, self._outlines = graph, outlines
        self._digests: dict[Path, str] = {}
        self._networks: dict[Network, Network] = {}
        self._built: dict[tuple[Network, int], str] = {}

    def resolve(self, arm: Arm, spec: Computable, lessons: Lessons | None) -> Built:
        """`lessons` is the model's training set, if it is to be trained."""
        if isinstance(spec, LadderVae | Pixels):
            return self._small(arm, spec, lessons)
        here = arm.document, "models", arm.model
        with blame(*here, "name" if isinstance(spec, LibraryNetwork) else "two_paths"):
            network = _network(arm, spec)
        network = self._networks.setdefault(network, network)  # which knows its presentation
        with blame(*here, "use"):
            shown = network.presentation()
        if spec.train and spec.train.size:
            shown = replace(shown, input_size=spec.train.size)
        if weights_origin(spec) == "random":
            return Built(self._add(network, "random", {"seed": spec.seed}), network, shown)
        if lessons is None:
            assert isinstance(spec, Classifier)
            return self._given(arm, spec, network, shown)
        with blame(*here, "train", "size"):
            self._outlines.of(network, shown)
        if isinstance(spec, Shmax):
            return Built(self._stages(spec, network, shown, lessons), network, shown)
        assert spec.train
        with blame(*here, "train", "stimuli"):
            if len(lessons.sizes) < 2:
                raise InputError("Training needs at least two classes or families.")
        with blame(*here, "train", "stop_after"):
            if (spec.train.stop_after or 0) > spec.train.epochs:
                raise InputError(f"The training has only {spec.train.epochs} epochs.")
        with blame(*here, "train", "penalty"):
            settings = self._settings(spec.train, network, shown) | {"seed": spec.seed}
        trained = replace(network, classes=len(lessons.sizes))
        return Built(
            self._trained(trained, "supervised", settings, shown, lessons, []), network, shown
        )

    def _small(self, arm: Arm, spec: LadderVae | Pixels, lessons: Lessons | None) -> Built:
        if isinstance(spec, Pixels):
            shown = (network := Network(spec.use, spec.use)).presentation()
            shown = replace(shown, input_size=spec.patch, patches=True) if spec.patch else shown
            return Built(self._add(network, "random", {"seed": 0}), network, shown)
        patches = arm.experiment.stimuli[spec.train.stimuli]
        assert isinstance(patches, WhitenedPatches)
        widths = tuple(spec.latents), tuple(spec.encoder), tuple(spec.decoder)
        network = Network(spec.use, spec.use, ladder=Ladder(patches.size, *widths, spec.noise))
        shown = network.presentation()
        if lessons is None:
            return Built(self._add(network, "random", {"seed": spec.seed}), network, shown)
        settings = spec.train.model_dump(exclude={"stimuli"}) | {"seed": spec.seed}
        return Built(
            self._trained(network, "variational", settings, shown, lessons, []), network, shown
        )

    def _add(self, network: Network, origin: str, parameters: Row, *inputs: str) -> str:
        row = self._graph.recipe(
            "model", network.library, network.parameters() | parameters, *inputs
        )
        source = inputs[0] if origin in ("file", "pretrained", "built") else None
        row |= {"architecture": network.name, "weights_origin": origin, "source_sha256": source}
        self._graph.add("Model", row["model_id"], row)
        return row["model_id"]

    def _given(self, arm: Arm, spec: Classifier, network: Network, shown: Presentation) -> Built:
        here, origin = (arm.document, "models", arm.model, "weights"), weights_origin(spec)
        with blame(*here):
            if origin == "trained":
                raise InputError("Trained weights need a 'train' section. Add one.")
            written = spec.weights or origin
            if spec.train and written not in arm.factors.values():  # unless a sweep compares them
                raise InputError(
                    "Training starts from random weights, and cannot fine-tune these. "
                    "Remove 'weights' or 'train'."
                )
            if network.plugin and origin == "pretrained":
                return Built(self._as_built(network, spec.seed), network, shown)
            path = arm.document.locate(written) if origin == "file" else network.pretrained_file()
            digest = self._digest(path, written)
            if network.variant and is_matlab_file(path):
                from texsel.models import matconvnet

                shown = matconvnet.read_presentation(path)
                network = replace(network, variant=replace(network.variant, size=shown.input_size))
        model_id = self._add(network, origin, {}, digest)
        self._graph.files[digest] = path

        def check() -> None:
            with blame(*here):
                network.load(path)

        self._graph.checks["Model", model_id] = check
        return Built(model_id, network, shown)

    def _as_built(self, network: Network, seed: int) -> str:
        """A function may load weights from anywhere, so they are known by their bytes."""
        if (network, seed) not in self._built:
            self._built[network, seed] = self._graph.keep(network.built_weights(seed))
        return self._add(network, "built", {}, self._built[network, seed])

    def _digest(self, path: Path, written: str) -> str:
        if path not in self._digests:
            try:
                self._digests[path] = file_sha256(path)
            except OSError as error:
                hint = suggest(written, [*_KEYWORDS, "the path of a file"])
                raise InputError(
                    f"Cannot read the weights {path}: {error.strerror}. {hint}"
                ) from None
        return self._digests[path]

    def _settings(self, train: Training, network: Network, shown: Presentation) -> Row:
        """A penalty on one of the default layers falls on its first map. A zero is no penalty."""
        outline = self._outlines.of(network, shown)
        lambdas: dict[Sublayer, float] = {}
        for name, value in (train.penalty or {}).items():
            for first, *_ in choose_layers(outline.traced, [name], outline.defaults).values():
                lambdas[first] = lambdas.get(first, 0) + value
        rate, decay = _RATES[train.optimizer]
        unsaid = {"stop_after"} if train.stop_after in (None, train.epochs) else set()
        return train.model_dump(exclude={"stimuli", "size", *unsaid}) | {
            "learning_rate": rate if train.learning_rate is None else train.learning_rate,
            "weight_decay": decay if train.weight_decay is None else train.weight_decay,
            "penalty": [
                {
                    "module": each.module,
                    "call": each.call,
                    "item": each.item,
                    "lambda": lambdas[each],
                }
                for each in outline.traced
                if lambdas.get(each)
            ],
        }

    def _stages(self, spec: Shmax, whole: Network, shown: Presentation, lessons: Lessons) -> str:
        """One model for each depth, which knows nothing of the layers above, so they share it."""
        assert whole.variant
        settings = spec.train.model_dump(include={"patches", "epochs"}) | {"seed": spec.seed}
        stages: list[str] = []
        for depth in range(1, len(spec.penalty) + 1):
            split = spec.two_paths if spec.two_paths and spec.two_paths <= depth else None
            variant = replace(whole.variant, penalties=tuple(spec.penalty[:depth]), two_paths=split)
            stage = replace(whole, variant=variant)
            stages.append(self._trained(stage, "dictionary", settings, shown, lessons, stages))
        return stages[-1]

    def _trained(
        self,
        network: Network,
        method: str,
        settings: Row,
        shown: Presentation,
        lessons: Lessons,
        bases: list[str],
    ) -> str:
        parameters = {"settings": settings, "presentation": shown.parameters()}
        lesson = self._graph.recipe("lesson", method, parameters, lessons.stimulus_set_id)
        model_id = self._add(
            network, "trained", {"seed": settings["seed"]}, lesson["lesson_id"], *bases
        )
        key = {"model_id": model_id}
        self._graph.add(
            "Model.Lesson", model_id, key | lesson | {"training_set_id": lessons.stimulus_set_id}
        )
        for depth, base in enumerate(bases, 1):
            self._graph.add(
                "Model.Base", model_id + base, key | {"base_id": base, "base_depth": depth}
            )
        return model_id


def _network(arm: Arm, spec: LibraryNetwork | PaperNetwork | PluginModel | Shmax) -> Network:
    if isinstance(spec, PluginModel):
        supplied = ["classes"] if spec.train or spec.classes else []
        here = arm.document, "models", arm.model
        plugin = choose("models", spec.function, spec.options, supplied, *here)
        return Network("plugin", plugin.function, spec.classes, plugin=plugin)
    if isinstance(spec, LibraryNetwork):
        return Network(spec.use, Network(spec.use, spec.name).full_name, spec.classes)
    variant = Variant(size=(spec.train and spec.train.size) or 224, two_paths=spec.two_paths)
    if isinstance(spec, Shmax):
        if spec.two_paths and spec.two_paths >= len(spec.penalty):
            raise InputError(f"two_paths: {spec.two_paths} needs a penalty for the layer above it.")
        variant = replace(variant, channels=3 if spec.colour else 1, penalties=tuple(spec.penalty))
        return Network("paper", spec.use, None, variant)
    variant = replace(variant, activation=spec.activation, batch_norm=spec.batch_norm)
    describe(spec.use, variant)  # refuses a split that the network does not have
    return Network("paper", spec.use, spec.classes, variant)
