"""Inputs and events that broke similar tools, where no other test has them."""

from contextlib import closing, suppress

import pytest

import texsel
from tests.samples import write_experiment
from tests.unit.test_images import claiming_size
from texsel import tables
from texsel.db.guards import dj
from texsel.db.reading import read_only
from texsel.db.session import Session
from texsel.errors import InputError, TexselError
from texsel.tables import Stimulus

WRITES = [
    "INSERT INTO notes VALUES (2)",
    "UPDATE notes SET n = 2",
    "TRUNCATE TABLE notes",
    "CREATE TABLE copied AS SELECT * FROM notes",
    "CALL wipe()",
    "/* select */ DELETE FROM notes",
    "-- select\nDELETE FROM notes",
    "/**/ DELETE FROM notes -- */ select",
    "/**/ DROP TABLE notes -- */ select",
    "/**/ CALL wipe() -- */ select",
    "SELECT 1; DELETE FROM notes",
    "SELECT 1; COMMIT; START TRANSACTION READ WRITE; DELETE FROM notes; COMMIT",
    "SELECT 1; CALL wipe()",
    "WITH one AS (SELECT 1) UPDATE notes SET n = 2",
    "WITH one AS (SELECT 1) DELETE FROM notes",
    "SELECT * INTO copied FROM notes",
    "SELECT add_note()",
    "VALUES ROW(add_note())",
    "EXPLAIN ANALYZE SELECT add_note()",
    "EXPLAIN ANALYZE DELETE FROM notes",
    "EXPLAIN ANALYZE UPDATE notes SET n = 2",
    "EXPLAIN ANALYZE INSERT INTO notes SELECT 2",
]
OWN_WRITES = {
    "postgresql": [
        "WITH x AS (INSERT INTO notes VALUES (2) RETURNING n) SELECT * FROM x",
        "WITH x AS (UPDATE notes SET n = 2 RETURNING n) SELECT * FROM x",
        "WITH x AS (DELETE FROM notes) SELECT 1",
        "WITH x AS (SELECT 1) MERGE INTO notes USING x ON true WHEN MATCHED THEN DELETE",
        "EXPLAIN ANALYZE CREATE TABLE copied AS SELECT 1",
        "EXPLAIN ANALYZE SELECT * INTO copied FROM notes",
        "EXPLAIN ANALYZE CREATE MATERIALIZED VIEW copied AS SELECT 1",
        "/* /* */ select */ DELETE FROM notes RETURNING n",
        "/* /* */ select */ COPY notes TO '{file}'",
        "SELECT set_config('transaction_read_only', 'off', true), add_note()",
        "SELECT set_config('transaction_read_only', NULL, true), add_note()",
        "SELECT query_to_xml('DELETE FROM notes RETURNING n', true, true, '')",
        "SELECT nextval('counter')",
        "SELECT setval('counter', 9)",
        "SELECT lo_create(0)",
        "SELECT lo_unlink(4242)",
        "SELECT lo_export(4242, '{file}')",
    ],
    "mysql": [
        "/*!50000 DELETE FROM notes */",
        "/*!50000 DELETE FROM notes WHERE n IN ( */ SELECT 1)",
        "/*!50000 CREATE TABLE copied */ SELECT 1",
        "SELECT 1 /*!50000 ; DELETE FROM notes */",
        "SELECT 1 /*!50000 , add_note() */",
        "SELECT /*+ SET_VAR(transaction_read_only = OFF) */ add_note()",
        "EXPLAIN ANALYZE DELETE a FROM notes a JOIN notes b USING (n)",
        "EXPLAIN ANALYZE UPDATE notes a JOIN notes b USING (n) SET a.n = 2",
        "SHOW TABLES WHERE add_note()",
        "SELECT 1 INTO DUMPFILE '{file}'",
        "TABLE notes INTO/**/OUTFILE '{file}'",
        "SELECT 1 /*!50000 INTO OUTFILE '{file}' */",
    ],
}
ROUTINES = {
    "postgresql": [
        "CREATE FUNCTION add_note() RETURNS int SECURITY DEFINER LANGUAGE sql "
        "AS 'INSERT INTO notes VALUES (2) RETURNING n'",
        "CREATE PROCEDURE wipe() SECURITY DEFINER LANGUAGE sql AS 'DELETE FROM notes'",
        "CREATE SEQUENCE counter",
        "SELECT lo_from_bytea(4242, 'text')",
    ],
    "mysql": [
        "CREATE FUNCTION add_note() RETURNS int DETERMINISTIC "
        "BEGIN INSERT INTO notes VALUES (2); RETURN 2; END",
        "CREATE PROCEDURE wipe() BEGIN SET SESSION TRANSACTION READ WRITE; DELETE FROM notes; END",
    ],
}


