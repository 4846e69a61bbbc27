"""The three roles of a MySQL lab, and the accounts that hold them. The server enforces them."""

import re
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

from texsel.db import drivers
from texsel.db.address import Server
from texsel.errors import InputError, TexselError, suggest

ROLES = "reader", "member", "admin"
_USER = "SUBSTRING_INDEX(USER(), '@', 1)"
# Inserting is all that a member may do, and a new revision or arm would still change what the
# views show under a colleague's name.
_OWN_ROWS = """CREATE TRIGGER `own_{table}` BEFORE INSERT ON `{table}` FOR EACH ROW
IF {impostor}EXISTS (
  SELECT 1 FROM experiment WHERE experiment_id = NEW.experiment_id AND owner <> {user}
) THEN
  SIGNAL SQLSTATE '45000'
  SET MYSQL_ERRNO = 1142, MESSAGE_TEXT = 'only its owner may add to an experiment';
END IF"""


class Accounts:
    """A role is named `texsel_member`@`DATABASE`, so that each lab on a server has its own."""

    def __init__(self, cursor: Any, database: str) -> None:
        self._cursor, self._database = cursor, database

    def _run(self, statement: str, *arguments: str) -> list[tuple[Any, ...]]:
        self._cursor.execute(statement, arguments)
        return self._cursor.fetchall() if self._cursor.description else []

    def _role(self, role: str) -> str:
        return f"`texsel_{role}`@`{self._database}`"

    def create_roles(self) -> None:
        """Can be repeated, as it must be once an upgrade has added tables."""
        self._run(f"CREATE ROLE IF NOT EXISTS {', '.join(map(self._role, ROLES))}")
        columns = self._run(
            "SELECT table_name, MAX(column_name = 'experiment_id'), MAX(table_type = 'VIEW') "
            "FROM information_schema.columns JOIN information_schema.tables "
            "USING (table_schema, table_name) WHERE table_schema = DATABASE() GROUP BY table_name"
        )
        for table, owned, is_view in columns:
            for role in ROLES:
                rights = "SELECT, SHOW VIEW" if is_view else _rights(role, table)
                self._run(f"GRANT {rights} ON `{table.replace('`', '``')}` TO {self._role(role)}")
            if owned and not is_view and re.fullmatch(r"(experiment|arm)(__\w+)?", table):
                impostor = f"NEW.owner <> {_USER} OR " if table == "experiment" else ""
                self._run(f"DROP TRIGGER IF EXISTS `own_{table}`")
                self._run(_OWN_ROWS.format(table=table, impostor=impostor, user=_USER))

    def users(self) -> list[dict[str, str]]:
        query = (
            "SELECT CONVERT(to_user USING utf8mb4), CONVERT(from_user USING utf8mb4) "
            "FROM mysql.role_edges WHERE from_host = %s AND from_user LIKE 'texsel%' ORDER BY 1"
        )
        rows = self._run(query, self._database)
        return [{"user": user, "role": role.removeprefix("texsel_")} for user, role in rows]

    def exists(self, user: str) -> bool:
        if not re.fullmatch(r"[A-Za-z0-9][\w.-]{0,31}", user, re.ASCII):
            raise InputError("A user's name is up to 32 letters, digits and . _ - characters.")
        grantees = "SELECT 1 FROM mysql.user WHERE user = %s AND host = '%'"
        return bool(self._run(grantees, user))

    def set_user(self, user: str, role: str, password: str | None, *, tls: bool | None) -> None:
        """Add the user, or change them. None leaves what is there; a new account needs TLS."""
        if not self._run("SELECT 1 FROM mysql.user WHERE user = %s AND host = %s", *self._of(role)):
            raise InputError("This lab has no roles yet. Run 'texsel db create' first.")
        if password == "":
            raise InputError("The password is empty.")
        if not self.exists(user):
            assert password
            self._run("CREATE USER %s IDENTIFIED BY %s REQUIRE SSL", user, password)
        elif password:
            self._run("ALTER USER %s IDENTIFIED BY %s", user, password)
        if tls is not None:
            self._run(f"ALTER USER %s REQUIRE {'SSL' if tls else 'NONE'}", user)
        self._revoke(user)
        self._run(f"GRANT {self._role(role)} TO %s", user)
        self._run("SET DEFAULT ROLE ALL TO %s", user)

    def remove_user(self, user: str) -> None:
        """Their experiments stay, as does their account, which other databases may need."""
        if user not in (known := [each["user"] for each in self.users()]):
            raise InputError(f"This lab has no user '{user}'. {suggest(user, known)}")
        self._revoke(user)

    def _revoke(self, user: str) -> None:
        self._run(f"REVOKE IF EXISTS {', '.join(map(self._role, ROLES))} FROM %s", user)

    def _of(self, role: str) -> tuple[str, str]:
        return f"texsel_{role}", self._database


def _rights(role: str, table: str) -> str:
    if role == "reader" or table in ("lab", "~lineage"):
        return "SELECT"
    if role == "admin" or table.startswith("~~"):  # DataJoint's job tables
        return "SELECT, INSERT, REFERENCES, UPDATE, DELETE"
    return "SELECT, INSERT, REFERENCES"


def require_mysql(place: object) -> Server:
    if not (isinstance(place, Server) and place.backend == "mysql"):
        raise InputError(
            "Users and roles need a MySQL lab. Give its URL, with the server owner's account, "
            "after --lab or in TEXSEL_LAB."
        )
    return place


@contextmanager
def accounts_of(server: Server) -> Iterator[Accounts]:
    import mysql.connector

    try:
        with closing(drivers.connector_link(server)) as link:
            yield Accounts(link.cursor(), server.database)
    except mysql.connector.Error as error:
        raise TexselError(
            f"The server at {server} refused: {error.msg}. This takes the account of the server's "
            "owner, and a lab from 'texsel db create'."
        ) from None
