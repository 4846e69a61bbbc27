"""How far each experiment has come, and what is running or has failed."""

from dataclasses import dataclass
from typing import Any

from texsel.db import session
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
    arms, tables, jobs = _arms(), [], []
    for table, needed in needed_by(latest_revisions().proj()).items():
        if table is LayerStats:  # the largest by far, and counted already
            requests = {stats_id: counts for _, stats_id, *counts in arms}.values()
            wanted, done = (sum(each[i] for each in requests) for i in (0, 1))
        else:
            ((wanted, done),) = _query(
                f"SELECT count(*), count({table.run_column}) FROM ({needed.make_sql()}) n "
                f"LEFT JOIN {table.full_table_name} USING ({', '.join(table.primary_key)})"
            )
        tables.append({"table": table.__name__, "done": done, "missing": wanted - done})
        jobs += _jobs(table(), needed)
    return Status(str(session.current().address.place), _experiments(arms), tables, jobs)


def _query(query: str) -> list[tuple[Any, ...]]:
    return list(session.current().connection.query(query))


def _arms() -> list[tuple[Any, ...]]:
    """Each arm's experiment and request, with how many layers it has, and how many are done."""

    def counted(table: Any, name: str, key: str) -> str:
        counts = f"SELECT {key}, count(*) AS {name} FROM {table.full_table_name} GROUP BY {key}"
        return f"LEFT JOIN ({counts}) of_{name} USING ({key})"

    return _query(f"""SELECT experiment_id, stats_id, COALESCE(layers, 0), COALESCE(done, 0)
        FROM {Arm.full_table_name}
        JOIN ({latest_revisions().proj().make_sql()}) latest USING (experiment_id, revision)
        {counted(Layer, "layers", "model_id, readout_id")}
        {counted(LayerStats, "done", "model_id, readout_id, stats_id")}""")


def _jobs(table: Any, needed: Any) -> list[Row]:
    if not table.jobs:
        return []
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


def _experiments(arms: list[tuple[Any, ...]]) -> list[Row]:
    latest = latest_revisions().proj("owner", "experiment", "method_versions", "arm_count")
    subjects = Experiment.Subject & latest.proj()
    unfound = set((subjects - Finding.proj()).to_arrays("experiment_id"))
    rows = {
        row["experiment_id"]: row | {"arms": 0, "layers": 0, "done": 0}
        for row in latest.to_dicts(order_by=("owner", "experiment"))
    }
    for experiment_id, _, layers, done in arms:
        if row := rows.get(experiment_id):  # unless it was retracted meanwhile
            row["arms"] += 1
            row["layers"] += layers
            row["done"] += done
    return [
        {name: row[name] for name in ("owner", "experiment", "revision", "arms", "layers", "done")}
        | {"state": _state(row, experiment_id in unfound)}
        for experiment_id, row in rows.items()
    ]


def _state(experiment: Row, analyses_left: bool) -> str:
    versions = experiment["method_versions"].items()
    if any(version > VERSIONS.get(method, 0) for method, version in versions):
        return "needs a newer texsel"
    if any(version < VERSIONS[method] for method, version in versions):
        return "superseded: run it again"
    if experiment["arms"] < experiment["arm_count"]:
        return "arms were deleted: run it again"
    complete = experiment["done"] == experiment["layers"] and not analyses_left
    return "complete" if complete else "incomplete"
