"""Finding a user's module, hashing its code, and importing that very code."""

import ast
import re
import site
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib import import_module, invalidate_caches, util
from pathlib import Path
from types import ModuleType

from texsel.digests import content_id, file_sha256
from texsel.errors import TexselError

_imported: dict[Path, tuple[str, list[Path]]] = {}  # a module's source and places at its import
_lent: set[Path] = set()  # the folders that we added to sys.path


def top_name(dotted: str) -> str:
    return re.split("[.:]", dotted)[0]


def is_library(place: Path) -> bool:
    homes = *site.getsitepackages(), site.getusersitepackages(), sysconfig.get_path("stdlib")
    return any(place.is_relative_to(Path(home).resolve()) for home in homes)


def beside(folder: Path, top: str) -> Path | None:
    """The module or package in `folder` that Python would take. A folder of images is neither."""
    if top == "texsel" or top in sys.stdlib_module_names:
        return None
    file, package = folder.resolve() / f"{top}.py", folder.resolve() / top
    if file.is_file() and not (package / "__init__.py").is_file():
        return file
    return package if any(package.rglob("*.py")) else None


def on_path(top: str) -> Path | None:
    """Without importing it. Another experiment's folder does not count."""
    invalidate_caches()
    with suppress(ValueError, ImportError):  # __main__ has no spec
        spec = util.find_spec(top)
        for place in (spec.submodule_search_locations or [spec.origin or ""]) if spec else ():
            if place and (found := Path(place).resolve()).exists() and found.parent not in _lent:
                return found
    return None


@dataclass(frozen=True)
class Code:
    """A top-level module or package, with those of the user's own that it imports."""

    place: Path

    def _places(self) -> list[Path]:
        places = [self.place]
        for place in () if is_library(self.place) else places:  # which grows meanwhile
            for name in sorted({name for file in _files(place) for name in _imports(file)}):
                found = beside(place.parent, name) or on_path(name)
                if found and found not in places and not is_library(found) and name != "texsel":
                    places.append(found)
        return places

    def source(self) -> str:
        """Complete only after `load`, since a module may extend the path of its imports."""
        named = {f.relative_to(p.parent).as_posix(): f for p in self._places() for f in _files(p)}
        return content_id({name: file_sha256(file) for name, file in named.items()})

    def load(self, module: str) -> ModuleType:
        """A notebook may hold older code than the files do, so that is dropped first."""
        source, places = _imported.get(self.place, (None, []))
        if source != self.source():
            if not is_library(self.place):
                _forget({top_name(each.name) for each in (*places, *self._places())})
            elif source:
                raise TexselError(f"{self.place.name} has been installed anew. Restart Python.")
        with self.at_home():
            imported = import_module(module)
        _imported[self.place] = self.source(), self._places()
        return imported

    def modules(self) -> set[str]:
        return {top_name(each.name) for each in self._places()}

    @contextmanager
    def at_home(self) -> Iterator[None]:
        """Its own modules come first, though another experiment has some of the same names."""
        if is_library(self.place):
            yield
            return
        for place in _imported[self.place][1] if self.place in _imported else self._places():
            file = getattr(sys.modules.get(top := top_name(place.name)), "__file__", None)
            if file and not Path(file).resolve().is_relative_to(place):
                _forget({top})
        if (home := str(self.place.parent)) not in sys.path:
            _lent.add(self.place.parent)
            sys.path.append(home)  # for what a module imports only as it runs
        sys.path.insert(0, home)
        try:
            yield
        finally:
            sys.path.remove(home)


def _files(place: Path) -> list[Path]:
    return sorted(place.rglob("*.py")) if place.is_dir() else [place]


def _imports(path: Path) -> Iterator[str]:
    with suppress(SyntaxError, ValueError):  # importing it will say where
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (top_name(each.name) for each in node.names)
            elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                yield top_name(node.module)


def _forget(tops: set[str]) -> None:
    for name in [each for each in sys.modules if top_name(each) in tops]:
        if cached := getattr(sys.modules.pop(name), "__cached__", None):
            with suppress(OSError):  # Python would trust it after an edit within the second
                Path(cached).unlink()
