"""The language as JSON Schema, from which editors check and complete an experiment."""

import json
from typing import Any

from texsel.spec.language import Experiment

_VARIABLE = {"type": "string", "pattern": r"^\$[A-Za-z_]|\$\{"}


def _or_variable(rule: dict[str, Any]) -> dict[str, Any]:
    """`rule`, with a variable allowed in its place and in place of each of its members."""
    forms = rule.get("anyOf", [rule])
    for form in forms:
        for key in "items", "additionalProperties":
            if isinstance(form.get(key), dict):
                form[key] = _or_variable(form[key])
        if "prefixItems" in form:
            form["prefixItems"] = [_or_variable(each) for each in form["prefixItems"]]
    return {"anyOf": [*forms, _VARIABLE]}


def experiment_schema() -> str:
    """A sweep variable may stand for any value."""
    generated = Experiment.model_json_schema()
    for name, plugged in ("stimuli", "PluginPairs"), ("models", "PluginModel"):
        kinds = generated["properties"][name]["additionalProperties"]
        built_in = list(kinds["discriminator"]["mapping"])
        section = generated["$defs"][plugged]
        section["required"].remove("function")
        section["properties"]["use"] = section["properties"].pop("function")
        section["properties"]["use"]["not"] = {"enum": built_in}
        # With `use: $kind`, several kinds match at once.
        generated["properties"][name]["additionalProperties"] = {"anyOf": kinds["oneOf"]}
    for section in generated["$defs"].values():
        for name, rule in section["properties"].items():
            notes = {key: rule.pop(key) for key in ("description", "default") if key in rule}
            rule.pop("title", None)
            section["properties"][name] = notes | _or_variable(rule)
    draft = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return json.dumps(draft | generated, indent=1) + "\n"
