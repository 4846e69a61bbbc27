"""Functions from outside texsel, known by their source and their options.

A row may name any function, so a process imports only what its operator chose: installed plugins,
those of the files that it was given, and those in TEXSEL_PLUGINS.
"""

import ast
import inspect
import json
import os
import re
import site
import sys
import sysconfig
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib import import_module, invalidate_caches, metadata, util
from pathlib import Path
from typing import Any

from texsel.digests import canonical_json, content_id, file_sha256
from texsel.errors import InputError, TexselError, suggest
from texsel.plugins.options import typed_options

KINDS = "models", "stimuli", "measures"
FUNCTION = r"[A-Za-z_]\w*(\.[A-Za-z_]\w*)*:[A-Za-z_]\w*"
_chosen: set[str] = set()  # top-level modules
_imported: dict[str, str] = {}  # their source's id when this process imported them


@cache
def installed(kind: str) -> dict[str, str]:
    """Functions by their short names, from the entry points of the group `texsel.KIND`."""
    return {each.name: each.value for each in metadata.entry_points(group=f"texsel.{kind}")}


def is_plugin(kind: str, use: object) -> bool:
    return isinstance(use, str) and (":" in use or use in installed(kind))


@dataclass(frozen=True)
class Plugin:
    function: str  # module:name
    source: str  # a hash of its code
    options: str  # JSON, with the defaults filled in

    @classmethod
    def choose(cls, kind: str, use: str, options: Mapping[str, Any], folder: Path) -> "Plugin":
        """What an experiment file in `folder` names. Running that file is the user's consent."""
        function = installed(kind).get(use, use)
        if not re.fullmatch(FUNCTION, function):
            hint = suggest(use, installed(kind)) if ":" not in use else "Leave out '.py'."
            raise InputError(f"'{use}' is no plugin. Write module:function. {hint}")
        top = _top(function)
        if (folder / f"{top}.py").is_file() or (folder / top).is_dir():
            _look_in(folder)
        if not _is_library(_place(function)):
            _chosen.add(top)
        found, source = _load(function)
        filled = typed_options(found, options).model_dump(mode="json")
        return cls(function, source, canonical_json(filled))

    def call(self, *arguments: Any, **supplied: Any) -> Any:
        return self.bound()(*arguments, **supplied)

    def bound(self) -> Callable[..., Any]:
        """The function with its options. What it raises names its own line."""
        found, source = _load(self.function)
        if source != self.source:
            raise TexselError(
                f"The code of {self.function} here is not the code that was submitted. Bring "
                "that version, or submit again."
            )
        options = dict(typed_options(found, json.loads(self.options)))

        def call(*arguments: Any, **supplied: Any) -> Any:
            try:
                return found(*arguments, **options, **supplied)
            except Exception as error:
                raise _blamed(self.function, error) from error

        return call


def _top(function: str) -> str:
    return re.split("[.:]", function)[0]


def _look_in(folder: Path) -> None:
    if (name := str(folder.resolve())) not in sys.path:
        sys.path.append(name)


def _is_library(place: Path) -> bool:
    homes = *site.getsitepackages(), site.getusersitepackages(), sysconfig.get_path("stdlib")
    return any(place.is_relative_to(Path(home).resolve()) for home in homes)


def _allowed() -> set[str]:
    """Reading TEXSEL_PLUGINS also makes the files and folders in it importable."""
    named = set(_chosen)
    for entry in filter(None, os.environ.get("TEXSEL_PLUGINS", "").split(os.pathsep)):
        if (path := Path(entry).expanduser()).exists():
            _look_in(path.absolute().parent)
        named.add(_top(path.name))
    return named | {_top(each) for kind in KINDS for each in installed(kind).values()}


def _place(function: str) -> Path:
    """The file or the folder of its top-level module, which is not imported for this."""
    _allowed()
    invalidate_caches()
    try:
        spec = util.find_spec(_top(function))
    except ValueError:  # __main__
        spec = None
    places = spec and (list(spec.submodule_search_locations or ()) or [spec.origin])
    if not places or not Path(str(places[0])).exists():
        raise InputError(
            f"There is no module '{_top(function)}'. Put it beside the experiment file, install "
            "it, or give a worker its path with --allow."
        )
    return Path(str(places[0])).resolve()


def _load(function: str) -> tuple[Callable[..., Any], str]:
    top, (module, _, name) = _top(function), function.partition(":")
    if top not in _allowed():
        raise TexselError(
            f"This process may not run {function}. If you trust it, name its module or its file "
            "in TEXSEL_PLUGINS, or with 'texsel work --allow'."
        )
    place = _place(function)
    files = {} if top == "texsel" else dict(_sources(place, set()))  # ours have versions
    source = content_id({name: file_sha256(path) for name, path in files.items()})
    if _imported.get(top) != source and files:
        _forget(top, place, {_top(Path(name).parts[0]) for name in files})
    try:
        imported = import_module(module)
    except Exception as error:
        raise _blamed(function, error) from error
    _imported[top] = source
    if not callable(found := getattr(imported, name, None)):
        public = [each for each, value in vars(imported).items() if inspect.isfunction(value)]
        raise InputError(f"{module} has no function '{name}'. {suggest(name, public)}")
    return found, source


def _forget(top: str, place: Path, modules: set[str]) -> None:
    """A notebook may hold an older version of the code than its files do."""
    if _is_library(place):
        if top in _imported:
            raise TexselError(f"{top} has been installed anew. Restart Python.")
        return
    for name in [each for each in sys.modules if _top(each) in modules]:
        if cached := getattr(sys.modules.pop(name), "__cached__", None):
            with suppress(OSError):  # Python would trust it after an edit within the second
                Path(cached).unlink()


def _sources(place: Path, seen: set[Path]) -> Iterator[tuple[str, Path]]:
    """The module or the whole package, and those beside it that it imports."""
    seen.add(place)
    for path in sorted(place.rglob("*.py")) if place.is_dir() else [place]:
        yield path.relative_to(place.parent).as_posix(), path
        for name in () if _is_library(place) else _imports(path):
            for beside in place.with_name(f"{name}.py"), place.with_name(name):
                if beside.exists() and beside not in seen and name != "texsel":
                    yield from _sources(beside, seen)


def _imports(path: Path) -> Iterator[str]:
    with suppress(SyntaxError, ValueError):  # importing it will say where
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (_top(each.name) for each in node.names)
            elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                yield _top(node.module)


def _blamed(function: str, error: Exception) -> InputError:
    frames = traceback.extract_tb(error.__traceback__)
    own = [each for each in frames if _top(function) in Path(each.filename).with_suffix("").parts]
    where = f" at {own[-1].filename}, line {own[-1].lineno}" if own else ""
    return InputError(f"{function} failed{where}: {type(error).__name__}: {error}")
