"""Reading spike counts from a tidy table, as spreadsheets save it, or from NumPy arrays."""

import csv
import math
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import NamedTuple, TextIO

import numpy as np

from texsel.errors import InputError
from texsel.stimuli.image_arrays import MAX_BYTES, read_arrays

_TITLE_LINES = 50
_COLUMNS = "neuron", "area", "stimulus", "trial", "count"
_SPELLINGS = {"spikes": "count", "spike_count": "count", "counts": "count"}
_ORIGINS = "session animal monkey subject date day penetration electrode probe channel"
_MISSING = "", "na", "n/a", "#n/a", "nan", "null"
_THOUSANDS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")


class Count(NamedTuple):
    place: str  # where it stands in the file
    neuron: str
    area: str
    stimulus: str
    trial: str
    spikes: float


def read_counts(path: Path) -> Iterator[Count]:
    """Every count in the file. A missing one is left out."""
    with _opened(path) as file:
        yield from _from_arrays(path) if path.suffix.lower() == ".npz" else _from_table(file, path)


def read_records(path: Path, *needed: str) -> list[dict[str, str]]:
    """The rows that `texsel synth` wrote, even if a spreadsheet has saved them since."""
    with _opened(path) as file:
        _, separator, columns = _header(file, path, needed)
        table = csv.reader(file, delimiter=separator, skipinitialspace=True)
        # texsel writes an apostrophe before what a spreadsheet would take for a formula.
        cells = ([re.sub(r"^'(?=\s*[=+\-@])", "", each.strip()) for each in row] for row in table)
        rows = [dict.fromkeys(columns, "") | dict(zip(columns, row, strict=False)) for row in cells]
    return [row for row in rows if row[needed[0]]]


def read_manifest(path: Path) -> list[dict[str, str]]:
    rows = read_records(path, "number", "stimulus")
    return [row | {"number": _whole(row["number"])} for row in rows]


def by_name(counts: Iterable[Count], manifest: Path) -> Iterator[Count]:
    """The counts, with each of the manifest's numbers replaced by its stimulus."""
    names: dict[str, str] = {}
    for row in read_manifest(manifest):
        if names.setdefault(row["number"], row["stimulus"]) != row["stimulus"]:
            raise InputError(f"{manifest} gives two stimuli the number {row['number'][:40]}.")
    for count in counts:
        yield count._replace(stimulus=names.get(_whole(count.stimulus), count.stimulus))


def _whole(number: str) -> str:
    """7, 007 and 7.0 are one number."""
    return re.sub(r"^0*([0-9]+?)([.,]0+)?$", r"\1", number.strip())


@contextmanager
def _opened(path: Path) -> Iterator[TextIO]:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is over {MAX_BYTES >> 30} GiB. Split it by area.")
        with path.open(encoding="utf-8-sig", newline="") as file:
            yield file
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from None
    except (UnicodeDecodeError, csv.Error):
        raise InputError(f"{path} is not UTF-8 text. Save it as 'CSV UTF-8', or as .npz.") from None


def _column(cell: str) -> str:
    name = "_".join(cell.lower().replace("-", " ").split())
    return _SPELLINGS.get(name, name.removesuffix("_id"))


def _header(file: TextIO, path: Path, wanted: tuple[str, ...]) -> tuple[int, str, list[str]]:
    """The line that names the columns, with its separator. Titles may come before it."""
    nearest: list[str] = []
    for number, line in enumerate(islice(file, _TITLE_LINES), 1):
        for separator in ",;\t|":
            names = [
                _column(cell)
                for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
            ]
            found = [name for name in wanted if name in names]
            if len(found) == len(wanted):
                for twice in (name for name in wanted if names.count(name) > 1):
                    raise InputError(f"{path}, row {number}: two columns are '{twice}'. Keep one.")
                return number, separator, names
            nearest = max(nearest, found, key=len)
    missing = ", ".join(name for name in wanted if name not in nearest)
    raise InputError(f"{path} has no column {missing}. Name them in one row: {', '.join(wanted)}.")


