"""Real accounts on MySQL. Each refusal must come from the server."""

import json
import os
import uuid
from contextlib import closing

import pymysql
import pytest

import texsel
from tests.conftest import unavailable
from tests.samples import output, python, write_experiment
from texsel import tables
from texsel.db import drivers, session
from texsel.db.address import parse_address
from texsel.errors import TexselError
from texsel.lab.lineage import Lineage

PASSWORD = "it's \\ 100% é"


@pytest.fixture
def people(cli, monkeypatch, tmp_path):
    """The URL of each person, in a new lab."""
    server = os.environ.get("TEXSEL_TEST_MYSQL") or unavailable("TEXSEL_TEST_MYSQL is not set")
    tag, host = uuid.uuid4().hex[:12], server.rpartition("@")[2]
    database = f"texsel_test_{tag}"
    urls = {"owner": f"{server}/{database}"}
    monkeypatch.setenv("TEXSEL_STORE", str(tmp_path / "store"))
    monkeypatch.setenv("TEXSEL_NEW_PASSWORD", PASSWORD)
    cli("db", "create", "--lab", urls["owner"])
    for name, role in {"ada": "member", "bob": "member", "rae": "reader", "pi": "admin"}.items():
        cli("db", "add-user", f"{name}.{tag}", "--role", role)
        urls[name] = f"mysql://{name}.{tag}@{host}/{database}"
    owner = drivers.pymysql_link(parse_address().place)
    monkeypatch.setenv("TEXSEL_PASSWORD", PASSWORD)
    yield urls
    session.close()
    with closing(owner), owner.cursor() as cursor:
        cursor.execute(f"DROP DATABASE {database}")
        for name in "ada", "bob", "rae", "pi":
            cursor.execute(f"DROP USER `{name}.{tag}`")
        for role in "reader", "member", "admin":
            cursor.execute(f"DROP ROLE texsel_{role}@{database}")


@pytest.fixture
def cli(cli):
    """Each command connects afresh, as it would in a process of its own."""
    return lambda *arguments: session.close() or cli(*arguments)


def account(url):
    return parse_address(url).place.user


def refusals(url, *statements):
    """The server's error numbers, through a driver with no texsel around it."""
    server, numbers = parse_address(url).place, set()
    with closing(drivers.pymysql_link(server)) as link:
        link.select_db(server.database)
        for statement in statements:
            with pytest.raises(pymysql.Error) as refused:
                link.cursor().execute(statement)
            numbers.add(refused.value.args[0])
    return numbers


