"""The requests that lead from one arm to its layers' figures."""

from dataclasses import asdict, dataclass

from texsel.digests import content_id
from texsel.errors import InputError
from texsel.spec import models, stimuli
from texsel.spec.coding_language import Coding
from texsel.spec.fields import USUAL_SAMPLE
from texsel.spec.graph import Graph, Resolved, Row, blame
from texsel.spec.model_language import Classifier, LadderVae
from texsel.spec.plugin_language import choose
from texsel.spec.readouts import Readout
from texsel.spec.sweeps import Arm
from texsel.spec.weights import weights_origin

# Running sums take about 40 bytes a unit, and a kept response takes 4 for each image.
MAX_UNITS = 2**28
MAX_KEPT_RESPONSES = 2**30
MAX_DECODED_RESPONSES = 2**27  # in one comparison, which holds a few copies in float64


@dataclass(frozen=True)
class Outcome:
    """Where an arm's results will be."""

    arm: Arm
    key: Row  # of its StatsRequest
    readout: Readout
    pairs: Resolved | None  # behind its modulation
    coded: Resolved | None  # behind its coding
    sources: dict[str, str]
    """By measure, a hash of all that its figures depend on. The tests' own seeds are no part."""

    @property
    def layers(self) -> list[str]:
        """Bottom to top."""
        return self.readout.layers

    @property
    def classifies(self) -> bool:
        """It is trained on labels here."""
        spec = self.arm.spec
        return isinstance(spec, Classifier) and weights_origin(spec) == "trained"

    @property
    def pairs_id(self) -> str | None:
        return self.pairs.stimulus_set_id if self.pairs else None

    @property
    def family_names(self) -> dict[str, str]:
        return shown.family_names if (shown := self.pairs or self.coded) else {}


def request_outcome(
    graph: Graph, arm: Arm, stimulus_sets: stimuli.StimulusResolver, networks: models.ModelResolver
) -> Outcome:
    measure, here = arm.experiment.measure, (arm.document, "models", arm.model)
    # Recorded neurons saw no photographs.
    sparseness = None if arm.spec.use == "recordings" else measure.sparseness
    pairs, photographs, coded = (
        stimulus_sets.resolve(arm, each.stimuli) if each else None
        for each in (measure.modulation, sparseness, measure.coding)
    )
    model = networks.resolve(arm)
    for shown in filter(None, [pairs, coded]):
        with blame(*here):
            _check_room(graph, model, shown)
    inputs, parameters = [], {"seed": 0}
    if (modulation := measure.modulation) and pairs:
        sampling = modulation.model_dump(include={"sample_units", "seed"})
        with blame(*here):
            probe = _probe(graph, "pair_responses", model, pairs, sampling)
        test = modulation.model_dump(include={"shuffles", "seed"})
        inputs.append(_measurement(graph, "modulation", probe, test))
        parameters = modulation.model_dump(include={"bootstrap_draws", "seed"})
    if photographs:
        with blame(*here):
            probe = _probe(graph, "photograph_responses", model, photographs, USUAL_SAMPLE)
        inputs.append(_measurement(graph, "sparseness", probe, {}))
    if measure.coding and coded:
        with blame(arm.document, "measure", "coding"):
            inputs.append(_coding(graph, measure.coding, arm, model, coded))
    coding_input = inputs[-1] if coded else None
    for name in measure.own or ():
        inputs += _own(graph, arm, name, model, stimulus_sets)
    row = graph.recipe("stats", "layer_stats", parameters, model.readout_id, inputs)
    key = {"model_id": model.model_id, "readout_id": model.readout_id, "stats_id": row["stats_id"]}
    graph.add("StatsRequest", row["stats_id"], row | key)
    for measurement in inputs:
        identity = row["stats_id"] + measurement["measurement_id"]
        graph.add("StatsRequest.Input", identity, key | measurement)
    sources = {
        "modulation": content_id(pairs and pairs.stimulus_set_id, model.looking(True)),
        "sparseness": content_id(photographs and photographs.stimulus_set_id, model.looking(False)),
        "coding": content_id(coding_input),
    }
    return Outcome(arm, key, model, pairs, coded, sources)


