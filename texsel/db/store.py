"""The store: files named by their SHA-256, written whole or not at all, checked when read."""

import hashlib
import io
import re
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import IO, Any, Protocol, TypeVar

import numpy as np
import safetensors.numpy

from texsel.db.folder import Folder
from texsel.digests import file_sha256, is_hash
from texsel.errors import TexselError

_REMEDY = "Submit again if it is an image or weights of yours, or else run 'texsel verify'."
_AT_ONCE = 16  # files, since each one mostly waits for a disk or a network
_Outcome = TypeVar("_Outcome")


class StoreError(TexselError):
    """A stored file is missing or damaged, or could not be written."""


class CollectedError(StoreError):
    """`gc` took a new file before its row was committed."""


class Files(Protocol):
    """A folder or a bucket. A missing file is a FileNotFoundError, and other faults OSErrors."""

    def where(self, name: str) -> str: ...
    def exists(self, name: str) -> bool: ...
    def open(self, name: str) -> IO[bytes]: ...
    def local(self, name: str) -> AbstractContextManager[Path]: ...
    def write(self, name: str, source: IO[bytes]) -> None: ...
    def remove(self, name: str) -> None: ...
    def listing(self, start: str = "") -> Iterator[tuple[str, int, float]]:
        """The name, size and time of writing of each file whose name has this start."""


def for_each(action: Callable[[str], _Outcome], files: Iterable[str]) -> Iterator[_Outcome]:
    """`map`, with several files in flight."""
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        yield from pool.map(action, files)


def _name(sha256: str) -> str:
    return f"{sha256[:2]}/{sha256}"


@cache
def _files_at(place: Path | str) -> Files:
    if isinstance(place, Path):
        return Folder(place)
    from texsel.db.bucket import Bucket

    return Bucket(place)


