"""The schema, and what every computed table shares.

Columns that are not keys have names of their own in each table, even `stimulus_run` and
`stats_run`: DataJoint joins on every shared name, so any two tables join on their keys alone.
"""

import os
from typing import Any, ClassVar

from texsel import devices
from texsel.db import jobs, runs, session
from texsel.db.guards import Manual, dj
from texsel.db.store import Store
from texsel.spec.methods import VERSIONS

Row = dict[str, Any]
schema = dj.Schema()


@schema
class Lab(Manual):
    definition = """
    # The lab itself, in one row
    lab_id         : varchar(32)  # random; the store has a marker of the same name
    ---
    format_version : int32        # of the tables and of the stored files
    """


@schema
class Run(Manual):
    definition = """
    # A process that computed rows
    run_id               : varchar(32)
    ---
    run_user             : varchar(255)
    host                 : varchar(255)
    device               : varchar(255)
    threads              : int32
    texsel_version       : varchar(64)
    texsel_commit = null : varchar(64)  # if installed from git
    packages             : json         # versions, by name
    started              : datetime     # UTC
    """


def store() -> Store:
    return session.current().store


def user() -> str:
    """The account on a lab server, or the login name in an embedded lab."""
    lab = session.current()
    return runs.login_name() if lab.embedded else lab.connection.server.user


def at_our_version(prefix: str, *methods: str) -> list[Row]:
    """A restriction to the requests that this code can compute. Others are left alone."""
    return [{f"{prefix}_method": each, f"{prefix}_version": VERSIONS[each]} for each in methods]


def files_of(row: Row) -> dict[str, str]:
    """The SHA-256 of each stored file that a row names, by column."""
    named = (name for name in row if name.endswith(("_arrays", "_sha256")) or name == "image_id")
    return {name: str(getattr(row[name], "sha256", row[name])) for name in named if row[name]}


def _nulled(row: Row) -> Row:
    """NULL for NaN, which MySQL refuses and which would poison PostgreSQL's averages."""
    return {name: None if value != value else value for name, value in row.items()}


class Computation(jobs.Computed):
    """A table made in DataJoint's three parts, so that no transaction is open while it computes.

    `make_fetch` returns a few references only, since DataJoint deep-hashes them twice. Rows never
    change, so `make_compute` may read more. It returns the master's columns, then its part rows by
    table name.
    """

    run_column: ClassVar[str]

    def ready(self) -> Any:
        """The requests that this code can compute, and whose inputs exist."""
        raise NotImplementedError

    @property
    def key_source(self) -> Any:
        return self.ready().proj()  # keys alone, so that any request table can restrict them

    def due(self, keys: list[Row]) -> list[Row]:
        """The ready jobs that would gain nothing by waiting for the others, in the best order."""
        return keys

    def uses_gpu(self, key: Row) -> bool:
        """If there is one."""
        return False

    def make_insert(self, key: Row, master: Row, parts: dict[str, list[Row]]) -> None:
        import torch

        device = devices.best_device_name() if self.uses_gpu(key) else devices.CPU
        run = runs.this_run(os.getpid(), user(), device, torch.get_num_threads())
        self.until_committed.enter_context(self.connection.locks.alone("store"))
        rows = [master, *(row for each in parts.values() for row in each)]
        store().require(sha256 for row in rows for sha256 in files_of(row).values())
        if not Run & {"run_id": run["run_id"]}:  # skipping a duplicate takes the right to update
            Run.insert1(run)
        self.insert1(key | _nulled(master) | {self.run_column: run["run_id"]})
        for name, rows in parts.items():
            getattr(self, name).insert(key | _nulled(row) for row in rows)
