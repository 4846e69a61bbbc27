"""Showing stimuli to a model."""

from collections import Counter
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from texsel import progress
from texsel.db.guards import Manual, Part
from texsel.db.store import StoredArrays
from texsel.spec.methods import images_shown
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

if TYPE_CHECKING:
    from texsel.measures.probing import Results

_METHODS = "pair_responses", "photograph_responses", "trial_responses"


@schema
class Probe(Manual):
    definition = """
    # A request to show one set of stimuli to one model
    -> Model
    probe_id         : varchar(32)
    ---
    -> StimulusSet
    probe_method     : varchar(255)  # pair_responses, photograph_responses or trial_responses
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
        ours = Probe & at_our_version("probe", *_METHODS)
        return (ours & Weights.proj()) - (StimulusSet.Family - Stimulus.proj())

    def due(self, keys: list[Row]) -> list[Row]:
        """The longest passes first, so that several workers end together."""
        missing = (Probe - self.proj()).proj("probe_method", "stimulus_set_id")
        rows = (missing * StimulusSet.proj("set_size")).to_dicts()
        images = {
            row["probe_id"]: images_shown(row["probe_method"], row["set_size"]) for row in rows
        }
        return sorted(keys, key=lambda key: -images.get(key["probe_id"], 0))

    def uses_gpu(self, key: Row) -> bool:
        return (Model & key).fetch1("model_method") not in ("ladder_vae", "recordings")

    def make_fetch(self, key: Row) -> tuple[Row, Row]:
        return (Probe & key).fetch1(), (Model * Weights & key).fetch1()

    def make_compute(self, key: Row, probe: Row, model: Row) -> tuple[Row, Row]:
        shown = {"stimulus_set_id": probe["stimulus_set_id"]}
        families = families_of(shown)
        images = images_shown(probe["probe_method"], (StimulusSet & shown).fetch1("set_size"))
        with progress.bar(model["architecture"], images, "image") as bar:
            if model["model_method"] == "recordings":
                results = _recorded(probe, model, families)
            else:
                results = _computed(probe, model, families, bar.update)
            rows = [
                {
                    "sublayer": name,
                    "signed_response": signed,
                    "response_arrays": store().put_arrays(arrays),
                }
                for name, signed, arrays in results
            ]
        return {}, {"Sublayer": rows, "Shown": stimulus_keys(families)}


def _computed(
    probe: Row, model: Row, families: list[Row], advance: Callable[[int], object]
) -> "Results":
    from texsel.measures import thresholds
    from texsel.measures.probing import Pass, as_sublayers
    from texsel.measures.trials import show_classes, show_textures

    parameters, shown = probe["probe_parameters"], {"stimulus_set_id": probe["stimulus_set_id"]}
    forward = Pass.of(load_model(model), parameters, advance)
    if raised := parameters.get("threshold"):
        photographs = _photographs(raised["stimulus_set_id"])[: thresholds.PHOTOGRAPHS]
        files = list(map(read_image, photographs))
        sublayers = as_sublayers(raised["sublayers"])
        thresholds.set_thresholds(forward, sublayers, raised["non_firing"], files)
    loaded = (family["stimulus_arrays"].load() for family in families)
    sizes = [family["pairs"] for family in families]
    if probe["probe_method"] == "pair_responses":
        return forward.pairs(((each["cm"], each["sm"]) for each in loaded), sizes)
    if probe["probe_method"] == "photograph_responses":
        photographs = _photographs(**shown)
        return forward.photographs(map(read_image, photographs), len(photographs))
    trials = parameters["trials"], parameters["seed"]
    if families:
        textures = (each["cm"] for each in loaded)
        return show_textures(forward, textures, sizes, parameters["views"], *trials)
    examples = (Image * StimulusSet.Example & shown).to_dicts(order_by=("label", "image_id"))
    sizes = list(Counter(each["label"] for each in examples).values())
    return show_classes(forward, map(read_image, examples), sizes, *trials)


def _photographs(stimulus_set_id: str) -> list[Row]:
    members = StimulusSet.Photograph & {"stimulus_set_id": stimulus_set_id}
    return (Image & members).to_dicts(order_by="image_id")


def _recorded(probe: Row, model: Row, families: list[Row]) -> "Results":
    from texsel.measures.probing import sampled_sublayers
    from texsel.measures.recorded import recorded_pairs, recorded_trials

    counts = StoredArrays(model["weights_sha256"], store()).load()
    reduce = recorded_pairs if probe["probe_method"] == "pair_responses" else recorded_trials
    sizes = [family["pairs"] for family in families]
    return reduce(counts, sampled_sublayers(probe["probe_parameters"]), sizes)
