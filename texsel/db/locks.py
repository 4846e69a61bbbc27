"""Locks on the server, which last exactly as long as their holder lives.

The server frees the locks of a connection that ends. A machine that loses power ends nothing, so a
holder tells the server to drop it if it falls silent, and a thread keeps talking. That thread also
takes a job's lock again after a lost connection.
"""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from texsel.digests import content_id

BEAT_SECONDS = 0.5
SILENCE_SECONDS = 300


class _MySQL:
    take = "SELECT GET_LOCK('{name}', 0)"
    wait = "SELECT GET_LOCK('{name}', -1)"
    free = "SELECT RELEASE_LOCK('{name}')"
    used = "SELECT IS_USED_LOCK('{name}') IS NOT NULL"
    watch = "SET wait_timeout = {seconds}"
    relax = "SET wait_timeout = DEFAULT"


class _PostgreSQL:
    take = "SELECT pg_try_advisory_lock({number})"
    wait = "SELECT pg_advisory_lock({number}) IS NOT NULL"
    free = "SELECT pg_advisory_unlock({number})"
    used = """SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND granted
        AND classid::bigint << 32 | objid::bigint = {number}
        AND database = (SELECT oid FROM pg_database WHERE datname = current_database())"""
    watch = """SET idle_session_timeout = '{seconds}s';
        SET idle_in_transaction_session_timeout = '{seconds}s'"""
    relax = "RESET idle_session_timeout; RESET idle_in_transaction_session_timeout"


class Locks:
    def __init__(self, connection: Any) -> None:
        self._connection = connection
        self._sql = _MySQL if connection.server.backend == "mysql" else _PostgreSQL
        self._jobs: dict[str, bool] = {}  # by name, whether this session of the server has it
        self._exclusive: list[str] = []
        self._watched = False
        self._heart: threading.Thread | None = None

    @property
    def exclusive(self) -> bool:
        return bool(self._exclusive)

    def _name(self, parts: tuple[Any, ...]) -> str:
        return content_id(self._connection.server.schema, *parts)

    def _ask(self, statement: str, name: str, *, reconnect: bool = True) -> bool:
        query = statement.format(name=name, number=int(name[:15], 16))
        return bool(self._connection.query(query, reconnect=reconnect).fetchone()[0])

    def is_held(self, *parts: Any) -> bool:
        return self._ask(self._sql.used, self._name(parts))

    @contextmanager
    def of_job(self, *parts: Any) -> Iterator[bool]:
        """Hold the lock if it is free. It is taken again if the connection is lost."""
        name = self._name(parts)
        try:
            with self._connection.turn:
                if held := self._ask(self._sql.take, name):
                    self._jobs[name] = True
                    self._watch()
            yield held
        finally:
            with self._connection.turn:
                if self._jobs.pop(name, False):
                    self._free(name)

    @contextmanager
    def alone(self, *parts: Any) -> Iterator[None]:
        """Wait for the lock. If the connection is then lost, every query within fails."""
        name = self._name(parts)
        depth = len(self._exclusive)
        try:
            with self._connection.turn:
                while not self._ask(self._sql.wait, name):  # MySQL's answer as it kills a session
                    self._connection.query("SELECT 1")
                self._exclusive.append(name)
            self._watch()
            yield
        finally:  # also after Ctrl-C, which may arrive with the lock
            with self._connection.turn:
                del self._exclusive[depth:]
                self._free(name)

    def confirm(self) -> None:
        """Fail unless the connection that took the locks is still there."""
        self._connection.query("SELECT 1", reconnect=False)

    def forget_session(self) -> None:
        self._jobs, self._watched = dict.fromkeys(self._jobs, False), False

    def _watch(self) -> None:
        with self._connection.turn:
            if not self._watched:
                watch = self._sql.watch.format(seconds=SILENCE_SECONDS)
                self._connection.query(watch, reconnect=threading.current_thread() != self._heart)
                self._watched = True
            if self._heart is None:
                self._heart = threading.Thread(target=self._beat, daemon=True)
                self._heart.start()

    def _free(self, name: str) -> None:
        with suppress(Exception):  # a lost connection has freed it
            self._ask(self._sql.free, name, reconnect=False)
            if not (self._jobs or self._exclusive):
                self._watched = False
                self._connection.query(self._sql.relax, reconnect=False)

    def _beat(self) -> None:
        while True:
            time.sleep(BEAT_SECONDS)
            with self._connection.turn:
                if not (self._jobs or self._exclusive):
                    self._heart = None
                    return
                with suppress(Exception):  # the job's own next query meets the same fault
                    self._connection.stay_connected()
                    for name in [name for name, ours in self._jobs.items() if not ours]:
                        self._jobs[name] = self._ask(self._sql.take, name, reconnect=False)
                    self._watch()
