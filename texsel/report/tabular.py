"""Rows as CSV, JSON or a table in the terminal. A user's text stays text in each."""

import csv
import json
import math
import re
import sys
from collections.abc import Iterable, Sequence
from decimal import Decimal
from pathlib import Path
from typing import Any, TextIO

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

Rows = Iterable[Sequence[Any]]
_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")
_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


def _plain(value: Any) -> Any:
    """The same Python value for the same result, whichever server gave it."""
    if isinstance(value, Decimal):
        value = int(value) if value.is_finite() and value == int(value) else float(value)
    if isinstance(value, float) and not math.isfinite(value):
        return None
    if isinstance(value, bytes | bytearray | memoryview):
        return bytes(value).hex()
    return int(value) if isinstance(value, bool) else value


def _csv_cell(value: Any) -> Any:
    """A spreadsheet would run text that starts like a formula, unless an apostrophe leads."""
    value = json.dumps(value) if isinstance(value, dict | list) else _plain(value)
    is_formula = isinstance(value, str) and _FORMULA.match(value) and not _NUMBER.fullmatch(value)
    return f"'{value}" if is_formula else value


def write_csv(file: TextIO, columns: Sequence[str], rows: Rows) -> None:
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(map(_csv_cell, columns))
    writer.writerows(map(_csv_cell, row) for row in rows)


def save_records(path: Path, records: Sequence[dict[str, Any]]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        columns = list(dict.fromkeys(name for each in records for name in each))
        write_csv(file, columns, ([each.get(name) for name in columns] for each in records))


def write_json(file: TextIO, columns: Sequence[str], rows: Rows) -> None:
    """A list of objects. A repeated column name gets a number, so that no value is lost."""
    names: list[str] = []
    for position, column in enumerate(columns, 1):
        names.append(f"{column}_{position}" if column in names else column)
    objects = [dict(zip(names, map(_plain, row), strict=True)) for row in rows]
    file.write(json.dumps(objects, indent=1, default=str) + "\n")


def readable(value: Any) -> str:
    value = _plain(value)
    if isinstance(value, float):
        return f"{value:.4g}"
    return "-" if value is None else _CONTROL.sub("\N{REPLACEMENT CHARACTER}", str(value))


def write_table(file: TextIO, columns: Sequence[str], rows: Rows) -> None:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
    for column in columns:
        table.add_column(Text(readable(column)), overflow="fold")
    for row in rows:
        table.add_row(*(Text(readable(value)) for value in row))
    Console(file=file, width=None if file.isatty() else 10_000).print(table)


def print_records(records: Sequence[dict[str, Any]]) -> None:
    write_table(sys.stdout, list(records[0]), [list(each.values()) for each in records])


WRITERS = {"table": write_table, "csv": write_csv, "json": write_json}


def interval(low: float | None, high: float | None) -> str:
    if low is None or high is None:  # a threshold may be bounded on one side only
        ends = {"over": low, "under": high}.items()
        return next((f"{side} {end:z.3f}" for side, end in ends if end is not None), "-")
    return f"{low:z.3f} to {high:z.3f}"


def p_value(p: float | None) -> str:
    return "-" if p is None else f"{p:.2g}"


def _fixed(row: dict[str, Any], name: str, form: str = "z.3f") -> str:
    return "-" if row[name] is None else format(row[name], form)


def _layer(row: dict[str, Any]) -> dict[str, str]:
    layer = row["layer"] + (" (signed)" if row["signed_layer"] else "")
    return {"model": row["model"], "arm": row["arm"], "layer": layer}


def has_headline(row: dict[str, Any]) -> bool:
    return row["silent_units"] is not None or row["sparseness_silent_units"] is not None


def headline(row: dict[str, Any]) -> dict[str, str]:
    """The columns of a `layer_stats` row that a person reads first."""
    return _layer(row) | {
        "PMI": _fixed(row, "pmi"),
        "95% interval": interval(row["pmi_low"], row["pmi_high"]),
        "significant": _fixed(row, "significant_fraction", ".0%"),
        "lifetime": _fixed(row, "lifetime"),
    }


def coding(row: dict[str, Any]) -> dict[str, str]:
    """The same for its decoding."""
    rates = {
        k: _fixed(row, f"{k}_decoding", ".0%") for k in ("identity", "family", "energy", "shuffled")
    }
    return (
        _layer(row)
        | {"units read": str(row["decoded_units"])}
        | rates
        | {
            "clustering": _fixed(row, "clustering"),
            "variance ratio": _fixed(row, "variance_ratio"),
        }
    )


def own(row: dict[str, Any]) -> dict[str, str]:
    """The same for a row of `own_stats`."""
    return {name: readable(row[name]) for name in ("model", "arm", "layer", "figure", "value")}


def finding(row: dict[str, Any]) -> dict[str, str]:
    """The same for a row of `findings`."""
    shown = {name: readable(row[name]) for name in ("analysis", "subject", "term", "estimate")}
    return shown | {"95% interval": interval(row["low"], row["high"]), "P": p_value(row["p"])}
