"""Where a lab is: a folder with an embedded server, or a server's URL and a store."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal
from urllib.parse import unquote, urlsplit

import platformdirs

from texsel.errors import InputError

Backend = Literal["mysql", "postgresql"]
_SCHEMES: dict[str, tuple[Backend, int]] = {
    "mysql": ("mysql", 3306),
    "postgresql": ("postgresql", 5432),
    "postgres": ("postgresql", 5432),
}
# Path() turns "mysql://" into "mysql:/". Nothing like a URL may become a folder's name, since it
# may hold a password.
_URL = re.compile(r"\w\w:/|:[^/]*@")
_FORM = (
    "Write mysql://USER:PASSWORD@HOST:PORT/DATABASE or postgresql://..., and percent-encode "
    "/ ? # [ ] in the password."
)


@dataclass(frozen=True)
class Server:
    backend: Backend
    host: str  # or the folder of a Unix socket
    port: int
    user: str
    password: str = field(repr=False)
    database: str

    @property
    def schema(self) -> str:
        """DataJoint's schema: a MySQL database, or a schema within a PostgreSQL one."""
        return self.database if self.backend == "mysql" else "texsel"

    def __str__(self) -> str:
        return f"{self.backend}://{self.user}@{self.host}:{self.port}/{self.database}"


@dataclass(frozen=True)
class Address:
    place: Path | Server
    store: Path | None


def parse_address(lab: str | Path | None = None, store: str | Path | None = None) -> Address:
    """The arguments, else TEXSEL_LAB and TEXSEL_STORE, else the user's own embedded lab."""
    place = str(
        lab or os.environ.get("TEXSEL_LAB") or platformdirs.user_data_path("texsel") / "lab"
    )
    if not _URL.search(place):
        return Address(_folder(place), _folder(place) / "store")
    store = store or os.environ.get("TEXSEL_STORE")
    if store and _URL.search(str(store)):
        raise InputError("The store must be a folder, not a URL.")
    return Address(_parse_url(place.strip(" \t\n'\"")), _folder(store) if store else None)


def _folder(written: str | Path) -> Path:
    return Path(os.path.expanduser(written)).resolve()  # noqa: PTH111 - it never raises


def _parse_url(url: str) -> Server:
    """Errors never quote the URL, which may hold a password."""
    try:
        parts = urlsplit(url)
        backend, port = _SCHEMES[parts.scheme]
        port = parts.port or port
    except (KeyError, ValueError):
        raise InputError(f"The lab's URL is not valid. {_FORM}") from None
    database = parts.path.strip("/") or "texsel"
    if parts.query or parts.fragment or not (parts.hostname and parts.username):
        raise InputError(f"The lab's URL is not valid. {_FORM}")
    if not re.fullmatch(r"[a-z][a-z0-9_]{0,47}", database):
        raise InputError(f"The lab's database name takes a-z, 0-9 and _ only. {_FORM}")
    password = unquote(parts.password or "") or os.environ.get("TEXSEL_PASSWORD", "")
    return Server(
        backend, unquote(parts.hostname), port, unquote(parts.username), password, database
    )
