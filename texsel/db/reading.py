"""Running a user's SQL on a connection of its own, where the server refuses to write."""

import re
from contextlib import closing
from dataclasses import replace
from typing import Any

from texsel.db import drivers
from texsel.db.address import Server
from texsel.db.embedded import READER
from texsel.db.session import Session
from texsel.errors import InputError

Result = tuple[list[str], list[tuple[Any, ...]]]
_COMMENTS = r"(?:\s|--[^\n]*+|/\*(?!!).*?\*/)*+"
_READING = re.compile(
    rf"{_COMMENTS}[(\s]*(select|with|table|values|show|explain|desc)", re.I | re.S
)
# A cursor takes exactly one statement, so nothing can end the read-only transaction and go on.
_OPEN_CURSOR = """
    DO $$ DECLARE rows refcursor := 'rows';
    BEGIN
      -- Some of a superuser's functions write files, even in a read-only transaction.
      IF current_setting('is_superuser')::boolean THEN SET LOCAL ROLE pg_read_all_data; END IF;
      OPEN rows FOR EXECUTE current_setting('texsel.query');
    END $$
"""


def read_only(session: Session, query: str) -> Result:
    """The column names and rows of one statement."""
    if not _READING.match(query):
        raise InputError("texsel sql only reads. Give it one SELECT statement.")
    server = session.connection.server
    if server.backend == "mysql":
        return _ask_mysql(server, query)
    return _ask_postgresql(replace(server, user=READER) if session.embedded else server, query)


def _refused(cause: str) -> InputError:
    return InputError(
        f"The server refused the query: {cause.rstrip('.')}. Give it one SELECT statement; the "
        "views are layer_stats, family_stats, own_stats, factors, latents, findings and claims."
    )


def _ask_mysql(server: Server, query: str) -> Result:
    import mysql.connector

    # A read-only transaction still lets a privileged user write a file on the server.
    if re.search("outfile|dumpfile", query.lower().partition("into")[2]):
        raise _refused("INTO OUTFILE writes a file")
    try:
        with closing(drivers.connector_link(server)) as link:
            cursor = link.cursor()
            cursor.execute("SET SESSION TRANSACTION READ ONLY")
            cursor.execute(query)
            columns = [column[0] for column in cursor.description or ()]
            return columns, [tuple(row) for row in cursor.fetchall()] if columns else []
    except mysql.connector.Error as error:
        raise _refused(error.msg or str(error)) from None


def _ask_postgresql(server: Server, query: str) -> Result:
    import psycopg2

    try:
        with closing(drivers.postgresql_link(server)) as link:
            link.set_session(readonly=True, autocommit=False)
            cursor = link.cursor()
            settings = (
                "SELECT set_config('search_path', %s, true), set_config('texsel.query', %s, true)"
            )
            cursor.execute(settings, (server.schema, query))
            cursor.execute(_OPEN_CURSOR)
            cursor.execute("FETCH ALL FROM rows")
            return [column.name for column in cursor.description], cursor.fetchall()
    except psycopg2.Error as error:
        notes = filter(None, (error.diag.message_primary or str(error), error.diag.message_hint))
        raise _refused(". ".join(notes)) from None
