"""Checking one arm against the language, with errors in the user's terms."""

from collections.abc import Iterator
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from texsel.errors import suggest
from texsel.plugins import installed
from texsel.spec.document import Document, Location
from texsel.spec.language import Experiment, WhitenedPatches
from texsel.spec.model_language import DictionaryTraining, PatchTraining
from texsel.spec.syntax import SpecError

_PAIRS = "texture_pairs", "noise_pairs", "plugin"
_LABELLED = "labelled_photographs"


def validate(document: Document) -> Experiment:
    try:
        experiment = Experiment.model_validate(document.data)
    except ValidationError as failure:
        errors = [e for e in failure.errors() if not _is_other_form(e)] or failure.errors()
        raise _explain(document, errors[0]) from None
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


def _quoted(text: str) -> list[str]:
    return text.split("'")[1::2]


def _explain(document: Document, error: ErrorDetails) -> SpecError:
    location = _in_document(document.data, error["loc"])
    given, context = error["input"], error.get("ctx", {})
    where = ".".join(map(str, location)) or "the experiment"
    match error["type"]:
        case "unknown_key":
            plugged = " A plugin's arguments go under 'options'." * ("plugin" in error["loc"])
            location, message = (*location, context["key"]), error["msg"] + plugged
        case "missing" if isinstance(key := error["loc"][-1], str):
            message = f"'{key}' is missing from {where}. Add it."
        case "union_tag_not_found":
            example = {"models": "timm", "analyses": "ranking"}.get(str(location[0]), _PAIRS[0])
            message = f"'use' is missing from {where}. Add it, as in 'use: {example}'."
        case "union_tag_invalid":
            known = [tag for tag in _quoted(context["expected_tags"]) if tag != "plugin"]
            hint = suggest(context["tag"], [*known, *installed(str(location[0]))])
            if "." in context["tag"] and location[0] != "analyses":
                hint += " For code of your own, write module:function."
            location, message = (*location, "use"), f"{where} cannot use '{context['tag']}'. {hint}"
        case "literal_error":
            choices = _quoted(context["expected"])
            message = f"{where} cannot be {given!r}. {suggest(str(given), choices)}"
        case "model_type" | "model_attributes_type" | "dict_type":
            message = f"{where} must be a mapping. Write it as {{key: value}}, or indent its keys."
        case "string_pattern_mismatch" if location[-1] == "root" or location[0] == "measure":
            kind = "root" if location[-1] == "root" else "measure"
            message = f"{given!r} cannot name a {kind}. Use letters, digits and _."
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
    for name, images in experiment.images.items():
        if not (images.path or images.use):
            yield ("images", name), f"'path' is missing from images.{name}. Add it, or 'use'."
        if images.path and images.use:
            yield ("images", name, "use"), "Give 'path' or 'use', not both."
    uses: list[tuple[Location, str, tuple[str, ...]]] = []
    for name, stimuli in experiment.stimuli.items():
        if isinstance(stimuli, WhitenedPatches):
            if bool(stimuli.images) == bool(stimuli.pairs):
                yield ("stimuli", name), "Patches come from 'images' or from 'pairs'. Give one."
            if stimuli.pairs and stimuli.photographs:
                yield ("stimuli", name, "photographs"), "This draws from 'images'. Remove it."
            if stimuli.pairs:
                uses.append((("stimuli", name, "pairs"), stimuli.pairs, _PAIRS))
        if stimuli.images and stimuli.images not in experiment.images:
            hint = suggest(stimuli.images, experiment.images)
            yield ("stimuli", name, "images"), f"No images are named '{stimuli.images}'. {hint}"
    if modulation := experiment.measure.modulation:
        uses.append((("measure", "modulation", "stimuli"), modulation.stimuli, _PAIRS))
    if sparseness := experiment.measure.sparseness:
        uses.append((("measure", "sparseness", "stimuli"), sparseness.stimuli, ("photographs",)))
    if coding := experiment.measure.coding:
        uses.append((("measure", "coding", "stimuli"), coding.stimuli, (*_PAIRS, _LABELLED)))
    for name, own in (experiment.measure.own or {}).items():
        uses.append((("measure", "own", name, "stimuli"), own.stimuli, ("photographs", *_PAIRS)))
    if not (modulation or sparseness or coding or experiment.measure.own):
        yield ("measure",), "Nothing is measured. Add 'modulation', 'sparseness' or 'coding'."
    lessons = {name: model.train for name, model in experiment.models.items() if model.train}
    for name, train in lessons.items():
        unlabelled = ("photographs",) if isinstance(train, DictionaryTraining) else ()
        patches = isinstance(train, PatchTraining)
        kinds = ("whitened_patches",) if patches else (*unlabelled, _LABELLED, *_PAIRS)
        uses.append((("models", name, "train", "stimuli"), train.stimuli, kinds))
    for location, name, kinds in uses:
        if (used := experiment.stimuli.get(name)) is None:
            yield location, f"No stimuli are named '{name}'. {suggest(name, experiment.stimuli)}"
        elif used.use not in kinds:
            needed = " or ".join(kind for kind in kinds if kind != "plugin")
            yield location, f"'{name}' is {used.use}, and this needs {needed}."
    for train in lessons.values():
        taught = experiment.stimuli[train.stimuli]
        if (
            modulation
            and taught.use in _PAIRS
            and taught.seed == experiment.stimuli[modulation.stimuli].seed
        ):
            message = "The model would be tested on the noise that it was trained on."
            yield ("stimuli", train.stimuli), f"{message} Give '{train.stimuli}' another seed."
