"""A study's report: the claims of all its experiments, and a report for each."""

from pathlib import Path
from typing import TYPE_CHECKING

from texsel.lab.opening import ensure_connected
from texsel.lab.results import view_rows
from texsel.lab.scope import own_revision
from texsel.report import claims
from texsel.report.page import default_folder, write_revision
from texsel.report.tabular import save_records
from texsel.report.templates import render
from texsel.stimuli.sources import make_output_folder
from texsel.tables.base import Row

if TYPE_CHECKING:
    from texsel.spec.sweeps import Arm

_COLUMNS = "claim_number figure claim term test above below estimate low high p"


def write_study(
    study: str | Path,
    folder: str | Path | None = None,
    *,
    preset: str | None = None,
    owner: str | None = None,
) -> Path:
    """Report on a folder of experiments from the rows that the lab has, and return the page."""
    from texsel.spec.studies import read_study

    ensure_connected()
    name = "-".join(filter(None, [Path(study).resolve().name, preset]))
    out = Path(folder or default_folder(name))
    experiments = read_study(Path(study), preset)
    make_output_folder(out)
    rows: list[Row] = []
    links: dict[str, str | None] = {}
    for first, *_ in experiments:
        experiment = first.experiment.name
        key = own_revision(experiment, owner)
        rows += view_rows("claims", key) if key else _never_submitted(first)
        links[experiment] = None
        if key and view_rows("layer_stats", key):
            page = write_revision(key, out / default_folder(experiment))
            links[experiment] = page.relative_to(out).as_posix()
    (out / "claims.csv").unlink(missing_ok=True)
    if rows:
        save_records(out / "claims.csv", rows)
    html = render("study.html", name=name, claims=claims.by_claim(rows), links=links)
    (out / "report.html").write_text(html, encoding="utf-8")
    return out / "report.html"


def _never_submitted(arm: "Arm") -> list[Row]:
    """Rows like those of the `claims` view, from the file alone."""
    from texsel.spec.claims import claimed_terms

    rows = []
    for analysis, columns in claimed_terms(arm):
        row: Row = {"experiment": arm.experiment.name, "analysis": analysis, "subject": analysis}
        row |= {name: columns.get(name, columns.get(f"claim_{name}")) for name in _COLUMNS.split()}
        rows.append(row | {"verdict": "not run"})
    return rows
