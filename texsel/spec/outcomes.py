"""The requests that lead from one arm to its layers' figures."""

import math
from dataclasses import dataclass

from texsel.errors import InputError
from texsel.spec import language, models, stimuli
from texsel.spec.graph import Graph, Row, blame
from texsel.spec.sweeps import Arm

# Running sums take about 40 bytes a unit, and a kept response takes 4 for each image.
MAX_UNITS = 2**28
MAX_KEPT_RESPONSES = 2**30


@dataclass(frozen=True)
class Outcome:
    """Where an arm's results will be."""

    arm: Arm
    key: Row  # of its StatsRequest
    layers: list[str]  # bottom to top
    classifies: bool  # it is trained on labels here
    pairs_id: str | None
    family_names: dict[str, str]


def request_outcome(
    graph: Graph, arm: Arm, stimulus_sets: stimuli.StimulusResolver, networks: models.ModelResolver
) -> Outcome:
    modulation, sparseness = arm.experiment.measure.modulation, arm.experiment.measure.sparseness
    pairs = modulation and stimulus_sets.resolve(arm, modulation.stimuli)
    photographs = sparseness and stimulus_sets.resolve(arm, sparseness.stimuli)
    model = networks.resolve(arm)
    inputs, parameters = [], {"seed": 0}
    if modulation and pairs:
        sampling = modulation.model_dump(include={"sample_units", "seed"})
        with blame(arm.document, "models", arm.model):
            probe = _probe(graph, "pair_responses", model, pairs, sampling)
        test = modulation.model_dump(include={"shuffles", "seed"})
        inputs.append(_measurement(graph, "modulation", probe, test))
        parameters = modulation.model_dump(include={"bootstrap_draws", "seed"})
    if photographs:
        sampling = {"sample_units": language.SAMPLE_UNITS, "seed": 0}
        with blame(arm.document, "models", arm.model):
            probe = _probe(graph, "photograph_responses", model, photographs, sampling)
        inputs.append(_measurement(graph, "sparseness", probe, {}))
    row = graph.recipe("stats", "layer_stats", parameters, model.readout_id, inputs)
    key = {"model_id": model.model_id, "readout_id": model.readout_id, "stats_id": row["stats_id"]}
    graph.add("StatsRequest", row["stats_id"], row | key)
    for measurement in inputs:
        identity = row["stats_id"] + measurement["measurement_id"]
        graph.add("StatsRequest.Input", identity, key | measurement)
    shown = (pairs.stimulus_set_id, pairs.family_names) if pairs else (None, {})
    return Outcome(arm, key, model.layers, model.classifies, *shown)


def _probe(
    graph: Graph, method: str, model: models.Resolved, shown: stimuli.Resolved, sampling: Row
) -> Row:
    sizes = [math.prod(each["shape"]) for each in model.looking["sublayers"]]
    if sum(sizes) > MAX_UNITS:
        raise InputError(
            f"These layers have {sum(sizes):,} units, and the limit is {MAX_UNITS:,}. "
            "Read fewer layers, or use a smaller input_size."
        )
    stimulus_count = graph.rows["StimulusSet"][shown.stimulus_set_id]["set_size"]
    if stimulus_count * sum(min(n, sampling["sample_units"]) for n in sizes) > MAX_KEPT_RESPONSES:
        raise InputError(
            f"Stimuli times sampled units pass the limit of {MAX_KEPT_RESPONSES:,}. "
            "Use fewer stimuli, layers or sample_units."
        )
    inputs = {"model_id": model.model_id, "stimulus_set_id": shown.stimulus_set_id}
    row = graph.recipe("probe", method, model.looking | sampling, inputs)
    graph.add("Probe", row["probe_id"], row | inputs)
    return {"model_id": model.model_id, "probe_id": row["probe_id"]}


def _measurement(graph: Graph, method: str, probe: Row, parameters: Row) -> Row:
    row = graph.recipe("measurement", method, parameters, probe)
    graph.add("Measurement", row["measurement_id"], row | probe)
    return probe | {"measurement_id": row["measurement_id"]}
