"""Checking one arm against the language, with errors in the user's terms."""

from collections.abc import Iterator
from typing import Any, get_args

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from texsel.errors import suggest
from texsel.spec import language
from texsel.spec.document import Document, Location, SpecError
from texsel.spec.language import Experiment, Photographs, Section

_STIMULI = {
    get_args(kind.model_fields["use"].annotation)[0]: kind
    for kind in get_args(get_args(language.Stimuli)[0])
}


def validate(document: Document) -> Experiment:
    try:
        experiment = Experiment.model_validate(document.data)
    except ValidationError as failure:
        errors = [e for e in failure.errors() if not _is_other_form(e)] or failure.errors()
        # A misspelt key also shows as a missing one, and the misspelling is the cause.
        first = min(errors, key=lambda error: error["type"] != "extra_forbidden")
        raise _explain(document, first) from None
    for location, message in _broken_references(experiment):
        raise document.error(location, message)
    return experiment


def _is_other_form(error: ErrorDetails) -> bool:
    """`layers` is a list or a mapping, and pydantic also reports on the form not written."""
    return error["type"] in ("list_type", "dict_type") and "[" in str(error["loc"][-1])


def _in_document(data: Any, location: Location) -> Location:
    """`location` without the steps that pydantic adds for the members of a union."""
    kept = []
    for step in location:
        children = dict(enumerate(data)) if isinstance(data, list) else data
        if isinstance(children, dict) and step in children:
            kept.append(step)
            data = children[step]
    return tuple(kept)


def _keys_beside(location: Location) -> list[str]:
    section: type[Section]
    match location:
        case ("images", _, _):
            section = language.Images
        case ("stimuli", _, kind, _):
            section = _STIMULI[kind]
        case ("models", _, _):
            section = language.Network
        case ("measure", _):
            section = language.Measure
        case ("measure", measure, _):
            section = language.Modulation if measure == "modulation" else language.Sparseness
        case _:
            section = Experiment
    return list(section.model_fields)


def _explain(document: Document, error: ErrorDetails) -> SpecError:
    location = _in_document(document.data, error["loc"])
    key, given, context = error["loc"][-1], error["input"], error.get("ctx", {})
    where = ".".join(map(str, location)) or "the experiment"
    match error["type"]:
        case "extra_forbidden":
            message = f"Unknown key '{key}'. {suggest(str(key), _keys_beside(error['loc']))}"
        case "missing" if isinstance(key, str):
            message = f"'{key}' is missing from {where}. Add it."
        case "union_tag_not_found":
            message = f"'use' is missing from {where}. {suggest('', _STIMULI)}"
        case "union_tag_invalid":
            location = (*location, "use")
            message = f"Unknown stimuli '{context['tag']}'. {suggest(context['tag'], _STIMULI)}"
        case "literal_error":
            choices = context["expected"].replace(" or ", ", ").replace("'", "").split(", ")
            message = f"{where} cannot be {given!r}. {suggest(str(given), choices)}"
        case "model_type" | "model_attributes_type" | "dict_type":
            message = f"{where} must be a mapping. Write it as {{key: value}}, or indent its keys."
        case "string_pattern_mismatch":
            message = f"{given!r} cannot name a layer. Use letters, digits, spaces and _.:#+/-"
        case _:
            cause = error["msg"].removeprefix("Value error, ").replace("Input should", "it should")
            shown = "empty" if given is None else repr(given)[:80]
            sweep = (
                " To try several values, use a sweep." if isinstance(given, list) and given else ""
            )
            message = f"{where} cannot be {shown}: {cause}.{sweep}"
    return document.error(location, message)


def _broken_references(experiment: Experiment) -> Iterator[tuple[Location, str]]:
    for name, stimuli in experiment.stimuli.items():
        if stimuli.images not in experiment.images:
            hint = suggest(stimuli.images, experiment.images)
            yield ("stimuli", name, "images"), f"No images are named '{stimuli.images}'. {hint}"
    measures = {name: measure for name, measure in experiment.measure if measure}
    if not measures:
        yield ("measure",), "Nothing is measured. Add 'modulation', 'sparseness' or both."
    for name, measure in measures.items():
        location, used = ("measure", name, "stimuli"), experiment.stimuli.get(measure.stimuli)
        if used is None:
            hint = suggest(measure.stimuli, experiment.stimuli)
            yield location, f"No stimuli are named '{measure.stimuli}'. {hint}"
        elif isinstance(used, Photographs) != (name == "sparseness"):
            needed = "photographs" if name == "sparseness" else "texture_pairs"
            yield location, f"'{measure.stimuli}' is {used.use}. Measure {name} on {needed}."
