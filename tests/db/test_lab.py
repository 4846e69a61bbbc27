"""Opening a lab: its format, its store, and the embedded server."""

import os
import shutil
import stat
from urllib.parse import quote

import pytest

import texsel
from tests.conftest import unavailable
from tests.db.servers import crash_embedded, postmaster
from tests.samples import output, python, stored_file, write_experiment
from texsel.db import embedded, session
from texsel.errors import TexselError
from texsel.lab.opening import FORMAT_VERSION
from texsel.tables import Experiment, Lab

LAB_ID = "import texsel; texsel.connect(); print(texsel.tables.Lab.fetch1('lab_id'))"


@pytest.fixture
def home(tmp_path):
    """An embedded lab, under a path too long for a socket and full of what shells dislike."""
    folder = tmp_path / 'my "own" $labs, it\'s: é' / ("deep " * 20) / "lab"
    texsel.connect(folder)
    yield folder
    session.close()


def test_a_newer_format_is_refused(lab):
    assert Lab.fetch1("format_version") == FORMAT_VERSION
    Lab.update1(Lab.fetch1() | {"format_version": FORMAT_VERSION + 1})
    session.close()
    with pytest.raises(TexselError, match="Upgrade texsel"):
        texsel.connect()


def test_a_lab_refuses_a_store_that_is_not_its_own(lab, folder):
    texsel.submit(write_experiment(folder))
    session.close()
    shutil.rmtree(lab.address.store)
    with pytest.raises(TexselError, match="not this lab's store"):
        texsel.connect()


def test_a_shared_store_stays_shared_whatever_the_umask(lab):
    lab.address.store.chmod(0o2770)
    umask = os.umask(0o077)
    try:
        path = stored_file(lab, lab.store.put_bytes(b"data"))
    finally:
        os.umask(umask)
    assert [stat.S_IMODE(each.stat().st_mode) for each in (path.parent, path)] == [0o2770, 0o640]


def test_the_embedded_server_is_private_and_stops_with_its_last_user(home):
    server, sockets = postmaster(home), session.current().connection.server.host
    assert server.net_connections("inet") == []
    for folder in home, home / "postgres", home / "store", sockets:
        assert stat.S_IMODE(os.stat(folder).st_mode) == 0o700  # noqa: PTH116
    assert output(python(LAB_ID, TEXSEL_LAB=str(home))).strip() == Lab.fetch1("lab_id")
    assert postmaster(home) == server
    session.close()
    assert not (home / "postgres/data/postmaster.pid").exists()


def test_the_embedded_server_comes_back_after_a_crash(home):
    lab_id = Lab.fetch1("lab_id")
    crash_embedded(home)
    assert Lab.fetch1("lab_id") == lab_id


def test_a_copy_of_a_running_lab_is_a_lab_of_its_own(home, folder):
    shutil.copytree(home, folder / "copy")
    code = "import sys, texsel; texsel.submit(sys.argv[1])"
    output(python(code, write_experiment(folder), TEXSEL_LAB=str(folder / "copy")))
    assert not Experiment()


def test_a_lab_in_use_on_another_machine_is_refused(home):
    session.close()
    (home / "postgres/data/postmaster.pid").write_text("1\n")
    (home / "postgres/host").write_text("node17")
    with pytest.raises(TexselError, match="in use on node17"):
        texsel.connect(home)


def test_a_postgresql_url(home, folder):
    url = f"postgresql://texsel@{quote(session.current().connection.server.host, safe='')}/postgres"
    code = "import sys, texsel; texsel.submit(sys.argv[1])"
    environment = {"TEXSEL_LAB": url, "TEXSEL_STORE": str(home / "store")}
    output(python(code, write_experiment(folder), **environment))
    assert Experiment.fetch1("owner") == "texsel"


def test_root_without_user_namespaces_and_an_ordinary_user(tmp_path):
    if os.geteuid() != 0:
        unavailable("only root can change user")
    without = f"from texsel.db import embedded; embedded.IN_NAMESPACE = ('false',); {LAB_ID}"
    first = output(python(without, TEXSEL_LAB="root's lab"))
    assert (tmp_path / "root's lab/postgres/data").stat().st_uid != 0
    assert output(python(LAB_ID, TEXSEL_LAB="root's lab")) == first
    ordinary = python(f"{LAB_ID}; import os; assert os.geteuid()", prefix=embedded.AS_NOBODY)
    assert len(output(ordinary).strip()) == 32
