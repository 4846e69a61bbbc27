"""An experiment with its ancestry as one zip file, and its way into another lab.

`texsel.json` has the format's version and the roots, `tables/NAME.jsonl` one row on each line, and
`files/SHA256` each image, file of weights or safetensors file that a row names.
"""

import json
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from texsel import progress, tables
from texsel.db import session
from texsel.db.guards import dj
from texsel.db.roots import note_root, noted_root
from texsel.db.store import StoredArrays
from texsel.digests import is_hash
from texsel.errors import InputError
from texsel.lab.lineage import Key, Lineage, Rows, plain
from texsel.lab.opening import FORMAT_VERSION, ensure_connected
from texsel.lab.request_rows import insert_missing
from texsel.lab.scope import find_experiment, own_revision, revision_for
from texsel.tables.base import Row, files_of, store, user

MAX_ROW_BYTES = 2**31  # over all the tables of an archive
_DAMAGED = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    KeyError,
    ValueError,
    TypeError,
    RecursionError,
    dj.errors.IntegrityError,
)


@dataclass(frozen=True)
class Imported:
    experiment: str
    revision: int
    new: int  # results that the lab gained
    known: int  # results that it had, with the same bytes
    conflicts: int  # results that it had with other bytes, and has kept
    left_out: int  # results that came from the archive's side of a conflict


def export_experiment(
    experiment: str | None,
    file: str | Path,
    *,
    owner: str | None = None,
    revision: int | None = None,
) -> Path:
    """Write one revision, by default the latest, with all its inputs and results so far."""
    ensure_connected()
    key, target = find_experiment(experiment, owner, revision), Path(file)
    if target.exists():
        raise InputError(f"{target} exists. Remove it, or name another file.")
    if not target.parent.is_dir():
        raise InputError(f"There is no folder {target.parent}.")
    found = Lineage().of_experiments(key)
    notes = {set_id: noted_root(store(), set_id) for (set_id,) in found["StimulusSet"]}
    roots = {set_id: root | {"folder": ""} for set_id, root in notes.items() if root}
    files = sorted(_files(found) | {root["manifest"] for root in roots.values()})
    with (
        TemporaryDirectory(dir=target.parent, prefix=".texsel-") as scratch,
        progress.bar("Exporting", len(files), "file") as bar,
    ):
        with zipfile.ZipFile(Path(scratch, "archive"), "w") as archive:
            archive.writestr(
                "texsel.json", json.dumps({"format_version": FORMAT_VERSION, "roots": roots})
            )
            for name, rows in found.items():
                lines = "".join(json.dumps(plain(rows[each])) + "\n" for each in sorted(rows))
                archive.writestr(f"tables/{name}.jsonl", lines, zipfile.ZIP_DEFLATED)
            for sha256 in files:
                with store().checked_file(sha256, "A stored file") as path:
                    archive.write(path, f"files/{sha256}")
                bar.update()
        Path(scratch, "archive").rename(target)
    return target


def import_experiment(file: str | Path, name: str | None = None) -> Imported:
    """Merge an archive into the lab, as your own experiment. All of it is recorded, or none.

    It becomes a revision of an experiment that you have only if you give that `name`.
    """
    ensure_connected()
    try:
        with zipfile.ZipFile(file) as archive:
            return _merge(archive, Lineage(), name)
    except InputError:
        raise
    except _DAMAGED as error:
        cause = str(error).partition("\n")[0][:200]
        raise InputError(
            f"{file} is not a whole texsel archive ({cause}). Export it again."
        ) from None


def _merge(archive: zipfile.ZipFile, lineage: Lineage, name: str | None) -> Imported:
    found, connection = _read_rows(archive, lineage), session.current().connection
    roots = json.loads(archive.read("texsel.json"))["roots"]
    manifests = {root["manifest"] for root in roots.values()}
    if not all(map(is_hash, [*roots, *manifests])):
        raise ValueError("an id is not a hash")
    missing = store().lacking(sorted(_files(found) | manifests))
    with progress.bar("Importing", len(missing), "file") as bar:
        for sha256 in missing:
            with archive.open(f"files/{sha256}") as member:
                store().put_stream(
                    member, sha256, f"{archive.filename} is damaged. Export it again."
                )
            bar.update()
    with connection.locks.alone("store"), connection.transaction:
        counts = _leave_out_conflicts(found, lineage)
        store().require(_files(found))
        name, revision = _adopt(found, name)
        for set_id, root in roots.items():
            if not noted_root(store(), set_id):
                note_root(store(), set_id, root | {"folder": ""})
        for table, rows in found.items():
            if rows:
                insert_missing(lineage.tables[table], rows.values())
    return Imported(name, revision, **counts)


def _files(found: Rows) -> set[str]:
    return {each for rows in found.values() for r in rows.values() for each in files_of(r).values()}