@dataclass(frozen=True)
class Store:
    place: Path | str  # a folder, or s3://BUCKET/PREFIX

    @property
    def files(self) -> Files:
        """Kept outside, since DataJoint deep-hashes whatever a fetched row refers to."""
        return _files_at(self.place)

    def has_whole(self, sha256: str) -> bool:
        try:
            with self.files.open(_name(sha256)) as file:
                return hashlib.file_digest(file, "sha256").hexdigest() == sha256  # type: ignore[call-overload]
        except FileNotFoundError:
            return False

    def lacking(self, files: Iterable[str]) -> list[str]:
        """Those that are missing or damaged."""
        wanted = list(files)
        whole = for_each(self.has_whole, wanted)
        return [sha256 for sha256, found in zip(wanted, whole, strict=True) if not found]

    def put_file(self, source: Path, sha256: str) -> None:
        """Copy in a file that had this checksum when it was named."""
        with source.open("rb") as original:
            fault = f"{source} changed while it was being submitted. Submit again."
            self.put_stream(original, sha256, fault)

    def put_stream(self, source: IO[bytes], sha256: str, fault: str) -> None:
        """`fault` is the message if the bytes have another checksum."""
        self.write(_name(sha256), _CheckedReader(source, sha256, fault))

    def put_bytes(self, data: bytes) -> str:
        sha256 = hashlib.sha256(data).hexdigest()
        self.write(_name(sha256), io.BytesIO(data))
        return sha256

    def put_arrays(self, arrays: Mapping[str, np.ndarray]) -> "StoredArrays":
        packed = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
        return StoredArrays(self.put_bytes(safetensors.numpy.save(packed)), self)

    def write(self, name: str, source: Any) -> None:
        try:
            self.files.write(name, source)
        except OSError as error:
            raise StoreError(
                f"Cannot write to the store {self.place}: {error}. Fix that, and run again."
            ) from None

    def require(self, files: Iterable[str]) -> None:
        """Before rows that name these files are committed, under the lock that `gc` takes."""
        if not all(for_each(self.files.exists, map(_name, files))):
            raise CollectedError("'texsel gc' took a file before its row was saved. Run again.")

    def older_than(self, hours: float) -> dict[str, int]:
        """The sizes of the store's own files, and of nothing else that lies among them."""
        now, found = time.time(), {}
        for name, size, written in self.files.listing():
            ours = re.fullmatch(r"(?:[0-9a-f]{2}|checkpoints|roots)/(partial-)?(.*)", name)
            least = max(hours, 1) if ours and ours[1] else hours  # its writer may be at work
            if ours and is_hash(ours[2]) and now - written >= 3600 * least:
                found[name] = size
        return found

    def labs(self) -> list[str]:
        """The markers of the labs that keep files here."""
        return [name for name, _, _ in self.files.listing("lab-") if "/" not in name]

    def checkpoint(self, name: str, *inputs: str) -> "Note":
        """The state of an unfinished job. One made from other `inputs` counts as none."""
        return Note(self, f"checkpoints/{name}", "".join(inputs).encode())

    def root_note(self, stimulus_set_id: str) -> "Note":
        return Note(self, f"roots/{stimulus_set_id}")

    def read_bytes(self, sha256: str, what: str = "A stored file") -> bytes:
        with self._present(sha256, what), self.files.open(_name(sha256)) as file:
            data = file.read()
        self._check(sha256, hashlib.sha256(data).hexdigest(), what)
        return data

    @contextmanager
    def checked_file(self, sha256: str, what: str) -> Iterator[Path]:
        """For a file too large to hold twice in memory."""
        with self._present(sha256, what), self.files.local(_name(sha256)) as path:
            self._check(sha256, file_sha256(path), what)
            yield path

    @contextmanager
    def _present(self, sha256: str, what: str) -> Iterator[None]:
        try:
            yield
        except FileNotFoundError:
            if self.files.exists(_name(sha256)):
                raise
            where = self.files.where(_name(sha256))
            raise StoreError(f"{what} is missing: {where}. {_REMEDY}") from None

    def _check(self, sha256: str, found: str, what: str) -> None:
        if found != sha256:
            where = self.files.where(_name(sha256))
            raise StoreError(f"{what} is damaged: {where} does not match its checksum. {_REMEDY}")


class _CheckedReader:
    """Fails at the end of bytes that have another checksum, before they get their name."""

    def __init__(self, source: IO[bytes], sha256: str, fault: str) -> None:
        self._source, self._sha256, self._fault = source, sha256, fault
        self._digest = hashlib.sha256()

    def read(self, size: int = -1) -> bytes:
        self._digest.update(data := self._source.read(size))
        if (size < 0 or len(data) < size) and self._digest.hexdigest() != self._sha256:
            raise StoreError(self._fault)
        return data


@dataclass(frozen=True)
class StoredArrays:
    """Named arrays in one safetensors file. Fetching a row gives this, and reads nothing."""

    sha256: str
    store: Store | None

    def load(self) -> dict[str, np.ndarray]:
        if self.store is None:
            raise StoreError("This lab's arrays are in its store. Name it with TEXSEL_STORE.")
        return safetensors.numpy.load(self.store.read_bytes(self.sha256, "A stored array"))

    def __repr__(self) -> str:
        return f"<arrays {self.sha256[:12]}>"


@dataclass(frozen=True)
class Note:
    """A file that may be rewritten, with its checksum in front. A damaged one counts as none."""

    store: Store
    name: str
    context: bytes = b""

    def _digest(self, data: bytes) -> bytes:
        digest = hashlib.sha256(self.context)
        digest.update(data)
        return digest.digest()

    def read(self) -> bytes | None:
        try:
            with self.store.files.open(self.name) as file:
                digest, data = file.read(32), file.read()
        except FileNotFoundError:
            return None
        return data if self._digest(data) == digest else None

    def write(self, data: bytes) -> None:
        self.store.write(self.name, io.BytesIO(self._digest(data) + data))

    def remove(self) -> None:
        self.store.files.remove(self.name)
