"""The figures of each layer: what the views and the report show."""

from math import prod
from typing import Any

from texsel.db.guards import Manual, Part
from texsel.models.layers import read_shape
from texsel.tables.base import Computation, Row, Run, at_our_version, schema, store  # noqa: F401
from texsel.tables.measures import Measurement, ModulationIndex, Sparseness
from texsel.tables.models import Layer, Readout
from texsel.tables.responses import Probe, UnitResponse
from texsel.tables.stimuli import StimulusSet, TextureFamily  # noqa: F401


@schema
class StatsRequest(Manual):
    definition = """
    # A request to pool measurements into the layers of a readout
    -> Readout
    stats_id         : varchar(32)
    ---
    stats_method     : varchar(255)
    stats_version    : int32
    stats_parameters : json
    """

    class Input(Part):
        definition = """
        -> master
        -> Measurement
        """


def _members(key: Row) -> dict[str, list[str]]:
    """The sublayers of this layer, and of the two layers that it is tested against."""
    depth = (Layer & key).fetch1("depth")
    readout = Layer.proj("depth") * Layer.Sublayer & {n: key[n] for n in Readout.primary_key}
    depths = {"this": depth} | ({"previous": depth - 1, "first": 1} if depth > 1 else {})
    return {
        role: list((readout & {"depth": at}).to_arrays("sublayer", order_by="sublayer_order"))
        for role, at in depths.items()
    }


def _measured(table: Any, inputs: Any, names: list[str]) -> list[Row]:
    """The arrays of some sublayers, or none if that measure was not asked for."""
    rows = {row["sublayer"]: row for row in (table.Sublayer & inputs).to_dicts()}
    return [rows[name][f"{table.method}_arrays"].load() for name in names if rows]


def _elements(key: Row) -> dict[str, int]:
    sublayers = (Layer.Sublayer & key).to_dicts()
    return {each["sublayer"]: prod(read_shape(each["shape"])) for each in sublayers}


def _responses(asked: Row, names: list[str]) -> list[Row]:
    shown = UnitResponse.Sublayer & {name: asked[name] for name in ("model_id", "probe_id")}
    rows = {row["sublayer"]: row for row in shown.to_dicts()}
    return [rows[name] for name in names]


def _own(inputs: Any, names: list[str], elements: dict[str, int]) -> list[Row]:
    """The rows of `LayerStats.Figure`."""
    from texsel.measures.own import own_figures, pooled_sample
    from texsel.plugins import Plugin

    rows = []
    for asked in (Measurement & inputs & {"measurement_method": "own"}).to_dicts():
        parameters, shown = asked["measurement_parameters"], _responses(asked, names)
        samples = [each["response_arrays"].load()["sample"] for each in shown]
        units = [elements[each["sublayer"]] * (1 + each["signed_response"]) for each in shown]
        measure = Plugin(**parameters["plugin"]).bound()
        figures = own_figures(measure, parameters["name"], pooled_sample(samples, units, 0))
        rows += [
            {"figure": name, "figure_value": value, "figure_probe": asked["probe_id"]}
            for name, value in figures.items()
        ]
    return rows


def _coding(inputs: Any, names: list[str]) -> list[Row]:
    """The row of `LayerStats.Coding`, if it was asked for."""
    from texsel.measures.coding import measure_coding
    from texsel.measures.populations import TrialResponses

    rows = []
    for asked in (Measurement & inputs & {"measurement_method": "coding"}).to_dicts():
        shown = _responses(asked, names)
        sublayers = [TrialResponses(**each["response_arrays"].load()) for each in shown]
        figures, arrays = measure_coding(sublayers, **asked["measurement_parameters"])
        rows.append(
            figures
            | {"coding_probe": asked["probe_id"], "coding_arrays": store().put_arrays(arrays)}
        )
    return rows