def _read_rows(archive: zipfile.ZipFile, lineage: Lineage) -> Rows:
    members = {each.filename: each for each in archive.infolist() if each.filename[:6] != "files/"}
    if sum(each.file_size for each in members.values()) > MAX_ROW_BYTES:
        raise InputError(f"The archive's tables are over {MAX_ROW_BYTES >> 30} GiB. Export less.")
    if (version := json.loads(archive.read("texsel.json"))["format_version"]) > FORMAT_VERSION:
        raise InputError(
            f"This archive has format {version}, and this texsel reads up to format "
            f"{FORMAT_VERSION}. Upgrade texsel; the lab was not changed."
        )
    found: Rows = {}
    for name, table in lineage.tables.items():
        member = f"tables/{name}.jsonl"
        rows = map(json.loads, archive.read(member).splitlines() if member in members else ())
        found[name] = {
            lineage.key(name, row): _typed(row, table.heading.attributes) for row in rows
        }
    if len(found["Experiment"]) != 1:
        raise ValueError("it must hold one experiment")
    return found


def _typed(row: Row, columns: dict[str, Any]) -> Row:
    """Ids become paths and parts of queries, so each must be a hash and nothing else."""
    if row.keys() != set(columns):
        raise ValueError(f"a row has other columns than {', '.join(columns)}")
    ids = [value for name, value in row.items() if name.endswith("_id") and value is not None]
    if not all(map(is_hash, [*ids, *files_of(row).values()])):
        raise ValueError("an id is not a hash")
    row |= {
        n: bool(v) for n, v in row.items() if columns[n].type == "boolean"
    }  # MySQL's are 0 or 1
    return row | {n: StoredArrays(v, store()) for n, v in row.items() if n.endswith("_arrays")}


def _leave_out_conflicts(found: Rows, lineage: Lineage) -> dict[str, int]:
    """The lab keeps its own results, and takes none that came from other bytes than those."""
    counts = dict.fromkeys(["new", "known", "conflicts", "left_out"], 0)
    foreign: dict[str, set[Key]] = {name: set() for name in found}
    bases: dict[Key, set[Key]] = {}
    for model_id, base_id in found["Model.Base"]:
        bases.setdefault((model_id,), set()).add((base_id,))
    for table in tables.COMPUTED:
        name, width = table.__name__, len(table.primary_key)
        theirs = _by_master(
            lineage, name, {n: found[n].values() for n in [name, *lineage.parts(name)]}
        )
        own = {n: lineage.fetch(n, table.primary_key, theirs) for n in [name, *lineage.parts(name)]}
        ours, dropped = _by_master(lineage, name, own), set()
        for key in sorted(theirs, key=lambda key: len(bases.get(key, ()))):
            if key in ours:
                outcome = "known" if _bytes(ours[key]) == _bytes(theirs[key]) else "conflicts"
            else:
                sources = [
                    (link, row) for part, row in theirs[key] for link in lineage.parents[part]
                ]
                tainted = any(link.target(row) in foreign[link.table] for link, row in sources)
                below = name == "Training" and bases.get(key, set()) & foreign[name]
                outcome = "left_out" if tainted or below else "new"
            counts[outcome] += 1
            if outcome in ("conflicts", "left_out"):
                foreign[name].add(key)
            if outcome != "new":
                dropped.add(key)
        for each in name, *lineage.parts(name):
            found[each] = {
                key: row for key, row in found[each].items() if key[:width] not in dropped
            }
    return counts


def _by_master(lineage: Lineage, master: str, rows: dict) -> dict[Key, list[tuple[str, Row]]]:
    grouped: dict[Key, list[tuple[str, Row]]] = {}
    for name, members in rows.items():
        for row in members:
            grouped.setdefault(lineage.key(master, row), []).append((name, row))
    return grouped


def _bytes(result: list[tuple[str, Row]]) -> list[str]:
    return sorted(sha256 for _, row in result for sha256 in files_of(row).values())


def _adopt(found: Rows, asked: str | None) -> tuple[str, int]:
    """Make the experiment your next revision of its name, unless your latest is the same."""
    (experiment,) = found["Experiment"].values()
    name = experiment["experiment"] if asked is None else asked
    if not (0 < len(name) <= 200 and name.isprintable()):
        raise InputError("A name is 1 to 200 characters of plain text.")
    key = revision_for(name, experiment["content_id"])
    if asked is None and own_revision(name) not in (None, key):
        raise InputError(
            f"You have another experiment named '{name}'. Give --name a new name, or that one "
            "to make this its next revision."
        )
    experiment |= {"owner": user(), "experiment": name}
    for rows in found.values():
        for row in rows.values():
            if "experiment_id" in row:
                row |= key
    return name, key["revision"]
