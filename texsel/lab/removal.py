"""Retracting an experiment's rows, and collecting the files that no row names."""

from collections.abc import Iterator
from dataclasses import dataclass

from texsel import tables
from texsel.db import session
from texsel.errors import InputError
from texsel.lab.lineage import Lineage, Rows
from texsel.lab.opening import ensure_connected
from texsel.lab.scope import own_revision
from texsel.spec.schedules import by_schedule, last_epoch, milestone_id
from texsel.tables.base import files_of, store, user


@dataclass(frozen=True)
class Collected:
    files: int
    bytes: int


def retract(experiment: str, *, owner: str | None = None, confirm: bool = False) -> dict[str, int]:
    """Count, by table, the rows that only this experiment uses, in any revision.

    With `confirm`, also remove them. Their files stay until `collect_garbage`.
    """
    ensure_connected()
    lineage, connection = Lineage(), session.current().connection
    with connection.locks.alone("store"), connection.transaction:
        if (latest := own_revision(experiment, owner)) is None:
            raise InputError(
                f"{owner or user()} has no experiment '{experiment}'. See 'texsel status'."
            )
        doomed = _only_of(latest["experiment_id"], lineage)
        masters = {name: rows for name, rows in doomed.items() if rows and "." not in name}
        if confirm:
            lineage.remove(masters)
    return {name: len(rows) for name, rows in masters.items()}


def _only_of(experiment_id: str, lineage: Lineage) -> Rows:
    """Results that outlived their experiment's name also keep what they came from."""
    own = lineage.of_experiments({"experiment_id": experiment_id})
    others = (tables.Experiment - {"experiment_id": experiment_id}).proj()
    used = lineage.needed_elsewhere(own, others)
    return {
        name: {key: row for key, row in rows.items() if key not in used[name]}
        for name, rows in own.items()
        if name != "Run"
    }


def collect_garbage(hours: float = 1, *, confirm: bool = True) -> Collected:
    """Delete the stored files that no row names, and that were written over `hours` ago.

    Whoever commits rows holds the lock that this holds, and first checks that their files exist.
    So no row ever lacks its file, and the wait only spares a running job from being repeated.
    """
    ensure_connected()
    files, locks = store(), session.current().connection.locks
    if len(files.labs()) > 1:
        raise InputError(
            f"Several labs share the store {files.place}, and each knows only its own "
            "files. If the others are gone, remove their lab-* markers."
        )
    old = files.older_than(hours)
    with locks.alone("store"):
        named = {sha for _, row in Lineage().holders_of_files() for sha in files_of(row).values()}
        named.update(tables.StimulusSet.to_arrays("stimulus_set_id"))  # the notes of roots
        named.update(_checkpoints())
        spare = {name: size for name, size in old.items() if name.partition("/")[2] not in named}
        for name in spare if confirm else ():
            locks.confirm()
            files.files.remove(name)
    return Collected(len(spare), sum(spare.values()))


def _checkpoints() -> Iterator[str]:
    """Those of unfinished trainings, and the milestones from which they could go on."""
    trained = set(tables.Training.to_arrays("model_id"))
    for lessons in by_schedule((tables.Model * tables.Model.Lesson).to_dicts()):
        if unfinished := {each["model_id"] for each in lessons} - trained:
            yield from unfinished
            yield from (milestone_id(each, last_epoch(each)) for each in lessons)