@schema
class LayerStats(Computation):
    definition = """
    # One layer's modulation and sparseness. NULL marks what is not measured or not defined
    -> StatsRequest
    -> Layer
    ---
    -> Run.proj(stats_run='run_id')
    -> [nullable] ModulationIndex.proj(modulation_probe='probe_id', modulation_id='measurement_id')
    -> [nullable] Sparseness.proj(sparseness_probe='probe_id', sparseness_id='measurement_id')
    units                          : int64            # twice the elements of a signed sublayer
    signed_layer                   : bool             # some sublayer was half-wave rectified
    silent_units = null            : int64            # silent for every pair, and excluded
    pmi = null                     : float64          # population modulation index
    pmi_low = null                 : float64          # 95 percent bootstrap interval over families
    pmi_high = null                : float64
    family_mean_index = null       : float64          # the physiologists' index
    significant_fraction = null    : float64          # of units, by the randomization test at 0.05
    significant_se = null          : float64          # its standard error, from sampling units
    p_above_zero = null            : float64          # random-sampling t-test
    p_above_previous = null        : float64          # the same, against the layer below
    p_above_first = null           : float64          # the same, against the lowest layer
    sparseness_units = null        : int64
    sparseness_silent_units = null : int64            # silent for every photograph, and excluded
    lifetime = null                : float64          # mean over units
    kurtosis = null                : float64          # mean fourth standardised moment
    non_firing = null              : float64          # mean share of zeros
    population = null              : float64          # mean over photographs
    stats_arrays                   : <texsel_arrays>  # PMI per pair, and what the report draws
    """
    run_column = "stats_run"

    class Family(Part):
        definition = """
        -> master
        -> TextureFamily
        ---
        family_pmi = null   : float64
        family_index = null : float64  # the physiologists' index
        family_units        : int64    # units that respond to the family
        """

    class Coding(Part):
        definition = """
        # Hit rates are cross-validated, and are means over the comparisons
        -> master
        ---
        -> UnitResponse.proj(coding_probe='probe_id')
        decoded_units              : int32
        chance                     : float64
        family_decoding = null     : float64  # of syntheses that the decoder has not seen
        identity_decoding = null   : float64  # of images from one family
        exemplar_decoding = null   : float64  # of images from different families
        energy_decoding = null     : float64  # of the family, from the population's energy alone
        shuffled_decoding = null   : float64  # of the family, with its labels shuffled
        clustering = null          : float64  # share of nearest neighbours in the same family
        variance_ratio = null      : float64  # median over units
        texture_selectivity = null : float64  # mean over units
        texture_sparseness = null  : float64
        coding_arrays              : <texsel_arrays>  # hit rates by comparison; some responses
        """

    class Figure(Part):
        definition = """
        # From a measure of the user's own
        -> master
        figure              : varchar(120)
        ---
        -> UnitResponse.proj(figure_probe='probe_id')
        figure_value = null : float64
        """

    def ready(self) -> Any:
        coded = Measurement & at_our_version("measurement", "coding", "own") & UnitResponse.proj()
        waiting = StatsRequest.Input - ModulationIndex.proj() - Sparseness.proj() - coded.proj()
        ready = (StatsRequest & at_our_version("stats", "layer_stats")) - waiting
        return ready.proj() * Layer.proj()

    def make_fetch(self, key: Row) -> tuple[Row, Row]:
        sources = {}
        for table in ModulationIndex, Sparseness:
            for found in (table & (StatsRequest.Input & key)).keys():
                sources[f"{table.method}_probe"] = found["probe_id"]
                sources[f"{table.method}_id"] = found["measurement_id"]
        return (StatsRequest & key).fetch1("stats_parameters"), sources

    def make_compute(self, key: Row, parameters: Row, sources: Row) -> tuple[Row, Row]:
        from texsel.measures import sublayers
        from texsel.measures.layers import summarize_layer

        inputs, members = StatsRequest.Input & key, _members(key)
        indices = {
            role: [
                sublayers.Modulation(**each) for each in _measured(ModulationIndex, inputs, names)
            ]
            for role, names in members.items()
        }
        sparse = [sublayers.Sparseness(**s) for s in _measured(Sparseness, inputs, members["this"])]
        summary = summarize_layer(indices.pop("this"), sparse, indices, **parameters)
        modulated = Probe & (Measurement & inputs & {"measurement_method": "modulation"})
        families = sorted((StimulusSet.Family & modulated).to_arrays("family_id"))
        rows = [
            {"family_id": family} | {name: each[i] for name, each in summary.families.items()}
            for i, family in enumerate(families)
        ]
        read = UnitResponse.Sublayer & inputs & [{"sublayer": name} for name in members["this"]]
        signed = set((read & {"signed_response": True}).to_arrays("sublayer"))
        elements = _elements(key)
        master = {
            "units": sum(elements.values()) + sum(elements[name] for name in signed),
            "signed_layer": bool(signed),
            "stats_arrays": store().put_arrays(summary.arrays),
        }
        parts = {"Family": rows, "Coding": _coding(inputs, members["this"])}
        parts["Figure"] = _own(inputs, members["this"], elements)
        return master | summary.figures | sources, parts
