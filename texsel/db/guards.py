"""Workarounds for DataJoint 2.3's connection and tables. Each says what would happen without it."""

import logging
import threading
import warnings
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, suppress
from typing import Any

import tenacity

from texsel.db import drivers
from texsel.db.address import Server
from texsel.db.locks import Locks
from texsel.errors import InputError, TexselError, suggest

with warnings.catch_warnings():
    # texsel configures its own connection, so a missing datajoint.json is no fault.
    warnings.filterwarnings("ignore", "No datajoint.json found")
    import datajoint as dj

from datajoint.errors import LostConnectionError
from datajoint.settings import Config

__all__ = ["Checked", "Connection", "Manual", "Part", "check_names", "dj"]
NOT_CONNECTED = "No lab is connected. Call texsel.connect() first."
PATIENCE_SECONDS = 120  # for a server that has gone away
_MYSQL_GOING = 1053, 1317  # it is shutting down, or has killed the session
_log = logging.getLogger("datajoint")


def _own_config() -> Config:
    """Settings for the user's other pipelines must not change texsel's tables or jobs."""
    config = Config()
    config.database.name = None
    config.database.create_tables = True
    config.connection.charset = "utf8mb4"
    config.provenance.capture = config.jobs.add_job_metadata = config.jobs.keep_completed = False
    config.jobs.auto_refresh = True
    return config


class Connection(dj.Connection):
    """A connection that outlasts a restart of either server.

    DataJoint would reconnect in the middle of a transaction, and write the rest outside it. Here
    a lost connection stays lost until its transaction, and any lock that others wait for, is over.
    """

    _conn: Any

    def __init__(self, reach: Callable[[], AbstractContextManager[Server]], server: Server) -> None:
        self._reach, self._in_transaction = reach, False
        self.server = server
        self.turn = threading.RLock()  # the heartbeat shares the socket
        self.locks = Locks(self)
        level = _log.level
        config = _own_config()
        _log.setLevel(logging.WARNING)  # the greeting would go to standard output, among results
        try:
            super().__init__(
                "", server.user, "", server.port, backend=server.backend, config_override=config
            )
        finally:
            _log.setLevel(level)

    def connect(self) -> None:
        """DataJoint's own cannot check a certificate, and falls back to no TLS with a warning."""
        with self._reach() as server:
            self.server = server
            self.conn_info["host"] = server.host
            if server.backend == "mysql":
                self._conn = drivers.pymysql_link(server)
            else:
                self._conn = drivers.postgresql_link(server)
                self.adapter._register_numpy_adapters()
                # DataJoint subtracts with NOT IN, which takes quadratic time once it is over this.
                self._conn.cursor().execute("SET work_mem = '1GB'")
        self._is_closed = False
        self.connection_id = self.adapter.get_connection_id(self._conn)
        self.locks.forget_session()

    @property
    def _may_reconnect(self) -> bool:
        return not (self._in_transaction or self.locks.exclusive)

    def stay_connected(self) -> None:
        """For the heartbeat, which must not keep the socket from an interrupted job."""
        try:
            self.query("SELECT 1", reconnect=False)
        except LostConnectionError:
            if not self._may_reconnect:
                raise
            self.connect()

    def _reconnect(self) -> None:
        patiently = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type((*drivers.ERRORS, TexselError)),
            wait=tenacity.wait_fixed(0.2),
            stop=tenacity.stop_after_delay(PATIENCE_SECONDS),
            reraise=True,
        )
        try:
            patiently(self.connect)
        except drivers.ERRORS as error:
            raise drivers.unreachable(self.server, error) from None

    def query(
        self, query: str, args: Any = (), *, as_dict: bool = False, reconnect: bool = True, **_: Any
    ) -> Any:
        with self.turn:
            for _attempt in range(3 if reconnect and self._may_reconnect else 0):
                with suppress(LostConnectionError):
                    return self._execute(query, args, as_dict)
                self._reconnect()
            return self._execute(query, args, as_dict)

    def _execute(self, query: str, args: Any, as_dict: bool) -> Any:
        try:
            cursor = self.adapter.get_cursor(self._conn, as_dict=as_dict)
            cursor.execute(query, args)
        except drivers.ERRORS as error:
            if self.server.backend == "mysql":
                lost = not self._conn.open or error.args[0] in _MYSQL_GOING
            else:
                lost = self._conn.closed
            if lost:
                raise LostConnectionError(f"The connection was lost: {error}") from error
            raise self.adapter.translate_error(error, query) from None
        return cursor

    @property
    def in_transaction(self) -> bool:
        return self._in_transaction

    def start_transaction(self) -> None:
        with self.turn:
            super().start_transaction()

    def commit_transaction(self) -> None:
        try:
            self.query("COMMIT")
        finally:
            self._in_transaction = False

    def cancel_transaction(self) -> None:
        with suppress(LostConnectionError):  # the server has rolled back
            self.query("ROLLBACK", reconnect=False)
        self._in_transaction = False


def check_names(table: str, known: list[str], restriction: Any) -> None:
    """DataJoint ignores names that it does not know, and would match, or delete, every row."""
    names = (
        [name.partition(".")[0] for name in restriction] if isinstance(restriction, Mapping) else []
    )
    if names and not set(names) & set(known):
        raise InputError(f"{table} has no column '{names[0]}'. {suggest(names[0], known)}")


class Checked(dj.Table):
    """Refuses a restriction that restricts nothing, and use before there is a lab."""

    @property
    def connection(self) -> Any:
        if self._connection is None:
            raise TexselError(NOT_CONNECTED)
        return self._connection

    @property
    def heading(self) -> Any:
        if self._heading is None and self.class_name not in self._base_tier_classes:
            raise TexselError(NOT_CONNECTED)
        return self._heading

    def restrict(self, restriction: Any, *arguments: Any, **options: Any) -> Any:
        check_names(self.class_name, self.heading.names, restriction)
        return super().restrict(restriction, *arguments, **options)

    def delete(self, *arguments: Any, **options: Any) -> Any:
        """By key. DataJoint's cascade misreads a restriction by another table on MySQL, and with
        no restriction it may delete nothing.
        """
        doomed: Checked = type(self)() & self.keys()
        return super(Checked, doomed).delete(*arguments, **options)


class Manual(Checked, dj.Manual):
    pass


class Part(Checked, dj.Part):
    pass
