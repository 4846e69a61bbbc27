"""Planning and submitting an experiment."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import reduce
from operator import itemgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any

from texsel import progress, tables
from texsel.db import runs, session
from texsel.digests import content_id
from texsel.lab.opening import ensure_connected
from texsel.tables import Arm, Experiment
from texsel.tables.base import Row, store, user

if TYPE_CHECKING:
    from texsel.spec.graph import Graph
    from texsel.spec.requests import Requests

# Each table follows those that it refers to.
_REQUEST_TABLES = """
    Image TextureFamily TextureFamily.Member StimulusRequest StimulusRequest.Original
    StimulusSet StimulusSet.Family StimulusSet.Photograph StimulusSet.Example
    Model Model.Lesson Model.Base Readout Layer Layer.Sublayer
    Probe Measurement StatsRequest StatsRequest.Input Analysis Analysis.Input Analysis.Pairs
"""
_CHUNK = 500  # rows or ids to a statement


@dataclass(frozen=True)
class Jobs:
    new: int
    reused: int


@dataclass(frozen=True)
class Plan:
    """What an experiment still needs computed, and what the lab already has."""

    experiment: str
    revision: int
    arms: int
    tables: dict[str, Jobs]
    key: Row  # of the experiment's revision

    @property
    def new(self) -> int:
        return sum(jobs.new for jobs in self.tables.values())

    @property
    def reused(self) -> int:
        return sum(jobs.reused for jobs in self.tables.values())


def plan(file: str | Path) -> Plan:
    """Check an experiment file, and count its new and reused jobs. The lab is not changed."""
    from texsel.spec.requests import resolve

    with resolve(Path(file)) as requests:
        ensure_connected()
        _check_new_files(requests.graph)
        return _plan(requests)


def submit(file: str | Path) -> Plan:
    """Record an experiment's requests, and copy its images and weights into the store.

    All of it is recorded, or none. Nothing is computed until `populate()`.
    """
    from texsel.spec.requests import resolve

    with resolve(Path(file)) as requests:
        ensure_connected()
        graph, files = requests.graph, store()
        _check_new_files(graph)
        missing = [sha256 for sha256 in graph.files if not files.has_whole(sha256)]
        with progress.bar("Copying into the store", len(missing), "file") as bar:
            for sha256 in missing:
                files.put_file(graph.files[sha256], sha256)
                bar.update()
        connection = session.current().connection
        # Submitters take turns for this short step, so they neither deadlock nor share a revision.
        with connection.lock("submit"), connection.transaction:
            planned = _plan(requests)
            for name in _REQUEST_TABLES.split():  # also brings back rows that somebody deleted
                _insert(_table(name), graph.rows[name].values())
            _record(requests, planned.key)
        return planned


def _table(name: str) -> Any:
    return reduce(getattr, name.split("."), tables)


def _insert(table: Any, rows: Iterable[Row]) -> None:
    """Only the missing rows: MySQL locks a duplicate that it skips, and deadlocks with workers."""
    wanted, key, first = list(rows), itemgetter(*table.primary_key), table.primary_key[0]
    present = set(map(key, _rows_with(table, first, {row[first] for row in wanted})))
    table.insert((row for row in wanted if key(row) not in present), chunk_size=_CHUNK)


def _rows_with(table: Any, column: str, ids: Iterable[str]) -> list[Row]:
    """The keys of the rows whose `column` is one of `ids`, which are hexadecimal."""
    quoted = [f"'{each}'" for each in ids]
    chunks = (", ".join(quoted[i : i + _CHUNK]) for i in range(0, len(quoted), _CHUNK))
    return [key for chunk in chunks for key in (table & f"{column} in ({chunk})").keys()]


def _check_new_files(graph: "Graph") -> None:
    """Decode what the lab has not seen, so that a bad file stops the submission."""
    pending = dict(graph.checks)
    for name in {name for name, _ in graph.checks}:
        column = _table(name).primary_key[-1]
        for key in _rows_with(_table(name), column, graph.rows[name]):
            pending.pop((name, key[column]), None)
    with progress.bar("Checking files", len(pending), "set") as bar:
        for check in pending.values():
            check()
            bar.update()


def _plan(requests: "Requests") -> Plan:
    rows = requests.graph.rows

    def jobs(table: Any, column: str, ids: Iterable[str], total: int | None = None) -> Jobs:
        wanted = list(ids)
        reused = len(_rows_with(table, column, wanted))
        return Jobs((total or len(wanted)) - reused, reused)

    def measurements(method: str) -> list[str]:
        return [i for i, row in rows["Measurement"].items() if row["measurement_method"] == method]

    depths = {layer["readout_id"]: layer["depth"] for layer in rows["Layer"].values()}
    layers = sum(depths[row["readout_id"]] for row in rows["StatsRequest"].values())
    counts = {
        "Stimulus": jobs(tables.Stimulus, "stimulus_id", rows["StimulusRequest"]),
        "Training": jobs(tables.Training, "model_id", rows["Model.Lesson"]),
        "Weights": jobs(
            tables.Weights, "model_id", {r["model_id"] for r in rows["Readout"].values()}
        ),
        "UnitResponse": jobs(tables.UnitResponse, "probe_id", rows["Probe"]),
        "ModulationIndex": jobs(
            tables.ModulationIndex, "measurement_id", measurements("modulation")
        ),
        "Sparseness": jobs(tables.Sparseness, "measurement_id", measurements("sparseness")),
        "LayerStats": jobs(tables.LayerStats, "stats_id", rows["StatsRequest"], layers),
        "Finding": jobs(tables.Finding, "analysis_id", rows["Analysis"]),
    }
    key = {"experiment_id": content_id(user(), requests.name)}
    latest = (Experiment & key).proj("content_id").to_dicts(order_by="revision DESC", limit=1)
    unchanged = bool(latest) and latest[0]["content_id"] == _content_id(requests)
    revision = (latest[0]["revision"] if latest else 0) + (not unchanged)
    return Plan(
        requests.name, revision, len(requests.outcomes), counts, key | {"revision": revision}
    )


def _content_id(requests: "Requests") -> str:
    return content_id(
        requests.text,
        requests.analyses,
        [[each.key, each.family_names] for each in requests.outcomes],
    )


def _record(requests: "Requests", key: Row) -> None:
    from texsel.spec.sweeps import as_number

    described = {
        "owner": user(),
        "experiment": requests.name,
        "yaml_lines": requests.text.split("\n"),
        "method_versions": requests.graph.methods,
        "content_id": _content_id(requests),
        "arm_count": len(requests.outcomes),
        "submitted": runs.now(),
    }
    _insert(Experiment, [key | described])
    labels = {i: name for each in requests.outcomes for i, name in each.family_names.items()}
    _insert(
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
    _insert(Arm, arms)
    _insert(Arm.Factor, factors)
    numbered = enumerate(requests.analyses, 1)
    _insert(Experiment.Subject, (key | row | {"subject_number": n} for n, row in numbered))
