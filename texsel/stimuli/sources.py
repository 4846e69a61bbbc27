"""Finding the images in a folder or an archive, and the families that its sub-folders make."""

import os
import shutil
import tarfile
import tempfile
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from io import BytesIO
from pathlib import Path, PurePath, PurePosixPath
from typing import IO, Any

from texsel.digests import file_sha256
from texsel.errors import InputError
from texsel.stimuli.image_arrays import as_files

MAX_FILES = 200_000
MAX_FILES_IN_PLACE = 2_000_000
MAX_FILE_BYTES = 2**30
MAX_ARCHIVE_BYTES = 20 * 2**30
SUFFIXES = {".jpg", ".jpeg", ".png", ".tif", ".tiff", ".pgm", ".ppm", ".pbm", ".pnm", ".bmp"}
SUFFIXES |= {".gif", ".webp", ".jfif", ".jpe", ".iml", ".imc"}
# Skipping these as if they were notes would silently shrink a family.
UNREADABLE = {".heic", ".heif", ".avif", ".jp2", ".jxl", ".exr", ".dng", ".cr2", ".cr3", ".nef"}
UNREADABLE |= {".arw", ".orf", ".raf"}
OUTPUT_MARKER = ".texsel-output"
_SYSTEM_FOLDERS = {"__MACOSX", "@eaDir", "__pycache__", "$RECYCLE.BIN"}


@dataclass(frozen=True)
class ImageFile:
    name: PurePosixPath  # within its set
    shown: str  # how a message names it
    path: Path
    sha256: str


@dataclass(frozen=True)
class ImageSet:
    origin: Path
    files: list[ImageFile]
    folders: set[PurePosixPath]

    def by_folder(self) -> dict[str, list[ImageFile]]:
        """A family for each folder of images, named from below the folder that they all share."""
        members: dict[PurePosixPath, list[ImageFile]] = {}
        for file in self.files:
            members.setdefault(file.name.parent, []).append(file)
        above = {parent for folder in members for parent in folder.parents}
        if loose := sorted(above & members.keys()):
            raise InputError(
                f"{members[loose[0]][0].shown} lies beside the family folders, so its family is "
                "unclear. Move it into one, or out of the set."
            )
        homes = {folder.parent for folder in members}
        for folder in sorted(self.folders - above - members.keys()):
            if folder.parent in homes and folder.parent not in members:
                raise InputError(
                    f"{self.origin / folder} is an empty family: it holds no images. "
                    "Add some, or move the folder out of the set."
                )
        if len(members) == 1:
            return {next(iter(members)).name or _text(self.origin.stem): self.files}
        shared = os.path.commonpath([str(folder) for folder in members])
        return {str(folder.relative_to(shared)): files for folder, files in members.items()}

    def by_file(self) -> dict[str, list[ImageFile]]:
        """A family for each image, named after its file."""
        stems = {file.name.stem: [file] for file in self.files}
        return stems if len(stems) == len(self.files) else {str(f.name): [f] for f in self.files}


@dataclass(frozen=True)
class _Entry:
    name: PurePosixPath
    size: int = 0
    content: Path | Callable[[], Any] | None = None  # a file, a member's opener, or a folder


@contextmanager
def open_images(origin: Path, in_place: bool = False) -> Iterator[ImageSet]:
    """The images under a folder, or in a zip, tar or .npz archive, whose copies last until exit."""
    with tempfile.TemporaryDirectory(prefix="texsel-images-") as scratch:
        try:
            entries = _walk(origin) if origin.is_dir() else _members(origin)
            most = MAX_FILES_IN_PLACE if in_place else MAX_FILES
            images = _collect(origin, entries, Path(scratch), most)
        except (zipfile.BadZipFile, tarfile.TarError, zlib.error, EOFError, RuntimeError) as error:
            raise InputError(
                f"{origin} is not a folder or a readable zip or tar archive "
                f"({str(error).splitlines()[0]}). Unpack it, or name a folder of images."
            ) from None
        except OSError as error:
            raise InputError(
                f"Cannot read {error.filename or origin}: {error.strerror or error}."
            ) from None
        yield images


def pair_name(original: PurePath, seed: int, sample: int) -> str:
    """What the files of a pair are called, before -cm or -sm. `sample` counts from 0."""
    return f"{original.with_suffix('')}-seed{seed}-{sample + 1}"


def make_output_folder(folder: Path) -> None:
    """A folder for texsel's own images, which a set that lies around it will then leave out."""
    folder.mkdir(parents=True, exist_ok=True)
    if not any(folder.iterdir()):
        (folder / OUTPUT_MARKER).touch()


