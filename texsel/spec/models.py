"""Resolving a model to its weights, a presentation, and layers with their shapes."""

from dataclasses import asdict, replace

import safetensors.numpy

from texsel.errors import InputError, suggest
from texsel.models.layers import Layers, Sublayer, choose_layers
from texsel.models.outlines import Outline, Outlines
from texsel.models.presentation import Presentation
from texsel.spec.graph import Graph, Row, blame
from texsel.spec.model_language import LadderVae, Model, Recordings
from texsel.spec.readouts import Readout, add_readout, central_part
from texsel.spec.recordings import area_name, arrange
from texsel.spec.spike_files import by_name, read_counts
from texsel.spec.stimuli import StimulusResolver
from texsel.spec.sweeps import Arm
from texsel.spec.weights import WeightsResolver, weights_origin


class ModelResolver:
    def __init__(self, graph: Graph, stimuli: StimulusResolver) -> None:
        self._graph, self._stimuli, self._outlines = graph, stimuli, Outlines()
        self._weights = WeightsResolver(graph, self._outlines)
        self._recorded: dict[object, Readout] = {}

    def resolve(self, arm: Arm) -> Readout:
        spec, here = arm.spec, (arm.document, "models", arm.model)
        if isinstance(spec, Recordings):
            return self._recordings(arm, spec)
        train = spec.train if weights_origin(spec) == "trained" else None
        lessons = self._stimuli.resolve(arm, train.stimuli) if train else None
        built = self._weights.resolve(arm, spec, lessons)
        with blame(*here, "input_size"):
            shown = _presentation(spec, built.presentation)
            outline = self._outlines.of(built.network, shown)
        with blame(*here, "layers"):
            layers = _layers(spec, outline)
        wanted = {each for members in layers.values() for each in members}
        with blame(*here, "central"):
            read = {
                each: central_part(each, spec.central) if spec.central < 1 else each
                for each in outline.traced
                if each in wanted
            }
        layers = {name: [read[each] for each in members] for name, members in layers.items()}
        cropped = [each.shape for whole, each in read.items() if each != whole]
        readout_id = add_readout(
            self._graph,
            built.model_id,
            shown.input_size,
            layers,
            outline.receptive_fields,
            *cropped,
        )
        with blame(*here, "threshold"):
            raised = self._threshold(arm, spec, outline)
        per_pixel = outline.operations / shown.input_size**2
        self._graph.effort[built.model_id] = outline.parameters, per_pixel
        return Readout(built.model_id, readout_id, shown, list(read.values()), list(layers), raised)

    def _threshold(self, arm: Arm, spec: Model, outline: Outline) -> Row | None:
        """On one of the default layers it falls on the first map, as a penalty does."""
        if not spec.threshold:
            return None
        if isinstance(spec, LadderVae):
            raise InputError("A ladder VAE's layers are posteriors, and take no threshold.")
        if not (sparseness := arm.experiment.measure.sparseness):
            raise InputError("A threshold is set on the photographs of 'sparseness'. Measure that.")
        layers = choose_layers(outline.traced, spec.threshold.layers, outline.defaults)
        firsts = {first for first, *_ in layers.values()}
        raised = {
            "sublayers": [asdict(each) for each in outline.traced if each in firsts],
            "non_firing": spec.threshold.non_firing,
            "stimulus_set_id": self._stimuli.resolve(arm, sparseness.stimuli).stimulus_set_id,
        }
        return raised if spec.threshold.non_firing else None

    def _recordings(self, arm: Arm, spec: Recordings) -> Readout:
        """The model is the counts, in the order of the set's stimuli, whatever file held them."""
        here, measure = (arm.document, "models", arm.model), arm.experiment.measure
        used = [each.stimuli for each in (measure.modulation, measure.coding) if each]
        sets = [self._stimuli.resolve(arm, name) for name in used]
        if len({each.stimulus_set_id for each in sets}) != 1 or not sets[0].pair_names:
            message = "Recordings need 'modulation' or 'coding', on the one set of pairs shown."
            raise arm.document.error(("measure",), message)
        if known := self._recorded.get(
            key := (spec.model_dump_json(), sets[0].stimulus_set_id, bool(measure.modulation))
        ):
            return known
        with blame(*here, "path"):
            rows = read_counts(arm.document.locate(spec.path))
            if spec.manifest:
                rows = by_name(rows, arm.document.locate(spec.manifest))
            counts = arrange(rows, sets[0].pair_names, bool(measure.modulation))
        digest = self._graph.keep(safetensors.numpy.save(counts))
        row = self._graph.recipe("model", "recordings", {}, digest)
        row |= {"architecture": "recordings", "weights_origin": "file", "source_sha256": digest}
        self._graph.add("Model", row["model_id"], row)
        areas = list(dict.fromkeys(map(area_name, spec.layers or counts)))
        with blame(*here, "layers"):
            for unknown in (area for area in areas if area not in counts):
                raise InputError(
                    f"The recordings have no area '{unknown}'. {suggest(unknown, counts)}"
                )
        layers = {area: [Sublayer(area, area, 1, 0, counts[area].shape[-1:])] for area in areas}
        readout_id = add_readout(self._graph, row["model_id"], 0, layers, {})
        sublayers = [members[0] for members in layers.values()]
        self._recorded[key] = Readout(row["model_id"], readout_id, None, sublayers, areas)
        return self._recorded[key]


def _presentation(spec: Model, usual: Presentation) -> Presentation:
    size = spec.input_size or usual.input_size
    if usual.patches and size != usual.input_size:
        raise InputError(f"This model takes patches of {usual.input_size}. Remove 'input_size'.")
    fills = spec.stimulus_size == size and not usual.patches
    return replace(
        usual,
        input_size=size,
        stimulus_size=None if fills else spec.stimulus_size,
        aperture=spec.aperture,
        precision=getattr(spec, "precision", usual.precision),
        equalise=usual.patches if spec.equalise is None else spec.equalise,
    )


def _layers(spec: Model, outline: Outline) -> Layers:
    layers = outline.defaults
    if spec.layers:
        layers = choose_layers(outline.traced, spec.layers, outline.defaults)
    if not layers:
        raise InputError(
            "This model has no obvious stages. Name some of 'texsel layers' under 'layers'."
        )
    if spec.split:
        return choose_layers(outline.traced, [s.name for m in layers.values() for s in m])
    return layers
