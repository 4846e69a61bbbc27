"""Every released format opens whole.

Each zip in data/ is a lab that the release itself wrote: `pg_dump --inserts` and `mysqldump` of the
database `fixture`, the store, the inputs, and some figures. Add one for each new format.
"""

import json
import shutil
from pathlib import Path

import pytest

import texsel
from tests.db.servers import replay
from texsel.db import session
from texsel.db.address import Server, parse_address
from texsel.db.reading import read_only
from texsel.lab.opening import FORMAT_VERSION
from texsel.tables import Lab


def restore(old):
    if isinstance(parse_address().place, Server):
        replay(filter(str.strip, (old / "mysql.sql").read_text().split(";\n")))
    else:
        replay([(old / "postgresql.sql").read_text()])
    shutil.copytree(old / "store", parse_address().store, dirs_exist_ok=True)


@pytest.mark.parametrize(
    "stored", sorted(Path(__file__).parent.glob("data/format-*.zip")), ids=lambda path: path.stem
)
def test_a_lab_of_a_released_format_opens_whole(new_lab, tmp_path, stored):
    shutil.unpack_archive(stored, old := tmp_path / "old")
    restore(old)
    texsel.connect()
    assert Lab.fetch1("format_version") == FORMAT_VERSION
    expected = [tuple(row) for row in json.loads((old / "layer_stats.json").read_text())]
    query = "SELECT arm, layer, pmi, lifetime FROM layer_stats ORDER BY owner, arm_number"
    assert read_only(session.current(), query)[1] == expected
    assert texsel.verify().files > 20 and not texsel.verify().damaged
    assert texsel.write_report("old").exists() and texsel.why("old")["Training"]

    computed = texsel.populate(texsel.submit(old / "inputs/old.yaml"))
    assert {table for table, jobs in computed.items() if jobs} <= {"LayerStats", "Finding"}
    assert set(read_only(session.current(), query)[1]) == set(expected)
