"""Reading YAML into plain values that remember their lines.

Scalars stay text until the field that receives them gives them a type. So `1e-10` is a number
where a number belongs, and `no`, `on` and `007` are names where a name belongs.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from texsel.errors import InputError

MAX_BYTES = 2**20
MAX_VALUES = 100_000
MAX_DEPTH = 32

Location = tuple[str | int, ...]
_NULL = "tag:yaml.org,2002:null"
_MERGE = "tag:yaml.org,2002:merge"


class SpecError(InputError):
    """A fault in an experiment file, at a line."""


@dataclass(frozen=True)
class Document:
    path: Path
    text: str
    data: Any
    lines: dict[Location, int]

    def error(self, location: Location, message: str) -> SpecError:
        """An error at the line of `location`, or of the nearest thing that holds it."""
        while location and location not in self.lines:
            location = location[:-1]
        return _error(self.path, self.text, self.lines.get(location, 1), message)


def _error(path: Path, text: str, line: int, message: str) -> SpecError:
    quoted = text.split("\n")[line - 1 : line]
    shown = f"\n  {line} | {quoted[0].strip()[:160]}" if quoted and quoted[0].strip() else ""
    return SpecError(f"{path}, line {line}: {message}{shown}")


class _Loader(yaml.SafeLoader):
    """Refuses deep nesting while composing, before Python's recursion limit is near."""

    depth = 0

    def compose_node(self, parent: Any, index: Any) -> Any:
        self.depth += 1
        if self.depth > MAX_DEPTH:
            problem = f"the nesting is deeper than {MAX_DEPTH} levels"
            raise yaml.MarkedYAMLError(problem=problem, problem_mark=self.get_mark())
        node = super().compose_node(parent, index)
        self.depth -= 1
        return node


def read_document(path: Path) -> Document:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise SpecError(f"{path} is over {MAX_BYTES >> 20} MiB. Is it an experiment file?")
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise SpecError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + 1
        raise _error(path, "", line, "The file is not UTF-8 text. Save it as UTF-8.") from None
    try:
        root = yaml.compose(text, _Loader)
    except yaml.MarkedYAMLError as error:
        raise _syntax_error(path, text, error) from None
    except yaml.reader.ReaderError as error:
        line = text[: error.position].count("\n") + 1
        raise _error(path, "", line, "There is a control character. Save it as UTF-8.") from None
    if not isinstance(root, yaml.MappingNode):
        message = "An experiment is a mapping of name, images, stimuli, models and measure."
        raise _error(path, text, 1, message)
    builder = _Builder(path, text)
    return Document(path, text, builder.build(root, ()), builder.lines)


def _syntax_error(path: Path, text: str, error: yaml.MarkedYAMLError) -> SpecError:
    mark = error.problem_mark or error.context_mark
    line = mark.line + 1 if mark else 1
    if "'\\t'" in str(error.problem):
        return _error(path, text, line, "YAML does not allow a tab here. Use spaces.")
    start = error.context_mark
    within = f", {error.context} from line {start.line + 1}" if error.context and start else ""
    advice = "Check the indentation, brackets and quotes."
    return _error(path, text, line, f"This is not valid YAML: {error.problem}{within}. {advice}")


class _Builder:
    """Expands aliases and merges under a budget, so that an alias bomb ends quickly."""

    def __init__(self, path: Path, text: str) -> None:
        self._path, self._text, self._values = path, text, 0
        self.lines: dict[Location, int] = {}

    def _fail(self, node: yaml.Node, message: str) -> SpecError:
        return _error(self._path, self._text, node.start_mark.line + 1, message)

    def build(self, node: yaml.Node, location: Location, depth: int = 0) -> Any:
        self._values += 1
        if self._values > MAX_VALUES or depth > MAX_DEPTH:
            limits = f"{MAX_VALUES:,} values or {MAX_DEPTH} levels"
            raise self._fail(node, f"The file expands past {limits}. Use fewer aliases.")
        self.lines.setdefault(location, node.start_mark.line + 1)
        if isinstance(node, yaml.ScalarNode):
            return None if node.tag == _NULL else node.value
        if isinstance(node, yaml.SequenceNode):
            return [
                self.build(item, (*location, i), depth + 1) for i, item in enumerate(node.value)
            ]
        own: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        for key, value in sorted(node.value, key=lambda entry: entry[0].tag == _MERGE):
            if key.tag == _MERGE:
                for source in value.value if isinstance(value, yaml.SequenceNode) else [value]:
                    if not isinstance(source, yaml.MappingNode):
                        raise self._fail(key, "'<<' merges a mapping. Give it the alias of one.")
                    merged = self.build(source, location, depth + 1) | merged
            elif not isinstance(key, yaml.ScalarNode):
                raise self._fail(key, "A key must be a name. Check the brackets.")
            elif key.value in own:
                first = self.lines[*location, key.value]
                message = f"'{key.value}' is given twice, first on line {first}. Keep one."
                raise self._fail(key, message)
            else:
                self.lines.setdefault((*location, key.value), key.start_mark.line + 1)
                own[key.value] = self.build(value, (*location, key.value), depth + 1)
        return merged | own