def _text(name: str) -> str:
    """One spelling of a name, whichever system wrote it."""
    return unicodedata.normalize("NFC", os.fsencode(name).decode(errors="replace"))


def _is_clutter(part: str) -> bool:
    return part.startswith(".") or part in _SYSTEM_FOLDERS


def _walk(root: Path) -> Iterator[_Entry]:
    def refuse(error: OSError) -> None:
        raise error

    for top, folders, files in os.walk(root, onerror=refuse, followlinks=True):
        here = Path(top)
        if (
            here.is_symlink()
            and here != root
            and here.parent.resolve().is_relative_to(here.resolve())
        ):
            raise InputError(f"{here} links back to a folder above it. Remove the link.")
        folders[:] = [folder for folder in folders if not _is_clutter(folder)]
        name = PurePosixPath(_text(here.relative_to(root).as_posix()))
        yield _Entry(name)
        for file in files:
            path = here / file
            yield _Entry(name / _text(file), path.stat().st_size if path.exists() else 0, path)


def _members(archive: Path) -> Iterator[_Entry]:
    def entry(name: str, size: int, opener: Callable[[], Any] | None) -> _Entry:
        path = PurePosixPath(_text(name).replace("\\", "/"))
        if path.is_absolute() or ".." in path.parts:
            raise InputError(
                f"{archive} has a member outside itself ({name}). Pack the folder again."
            )
        return _Entry(path, size, opener)

    if archive.suffix.lower() == ".npz":
        yield from (
            entry(name, len(data), partial(BytesIO, data)) for name, data in as_files(archive)
        )
        return
    if zipfile.is_zipfile(archive):
        with zipfile.ZipFile(archive) as zipped:
            for info in zipped.infolist():
                is_folder = info.filename.endswith(("/", "\\"))
                opener = None if is_folder else partial(zipped.open, info)
                yield entry(info.filename, info.file_size, opener)
        return
    with tarfile.open(archive) as tar:
        for member in tar:
            if not (member.isfile() or member.isdir()) and _is_image(PurePosixPath(member.name)):
                raise InputError(
                    f"{archive} holds {member.name} as a link. Pack the files themselves."
                )
            reader = partial(tar.extractfile, member) if member.isfile() else None
            yield entry(member.name, member.size, reader)


def _is_image(name: PurePosixPath) -> bool:
    return name.suffix.lower() in SUFFIXES


def _collect(origin: Path, entries: Iterator[_Entry], scratch: Path, most: int) -> ImageSet:
    files, unpacked = [], 0
    folders, outputs = set[PurePosixPath](), set[PurePosixPath]()
    for count, entry in enumerate(entries, 1):
        unpacked += 0 if isinstance(entry.content, Path) else entry.size
        if count > most or unpacked > MAX_ARCHIVE_BYTES:
            raise InputError(
                f"{origin} is too large: an image set holds at most {MAX_FILES:,} files, or "
                f"{MAX_FILES_IN_PLACE:,} with a 'root', and an archive at most "
                f"{MAX_ARCHIVE_BYTES >> 30} GiB. Name a part of it."
            )
        if entry.name.name == OUTPUT_MARKER and entry.name.parent.name:
            outputs.add(entry.name.parent)
        if any(_is_clutter(part) for part in entry.name.parts):
            continue
        shown = str(origin / entry.name)
        folders.update(entry.name.parents)
        if entry.content is None:
            folders.add(entry.name)
        elif entry.name.suffix.lower() in UNREADABLE:
            raise InputError(f"{shown} is in a format that texsel cannot read. Convert it to PNG.")
        elif _is_image(entry.name):
            if not 0 < entry.size <= MAX_FILE_BYTES:
                fault = f"larger than {MAX_FILE_BYTES >> 30} GiB" if entry.size else "empty"
                raise InputError(f"{shown} is {fault}. Replace the file, or remove it.")
            path = entry.content
            if not isinstance(path, Path):
                path = _unpack(path(), scratch / str(count))
            files.append(ImageFile(entry.name, shown, path, file_sha256(path)))
    files = [file for file in files if outputs.isdisjoint(file.name.parents)]
    folders = {each for each in folders if outputs.isdisjoint([each, *each.parents])}
    if not files:
        raise InputError(f"{origin} holds no images. texsel reads {', '.join(sorted(SUFFIXES))}.")
    return ImageSet(origin, sorted(files, key=lambda file: file.name), folders)


def _unpack(member: IO[bytes], path: Path) -> Path:
    with member, path.open("wb") as copy:
        shutil.copyfileobj(member, copy)
    return path
