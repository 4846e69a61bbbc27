"""Analyses across layers, models and stimuli."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import numpy as np

from texsel.db.guards import Manual, Part
from texsel.tables.base import Computation, Row, Run, at_our_version, schema, store  # noqa: F401
from texsel.tables.layer_stats import LayerStats, StatsRequest  # noqa: F401
from texsel.tables.models import Layer, Model  # noqa: F401
from texsel.tables.stimuli import (
    Stimulus,
    StimulusSet,
    families_of,
    read_originals,
    stimulus_keys,
)
from texsel.tables.training import Training
from texsel.tables.weights import Weights, load_model

if TYPE_CHECKING:
    from texsel.measures.findings import Findings

_METHODS = (
    "ranking",
    "regression",
    "sparseness_fit",
    "tornado",
    "accuracy",
    "agreement",
    "contrast",
    "embedding",
    "samples",
    "macaque",
    "trend",
    "ablation",
    "neurometric",
)


@schema
class Analysis(Manual):
    definition = """
    # A request for one analysis of one subject
    analysis_id         : varchar(32)
    ---
    analysis_method     : varchar(255)  # its use in the experiment file
    analysis_version    : int32
    analysis_parameters : json
    """

    class Input(Part):
        definition = """
        # The layers that it reads. Those of a contrast alternate first, second
        -> master
        input_number : int32
        ---
        -> StatsRequest
        -> Layer
        """

    class Pairs(Part):
        definition = """
        # The stimuli that it reads
        -> master
        ---
        -> StimulusSet
        """


@schema
class Finding(Computation):
    definition = """
    # The result of an analysis
    -> Analysis
    ---
    -> Run.proj(finding_run='run_id')
    finding_arrays : <texsel_arrays>  # the points behind each estimate, as x and y
    """
    run_column = "finding_run"

    class Shown(Part):
        definition = """
        -> master
        -> Stimulus
        """

    class Read(Part):
        definition = """
        -> master
        -> LayerStats
        """

    class Estimate(Part):
        definition = """
        -> master
        term            : varchar(64)
        ---
        term_number     : int32
        estimate = null : float64
        low = null      : float64  # 95 percent interval
        high = null     : float64
        p = null        : float64
        """

    def ready(self) -> Any:
        unmeasured = Analysis.Input - LayerStats.proj()
        unmade = Analysis.Pairs & (StimulusSet.Family - Stimulus.proj())
        return (Analysis & at_our_version("analysis", *_METHODS)) - unmeasured - unmade

    def make_fetch(self, key: Row) -> tuple[Row]:
        return ((Analysis & key).fetch1(),)

    def make_compute(self, key: Row, analysis: Row) -> tuple[Row, Row]:
        families = families_of(Analysis.Pairs & key)
        found = _find(
            analysis["analysis_method"], analysis["analysis_parameters"], _layers(key), families
        )
        rows = [
            {"term": term, "term_number": number} | vars(estimate)
            for number, (term, estimate) in enumerate(found.estimates.items(), 1)
        ]
        read = (LayerStats & (Analysis.Input & key)).keys()
        parts = {"Estimate": rows, "Read": read, "Shown": stimulus_keys(families)}
        return {"finding_arrays": store().put_arrays(found.points)}, parts


def _find(method: str, parameters: Row, layers: list[Row], families: list[Row]) -> "Findings":
    from texsel.measures import findings, macaque, representations, series
    from texsel.models.presentation import Presentation
    from texsel.stats.regression import TooFewPairs

    stimuli = (family["stimulus_arrays"].load() for family in families)
    match method:
        case "ranking":
            first, second = map(_by_family, layers)
            return findings.ranking(first, second, **parameters)
        case "regression":
            pair_pmi = _by_pair(layers[0])
            return findings.regression(_originals(families), pair_pmi, _geometry(families))
        case "trend":
            pmi = np.array([layer["pmi"] for layer in layers], float)
            return series.trend(parameters["values"], pmi, np.array(list(map(_by_family, layers))))
        case "ablation":
            shares = {}
            with suppress(TooFewPairs):
                shares = _find("regression", {}, layers, families).estimates
            profiles = np.array(list(map(_by_family, layers)))
            return series.ablation(parameters["without"], profiles, shares)
        case "neurometric":
            pair_pmi, sizes = np.array(list(map(_by_pair, layers))), [f["pairs"] for f in families]
            return series.neurometric(parameters["values"], pair_pmi, sizes)
        case "agreement":
            pairs = ((each["cm"], each["sm"]) for each in stimuli)
            return findings.agreement(pairs, _geometry(families), **parameters)
        case "tornado":
            return findings.tornado(layers[0]["stats_arrays"].load(), **parameters)
        case "contrast":
            return findings.contrast(*_sides(layers, parameters), parameters["alternative"])
        case "embedding":
            return representations.embedding(layers[0]["coding_arrays"].load(), **parameters)
        case "samples":
            model: Any = load_model(
                (Model * Weights & {"model_id": layers[0]["model_id"]}).fetch1()
            )
            shown, textures = Presentation(**parameters["presentation"]), [e["cm"] for e in stimuli]
            return representations.conditional_samples(model, shown, textures, parameters["seed"])
        case "macaque":
            profiles = np.array([_by_family(layer, "family_index") for layer in layers], float)
            return macaque.match(profiles, **parameters)
    return getattr(findings, method)(layers, **parameters)


def _layers(key: Row) -> list[Row]:
    inputs = Analysis.Input & key
    trained = {row["model_id"]: row for row in (Training & inputs).proj("top1", "top5").to_dicts()}
    layers = (inputs * LayerStats).to_dicts(order_by="input_number")
    coded = {row["input_number"]: row for row in (inputs * LayerStats.Coding).to_dicts()}
    families: dict[int, list[Row]] = defaultdict(list)
    for row in (inputs * LayerStats.Family).to_dicts(order_by="family_id"):
        families[row["input_number"]].append(row)
    return [
        layer
        | trained.get(layer["model_id"], {"top1": None, "top5": None})
        | coded.get(layer["input_number"], {})
        | {"families": families[layer["input_number"]]}
        for layer in layers
    ]


def _by_pair(layer: Row) -> np.ndarray:
    return layer["stats_arrays"].load()["pair_pmi"]


def _by_family(layer: Row, figure: str = "family_pmi") -> np.ndarray:
    return np.array([family[figure] for family in layer["families"]], float)


def _sides(layers: list[Row], parameters: Row) -> tuple[Any, Any]:
    """A contrast's values: a layer's families, or a figure of each layer. With one side, zeros."""
    figures = parameters["of"]
    sides = [
        _by_family(layers[side])
        if parameters["by_family"]
        else [layer[figure] for layer in layers[side :: len(figures)]]
        for side, figure in enumerate(figures)
    ]
    return sides[0], sides[1] if len(sides) == 2 else np.zeros(len(sides[0]))


def _originals(families: list[Row]) -> Iterator[np.ndarray]:
    """Each family's originals, one for each pair."""
    for family in families:
        originals, _ = read_originals(family)
        yield np.repeat(originals, family["stimulus_parameters"]["samples"], axis=0)


def _geometry(families: list[Row]) -> Row:
    """The texture model that made the pairs. Noise pairs have none, and get the default."""
    parameters = families[0]["stimulus_parameters"]
    return {k: parameters[k] for k in ("scales", "orientations", "neighborhood") if k in parameters}
