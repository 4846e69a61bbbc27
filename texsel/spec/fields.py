"""The kinds of value that an experiment holds, and what all its sections share."""

from decimal import Decimal, InvalidOperation
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    WithJsonSchema,
    model_validator,
)
from pydantic_core import PydanticCustomError

from texsel.errors import suggest
from texsel.stimuli.geometry import GROUPS, PRECISE_ITERATIONS

SAMPLE_UNITS, SHUFFLES = 1000, 10_000
USUAL_SAMPLE = {"sample_units": SAMPLE_UNITS, "seed": 0}


def _whole_number(value: Any) -> Any:
    """Let `1e4` stand for 10000. Anything else is left for pydantic to accept or refuse."""
    try:
        number = Decimal(value)
        return int(number) if abs(number) < 2**64 and number == int(number) else value
    except (InvalidOperation, TypeError, ValueError, ArithmeticError):
        return value


def _printable(name: str) -> str:
    if any(character < " " or "\ud800" <= character <= "\udfff" for character in name):
        raise ValueError("it holds a control character. Use plain text on one line")
    return name


def _one_line(text: Any) -> Any:
    return " ".join(text.split()) if isinstance(text, str) else text


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


def _square(size: Any) -> Any:
    if isinstance(size, str) and "x" in size:
        return size.split("x")
    return [size, size] if isinstance(size, str | int) else size


def whole(low: int, high: int) -> tuple[Any, ...]:
    return Field(ge=low, le=high), BeforeValidator(_whole_number)


_ANY_SCALAR = WithJsonSchema({"type": ["string", "number"]})  # an editor reads 0.45 as a number
Name = Annotated[str, Field(min_length=1, max_length=200), AfterValidator(_printable), _ANY_SCALAR]
Sentence = Annotated[
    str,
    Field(min_length=1, max_length=1000),
    BeforeValidator(_one_line),
    AfterValidator(_printable),
]
FilePath = Annotated[str, Field(min_length=1, max_length=4096), AfterValidator(_printable)]
Seed = Annotated[int, *whole(0, 2**32 - 1)]
Side = Annotated[int, *whole(16, 2048)]
Count = Annotated[int, *whole(1, 100_000)]
Iterations = Annotated[
    Count,
    BeforeValidator(
        lambda value: PRECISE_ITERATIONS if value == "precise" else value,
        json_schema_input_type=Count | Literal["precise"],
    ),
]
Draws = Annotated[int, *whole(100, 100_000)]
Rate = Annotated[float, Field(ge=0, allow_inf_nan=False)]
Small = Annotated[int, *whole(1, 16)]
Size = Annotated[
    tuple[Side, Side], BeforeValidator(_square, json_schema_input_type=Side | tuple[Side, Side])
]
_Names = Annotated[list[Name], Field(min_length=1)]
Modules = Annotated[_Names, BeforeValidator(_listed, json_schema_input_type=Name | _Names)]
_Group = Literal[*GROUPS, "energy", "linear"]  # type: ignore[valid-type]
Groups = Annotated[
    list[_Group],
    BeforeValidator(lambda v: _listed(v) or [], json_schema_input_type=_Group | list[_Group]),
]
Bound = Annotated[float, Field(allow_inf_nan=False)]
RootName = Annotated[str, Field(pattern=r"^[A-Za-z0-9_]+$", max_length=64)]
# A layer's name is part of a primary key, where only plain ASCII behaves alike on both servers.
LAYER_NAME = r"^[A-Za-z0-9_.:#+/-]+( [A-Za-z0-9_.:#+/-]+)*$"
LayerName = Annotated[str, Field(pattern=LAYER_NAME, max_length=120)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        """A misspelt key would also show as a missing one, and the misspelling is the cause."""
        for key in given if isinstance(given, dict) else ():
            if key not in cls.model_fields:
                context = {"key": key, "hint": suggest(key, cls.model_fields)}
                raise PydanticCustomError("unknown_key", "Unknown key '{key}'. {hint}", context)
        return given
