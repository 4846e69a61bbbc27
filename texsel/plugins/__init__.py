"""Functions from outside texsel, known by their source and their options.

A row may name any function, so a process imports only what its operator chose: installed plugins,
those of the files that it was given, and those in TEXSEL_PLUGINS.
"""

import json
import os
import re
import sys
import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from functools import cache
from importlib import metadata
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from texsel.digests import canonical_json
from texsel.errors import InputError, TexselError, suggest
from texsel.plugins.modules import Code, beside, is_library, on_path, top_name
from texsel.plugins.options import check_arguments, typed_options
from texsel.processes import TERMINATED

KINDS = "models", "stimuli", "measures"
_FUNCTION = r"[A-Za-z_]\w*(\.(?!py:)[A-Za-z_]\w*)*:[A-Za-z_]\w*"
_OURS = "texsel"  # the source of our own plugins, which have versions as our methods do
_chosen: set[tuple[str, Path]] = set()  # functions that a file named, and where they lie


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
    def choose(
        cls, kind: str, use: str, options: Mapping[str, Any], folder: Path, supplied: Sequence[str]
    ) -> "Plugin":
        """What a file in `folder` names, for calls with the arguments `supplied`."""
        function, found, source = find(kind, use, folder)
        check_arguments(function, found, supplied)
        return cls(function, source, canonical_json(typed_options(found, options)[1]))

    def bound(self) -> Callable[..., Any]:
        """The function with its options. What it raises names its own line."""
        loaded = (_load(self.function, place) for place in _allowed_places(self.function))
        found, _, code = next((each for each in loaded if each[1] == self.source), (None, "", None))
        if found is None:
            raise TexselError(
                f"The code of {self.function} here is not the code that was submitted. Bring "
                "that version, or submit again."
            )
        options, _ = typed_options(found, json.loads(self.options))

        def call(**supplied: Any) -> Any:
            with _blaming(self.function), code.at_home() if code else nullcontext():
                return found(**options, **supplied)

        return call


def find(kind: str, use: str, folder: Path) -> tuple[str, Callable[..., Any], str]:
    """Its full name, itself and its source's hash. Running a file is consent to what it names."""
    function = installed(kind).get(use, use)
    if not re.fullmatch(_FUNCTION, function):
        raise InputError(
            f"'{use}' is no plugin. Write module:function, in letters, digits and _, and without "
            f"'.py'. {suggest(use, installed(kind)) if installed(kind) and ':' not in use else ''}"
        )
    top = top_name(function)
    if top in sys.stdlib_module_names and (folder / f"{top}.py").exists():
        raise InputError(f"Python has a module '{top}' of its own. Rename yours.")
    place = (None if use in installed(kind) else beside(folder, top)) or on_path(top)
    if place and not is_library(place) and top != _OURS:
        _chosen.add((function, place))
    else:
        place = _trusted_places(function, exists=bool(place) or top in sys.stdlib_module_names)[0]
    found, source, _ = _load(function, place)
    return function, found, source


def _allowed_places(function: str) -> list[Path]:
    chosen = [place for each, place in sorted(_chosen) if each == function and place.exists()]
    return chosen or _trusted_places(function, exists=True)


def _trusted_places(function: str, exists: bool) -> list[Path]:
    """Those of the operator's own choice: in TEXSEL_PLUGINS, or installed."""
    top, places = top_name(function), list[Path | None]()
    for entry in filter(None, os.environ.get("TEXSEL_PLUGINS", "").split(os.pathsep)):
        if top_name((path := Path(entry).expanduser()).name) == top != _OURS:
            places.append(beside(path.parent, top) or on_path(top))
    if _is_installed(function):
        places.append(on_path(top))
    if exists and not places:
        raise TexselError(
            f"This process may not run {function}. If you trust it, name its module or its file "
            "in TEXSEL_PLUGINS, or with 'texsel work --allow'."
        )
    if not any(places):
        raise InputError(
            f"There is no module '{top}'. Put it beside the experiment file, install it, or give "
            "a worker its path with --allow."
        )
    return list(filter(None, places))


def _is_installed(function: str) -> bool:
    return any(function in installed(kind).values() for kind in KINDS)


def _load(function: str, place: Path) -> tuple[Callable[..., Any], str, Code | None]:
    if top_name(function) == _OURS:
        return resolve_name(function), _OURS, None
    (module, _, name), code = function.partition(":"), Code(place)
    with _blaming(function):
        members = vars(code.load(module))
    named, modules = _is_installed(function) or (function, place) in _chosen, code.modules()
    # Allowing a module does not allow all that it has imported.
    own = [n for n, each in members.items() if callable(each) and _module_of(each) in modules]
    if not (name in own or (named and callable(members.get(name)))):
        raise InputError(f"{module} has no function '{name}'. {suggest(name, own)}")
    return members[name], code.source(), code


def _module_of(member: Any) -> str:
    return top_name(getattr(member, "__module__", None) or "")


@contextmanager
def _blaming(function: str) -> Iterator[None]:
    try:
        yield
    except SystemExit as error:
        if error.code in (TERMINATED, "SIGTERM received"):  # ours, or DataJoint's
            raise
        raise InputError(
            f"{function} ended the program. Put its script under 'if __name__ == \"__main__\":'."
        ) from None
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        own = [each for each in frames if _is_users(Path(each.filename))]
        where = f" at {own[-1].filename}, line {own[-1].lineno}" if own else ""
        raise InputError(f"{function} failed{where}: {type(error).__name__}: {error}") from error


def _is_users(file: Path) -> bool:
    ours = file.is_relative_to(Path(__file__).parents[1])
    return file.exists() and not ours and not is_library(file.resolve())
