"""Every test that takes `lab` runs on the embedded PostgreSQL and on MySQL."""

import os
import shutil
import uuid
from unittest.mock import patch

import pytest

import texsel
from tests.conftest import unavailable
from tests.db.servers import OwnMySQL, mysqld, replay
from texsel.db import session
from texsel.report import style
from texsel.tables.views import create_views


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


def new_database():
    return f"texsel_test_{uuid.uuid4().hex[:12]}"


@pytest.fixture(scope="session")
def empty_mysql_lab():
    """The statements that make one, in a database called `fixture`. Replaying them is quicker."""
    name = new_database()
    with patch.dict(os.environ, TEXSEL_STORE=""):
        texsel.connect(f"{os.environ['TEXSEL_TEST_MYSQL']}/{name}")
    cursor = session.current().connection._conn.cursor()

    def ask(statement):
        cursor.execute(statement)
        return cursor.fetchall()

    ask(f"USE {name}")
    statements = ["SET foreign_key_checks = 0"]
    for table, _ in ask("SHOW FULL TABLES WHERE table_type = 'BASE TABLE'"):
        statements.append(ask(f"SHOW CREATE TABLE `{table}`")[0][1])
        if rows := [cursor.mogrify("%s", [row]) for row in ask(f"SELECT * FROM `{table}`")]:
            statements.append(f"INSERT INTO `{table}` VALUES {', '.join(rows)}")
    ask(f"DROP DATABASE {name}")
    session.close()
    statements += create_views(f"`{name}`", "mysql")
    return [each.replace(name, "fixture") for each in statements]


@pytest.fixture(params=["postgresql", "mysql"])
def new_lab(request, tmp_path, monkeypatch):
    """TEXSEL_LAB names a lab that does not exist yet."""
    database = new_database()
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
def lab(new_lab, request):
    """An empty lab, connected."""
    if "://" in new_lab:
        replay(request.getfixturevalue("empty_mysql_lab"))
    else:
        shutil.copytree(request.getfixturevalue("empty_embedded_lab"), new_lab)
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
