"""One server, reached through each of the three drivers with the same demands on TLS."""

from typing import Any

import psycopg2
import pymysql

from texsel.db.address import Server
from texsel.errors import TexselError

ERRORS = psycopg2.Error, pymysql.Error
_STRICT = (  # as DataJoint sets it
    "NO_ZERO_DATE,NO_ZERO_IN_DATE,ERROR_FOR_DIVISION_BY_ZERO,STRICT_ALL_TABLES,"
    "NO_ENGINE_SUBSTITUTION,ONLY_FULL_GROUP_BY"
)


class UnreachableError(TexselError):
    """The server is not there, or refuses the account."""


def postgresql_link(server: Server) -> Any:
    link = psycopg2.connect(
        host=server.host,
        port=server.port,
        user=server.user,
        password=server.password,
        dbname=server.database,
        sslmode=server.sslmode,
        sslrootcert=server.sslrootcert,
        connect_timeout=10,
    )
    link.autocommit = True
    return link


def pymysql_link(server: Server) -> Any:
    """For DataJoint."""
    tls = {
        "ca": server.sslrootcert,
        "check_hostname": server.sslmode == "verify-full",
        "verify_mode": bool(server.sslrootcert),
    }
    return pymysql.connect(
        host=server.host,
        port=server.port,
        user=server.user,
        password=server.password.encode(),  # PyMySQL would encode it as Latin-1
        ssl=None if server.sslmode == "prefer" else tls,
        charset="utf8mb4",
        sql_mode=_STRICT,
        autocommit=True,
    )


def connector_link(server: Server) -> Any:
    """For `texsel sql` and `texsel db`. It takes one statement at a time."""
    import mysql.connector

    checks = {
        "ssl_ca": server.sslrootcert,
        "ssl_verify_cert": True,
        "ssl_verify_identity": server.sslmode == "verify-full",
    }
    link = mysql.connector.connect(
        host=server.host,
        port=server.port,
        user=server.user,
        password=server.password,
        database=server.database,
        client_flags=[-mysql.connector.ClientFlag.MULTI_STATEMENTS],
        autocommit=True,
        use_pure=True,
        **(checks if server.sslrootcert else {}),
    )
    if server.sslmode != "prefer" and not link.is_secure:
        link.close()
        raise mysql.connector.Error("TLS is required, but the server does not offer it")
    link.set_charset_collation("utf8mb4", "utf8mb4_0900_bin")
    return link


def unreachable(place: object, error: Exception) -> UnreachableError:
    cause = " ".join(str(getattr(error, "msg", None) or error.args[-1]).split())
    return UnreachableError(
        f"Cannot connect to the lab at {place}: {cause}. Check the URL, and that the server is "
        "running."
    )
