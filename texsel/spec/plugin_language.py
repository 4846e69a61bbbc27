"""The part of the experiment language that names a user's own functions."""

from collections.abc import Sequence
from typing import Any, get_args

from pydantic import BeforeValidator

from texsel.plugins import Plugin, is_plugin
from texsel.spec.document import Document
from texsel.spec.fields import Name, Section
from texsel.spec.graph import blame


class Plugged(Section):
    function: Name
    """Write it as `use`: `module:function`, or the short name of an installed plugin."""
    options: dict[Name, Any] | None = None
    """The function's own arguments."""


def choose(
    kind: str,
    use: str,
    options: dict | None,
    supplied: Sequence[str],
    document: Document,
    *here: str,
) -> Plugin:
    with blame(document, *here, "use"):
        return Plugin.choose(kind, use, options or {}, document.path.parent, supplied)


def uses(kinds: Any) -> list[str]:
    """The names that a union of sections answers to."""
    literals = (kind.model_fields["use"].annotation for kind in get_args(kinds))
    return [use for each in literals for use in get_args(each)]


def or_plugin(kind: str, kinds: Any) -> BeforeValidator:
    """Reads `use: mylab:build` as `use: plugin, function: mylab:build`."""

    def expand(given: Any) -> Any:
        use = given.get("use") if isinstance(given, dict) else None
        if use not in uses(kinds) and is_plugin(kind, use):
            return given | {"use": "plugin", "function": use}
        return given

    return BeforeValidator(expand)
