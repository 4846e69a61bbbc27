"""Writing a report: one self-contained HTML file, with its figures and numbers beside it."""

import json
import re
from contextlib import suppress
from pathlib import Path

from texsel.digests import content_id, file_sha256
from texsel.lab.opening import ensure_connected
from texsel.lab.results import runs_behind, view_rows
from texsel.lab.scope import find_experiment
from texsel.memos import source_id
from texsel.tables import Experiment
from texsel.tables.base import Row
from texsel.tables.views import VIEWS


def write_report(
    experiment: str | None = None,
    folder: str | Path | None = None,
    *,
    owner: str | None = None,
    revision: int | None = None,
) -> Path:
    """Write an experiment's report to `folder`, by default `NAME-report`, and return the page."""
    ensure_connected()
    return write_revision(find_experiment(experiment, owner, revision), folder)


def write_revision(key: Row, folder: str | Path | None) -> Path:
    """Files that this code drew from these very rows are left as they are."""
    experiment = (Experiment & key).fetch1()
    out = Path(folder or default_folder(experiment["experiment"]))
    rows = [experiment, runs_behind(key), *(view_rows(name, key) for name in VIEWS)]
    shown, note = content_id(repr(rows), source_id(Path(__file__).parent)), out / ".texsel-report"
    with suppress(OSError, ValueError, KeyError, TypeError):
        if all(file_sha256(out / n) == sha for n, sha in json.loads(note.read_bytes())[shown]):
            return out / "report.html"
    from texsel.report.drawing import draw_report

    files = [(str(path.relative_to(out)), file_sha256(path)) for path in draw_report(key, out)]
    note.write_text(json.dumps({shown: files}))
    return out / "report.html"


def default_folder(experiment: str) -> str:
    """A name that is safe as one path component, and that no other experiment's name gives."""
    safe = re.sub(r"[^\w.-]+", "-", experiment).strip(".-")[:48]
    return (
        f"{safe}-report"
        if safe == experiment
        else f"{safe or 'texsel'}-{content_id(experiment)[:6]}-report"
    )
