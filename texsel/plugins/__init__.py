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
from functools import cache, wraps
from importlib import import_module, invalidate_caches, metadata, util
from pathlib import Path
from typing import Any

from texsel.digests import canonical_json, content_id, file_sha256
from texsel.errors import InputError, TexselError, suggest
from texsel.plugins.options import typed_options

KINDS = "models", "stimuli", "measures"
FUNCTION = r"[A-Za-z_]\w*(\.[A-Za-z_]\w*)*:[A-Za-z_]\w*"
_chosen: set[str] = set()  # top-level modules
_local: dict[str, Path] = {}  # those that lie beside an experiment, or were allowed by path
_imported: dict[str, tuple[Path, str]] = {}  # their place and source when they were imported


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
        _note_local(folder, top)
        if not _is_library(_place(function)):
            _chosen.add(top)
        found, source = _load(function)
        filled = typed_options(found, options).model_dump(mode="json")
        return cls(function, source, canonical_json(filled))

    def bound(self) -> Callable[..., Any]:
        """The function with its options. What it raises names its own line."""
        found, source = _load(self.function)
        if source != self.source:
            raise TexselError(
                f"The code of {self.function} here is not the code that was submitted. Bring "
                "that version, or submit again."
            )
        options = dict(typed_options(found, json.loads(self.options)))

        @wraps(found)
        def call(**supplied: Any) -> Any:
            try:
                return found(**options, **supplied)
            except Exception as error:
                raise _blamed(self.function, error) from error

        return call


def _top(function: str) -> str:
    return re.split("[.:]", function)[0]


def _beside(folder: Path, top: str) -> Path | None:
    """A module or a package in `folder`. A folder of images is none, whatever its name."""
    if top == "texsel" or top in sys.stdlib_module_names:
        return None
    file, package = folder.resolve() / f"{top}.py", folder.resolve() / top
    return file if file.is_file() else package if any(package.glob("*.py")) else None


def _note_local(folder: Path, top: str) -> None:
    if place := _beside(folder, top):
        _local[top] = place
        if str(place.parent) not in sys.path:  # for what it imports only when it is called
            sys.path.append(str(place.parent))


def _is_library(place: Path) -> bool:
    homes = *site.getsitepackages(), site.getusersitepackages(), sysconfig.get_path("stdlib")
    return any(place.is_relative_to(Path(home).resolve()) for home in homes)


def _allowed() -> set[str]:
    """Reading TEXSEL_PLUGINS also makes the files and folders in it importable."""
    named = set(_chosen)
    for entry in filter(None, os.environ.get("TEXSEL_PLUGINS", "").split(os.pathsep)):
        named.add(top := _top((path := Path(entry).expanduser()).name))
        if top not in _local:
            _note_local(path.parent, top)
    return named | {_top(each) for kind in KINDS for each in installed(kind).values()}


def _place(function: str) -> Path:
    """The file or the folder of its top-level module, which is not imported for this."""
    _allowed()
    invalidate_caches()
    if (place := _local.get(_top(function))) and place.exists():
        return place
    try:
        spec = util.find_spec(_top(function))
    except ValueError:  # __main__
        spec = None
    places = spec and (list(spec.submodule_search_locations or ()) or [str(spec.origin)])
    if not places or not Path(places[0]).exists():
        raise InputError(
            f"There is no module '{_top(function)}'. Put it beside the experiment file, install "
            "it, or give a worker its path with --allow."
        )
    return Path(places[0]).resolve()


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
    if _imported.get(top) != (place, source) and files:
        _forget(top, place, {_top(Path(name).parts[0]) for name in files})
    first = [] if _is_library(place) else [str(place.parent)]
    sys.path[:0] = first  # another experiment's folder may have a module of this name
    try:
        imported = import_module(module)
    except Exception as error:
        raise _blamed(function, error) from error
    finally:
        for each in first:
            sys.path.remove(each)
    _imported[top] = place, source
    if not callable(found := getattr(imported, name, None)):
        public = [each for each, value in vars(imported).items() if inspect.isfunction(value)]
        raise InputError(f"{module} has no function '{name}'. {suggest(name, public)}")
    return found, source


def _forget(top: str, place: Path, modules: set[str]) -> None:
    """A notebook may hold an older version of the code than its files do."""
    if _is_library(place):
        if top in _imported and _imported[top][0] == place:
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
            if (beside := _beside(place.parent, name)) and beside not in seen:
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
