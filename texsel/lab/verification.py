"""Checking the store against the rows, repairing it, and repeating computations."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from texsel import progress, tables
from texsel.db import session
from texsel.db.guards import dj
from texsel.db.store import StoredArrays, for_each
from texsel.errors import TexselError
from texsel.lab.lineage import Key, Lineage
from texsel.lab.opening import ensure_connected
from texsel.seeding import stream
from texsel.tables.base import Row, files_of, store

_TOLERANCE = 1e-3  # of a figure, or of an array's root mean square
_COMPUTED = {table.__name__: table for table in tables.COMPUTED}


@dataclass(frozen=True)
class Verification:
    files: int
    damaged: list[Row]  # each with its table, file, outcome, and whether it is whole now
    repeated: list[Row]  # each with its table, key and outcome

    @property
    def sound(self) -> bool:
        differs = any(each["outcome"] == "different" for each in self.repeated)
        return all(each["whole"] for each in self.damaged) and not differs


def verify(*, repair: bool = True, repeat: int = 0, seed: int = 0) -> Verification:
    """Check every stored file, compute damaged ones again, and compare `repeat` random results."""
    ensure_connected()
    lineage = Lineage()
    holders: dict[str, list[tuple[str, Row]]] = {}
    for name, row in lineage.holders_of_files():
        for sha256 in files_of(row).values():
            holders.setdefault(sha256, []).append((name.partition(".")[0], row))
    faults = []
    with progress.bar("Checking", len(holders), "file") as bar:
        for sha256, found in zip(holders, for_each(store().has_whole, holders), strict=True):
            if not found:
                faults += [(name, row, sha256) for name, row in holders[sha256]]
            bar.update()
    repairs = _Repairs(lineage, given={sha256 for n, _, sha256 in faults if n not in _COMPUTED})
    damaged: dict[str, Row] = {}
    for name, row, sha256 in sorted(faults, key=lambda fault: list(lineage.tables).index(fault[0])):
        whole, outcome = (
            repairs.mend(name, row, sha256) if repair else (False, "damaged or missing")
        )
        if sha256 not in damaged or damaged[sha256]["whole"] > whole:
            damaged[sha256] = {"table": name, "file": sha256, "whole": whole, "outcome": outcome}
    outcomes = [*damaged.values(), *repairs.make_again()]
    sound = all(each["whole"] for each in outcomes)
    return Verification(len(holders), outcomes, list(_repeat(repeat * sound, seed)))


def _compute(table: Any, key: Row) -> tuple[Row, dict[str, list[Row]]]:
    """The job's rows, which are not inserted. Its files go to the store."""
    return table.make_compute(key, *table.make_fetch(key))


class _Repairs:
    """Results that must be replaced are made again last, once every other file is whole."""

    def __init__(self, lineage: Lineage, given: set[str]) -> None:
        self._lineage, self._given = lineage, given  # the damaged files that no job can make
        self._removed = {name: set[Key]() for name in _COMPUTED}

    def mend(self, name: str, row: Row, sha256: str) -> tuple[bool, str]:
        if sha256 in self._given:
            return False, "a file that was submitted: submit its experiment again"
        table, key = _COMPUTED[name](), self._lineage.key(name, row)
        if store().has_whole(sha256) or key in self._removed[name]:
            return True, "made again with another result"
        (restriction,) = self._lineage.restriction(name, [key])
        if not table.key_source & restriction:
            return False, "made by another version of its method: restore it from a backup"
        try:
            _compute(table, restriction)
            if store().has_whole(sha256):
                return True, "computed again, to the same bytes"
            return (
                True,
                f"computed again, to other bytes, so {self._remove(name, key)} results are new",
            )
        except TexselError as error:
            return False, str(error)
        except dj.errors.AccessError:
            return False, "it now gives other bytes, and only an admin may replace results"

    def _remove(self, name: str, key: Key) -> int:
        if self._given:
            raise TexselError("it now gives other bytes: restore the submitted files first")
        connection = session.current().connection
        with connection.locks.alone("store"), connection.transaction:
            doomed = self._lineage.descendants(name, key)
            for each, keys in doomed.items():
                current = _COMPUTED[each]().key_source & self._lineage.restriction(each, keys)
                if len(current) < len(keys):
                    raise TexselError(
                        "it now gives other bytes, and results of older methods came from it: "
                        "restore it from a backup"
                    )
            self._lineage.remove(doomed)
        for each, keys in doomed.items():
            self._removed[each] |= keys
        return sum(map(len, doomed.values()))

    def make_again(self) -> Iterator[Row]:
        """Yields what is still missing afterwards."""
        # A job that read a removed row must fail for want of it, not attach to its successor.
        while any(self._removed.values()) and any(map(_has_stale_job, _COMPUTED.values())):
            time.sleep(1)
        for name, keys in self._removed.items():
            table, wanted = _COMPUTED[name](), self._lineage.restriction(name, keys)
            if keys:
                table.populate(wanted, suppress_errors=True)
                if missing := len(keys) - len(table & wanted):
                    outcome = f"{missing} results are not made again yet: call {name}.populate()"
                    yield {"table": name, "file": "", "whole": False, "outcome": outcome}


def _has_stale_job(table: Any) -> bool:
    return any(not table().key_source & key for key in table().running())


def _repeat(count: int, seed: int) -> Iterator[Row]:
    """Training is left out: it takes long, and on another machine it ends elsewhere."""
    kinds = [table() for table in tables.COMPUTED if count and table is not tables.Training]
    jobs = [(t, key) for t in kinds for key in (t.proj() & t.key_source).keys(order_by="KEY")]
    for number in stream(seed, "verify").permutation(len(jobs))[:count]:
        table, key = jobs[number]
        master, parts = _compute(table, key)
        change = _change(master, (table & key).fetch1())
        for name, rows in parts.items():
            part = getattr(table, name)
            extra = [column for column in part.primary_key if column not in key]
            stored = {tuple(row[c] for c in extra): row for row in (part & key).to_dicts()}
            made = {tuple(row[c] for c in extra): row for row in rows}
            same_rows = made.keys() == stored.keys()
            change = (
                max([change, *(_change(made[k], stored[k]) for k in made)]) if same_rows else np.inf
            )
        outcome = "identical" if not change else "close" if change < _TOLERANCE else "different"
        yield {"table": table.class_name, "key": " ".join(key.values()), "outcome": outcome}


def _change(made: Any, stored: Any) -> float:
    """The largest difference, relative to the larger of 1 and a value's own size."""
    if isinstance(made, StoredArrays):
        same = made.sha256 == stored.sha256
        return 0 if same else max(_change(made.load(), stored.load()), np.finfo(float).tiny)
    if isinstance(made, dict):
        return max((_change(value, stored.get(name)) for name, value in made.items()), default=0)
    if isinstance(made, str):
        return 0 if made == stored else np.inf
    new, old = np.asarray(made, float), np.asarray(stored, float)
    if new.shape != old.shape or not np.array_equal(np.isfinite(new), defined := np.isfinite(old)):
        return np.inf
    scale = max(np.linalg.norm(old[defined]), np.sqrt(defined.sum()), 1)
    return float(np.linalg.norm(new[defined] - old[defined]) / scale)