def _from_table(file: TextIO, path: Path) -> Iterator[Count]:
    above, separator, names = _header(file, path, _COLUMNS)
    wanted = [names.index(name) for name in _COLUMNS]
    rows = csv.reader(file, delimiter=separator, skipinitialspace=True)
    numbers = _Numbers(separator)
    origins = [i for i, name in enumerate(names) if name in _ORIGINS.split()]
    first_seen: dict[tuple[str, str, int], str] = {}
    for row in rows:
        place = f"{path}, row {above + rows.line_num}"
        cells = [cell.strip() for cell in row]
        if not any(cells) or (cells[0].startswith("#") and not any(cells[1:])):
            continue
        if any(cells[len(names) :]):
            raise InputError(
                f"{place}: there are more cells than columns. With decimal commas, separate the "
                "cells by semicolons."
            )
        cells += [""] * (len(names) - len(cells))
        *labels, count = (cells[i] for i in wanted)
        if "" in labels:
            raise InputError(f"{place}: its {_COLUMNS[labels.index('')]} is empty. Fill it in.")
        if count.lower() not in _MISSING and _column(count) != "count":  # or a repeated header
            neuron, area, stimulus, trial = labels
            for i in origins:
                origin = cells[i].casefold()
                if first_seen.setdefault((area.upper(), neuron.casefold(), i), origin) != origin:
                    raise InputError(
                        f"{place}: neuron {neuron[:40]} came before with another {names[i]}. Give "
                        "each neuron its own label, or if this is one neuron, remove that column."
                    )
            yield Count(place, neuron, area, stimulus, trial, numbers.read(count, place))
    numbers.check()


class _Numbers:
    """Takes a point or a comma for the decimal mark, unless the file leaves that unclear."""

    def __init__(self, separator: str) -> None:
        self._separator, self._has_integers = separator, False
        self._sure: set[str] = set()
        self._doubtful: dict[str, tuple[str, str]] = {}

    def read(self, text: str, place: str) -> float:
        try:
            number = float(text.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
        except ValueError:
            raise InputError(f"{place}: the count {text[:40]!r} is not a number.") from None
        self._has_integers |= text.isdigit()
        for mark in set(text) & set(".,"):
            if _THOUSANDS.fullmatch(text):
                self._doubtful.setdefault(mark, (text, place))
            else:
                self._sure.add(mark)
        return _checked(number, place)

    def check(self) -> None:
        for mark, (text, place) in self._doubtful.items():
            mixed = self._sure or (self._has_integers and self._separator != ",")
            if mark not in self._sure and (mark == "," or mixed):
                raise InputError(
                    f"{place}: '{text}' may hold a decimal mark or a thousands separator. Save "
                    "the counts with a decimal point, and no separator."
                )


def _checked(number: float, place: str) -> float:
    if not 0 <= number < 1e30:
        raise InputError(
            f"{place}: a count cannot be {number:g}. Give counts or rates with no baseline "
            "subtracted, and leave a missing trial empty."
        )
    return number


def _from_arrays(path: Path) -> Iterator[Count]:
    layout = "counts (neurons, stimuli, trials), and text arrays area (neurons) and stimulus"
    counts, areas, stimuli = read_arrays(path, ("counts", "area", "stimulus"), layout)
    shaped = (areas.shape, stimuli.shape) == (counts.shape[:1], counts.shape[1:2])
    if counts.ndim != 3 or not shaped or counts.dtype.kind not in "buif":
        raise InputError(
            f"{path} must hold {layout}. Its counts are {counts.dtype} {counts.shape}."
        )
    areas, stimuli = areas.astype(str), stimuli.astype(str)
    for (neuron, stimulus, trial), number in np.ndenumerate(counts):
        if not math.isnan(number):
            place = f"{path}, counts[{neuron}, {stimulus}, {trial}]"
            labels = str(neuron), str(areas[neuron]), str(stimuli[stimulus]), str(trial)
            yield Count(place, *labels, _checked(float(number), place))
