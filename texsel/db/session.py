"""The lab that this process is connected to."""

import atexit
import os
import ssl
from contextlib import nullcontext, suppress
from typing import Any

from texsel.db import drivers
from texsel.db.address import Address, Server
from texsel.db.embedded import OWNER, EmbeddedServer
from texsel.db.guards import NOT_CONNECTED, Connection, dj
from texsel.db.store import Store, StoredArrays, StoreError
from texsel.errors import TexselError


class Session:
    def __init__(self, address: Address) -> None:
        self.address = address
        self._pid = os.getpid()
        place = address.place
        self.embedded = None if isinstance(place, Server) else EmbeddedServer(place)
        try:
            if isinstance(place, Server):
                self.connection = Connection(lambda: nullcontext(place), place)
            else:
                assert self.embedded
                expected = Server("postgresql", "", 5432, OWNER, "", "postgres")
                self.connection = Connection(self.embedded.running, expected)
        except (*drivers.ERRORS, ssl.SSLError) as error:
            raise drivers.unreachable(place, error) from None

    @property
    def store(self) -> Store:
        if self.address.store is None:
            raise StoreError(
                f"The lab at {self.address.place} keeps images and arrays in a folder that all its "
                "users share, or on S3. Name it with TEXSEL_STORE or --store."
            )
        return Store(self.address.store)

    def close(self) -> None:
        if os.getpid() != self._pid:  # a forked child shares its parent's socket
            return
        with suppress(*drivers.ERRORS), self.connection.turn:
            self.connection.close()
        if self.embedded:
            with suppress(TexselError, *drivers.ERRORS):
                self.embedded.stop_if_idle()


_current: Session | None = None


def current() -> Session:
    if _current is None:
        raise TexselError(NOT_CONNECTED)
    return _current


def is_open() -> bool:
    return _current is not None


def open_session(address: Address) -> Session:
    global _current
    close()
    _current = Session(address)
    return _current


@atexit.register
def close() -> None:
    global _current
    session, _current = _current, None
    if session:
        session.close()


class ArraysCodec(dj.Codec):
    """The column type `<texsel_arrays>`: SQL sees a SHA-256, and Python a `StoredArrays`."""

    name = "texsel_arrays"

    def get_dtype(self, is_store: bool) -> str:
        return "varchar(64)"

    def encode(self, value: StoredArrays, **_: Any) -> str:
        return value.sha256

    def decode(self, stored: str, **_: Any) -> StoredArrays:
        place = current().address.store
        return StoredArrays(stored, Store(place) if place else None)
