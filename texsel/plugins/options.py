"""A plugin's options, typed by its signature."""

import inspect
import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Annotated, Any

from pydantic import (
    BeforeValidator,
    ConfigDict,
    JsonValue,
    PydanticUserError,
    ValidationError,
    create_model,
)

from texsel.errors import InputError, suggest

_SUPPLIED = "classes", "original", "rng", "responses", "cm", "sm"  # by texsel, not by options


def typed_options(function: Callable[..., Any], options: Mapping[str, Any]) -> Any:
    """Each option gets the type of its annotation, or else of its default."""
    fields: dict[str, Any] = {}
    for name, each in inspect.signature(function, eval_str=True).parameters.items():
        if name not in _SUPPLIED and each.kind not in (each.VAR_KEYWORD, each.VAR_POSITIONAL):
            default = ... if each.default is each.empty else each.default
            guessed = _AS_WRITTEN if default in (..., None) else type(default)
            fields[name] = guessed if each.annotation is each.empty else each.annotation, default
    for unknown in (name for name in options if name not in fields):
        raise InputError(f"It has no option '{unknown}'. {suggest(unknown, fields)}")
    try:
        typed = create_model("Options", __config__=_OPTIONS, **fields)(**options)
        typed.model_dump(mode="json")
    except ValidationError as failure:
        error = failure.errors()[0]
        raise InputError(f"The option '{error['loc'][0]}': {error['msg']}.") from None
    except (TypeError, ValueError, PydanticUserError):
        raise InputError("Options must be numbers, text, booleans, or lists of those.") from None
    return typed


def _as_written(value: Any) -> Any:
    """An experiment's scalars are text. With no type to go by, `3` and `true` are not."""
    if isinstance(value, list):
        return list(map(_as_written, value))
    with suppress(TypeError, ValueError):
        return json.loads(value)
    return value


_AS_WRITTEN = Annotated[JsonValue, BeforeValidator(_as_written)]
_OPTIONS = ConfigDict(protected_namespaces=(), allow_inf_nan=False)
