"""Planning and submitting an experiment."""

from pathlib import Path
from typing import TYPE_CHECKING

from texsel import progress
from texsel.db import runs, session
from texsel.db.roots import note_root
from texsel.db.store import for_each
from texsel.lab.opening import ensure_connected
from texsel.lab.planning import Plan, plans, revision_id
from texsel.lab.request_rows import insert_missing, rows_with, table_named
from texsel.tables import Arm, Experiment
from texsel.tables.base import Row, store, user

if TYPE_CHECKING:
    from texsel.spec.requests import Requests

# Each table follows those that it refers to.
_REQUEST_TABLES = """
    Image TextureFamily TextureFamily.Member StimulusRequest StimulusRequest.Original
    StimulusSet StimulusSet.Family StimulusSet.Photograph StimulusSet.Example
    Model Model.Lesson Model.Base Readout Layer Layer.Sublayer
    Probe Measurement StatsRequest StatsRequest.Input Analysis Analysis.Input Analysis.Pairs
"""


def plan(file: str | Path, preset: str | None = None) -> Plan:
    """Check an experiment file, and count its new and reused jobs. The lab is not changed."""
    from texsel.spec.requests import resolve

    with resolve(Path(file), preset) as requests:
        _check_new_files([requests])
        return plans([requests])[0]


def submit(file: str | Path, preset: str | None = None) -> Plan:
    """Record an experiment's requests, and copy its images and weights into the store.

    All of it is recorded, or none. Nothing is computed until `populate()`.
    """
    from texsel.spec.requests import resolve

    with resolve(Path(file), preset) as requests:
        return _submit([requests])[0]


def plan_study(folder: str | Path, preset: str | None = None) -> list[Plan]:
    """`plan` for every experiment in a folder. What several share is new to the first alone."""
    from texsel.spec.requests import resolve_study

    with resolve_study(Path(folder), preset) as study:
        _check_new_files(study)
        return plans(study)


def submit_study(folder: str | Path, preset: str | None = None) -> list[Plan]:
    """`submit` for every experiment in a folder. All are recorded, or none."""
    from texsel.spec.requests import resolve_study

    with resolve_study(Path(folder), preset) as study:
        return _submit(study)


def _submit(study: list["Requests"]) -> list[Plan]:
    _check_new_files(study)
    files = store()
    sources = {sha256: path for each in study for sha256, path in each.graph.files.items()}
    missing = files.lacking(sources)
    with progress.bar("Copying into the store", len(missing), "file") as bar:
        for _ in for_each(lambda sha256: files.put_file(sources[sha256], sha256), missing):
            bar.update()
    for content in {k: v for each in study for k, v in each.graph.contents.items()}.values():
        files.put_bytes(content)
    for stimulus_set_id, root in {
        k: v for each in study for k, v in each.graph.roots.items()
    }.items():
        note_root(files, stimulus_set_id, root)
    connection = session.current().connection
    # Submitters take turns for this short step, so they neither deadlock nor share a revision.
    with connection.locks.alone("store"), connection.transaction:
        files.require([*sources, *(sha256 for each in study for sha256 in each.graph.contents)])
        counted = plans(study)
        for requests, planned in zip(study, counted, strict=True):
            for name in _REQUEST_TABLES.split():  # also brings back rows that somebody deleted
                insert_missing(table_named(name), requests.graph.rows[name].values())
            _record(requests, planned.key)
    return counted


def _check_new_files(study: list["Requests"]) -> None:
    """Decode what the lab has not seen, so that a bad file stops the submission."""
    ensure_connected()
    pending = {row: check for each in study for row, check in each.graph.checks.items()}
    for name in {name for name, _ in pending}:
        column, ids = (
            table_named(name).primary_key[-1],
            [i for table, i in pending if table == name],
        )
        for key in rows_with(table_named(name), column, ids):
            pending.pop((name, key[column]), None)
    with progress.bar("Checking files", len(pending), "set") as bar:
        for check in pending.values():
            check()
            bar.update()


def _record(requests: "Requests", key: Row) -> None:
    from texsel.spec.sweeps import as_number

    described = {
        "owner": user(),
        "experiment": requests.name,
        "yaml_lines": requests.text.split("\n"),
        "method_versions": requests.graph.methods,
        "content_id": revision_id(requests),
        "arm_count": len(requests.outcomes),
        "submitted": runs.now(),
    }
    insert_missing(Experiment, [key | described])
    labels = {i: name for each in requests.outcomes for i, name in each.family_names.items()}
    insert_missing(
        Experiment.Family, (key | {"family_id": i, "family_label": n} for i, n in labels.items())
    )
    arms, factors = [], []
    for number, outcome in enumerate(requests.outcomes, 1):
        arm = key | {"arm_number": number}
        arms.append(arm | outcome.key | {"model": outcome.arm.model, "arm": outcome.arm.label})
        factors += [
            arm | {"factor": name, "value": value, "number": as_number(value)}
            for name, value in outcome.arm.factors.items()
        ]
    insert_missing(Arm, arms)
    insert_missing(Arm.Factor, factors)
    numbered = enumerate(requests.analyses, 1)
    insert_missing(Experiment.Subject, (key | row | {"subject_number": n} for n, row in numbered))
    numbered = enumerate(requests.claims, 1)
    insert_missing(Experiment.Claim, (key | row | {"test_number": n} for n, row in numbered))
