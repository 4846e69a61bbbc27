"""The rows of the flat views, for one revision of one experiment."""

from texsel.db import session
from texsel.lab.scope import needed_by
from texsel.tables.base import Row, Run
from texsel.tables.views import select_revision

_ORDER = {
    "layer_stats": "arm_number, depth",
    "family_stats": "arm_number, depth, family",
    "own_stats": "arm_number, depth, figure",
    "factors": "arm, factor",
    "findings": "subject_number, term_number",
    "latents": "arm_number, layer, unit",
    "claims": "test_number",
}


def view_rows(view: str, experiment: Row) -> list[Row]:
    connection = session.current().connection
    query = select_revision(view, connection.adapter.quote_identifier(connection.server.schema))
    arguments = experiment["experiment_id"], experiment["revision"]
    cursor = connection.query(f"{query} ORDER BY {_ORDER[view]}", arguments, as_dict=True)
    return [dict(row) for row in cursor]


def runs_behind(experiment: Row) -> list[Row]:
    made = [(t & keys).proj(run_id=t.run_column) for t, keys in needed_by(experiment).items()]
    runs = {run["run_id"]: run for each in made for run in (Run & each).to_dicts()}
    return [runs[each] for each in sorted(runs)]
