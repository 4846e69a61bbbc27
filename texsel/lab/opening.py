"""Connecting to a lab, and creating it on first use."""

import io
import sys
import uuid
from pathlib import Path

from texsel.db import session
from texsel.db.address import parse_address
from texsel.db.guards import Connection, dj
from texsel.db.store import StoreError
from texsel.errors import TexselError
from texsel.tables import COMPUTED, Lab, Model, schema
from texsel.tables.views import create_views

FORMAT_VERSION = 3  # which only adds tables and views to the earlier ones


def connect(lab: str | Path | None = None, store: str | Path | None = None) -> None:
    """Open `lab`, else TEXSEL_LAB, else your own embedded lab. A new lab is created.

    A lab is a folder, or a `mysql://` or `postgresql://` URL. With a URL, `store` or
    TEXSEL_STORE names the folder, or the `s3://BUCKET/PREFIX`, of its images and arrays.
    """
    address = parse_address(lab, store)
    if session.is_open() and session.current().address == address:
        return
    opened = session.open_session(address)
    try:
        _activate(opened.connection)
        if address.store:
            _pair_with_store(opened)
    except BaseException as error:
        session.close()
        if isinstance(error, dj.errors.AccessError):
            raise TexselError(
                f"The account may not create, upgrade or use the lab at {address.place}. Ask the "
                "server's owner to run 'texsel db create' with this texsel, and to add you."
            ) from None
        raise


def ensure_connected() -> None:
    if not session.is_open():
        connect()


def _format_version(connection: Connection) -> int | None:
    """Read with no table class, since a newer lab's tables may differ in any other way."""
    table = connection.adapter.make_full_table_name(connection.server.schema, "lab")
    if not connection.query(
        connection.adapter.get_table_info_sql(connection.server.schema, "lab")
    ).rowcount:
        return None
    return connection.query(f"SELECT MAX(format_version) FROM {table}").fetchone()[0]


def _activate(connection: Connection) -> None:
    schema.database = None  # DataJoint would refuse a second lab in one process
    if (version := _format_version(connection) or 0) < FORMAT_VERSION:
        with connection.locks.alone("create"):
            if (version := _format_version(connection) or 0) < FORMAT_VERSION:
                return _create(connection)
    if version != FORMAT_VERSION:
        raise TexselError(
            f"This lab has format {version}, and this texsel reads format {FORMAT_VERSION}. "
            "Upgrade texsel; the lab was not changed."
        )
    return schema.activate(connection.server.schema, connection=connection, create_tables=False)


def _create(connection: Connection) -> None:
    """Add whatever the lab lacks, whether it is new or of an older format.

    Every step can be repeated, and the lab's row comes last, so a kill here does no harm.
    """
    server = connection.server
    name = connection.adapter.quote_identifier(server.schema)
    if server.backend == "mysql":
        # Under MySQL's default collation, 'a' and 'A' are one key.
        connection.query(f"CREATE DATABASE IF NOT EXISTS {name}")
        connection.query(f"ALTER DATABASE {name} CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin")
    schema.activate(server.schema, connection=connection, create_tables=True)
    for table in COMPUTED:
        if not table.jobs.is_declared:  # workers would race for it, and members may not
            table.jobs.declare()
    for statement in create_views(name, server.backend):
        connection.query(statement)
    if Lab():
        Lab.update1(Lab.fetch1() | {"format_version": FORMAT_VERSION})
        note = f"Upgraded the lab to format {FORMAT_VERSION}. Its other users need this texsel too."
        print(note, file=sys.stderr)
    else:
        Lab.insert1({"lab_id": uuid.uuid4().hex, "format_version": FORMAT_VERSION})


def _pair_with_store(lab: session.Session) -> None:
    """A lab with two stores would have rows whose files only some of its users can find."""
    marker, place = f"lab-{Lab.fetch1('lab_id')}", lab.address.store
    try:
        if lab.store.files.exists(marker):
            return
        if Model():
            raise StoreError(
                f"{place} is not this lab's store: it has no file {marker}. Name the store that "
                "the lab's first experiment used."
            )
        if isinstance(place, Path):
            place.mkdir(mode=0o700 if lab.embedded else 0o777, parents=True, exist_ok=True)
        lab.store.files.write(marker, io.BytesIO())
    except OSError as error:
        raise StoreError(f"Cannot use the store {place}: {error.strerror or error}.") from None
