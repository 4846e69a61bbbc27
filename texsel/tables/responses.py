"""Showing stimuli to a model."""

from typing import Any

from texsel import progress
from texsel.db.guards import Manual, Part
from texsel.tables.base import Computation, Row, Run, at_our_version, schema, store  # noqa: F401
from texsel.tables.models import Model
from texsel.tables.stimuli import (
    Image,
    Stimulus,
    StimulusSet,
    families_of,
    read_image,
    stimulus_keys,
)
from texsel.tables.weights import Weights, load_model


@schema
class Probe(Manual):
    definition = """
    # A request to show one set of stimuli to one model
    -> Model
    probe_id         : varchar(32)
    ---
    -> StimulusSet
    probe_method     : varchar(255)  # pair_responses or photograph_responses
    probe_version    : int32
    probe_parameters : json          # the presentation, the sublayers, and the sample of units
    """


@schema
class UnitResponse(Computation):
    definition = """
    # One streamed forward pass, over every unit
    -> Probe
    -> Weights
    ---
    -> Run.proj(response_run='run_id')
    """
    run_column = "response_run"

    class Shown(Part):
        definition = """
        -> master
        -> Stimulus
        """

    class Sublayer(Part):
        definition = """
        -> master
        sublayer        : varchar(200)
        ---
        signed_response : bool             # if so, each element is two half-wave rectified units
        response_arrays : <texsel_arrays>  # sums per unit, image and family; the raw sample
        """

    def ready(self) -> Any:
        ours = Probe & at_our_version("probe", "pair_responses", "photograph_responses")
        return (ours & Weights.proj()) - (StimulusSet.Family - Stimulus.proj())

    def make_fetch(self, key: Row) -> tuple[Row, Row]:
        return (Probe & key).fetch1(), (Model * Weights & key).fetch1()

    def make_compute(self, key: Row, probe: Row, model: Row) -> tuple[Row, Row]:
        from texsel.measures.probing import Pass

        shown = {"stimulus_set_id": probe["stimulus_set_id"]}
        families = families_of(shown)
        photographs = (Image & (StimulusSet.Photograph & shown)).to_dicts(order_by="image_id")
        sizes = [family["pairs"] for family in families]
        with progress.bar(model["architecture"], 2 * sum(sizes) + len(photographs), "image") as bar:
            forward = Pass.of(load_model(model), probe["probe_parameters"], bar.update)
            if families:
                loaded = (family["stimulus_arrays"].load() for family in families)
                results: Any = forward.pairs(((f["cm"], f["sm"]) for f in loaded), sizes)
            else:
                results = forward.photographs(map(read_image, photographs), len(photographs))
            rows = [
                {
                    "sublayer": name,
                    "signed_response": signed,
                    "response_arrays": store().put_arrays(arrays),
                }
                for name, signed, arrays in results
            ]
        return {}, {"Sublayer": rows, "Shown": stimulus_keys(families)}
