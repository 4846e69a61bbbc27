"""Computing whatever is missing, in order."""

import sys
import time
from typing import Any

from texsel import progress
from texsel.errors import TexselError
from texsel.lab.opening import ensure_connected
from texsel.lab.scope import latest_revisions, needed_by
from texsel.tables.base import Row

_POLL_SECONDS = 1
_ERRORS_SHOWN = 5


def populate(experiment: Row | None = None) -> dict[str, int]:
    """Compute what the latest revisions lack, or what one revision does, given `submit(...).key`.

    Returns the number of jobs that this call computed, by table. A job that another process
    holds is waited for. A job that fails stops nothing but its descendants, and is raised last.
    """
    ensure_connected()
    scope = needed_by(experiment or latest_revisions().proj())
    failures: list[str] = []
    computed = {table.__name__: _fill(table(), keys, failures) for table, keys in scope.items()}
    if failures:
        listed = "".join(f"\n  {each}" for each in list(dict.fromkeys(failures))[:_ERRORS_SHOWN])
        raise TexselError(
            f"{len(failures)} of the jobs failed. The others are saved, and the next run tries "
            f"these again.{listed}"
        )
    return computed


def _fill(table: Any, needed: Any, failures: list[str]) -> int:
    keys = ((table.key_source.proj() & needed) - table.proj()).keys(order_by="KEY")
    if not keys:
        return 0
    computed, announced = 0, False
    with progress.bar(table.class_name, len(keys), "job", leave=True) as bar:
        while keys:
            held = []
            for key in keys:
                outcome = table.populate(key, suppress_errors=True, return_exception_objects=True)
                computed += outcome["success_count"]
                failures += [f"{table.class_name}: {_cause(e)}" for _, e in outcome["error_list"]]
                if outcome["error_list"] or key in table:
                    bar.update()
                else:
                    held.append(key)
            # A job that was told to be ignored, or whose request is gone, will never be done.
            keys = [k for k in held if table.key_source & k and not table.jobs.ignored & k]
            if keys:
                if not announced:
                    bar.write(f"Waiting for {len(held)} jobs in other processes.", sys.stderr)
                    announced = True
                time.sleep(_POLL_SECONDS)
    return computed


def _cause(error: Exception) -> str:
    return str(error) if isinstance(error, TexselError) else f"{type(error).__name__}: {error}"
