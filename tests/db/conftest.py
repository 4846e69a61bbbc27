"""Every test that takes `lab` runs on the embedded PostgreSQL and on MySQL."""

import os
import shutil
import uuid

import pytest

import texsel
from tests.conftest import unavailable
from tests.db.servers import OwnMySQL, mysqld
from texsel.db import session
from texsel.report import style


@pytest.fixture(autouse=True)
def _quick_fonts(monkeypatch):
    """Embedding editable fonts is half of a report's time. The demo's test still does it."""
    monkeypatch.setitem(style.SETTINGS, "pdf.fonttype", 3)


@pytest.fixture(scope="session")
def empty_embedded_lab(tmp_path_factory):
    folder = tmp_path_factory.mktemp("template") / "lab"
    texsel.connect(folder)
    session.close()
    return folder


@pytest.fixture(params=["postgresql", "mysql"])
def new_lab(request, tmp_path, monkeypatch):
    """TEXSEL_LAB names a lab that does not exist yet."""
    database = f"texsel_test_{uuid.uuid4().hex[:12]}"
    if request.param == "postgresql":
        address = str(tmp_path / "my lab")
    elif server := os.environ.get("TEXSEL_TEST_MYSQL"):
        address = f"{server}/{database}"
        monkeypatch.setenv("TEXSEL_STORE", str(tmp_path / "my store"))
    else:
        unavailable("TEXSEL_TEST_MYSQL names no server")
    monkeypatch.setenv("TEXSEL_LAB", address)
    yield address
    session.close()
    if request.param == "mysql":
        from texsel.db.address import parse_address

        opened = session.open_session(parse_address(address))
        opened.connection.query(f"DROP DATABASE IF EXISTS {database}")
        session.close()


@pytest.fixture
def lab(new_lab, empty_embedded_lab):
    """An empty lab, connected."""
    if "://" not in new_lab:
        shutil.copytree(empty_embedded_lab, new_lab)
    texsel.connect()
    return session.current()


@pytest.fixture
def sql(lab):
    from texsel.db.reading import read_only

    def ask(query):
        columns, rows = read_only(lab, query)
        return [dict(zip(columns, row, strict=True)) for row in rows]

    return ask


@pytest.fixture
def own_mysql(tmp_path):
    server = OwnMySQL(tmp_path, mysqld())
    server.start()
    yield server
    session.close()
    server.kill()
