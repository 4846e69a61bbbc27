"""How far each experiment has come, and what is running or has failed."""

from dataclasses import dataclass

from texsel.db import session
from texsel.lab.opening import ensure_connected
from texsel.lab.scope import latest_revisions, needed_by
from texsel.spec.methods import VERSIONS
from texsel.tables import Arm, Experiment, Finding, Layer, LayerStats
from texsel.tables.base import Row


@dataclass(frozen=True)
class Status:
    lab: str
    experiments: list[Row]
    tables: list[Row]
    jobs: list[Row]  # running or failed


def status() -> Status:
    """The state of each experiment's latest revision."""
    ensure_connected()
    latest = latest_revisions()
    tables, jobs = [], []
    for table, needed in needed_by(latest.proj()).items():
        done = len(needed & table.proj())
        tables.append({"table": table.__name__, "done": done, "missing": len(needed) - done})
        failed = table.jobs.errors.restrict(needed, semantic_check=False).to_dicts()
        for state, rows in ("running", table().running()), ("failed", failed):
            jobs += [_job(table.__name__, state, row) for row in rows]
    return Status(str(session.current().address.place), _experiments(), tables, jobs)


def _job(table: str, state: str, row: Row) -> Row:
    who = {"user": row["user"].partition("@")[0], "host": row["host"], "pid": row["pid"]}
    return {"table": table, "state": state} | who | {"error": row["error_message"]}


def _experiments() -> list[Row]:
    layers = Arm.proj("model_id", "readout_id", "stats_id") * Layer.proj()
    unfound = Experiment.Subject - Finding.proj()
    counted = {
        "arms": (Arm, "arm_number"),
        "layers": (layers, "layer"),
        "done": (layers & LayerStats.proj(), "layer"),
        "analyses_left": (unfound, "subject_number"),
    }
    rows = latest_revisions().proj("owner", "experiment", "method_versions", "arm_count")
    for name, (counted_rows, column) in counted.items():
        rows *= Experiment.aggr(counted_rows, **{name: f"count({column})"})
    return [
        {name: row[name] for name in ("owner", "experiment", "revision", "arms", "layers", "done")}
        | {"state": _state(row)}
        for row in rows.to_dicts(order_by=("owner", "experiment"))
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
