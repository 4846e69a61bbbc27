"""Computed tables whose jobs are done once, and survive their workers.

A worker holds a lock for as long as it has a job. DataJoint's job table only tells people about
it: who is running what, what has failed, and what to ignore.
"""

import os
import platform
import threading
import time
import traceback
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from typing import Any

import tenacity

from texsel.db import locks
from texsel.db.drivers import UnreachableError
from texsel.db.guards import Checked, check_names, dj
from texsel.db.store import CollectedError
from texsel.errors import InputError, TexselError

Key = dict[str, Any]
_ATTEMPTS = 10  # at a job that keeps losing its connection, or its files to gc
_LONG_AGO = "2000-01-01"  # a job is due whatever the server's clock and rounding


class Jobs(dj.Job):
    def _get_fk_derived_pk_attrs(self) -> list[tuple[str, str]]:
        """That is the whole key. DataJoint would read every table's foreign keys to learn it."""
        heading = self._target.heading
        return [(n, heading[n].original_type or heading[n].type) for n in heading.primary_key]


class _JobsOfClass:
    """DataJoint builds a job table anew, with several queries, for each mention of it."""

    def __get__(self, _: Any, table: Any) -> Any:
        known = vars(table).get("_known_jobs")
        if known is None or known.connection is not table().connection:
            table._known_jobs = Jobs(table())
        return table._known_jobs


class Computed(Checked, dj.Computed):
    """`populate()` reserves jobs, takes back those of dead workers, and retries failed ones."""

    jobs = _JobsOfClass()
    until_committed: ExitStack  # for what `make` must hold until DataJoint has committed its rows

    def populate(self, *restrictions: Any, **options: Any) -> dict[str, Any]:
        if options.get("processes", 1) != 1:
            raise InputError(
                "populate(processes=...) forks, which PyTorch does not survive. Start several "
                "Python processes instead, as 'texsel work -n 2' does: they share the work."
            )
        for restriction in restrictions:
            check_names(self.class_name, self.key_source.heading.names, restriction)
        # Reserving installs a signal handler, which only the main thread may do.
        options.setdefault("reserve_jobs", threading.current_thread() is threading.main_thread())
        wanted = self._jobs_to_do(restrictions)
        self.forget_failures(wanted)
        self.take_back(self.jobs.reserved.restrict(wanted, semantic_check=False).keys())
        if options["reserve_jobs"] and options.get("refresh") is not False:
            # On MySQL, its clean-up would lock the rows that others are committing, and deadlock.
            with self.connection.locks.alone("store"):
                self.jobs.refresh(*restrictions, priority=options.get("priority"), delay=-1)
        # With no restriction, it would take any pending job, even one for another version.
        return super().populate(*(restrictions or [True]), **options | {"refresh": False})

    def delete(self, *arguments: Any, **options: Any) -> Any:
        """Takes along all that was computed from these rows, so that no two lineages mix."""
        return super().delete(*arguments, **{"part_integrity": "cascade"} | options)

    def is_running(self, key: Key) -> bool:
        return self.connection.locks.is_held(self.table_name, key)

    def running(self) -> list[Key]:
        """The keys of the jobs that a live worker holds."""
        return [key for key in self.jobs.reserved.keys() if self.is_running(key)]

    def _failed_elsewhere(self, job: Key) -> bool:
        """That may be the fault of the other machine, or of a colleague's settings."""
        return job["status"] == "error" and (job["host"], job["user"]) != (
            platform.node(),
            self.connection.get_user(),
        )

    def given_up(self) -> list[Key]:
        """Jobs that are to be ignored, that have failed here, or that are put off until later."""
        stopped = "status in ('error', 'ignore')", "scheduled_time > CURRENT_TIMESTAMP(3)"
        rows = (self.jobs & list(stopped)).proj("status", "host", "user").to_dicts()
        return [row for row in rows if not self._failed_elsewhere(row)]

    def forget_failures(self, among: Any) -> None:
        for key in self.jobs.errors.restrict(among, semantic_check=False).keys():
            (self.jobs.errors & key).delete_quick()

    def take_back(self, reserved: Iterable[Key]) -> None:
        """Free dead workers' jobs. One that was only cut off gets a moment to return."""
        unheld = [key for key in reserved if not self.is_running(key) and self.jobs.reserved & key]
        if unheld:
            time.sleep(4 * locks.BEAT_SECONDS)
        for key in unheld:
            with self.connection.locks.of_job(self.table_name, key) as abandoned:
                if abandoned:
                    (self.jobs.reserved & key).delete_quick()

    def attempt(self, key: Key, *, listed: bool = True, make_kwargs: Key | None = None) -> bool:
        """Compute one job, unless it is done or another's. `listed` shows it in the job table."""
        with self.connection.locks.of_job(self.table_name, key) as mine:
            if not mine or (listed and not self._reserve(key)):
                return False
            try:
                made = self._make_despite_faults(key, make_kwargs)
            except UnreachableError:
                raise
            except Exception as error:
                with suppress(dj.DataJointError):  # the first fault is the one to raise
                    if self._own(key):
                        self.jobs.error(key, describe(error), traceback.format_exc())
                raise
            except BaseException:  # an interruption is no failure of the job
                self.connection.cancel_transaction()
                with suppress(dj.errors.LostConnectionError):  # `take_back` will see to it
                    self.connection.locks.confirm()
                    self._own(key).delete_quick()
                raise
            (self.jobs & key).delete_quick()
            return made

    def _own(self, key: Key) -> Any:
        """After a long silence, the reservation may be another's."""
        return self.jobs & key & {"host": platform.node(), "pid": os.getpid()}

    def _reserve(self, key: Key) -> bool:
        rows = (self.jobs & key).proj("status", "host", "user").to_dicts()
        if rows and self._failed_elsewhere(rows[0]):
            rows = []
            (self.jobs & key).delete_quick()
        if not rows:
            if key in self:
                return False
            queued = {"status": "pending", "priority": 5, "scheduled_time": _LONG_AGO}
            self.jobs.insert1(key | queued, skip_duplicates=True)
        return self.jobs.reserve(key)  # only if it is pending

    @tenacity.retry(
        retry=tenacity.retry_if_exception_type((dj.errors.LostConnectionError, CollectedError)),
        stop=tenacity.stop_after_attempt(_ATTEMPTS),
        reraise=True,
    )
    def _make_despite_faults(self, key: Key, make_kwargs: Key | None) -> bool:
        try:
            with ExitStack() as self.until_committed:
                made = super()._populate1(key, None, False, False, make_kwargs)
        except dj.errors.DuplicateError:
            if key in self:  # this worker was cut off for long, and another has finished
                return False
            raise
        if made and key not in self:
            raise TexselError(f"{self.class_name}.make inserted nothing for {key}.")
        return made

    def _populate1(
        self, key: Key, jobs: Any, suppress_errors: bool, **options: Any
    ) -> bool | tuple[Key, Any]:
        """DataJoint's own would swallow Ctrl-C, and record it as a failure."""
        try:
            return self.attempt(key, listed=jobs is not None, make_kwargs=options["make_kwargs"])
        except Exception as error:
            if not suppress_errors or isinstance(error, UnreachableError):
                raise
            return key, error if options["return_exception_objects"] else describe(error)


def describe(error: Exception) -> str:
    """Printable text, which either server can store."""
    text = str(error) if isinstance(error, TexselError) else f"{type(error).__name__}: {error}"
    return "".join(each if each.isprintable() else " " for each in text)
