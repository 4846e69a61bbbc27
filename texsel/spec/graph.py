"""The request rows that an experiment needs, each under the id of its recipe."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from texsel.digests import content_id
from texsel.errors import TexselError
from texsel.spec.document import Document
from texsel.spec.methods import VERSIONS
from texsel.spec.syntax import SpecError
from texsel.stimuli.sources import ImageFile

Row = dict[str, Any]


@dataclass(frozen=True)
class Resolved:
    """A set of stimuli."""

    stimulus_set_id: str
    family_names: dict[str, str]  # by family id, as this experiment's folders spell them
    sizes: Sequence[int] = ()  # of its classes or families
    pair_names: Sequence[str] = ()  # as `texsel synth` names their files, in the order shown


@dataclass
class Graph:
    rows: defaultdict[str, dict[str, Row]] = field(default_factory=lambda: defaultdict(dict))
    """By table, then by the id that tells the table's rows apart."""
    files: dict[str, Path] = field(default_factory=dict)
    """The images and weights to copy into the store, by SHA-256."""
    contents: dict[str, bytes] = field(default_factory=dict)
    """The same for what is in no file: manifests, and recorded counts."""
    roots: dict[str, dict[str, str]] = field(default_factory=dict)
    """The root of each set that stays where it is, by the set's id."""
    checks: dict[tuple[str, str], Callable[[], None]] = field(default_factory=dict)
    """Slow checks of the files behind a row, to run only if the row is new to the lab."""
    methods: dict[str, int] = field(default_factory=dict)
    effort: dict[str, tuple[int, float]] = field(default_factory=dict)
    """By model, its parameters, and its floating-point operations for each pixel of the input."""

    def add(self, table: str, identity: str, row: Row) -> None:
        self.rows[table].setdefault(identity, row)

    def add_images(self, files: Iterable[ImageFile]) -> None:
        for file in files:
            row = {"image_id": file.sha256, "file_name": str(file.name)[-255:]}
            self.add("Image", file.sha256, row)
            self.files[file.sha256] = file.path

    def drop_unused_sets(self) -> None:
        """Pairs that only serve as the source of patches need their families, but no set."""
        used = {row["stimulus_set_id"] for row in self.rows["Probe"].values()}
        used |= {row["training_set_id"] for row in self.rows["Model.Lesson"].values()}
        for table in "StimulusSet", "StimulusSet.Family":
            self.rows[table] = {
                i: r for i, r in self.rows[table].items() if r["stimulus_set_id"] in used
            }

    def keep(self, content: bytes) -> str:
        sha256 = hashlib.sha256(content).hexdigest()
        self.contents[sha256] = content
        return sha256

    def recipe(self, prefix: str, method: str, parameters: Row, *inputs: Any) -> Row:
        """The id, method, version and parameters of a request, as columns named `prefix_*`."""
        version = self.methods[method] = VERSIONS[method]
        return {
            f"{prefix}_id": content_id(method, version, parameters, *inputs),
            f"{prefix}_method": method,
            f"{prefix}_version": version,
            f"{prefix}_parameters": parameters,
        }


@contextmanager
def blame(document: Document, *location: str | int) -> Iterator[None]:
    """Give an error from the science, or from a file, the line that asked for it."""
    try:
        yield
    except SpecError:
        raise
    except TexselError as error:
        raise document.error(location, str(error)) from error
