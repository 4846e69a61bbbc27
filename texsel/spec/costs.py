"""Rough seconds and bytes for each job, so that a plan can tell minutes from days.

The rates are those of one core of a recent processor.
"""

from collections import Counter
from math import prod
from typing import NamedTuple

from texsel.spec.graph import Graph, Row
from texsel.spec.methods import images_shown
from texsel.spec.schedules import by_schedule, last_epoch

_OPERATIONS = 1.8e11  # floating-point ones in a second
_SWEEP = 1.5e-7  # seconds for one pixel in one iteration of synthesis
_UNIT = 1.5e-9  # seconds to add one response to the running sums
_DECODING = 3e-3  # seconds to read one photograph
_JOB = 0.05


class Cost(NamedTuple):
    seconds: float
    bytes: float = 0


def job_costs(graph: Graph) -> dict[str, dict[str, Cost]]:
    """By computed table, and then by the id of the request. A `LayerStats` is one layer."""
    rows = graph.rows
    effort = {
        row["base_id"]: graph.effort.get(row["model_id"]) for row in rows["Model.Base"].values()
    }
    efforts = {model: each for model, each in effort.items() if each} | graph.effort
    measured: dict[str, dict[str, Cost]] = {"modulation": {}, "sparseness": {}}
    for name, row in rows["Measurement"].items():
        if (method := row["measurement_method"]) in measured:
            measured[method][name] = _measurement(graph, row)
    inputs = Counter(row["analysis_id"] for row in rows["Analysis.Input"].values())
    return {
        "Stimulus": {name: _stimulus(row) for name, row in rows["StimulusRequest"].items()},
        "Training": {
            (name := lesson["model_id"]): _training(
                graph, lesson, last_epoch(lesson) - begun, *efforts.get(name, (0, 0))
            )
            for lessons in by_schedule(
                rows["Model"][n] | r for n, r in rows["Model.Lesson"].items()
            )
            for lesson, begun in zip(lessons, [0, *map(last_epoch, lessons)], strict=False)
        },
        "Weights": {
            (name := row["model_id"]): _weights(rows["Model"][name], efforts.get(name, (0, 0))[0])
            for row in rows["Readout"].values()
        },
        "UnitResponse": {
            name: _responses(graph, row, efforts.get(row["model_id"], (0, 0))[1])
            for name, row in rows["Probe"].items()
        },
        "ModulationIndex": measured["modulation"],
        "Sparseness": measured["sparseness"],
        "LayerStats": dict.fromkeys(rows["StatsRequest"], Cost(4 * _JOB, 6e4)),
        "Finding": {name: Cost(_JOB * (10 + inputs[name]), 2e4) for name in rows["Analysis"]},
    }


def _stimulus(request: Row) -> Cost:
    parameters = request["stimulus_parameters"]
    pixels = request["pairs"] * prod(parameters["size"])
    return Cost(_JOB + pixels * parameters.get("iterations", 1) * _SWEEP, 8 * pixels)


def _size(graph: Graph, stimulus_set_id: str) -> int:
    row = graph.rows["StimulusSet"][stimulus_set_id]
    return row["stimulus_set_parameters"].get("count", row["set_size"])


def _training(graph: Graph, lesson: Row, epochs: int, parameters: int, per_pixel: float) -> Cost:
    shown = lesson["lesson_parameters"]["presentation"]
    each = 3 * per_pixel * shown["input_size"] ** 2 / _OPERATIONS
    each += 1e-5 if shown.get("patches") else _DECODING
    return Cost(_JOB + epochs * _size(graph, lesson["training_set_id"]) * each, 4 * parameters)


def _weights(model: Row, parameters: int) -> Cost:
    return Cost(_JOB + 2e-8 * parameters, 4 * parameters * (model["weights_origin"] != "trained"))


def _sizes(graph: Graph, probe: Row) -> tuple[int, int, int]:
    """Images, units, and sampled units."""
    parameters = probe["probe_parameters"]
    images = images_shown(probe["probe_method"], _size(graph, probe["stimulus_set_id"]))
    units = [prod(each["shape"]) for each in parameters["sublayers"]]
    sampled = sum(min(each, parameters["sample_units"]) for each in units)
    return images * parameters.get("views", 1), sum(units), sampled


def _responses(graph: Graph, probe: Row, per_pixel: float) -> Cost:
    images, units, sampled = _sizes(graph, probe)
    side = probe["probe_parameters"].get("presentation", {}).get("input_size", 0)
    each = per_pixel * side**2 / _OPERATIONS + units * _UNIT
    each += _DECODING * (probe["probe_method"] == "photograph_responses")
    kept = 13 * units * (probe["probe_method"] != "trial_responses")
    return Cost(10 * _JOB + images * each, kept + 4 * images * sampled)


def _measurement(graph: Graph, row: Row) -> Cost:
    images, units, sampled = _sizes(graph, graph.rows["Probe"][row["probe_id"]])
    shuffles = row["measurement_parameters"].get("shuffles", 0)
    return Cost(_JOB + 1e-7 * units + 1e-10 * images * sampled * shuffles, 10 * units)