def _own(
    graph: Graph, arm: Arm, name: str, model: Readout, stimulus_sets: stimuli.StimulusResolver
) -> list[Row]:
    """It reads the pass that modulation or sparseness would make over the same stimuli."""
    measure, here = arm.experiment.measure, (arm.document, "measure", "own", name)
    spec = (measure.own or {})[name]
    shown, sampling = stimulus_sets.resolve(arm, spec.stimuli), dict(USUAL_SAMPLE)
    supplied = ["cm", "sm"] if shown.pair_names else ["responses"]
    plugin = choose("measures", spec.use, spec.options, supplied, *here)
    modulated = measure.modulation and measure.modulation.stimuli == spec.stimuli
    if not (model.presentation or modulated):  # recorded neurons saw one set only
        return []
    if shown.pair_names and measure.modulation:
        sampling = measure.modulation.model_dump(include=set(sampling))
    with blame(*here):
        _check_room(graph, model, shown)
        method = "pair_responses" if shown.pair_names else "photograph_responses"
        probe = _probe(graph, method, model, shown, sampling)
    return [_measurement(graph, "own", probe, {"name": name, "plugin": asdict(plugin)})]


def _check_room(graph: Graph, model: Readout, shown: Resolved) -> None:
    size = graph.rows["StimulusSet"][shown.stimulus_set_id]["stimulus_set_parameters"].get("size")
    if size and (looking := model.presentation) and looking.patches:
        side = looking.stimulus_size or min(size)
        if side < looking.input_size:
            raise InputError(
                f"Stimuli of {side} pixels have no room for a patch of {looking.input_size}. "
                "Change one of the sizes."
            )


def _coding(graph: Graph, spec: Coding, arm: Arm, model: Readout, shown: Resolved) -> Row:
    """The noise model comes after the network, so another one runs no network again."""
    if len(shown.sizes) < spec.ways or min(shown.sizes) < 2:
        raise InputError(
            f"Decoding {spec.ways} ways needs {spec.ways} families of two or more stimuli, and "
            f"there are {len(shown.sizes)}, the smallest with {min(shown.sizes)}. Lower 'ways', "
            "or raise 'samples'."
        )
    images = arm.experiment.images[str(arm.experiment.stimuli[spec.stimuli].images)]
    if images.root and not shown.pair_names:
        raise InputError("Images under a 'root' are for training only. Remove 'root'.")
    cut = model.presentation and model.presentation.patches and shown.pair_names
    views, sampled = spec.patches if cut else 1, isinstance(arm.spec, LadderVae)
    if spec.ways * max(shown.sizes) * views * spec.trials * spec.population > MAX_DECODED_RESPONSES:
        raise InputError(
            f"One comparison would decode over {MAX_DECODED_RESPONSES:,} responses. Use fewer "
            "trials, patches or stimuli, or a smaller population."
        )
    sampling = spec.model_dump(include={"sample_units", "seed"})
    sampling |= {"views": views, "trials": spec.trials if sampled else 0}
    probe = _probe(graph, "trial_responses", model, shown, sampling)
    decoding = spec.model_dump(exclude={"stimuli", "patches", "sample_units"})
    return _measurement(graph, "coding", probe, decoding)


def _probe(graph: Graph, method: str, model: Readout, shown: Resolved, sampling: Row) -> Row:
    sizes = [each.units for each in model.sublayers]
    if sum(sizes) > MAX_UNITS:
        raise InputError(
            f"These layers have {sum(sizes):,} units, and the limit is {MAX_UNITS:,}. "
            "Read fewer layers, or use a smaller input_size."
        )
    rows = graph.rows["StimulusSet"][shown.stimulus_set_id]["set_size"]
    rows *= sampling.get("views", 1) * (1 + sampling.get("trials", 0))
    if rows * sum(min(n, sampling["sample_units"]) for n in sizes) > MAX_KEPT_RESPONSES:
        raise InputError(
            f"Stimuli times sampled units pass the limit of {MAX_KEPT_RESPONSES:,}. "
            "Use fewer stimuli, layers or sample_units."
        )
    inputs = {"model_id": model.model_id, "stimulus_set_id": shown.stimulus_set_id}
    row = graph.recipe("probe", method, model.looking(bool(shown.pair_names)) | sampling, inputs)
    graph.add("Probe", row["probe_id"], row | inputs)
    return {"model_id": model.model_id, "probe_id": row["probe_id"]}


def _measurement(graph: Graph, method: str, probe: Row, parameters: Row) -> Row:
    row = graph.recipe("measurement", method, parameters, probe)
    graph.add("Measurement", row["measurement_id"], row | probe)
    return probe | {"measurement_id": row["measurement_id"]}
