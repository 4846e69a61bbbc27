"""Computing whatever is missing, in order."""

import sys
import time
from typing import Any

from texsel import progress
from texsel.db.drivers import UnreachableError
from texsel.db.guards import dj
from texsel.db.jobs import describe
from texsel.errors import TexselError
from texsel.lab.opening import ensure_connected
from texsel.lab.planning import Plan
from texsel.lab.scope import find_experiment, latest_revisions, needed_by
from texsel.tables import Model
from texsel.tables.base import Row, store

_POLL_SECONDS = 0.1
_LOOK_AGAIN_SECONDS = 10  # for jobs that others' results have made ready
_ERRORS_SHOWN = 5


def populate(experiment: str | Plan | list[Plan] | None = None) -> dict[str, int]:
    """Compute what every latest revision lacks, or an experiment by name, or what was submitted.

    Returns the number of jobs that this call computed, by table. A job that another process
    holds is waited for. A job that fails stops nothing but its descendants, and is raised last.
    """
    ensure_connected()
    if isinstance(experiment, Plan):
        scope = needed_by(experiment.key)
    elif isinstance(experiment, list):
        scope = needed_by([each.key for each in experiment])
    else:
        scope = needed_by(
            latest_revisions().proj() if experiment is None else find_experiment(experiment)
        )
    queues = [_Queue(table(), keys) for table, keys in scope.items() if keys - table.proj()]
    if queues:
        store()  # without one, every job would fail
    _drain(queues)
    if failures := [each for queue in queues for each in queue.failures()]:
        listed = "".join(f"\n  {each}" for each in list(dict.fromkeys(failures))[:_ERRORS_SHOWN])
        raise TexselError(
            f"{len(failures)} of the jobs failed. The others are saved, and the next run tries "
            f"these again.{listed}"
        )
    computed = {queue.table.class_name: queue.computed for queue in queues}
    return {table.__name__: computed.get(table.__name__, 0) for table in scope}


def _drain(queues: list["_Queue"]) -> None:
    """A job that another worker holds delays only its own descendants."""
    announced = False
    while any([queue.work() for queue in queues]):  # noqa: C419 - every queue gets its turn
        if not (held := [(queue.table, key) for queue in queues for key in queue.with_others]):
            continue
        if not announced:
            print("Waiting for jobs in other processes.", file=sys.stderr)
            announced = True
        deadline = time.monotonic() + _LOOK_AGAIN_SECONDS
        while time.monotonic() < deadline and all(table.is_running(key) for table, key in held):
            time.sleep(_POLL_SECONDS * len(held))


class _Queue:
    """One table's share of the work. Each user tries a failing job once on each machine."""

    def __init__(self, table: Any, needed: Any) -> None:
        self.table, self._missing = table, needed - table.proj()
        self.computed = 0
        self.with_others: list[Row] = []
        self._passed: list[Row] = []
        self._failed: dict[tuple[Any, ...], str] = {}
        table.forget_failures(self._missing)

    def _id(self, key: Row) -> tuple[Any, ...]:
        return tuple(key[column] for column in self.table.primary_key)

    def _free(self) -> list[Row]:
        """The jobs that are ready and nobody's. One stage of a model makes the next one ready."""
        keys = (self.table.key_source & self._missing).keys(order_by="KEY")
        given_up = {*self._failed, *map(self._id, self.table.given_up() if keys else ())}
        hopeful = [key for key in keys if self._id(key) not in given_up]
        ready = {self._id(key): key for key in self.table.due(hopeful)} if hopeful else {}
        reserved = self.table.jobs.reserved.keys() if ready else []
        contested = [key for key in reserved + self._passed if self._id(key) in ready]
        self.table.take_back(contested)
        self.with_others = list(filter(self.table.is_running, contested))
        for key in self.with_others:
            ready.pop(self._id(key), None)
        return _by_lineage(list(ready.values()))

    def work(self) -> bool:
        """Do the jobs that are free. False if none was ready."""
        if not (keys := self._free()):
            return bool(self.with_others)
        with progress.bar(self.table.class_name, len(self._missing), "job", leave=True) as bar:
            while keys:
                self._passed = []
                for key in keys:
                    self._try(key)
                    bar.update(bar.n < bar.total)
                if len(self._passed) == len(keys):
                    time.sleep(_POLL_SECONDS)
                keys = self._free()
        return True

    def _try(self, key: Row) -> None:
        try:
            if self.table.attempt(key):
                self.computed += 1
            else:
                self._passed.append(key)
        except (UnreachableError, dj.errors.AccessError):  # so would every other job
            raise
        except Exception as error:
            self._failed[self._id(key)] = describe(error)

    def failures(self) -> list[str]:
        recorded = self.table.jobs.errors.restrict(self._missing, semantic_check=False)
        rows = recorded.proj("error_message").to_dicts()
        causes = {self._id(row): row["error_message"] for row in rows}
        causes |= self._failed
        unmade = map(self._id, self._missing.keys() if causes else ())  # another may have succeeded
        return [f"{self.table.class_name}: {causes[each]}" for each in unmade if each in causes]


def _by_lineage(keys: list[Row]) -> list[Row]:
    """Models that share their lower stages run in a row, while those stages are remembered."""
    if not keys or "model_id" not in keys[0]:
        return keys
    bases: dict[str, list[str]] = {}
    for row in Model.Base.to_dicts(order_by="base_depth"):
        bases.setdefault(row["model_id"], []).append(row["base_id"])
    return sorted(keys, key=lambda key: bases.get(key["model_id"], []))
