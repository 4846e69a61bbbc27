"""A plugin's arguments: those that texsel supplies, and its options, typed by its signature."""

import inspect
import json
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from pydantic import PydanticUserError, TypeAdapter, ValidationError

from texsel.errors import InputError, suggest

SUPPLIED = "classes", "original", "rng", "responses", "cm", "sm"


def _parameters(function: Callable[..., Any]) -> dict[str, inspect.Parameter]:
    signature = inspect.signature(function)
    with suppress(NameError):  # an annotation that is only imported for type checkers
        signature = inspect.signature(function, eval_str=True)
    named = signature.parameters.items()
    return {n: p for n, p in named if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)}


def check_arguments(name: str, function: Callable[..., Any], supplied: Sequence[str]) -> None:
    """A model is built once without `classes`, so that argument needs a default."""
    parameters = _parameters(function)
    required = {n for n, each in parameters.items() if n in SUPPLIED and each.default is each.empty}
    if not set(supplied) <= parameters.keys() or required - (set(supplied) - {"classes"}):
        needs = " and ".join(f"'{each}'" for each in supplied if each != "classes")
        raise InputError(
            f"Here {name} must take {needs or 'an argument classes with a default'}"
            f"{', by those names' * bool(needs)}. It takes {', '.join(parameters) or 'nothing'}."
        )


def typed_options(
    function: Callable[..., Any], given: Mapping[str, Any]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """As arguments, and as JSON with the defaults filled in. The source covers other defaults."""
    parameters = {n: p for n, p in _parameters(function).items() if n not in SUPPLIED}
    for unknown in (name for name in given if name not in parameters):
        hint = suggest(unknown, parameters) if parameters else "Options are its named arguments."
        raise InputError(f"It has no option '{unknown}'. {hint}")
    arguments, plain = {}, {}
    for name, parameter in parameters.items():
        if name in given:
            try:
                arguments[name], plain[name] = _typed(parameter, given[name])
            except ValidationError as failure:
                raise InputError(f"The option '{name}': {failure.errors()[0]['msg']}.") from None
            except (TypeError, ValueError, PydanticUserError):
                kinds = "a number, text, a boolean or a list"
                raise InputError(f"The option '{name}' must be {kinds}.") from None
        elif parameter.default is parameter.empty:
            raise InputError(f"Its argument '{name}' has no default. Give it under 'options'.")
        else:
            with suppress(TypeError, ValueError):
                plain[name] = json.loads(json.dumps(parameter.default, allow_nan=False))
    return arguments, plain


def _typed(parameter: inspect.Parameter, written: Any) -> tuple[Any, Any]:
    kind, default = parameter.annotation, parameter.default
    if written is default is None:
        return None, None
    if kind is parameter.empty or isinstance(kind, str):
        kind = type(default) if isinstance(default, bool | str | float | tuple) else Any
        written = written if kind in (bool, str, float) else _as_written(written)
        kind = (
            float if isinstance(default, int) and kind is Any and isinstance(written, str) else kind
        )
    elif isinstance(written, str) and written.startswith("["):
        written = _as_written(written)
    form = TypeAdapter(kind)
    value = form.validate_python(written)
    return value, json.loads(json.dumps(form.dump_python(value, mode="json"), allow_nan=False))


def _as_written(value: Any) -> Any:
    """An experiment's scalars are text. With no type to go by, `3` and `true` are not."""
    if isinstance(value, list):
        return list(map(_as_written, value))
    with suppress(TypeError, ValueError):
        return json.loads(value)
    return value
