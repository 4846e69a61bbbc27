"""Files in a folder that several Unix users may share, written whole or not at all."""

import os
import shutil
import stat
import uuid
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO


@dataclass(frozen=True)
class Folder:
    root: Path

    def where(self, name: str) -> str:
        return str(self.root / name)

    def exists(self, name: str) -> bool:
        return (self.root / name).exists()

    def open(self, name: str) -> IO[bytes]:
        return (self.root / name).open("rb")

    def local(self, name: str) -> AbstractContextManager[Path]:
        return nullcontext(self.root / name)

    def remove(self, name: str) -> None:
        (self.root / name).unlink(missing_ok=True)

    def listing(self, start: str = "") -> Iterator[tuple[str, int, float]]:
        for path in (*self.root.glob(f"{start}*"), *self.root.glob(f"{start}*/*")):
            with suppress(FileNotFoundError):  # a partial file may have been finished since
                if stat.S_ISREG((found := path.stat()).st_mode) and path.name != ".keep":
                    yield str(path.relative_to(self.root)), found.st_size, found.st_mtime

    def write(self, name: str, source: IO[bytes]) -> None:
        """The file is on disk, under its final name, before any row can point at it."""
        path = self.root / name
        if not path.parent.exists():
            self._make_folder(path.parent)
        partial = _aside(path)
        try:
            with partial.open("xb") as target:
                self._share(partial, 0o644)
                shutil.copyfileobj(source, target, 1 << 22)
                target.flush()
                os.fsync(target.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
        _sync(path.parent)

    def _make_folder(self, folder: Path) -> None:
        """Made aside, so that no colleague, and no kill, finds it with this user's umask."""
        (fresh := _aside(folder)).mkdir()
        self._share(fresh, 0o7777)
        (fresh / ".keep").touch()  # or a second rename would replace it, under its first writer
        self._share(fresh / ".keep", 0o644)
        try:
            fresh.rename(folder)
        except OSError:  # another process has made it
            shutil.rmtree(fresh)
        _sync(self.root)

    def _share(self, path: Path, allowed: int) -> None:
        """Whoever may use the top folder may use all below it."""
        top = self.root.stat()
        with suppress(OSError):  # this user is not in that group, or a container has no such group
            os.chown(path, -1, top.st_gid)
        path.chmod(stat.S_IMODE(top.st_mode) & allowed)


def _aside(path: Path) -> Path:
    return path.with_name(f"partial-{uuid.uuid4().hex}")


def _sync(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
