"""Where a lab is: a folder with an embedded server, or a server's URL and a store."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal
from urllib.parse import parse_qsl, unquote, urlsplit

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
_QUOTING = " \t\n'\""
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
    sslmode: str = "prefer"
    sslrootcert: str | None = None  # given exactly when the mode verifies

    @property
    def schema(self) -> str:
        """DataJoint's schema: a MySQL database, or a schema within a PostgreSQL one."""
        return self.database if self.backend == "mysql" else "texsel"

    def __str__(self) -> str:
        return f"{self.backend}://{self.user}@{self.host}:{self.port}/{self.database}"


@dataclass(frozen=True)
class Address:
    place: Path | Server
    store: Path | str | None  # a folder, or s3://BUCKET/PREFIX


def parse_address(lab: str | Path | None = None, store: str | Path | None = None) -> Address:
    """The arguments, else TEXSEL_LAB and TEXSEL_STORE, else the user's own embedded lab."""
    place = str(
        lab or os.environ.get("TEXSEL_LAB") or platformdirs.user_data_path("texsel") / "lab"
    )
    if not _URL.search(place):
        return Address(_folder(place), _folder(place) / "store")
    store = store or os.environ.get("TEXSEL_STORE")
    return Address(_parse_url(place.strip(_QUOTING)), _parse_store(str(store)) if store else None)


def _parse_store(written: str) -> Path | str:
    if not _URL.search(written):
        return _folder(written)
    if not re.fullmatch(r"s3://[\w.-]+(/[^/?#]+)*", url := written.strip(_QUOTING).rstrip("/")):
        raise InputError(
            "The store must be a folder, or s3://BUCKET/PREFIX. Keys for S3 go in "
            "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or in ~/.aws."
        )
    return url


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
    if parts.fragment or not (parts.hostname and parts.username):
        raise InputError(f"The lab's URL is not valid. {_FORM}")
    if not re.fullmatch(r"[a-z][a-z0-9_]{0,47}", database):
        raise InputError(f"The lab's database name takes a-z, 0-9 and _ only. {_FORM}")
    password = unquote(parts.password or "") or os.environ.get("TEXSEL_PASSWORD", "")
    host, user = unquote(parts.hostname), unquote(parts.username)
    return Server(backend, host, port, user, password, database, *_parse_tls(parts.query))


def _parse_tls(query: str) -> tuple[str, str | None]:
    """PostgreSQL's names serve for both servers. A misspelt one must not turn TLS off."""
    options = dict(pairs := parse_qsl(query.replace("+", "%2B"), keep_blank_values=True))
    mode, authority = options.get("sslmode", "prefer"), options.get("sslrootcert")
    known = options.keys() <= {"sslmode", "sslrootcert"} and len(options) == len(pairs)
    modes = ("verify-ca", "verify-full") if authority else ("prefer", "require")
    if not known or mode not in modes:
        raise InputError(
            "The lab's URL is not valid. It may end in ?sslmode=require, or in "
            f"?sslmode=verify-ca&sslrootcert=FILE, or the same with verify-full. {_FORM}"
        )
    if authority and not os.path.isfile(authority := str(_folder(authority))):  # noqa: PTH113 - it never raises
        raise InputError("The lab's URL gives an sslrootcert that is not a file.")
    return mode, authority or None