def test_two_members_share_an_overlap_and_each_role_can_do_no_more_than_its_own(
    people, folder, cli, monkeypatch
):
    code = """
import json, sys, texsel
texsel.connect()
print("ready", flush=True)
open(sys.argv[2]).read()
print(json.dumps(texsel.populate(texsel.submit(sys.argv[1]))))
"""
    members = []
    for name, seeds in {"ada": [0, 1], "bob": [1, 2]}.items():
        changes = {"models__net__seed": "$seed", "sweep": {"seed": seeds}}
        file = write_experiment(folder, f"{name}.yaml", **changes)
        os.mkfifo(folder / name)
        members.append(python(code, file, folder / name, TEXSEL_LAB=people[name]))
    assert [each.stdout.readline() for each in members] == ["ready\n"] * 2
    for name in "ada", "bob":
        (folder / name).write_text("go")
    assert sum(sum(json.loads(output(each)).values()) for each in members) == 3 + 3 * 7

    query = "SELECT owner, experiment, count(*) AS n FROM layer_stats GROUP BY 1, 2 ORDER BY 1"
    shown = json.loads(cli("sql", query, "--format", "json", "--lab", people["rae"]))
    assert [list(row.values()) for row in shown] == [
        [account(people[name]), "tiny", 4] for name in ("ada", "bob")
    ]
    assert cli("status").count("complete") == 2
    assert "Run (" in cli("why", "tiny", "--owner", account(people["ada"]))

    keys = {t.full_table_name: t.primary_key[0] for t in Lineage().tables.values()}
    for who, statement in (
        ("ada", "DELETE FROM {0}"),
        ("ada", "UPDATE {0} SET {1} = {1}"),
        ("pi", "DROP TABLE {0}"),
        ("rae", "INSERT INTO {0} SELECT * FROM {0}"),
    ):
        assert refusals(people[who], *(statement.format(*each) for each in keys.items())) == {1142}
    mine = f"owner = '{account(people['ada'])}'"
    revision = "SELECT experiment_id, 2, {}, experiment, '[]', '{{}}', content_id, 0, submitted"
    forbidden = (
        "REPLACE INTO run SELECT * FROM run",
        "TRUNCATE __layer_stats__family",
        "ALTER TABLE run ADD x int",
        "CREATE TABLE x (x int)",
        "DROP VIEW layer_stats",
        "DROP TRIGGER own_arm",
        "INSERT INTO lab VALUES ('x', 99)",
        f"INSERT INTO experiment {revision.format('owner')} FROM experiment WHERE {mine}",
        f"INSERT INTO experiment {revision.format(repr(account(people['bob'])))} FROM experiment "
        f"WHERE {mine}",
        "INSERT INTO arm__factor SELECT experiment_id, revision, arm_number, 'x', 'y', NULL "
        f"FROM arm JOIN experiment USING (experiment_id, revision) WHERE {mine}",
    )
    assert refusals(people["bob"], *forbidden) == {1142}
    for who, command in (
        ("rae", ["submit", folder / "ada.yaml"]),
        ("ada", ["retract", "tiny", "--yes"]),
    ):
        with pytest.raises(SystemExit, match="the server does not let your account"):
            cli(*command, "--lab", people[who])
    with pytest.raises(SystemExit, match="server's owner"):
        cli("db", "add-user", account(people["ada"]), "--role", "admin", "--lab", people["ada"])

    cli("export", "-o", "ada.zip", "--lab", people["ada"])
    cli("retract", "tiny", "--yes", "--owner", account(people["ada"]), "--lab", people["pi"])
    assert len(tables.LayerStats()) == 4 and len(tables.Experiment()) == 1
    assert "7 new results" in cli("import", "ada.zip", "--lab", people["ada"])
    assert "0 damaged" in cli("verify") and "Deleted" in cli("gc")


def test_roles_change_and_accounts_need_tls(people, cli, monkeypatch):
    ada = parse_address(people["ada"]).place
    plain = {"host": ada.host, "port": ada.port, "user": ada.user, "ssl_disabled": True}
    with pytest.raises(pymysql.OperationalError, match="Access denied"):
        pymysql.connect(**plain, password=PASSWORD.encode())
    monkeypatch.delenv("TEXSEL_PASSWORD")
    cli("db", "create")
    assert "keeps its" in cli("db", "add-user", ada.user, "--role", "reader", "--no-require-tls")
    pymysql.connect(**plain, password=PASSWORD.encode()).close()
    assert "an admin" in cli("db", "add-user", account(people["pi"]), "--reset-password")
    cli("db", "remove-user", account(people["bob"]))
    assert cli("db", "users").split()[-5::2] == ["reader", "admin", "reader"]
    with pytest.raises(SystemExit, match="letters, digits"):
        cli("db", "add-user", "x'; DROP USER root")
    monkeypatch.setenv("TEXSEL_PASSWORD", PASSWORD)
    assert refusals(people["ada"], "INSERT INTO run SELECT * FROM run") == {1142}
    with pytest.raises(TexselError, match="and to add you"):
        texsel.connect(people["bob"])


def test_a_client_can_demand_tls_and_a_certificate(own_mysql, cli):
    lab, trusted = f"{own_mysql.url}/lab", own_mysql.data / "ca.pem"
    ask = "sql", "SHOW STATUS LIKE 'Ssl_version'", "--lab"
    for demand in "require", f"verify-ca&sslrootcert={trusted}":
        assert "TLSv1" in cli(*ask, f"{lab}?sslmode={demand}")
    for demand in (
        f"verify-ca&sslrootcert={own_mysql.data / 'client-cert.pem'}",
        f"verify-full&sslrootcert={trusted}",  # MySQL's own certificate names no host
    ):
        with pytest.raises(SystemExit, match="certificate"):
            cli(*ask, f"{lab}?sslmode={demand}")
    own_mysql.kill()
    own_mysql.start("--tls-version=")
    assert "TLSv1" not in cli(*ask, lab)
    with pytest.raises(SystemExit, match="SSL is required"):
        cli(*ask, f"{lab}?sslmode=require")
