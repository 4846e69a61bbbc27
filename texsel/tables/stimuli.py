"""Source images, texture families, and the stimuli made from them."""

from typing import Any

import numpy as np

from texsel import devices
from texsel.db.guards import Manual, Part
from texsel.tables.base import Computation, Row, Run, at_our_version, schema, store  # noqa: F401


@schema
class Image(Manual):
    definition = """
    # A source image, whose file is in the store
    image_id  : varchar(64)   # SHA-256 of the file
    ---
    file_name : varchar(255)  # as first submitted
    """


@schema
class TextureFamily(Manual):
    definition = """
    # Photographs of one texture
    family_id   : varchar(32)   # hash of the members
    ---
    family      : varchar(255)  # its name as first submitted
    family_size : int32         # images
    """

    class Member(Part):
        definition = """
        -> master
        -> Image
        """


@schema
class StimulusRequest(Manual):
    definition = """
    # A request for pairs of stimuli from one family
    -> TextureFamily
    stimulus_id         : varchar(32)
    ---
    stimulus_method     : varchar(255)  # texture_pairs or noise_pairs
    stimulus_version    : int32
    stimulus_parameters : json
    pairs               : int32
    """

    class Original(Part):
        definition = """
        -> master
        -> Image
        """


@schema
class StimulusSet(Manual):
    definition = """
    # What a model is shown or taught: the pairs of several families, or photographs
    stimulus_set_id         : varchar(32)
    ---
    stimulus_set_method     : varchar(255)  # its use in the experiment file
    stimulus_set_version    : int32
    stimulus_set_parameters : json
    set_size                : int32         # pairs or photographs
    """

    class Family(Part):
        definition = """
        # Shown in order of family_id
        -> master
        -> StimulusRequest
        """

    class Photograph(Part):
        definition = """
        # Shown in order of image_id
        -> master
        -> Image
        """

    class Example(Part):
        definition = """
        # A labelled photograph. Classes are numbered by their content, not their names
        -> master
        -> Image
        label    : int32
        ---
        held_out : bool
        """


def read_image(image: Row) -> tuple[bytes, str]:
    """An `Image` row's file and its name."""
    return store().read_bytes(image["image_id"], image["file_name"]), image["file_name"]


def read_originals(request: Row, limit: int | None = None) -> tuple[np.ndarray, list[str]]:
    """The grey originals of a `StimulusRequest` row at its size, or the first few, with names."""
    from texsel.stimuli.images import read_texture

    chosen = StimulusRequest.Original & {"stimulus_id": request["stimulus_id"]}
    images = (Image & chosen).to_dicts(order_by="image_id", limit=limit)
    options = request["stimulus_parameters"]
    textures = [read_texture(*read_image(each), options["size"], options["fit"]) for each in images]
    return np.stack(textures), [each["file_name"] for each in images]


@schema
class Stimulus(Computation):
    definition = """
    # The pairs of one family
    -> StimulusRequest
    ---
    -> Run.proj(stimulus_run='run_id')
    stimulus_arrays : <texsel_arrays>  # cm and sm, (pairs, height, width); source; error per pair
    """
    run_column = "stimulus_run"

    class Error(Part):
        definition = """
        # How far the CM images remain from their originals' statistics
        -> master
        statistic_group     : varchar(32)
        ---
        median_error = null : float64
        worst_error = null  : float64
        """

    def ready(self) -> Any:
        return StimulusRequest & at_our_version(
            "stimulus", "texture_pairs", "noise_pairs", "plugin_pairs"
        )

    def uses_gpu(self, key: Row) -> bool:
        return bool(StimulusRequest & key & {"stimulus_method": "texture_pairs"})

    def make_fetch(self, key: Row) -> tuple[Row]:
        return ((StimulusRequest & key).fetch1(),)

    def make_compute(self, key: Row, request: Row) -> tuple[Row, Row]:
        from texsel.plugins import Plugin
        from texsel.stimuli.pairs import noise_pairs, own_pairs, texture_pairs

        originals, names = read_originals(request)
        options = {
            k: v for k, v in request["stimulus_parameters"].items() if k not in ("size", "fit")
        }
        if request["stimulus_method"] == "noise_pairs":
            pairs = noise_pairs(originals, **options)
        elif request["stimulus_method"] == "plugin_pairs":
            pairs = own_pairs(Plugin(**options.pop("plugin")).bound(), originals, **options)
        else:
            pairs = texture_pairs(devices.on_any_gpu(originals), names, **options)
        arrays = {"cm": pairs.cm, "sm": pairs.sm, "source": pairs.source}
        arrays |= {f"error_{group}": error for group, error in pairs.errors.items()}
        errors = [
            {"statistic_group": group, "median_error": np.median(error), "worst_error": error.max()}
            for group, error in pairs.errors.items()
        ]
        return {"stimulus_arrays": store().put_arrays(arrays)}, {"Error": errors}


def families_of(stimulus_set: Any) -> list[Row]:
    """A set's `Stimulus` rows with their requests, in the order that every array follows."""
    members = StimulusSet.Family & stimulus_set
    return (Stimulus * StimulusRequest & members).to_dicts(order_by="family_id")


def stimulus_keys(rows: list[Row]) -> list[Row]:
    """The rows of a `Shown` part, which ties a result to the stimuli that it came from."""
    return [{name: row[name] for name in Stimulus.primary_key} for row in rows]
