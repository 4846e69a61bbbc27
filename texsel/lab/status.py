"""How far each experiment has come, and what is running or has failed."""

from dataclasses import dataclass
from typing import Any

from texsel.db import session
from texsel.db.guards import dj
from texsel.lab.opening import ensure_connected
from texsel.lab.scope import latest_revisions, needed_by
from texsel.spec.methods import VERSIONS
from texsel.tables import (
    Analysis,
    Arm,
    Experiment,
    Finding,
    Layer,
    LayerStats,
    Model,
    TextureFamily,
)
from texsel.tables.base import Row

_SUBJECTS = {Model: "architecture", TextureFamily: "family", Analysis: "analysis_method"}


@dataclass(frozen=True)
class Status:
    lab: str
    experiments: list[Row]
    tables: list[Row]
    jobs: list[Row]  # running or failed


def status() -> Status:
    """The state of each experiment's latest revision."""
    ensure_connected()
    tables, jobs = [], []
    for table, needed in needed_by(latest_revisions().proj()).items():
        done = len(needed & table.proj())
        tables.append({"table": table.__name__, "done": done, "missing": len(needed) - done})
        jobs += _jobs(table(), needed)
    return Status(str(session.current().address.place), _experiments(), tables, jobs)


def _jobs(table: Any, needed: Any) -> list[Row]:
    failed = table.jobs.errors.restrict(needed - table.proj(), semantic_check=False)
    described = []
    for state, found in ("running", table.jobs & table.running()), ("failed", failed):
        for row in found.proj("user", "host", "pid", "error_message").to_dicts():
            described.append(
                {"table": table.class_name, "job": _subject(row), "state": state}
                | {"user": row["user"].partition("@")[0], "host": row["host"], "pid": row["pid"]}
                | {"error": row["error_message"]}
            )
    return described


def _subject(job: Row) -> str:
    """What it works on, with the start of that thing's id."""
    table, name = next((t, name) for t, name in _SUBJECTS.items() if t.primary_key[0] in job)
    key = {column: job[column] for column in table.primary_key}
    names = *(table & key).to_arrays(name), job[table.primary_key[0]][:8], job.get("layer")
    return " ".join(filter(None, names))


def _experiments() -> list[Row]:
    layers = Arm.proj("model_id", "readout_id", "stats_id") * Layer.proj()
    counted = {
        "arms": Arm.proj(),
        "layers": layers,
        "done": layers & LayerStats.proj(),
        "analyses_left": Experiment.Subject - Finding.proj(),
    }
    latest = latest_revisions().proj("owner", "experiment", "method_versions", "arm_count")
    rows = latest.to_dicts(order_by=("owner", "experiment"))
    for name, counted_rows in counted.items():
        # One by one, since a join of aggregates would drop an experiment that has no such rows.
        counts = dj.U("experiment_id", "revision").aggr(counted_rows & latest.proj(), n="count(*)")
        found = {each["experiment_id"]: each["n"] for each in counts.to_dicts()}
        for row in rows:
            row[name] = found.get(row["experiment_id"], 0)
    return [
        {name: row[name] for name in ("owner", "experiment", "revision", "arms", "layers", "done")}
        | {"state": _state(row)}
        for row in rows
    ]


def _state(experiment: Row) -> str:
    versions = experiment["method_versions"].items()
    if any(version > VERSIONS.get(method, 0) for method, version in versions):
        return "needs a newer texsel"
    if any(version < VERSIONS[method] for method, version in versions):
        return "superseded: run it again"
    if experiment["arms"] < experiment["arm_count"]:
        return "arms were deleted: run it again"
    complete = experiment["done"] == experiment["layers"] and not experiment["analyses_left"]
    return "complete" if complete else "incomplete"