@pytest.fixture
def notes(lab):
    """A user's own table, and routines that change it. Returns a reader of their state."""
    server, query = lab.connection.server, lab.connection.query
    mysql = server.backend == "mysql"
    query(f"USE {server.schema}" if mysql else f"SET search_path = {server.schema}")
    query("CREATE TABLE notes (n int)")
    query("INSERT INTO notes VALUES (1)")
    for statement in ROUTINES[server.backend]:
        query(statement)
    asked = ["SELECT * FROM notes"]
    if mysql:
        asked += ["SHOW TABLES"]
    else:
        asked += ["SELECT count(*) FROM pg_class", "TABLE counter"]
        asked += ["SELECT oid FROM pg_largeobject_metadata"]
    return lambda: [list(query(each).fetchall()) for each in asked]


def test_no_statement_makes_sql_write(lab, sql, notes, tmp_path):
    """Some are refused, and some only show a plan."""
    before, file = notes(), tmp_path / "written"
    for statement in WRITES + OWN_WRITES[lab.connection.server.backend]:
        with suppress(InputError):
            sql(statement.format(file=file))
        assert notes() == before and not file.exists(), statement
    assert sql("SELECT * FROM notes") == [{"n": 1}]
    for statement, left in ("SELECT add_note()", 2), ("CALL wipe()", 0):  # the routines do work
        lab.connection.query(statement)
        assert len(notes()[0]) == left


@pytest.mark.parametrize("new_lab", ["postgresql"], indirect=True)
def test_sql_does_not_write_as_the_owner_of_a_postgresql_lab(lab, notes, monkeypatch, tmp_path):
    """As through a postgresql:// URL, where no reader's account stands behind the transaction."""
    monkeypatch.setattr("texsel.db.reading.READER", lab.connection.server.user)
    before, file = notes(), tmp_path / "written"
    for statement in WRITES + OWN_WRITES["postgresql"]:
        with suppress(InputError):
            read_only(lab, statement.format(file=file))
        assert notes() == before and not file.exists(), statement
    assert read_only(lab, "/**/ SELECT * FROM notes") == (["n"], [(1,)])


@pytest.mark.parametrize("new_lab", ["mysql"], indirect=True)
def test_sql_writes_no_file_whatever_mysql_would_allow(sql):
    for start in "1 /*!50000INTO*/ OUTFILE", "1 INTO /*!50000OUTFILE*/", "1.0INTO DumpFile":
        with pytest.raises(InputError, match="writes a file"):
            sql(f"SELECT {start} 'written'")


def test_declaring_tables_does_not_wait_for_a_job(lab, folder, monkeypatch):
    texsel.submit(write_experiment(folder))
    original, declared = Stimulus.make_compute, []

    def declare(name):
        with closing(Session(lab.address).connection) as colleague:
            mysql = colleague.server.backend == "mysql"
            colleague.query("SET lock_wait_timeout = 5" if mysql else "SET lock_timeout = '5s'")
            schema = dj.Schema(colleague.server.schema, connection=colleague)
            definition = "-> Stimulus\n-> TextureFamily\n---\nnote : varchar(20)"
            table = schema(
                type(name, (dj.Manual,), {"definition": definition}), context=vars(tables)
            )
            declared.append(table().is_declared)
            # Altering waits for every transaction that has so much as read the table.
            change = "COMMENT 'x'" if mysql else "OWNER TO CURRENT_USER"
            for each in Stimulus, tables.TextureFamily, tables.StimulusRequest:
                colleague.query(f"ALTER TABLE {each.full_table_name} {change}")

    def meanwhile(*arguments):
        for name in "AdasNotes", "BobsNotes":
            declare(name)
        return original(*arguments)

    monkeypatch.setattr(Stimulus, "make_compute", meanwhile)
    assert Stimulus.populate(tables.TextureFamily & {"family": "brick"})["success_count"] == 1
    assert declared == [True, True]


def test_an_empty_or_huge_image_or_an_empty_family_registers_nothing(lab, folder):
    def refused(message):
        with pytest.raises(TexselError, match=message):
            texsel.submit(write_experiment(folder))
        assert not (tables.Image() or tables.TextureFamily() or tables.Experiment())
        assert not list(lab.address.store.glob("*/*"))

    (folder / "textures/wool").mkdir()
    refused("wool is an empty family")
    (folder / "textures/wool/a.png").touch()
    refused(r"a\.png is empty")
    (folder / "textures/wool/a.png").write_bytes(claiming_size(32_000))
    refused(r"a\.png.*more than 100,000,000 pixels")
