"""Small answers that would take seconds of imports to work out, kept between runs."""

import os
import uuid
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any, TypeVar

import platformdirs
from pydantic import TypeAdapter

from texsel.digests import content_id, file_sha256

_Answer = TypeVar("_Answer")


def source_id(folder: Path, pattern: str = "*.*") -> str:
    return content_id([file_sha256(path) for path in sorted(folder.glob(pattern))])


@cache
def _code() -> str:
    libraries = [metadata.version(name) for name in ("timm", "torch", "torchvision")]
    return content_id(libraries, source_id(Path(__file__).parent / "models", "*.py"))


def remembered(kind: type[_Answer], question: Any, work_out: Callable[[], _Answer]) -> _Answer:
    """The answer may depend only on `question`, on `texsel.models`, and on the torch libraries."""
    folder = Path(os.environ.get("TEXSEL_CACHE") or platformdirs.user_cache_path("texsel"))
    path = folder / "memos" / f"{content_id(kind.__name__, question, _code())}.json"
    form = TypeAdapter(kind)
    with suppress(OSError, ValueError):
        return form.validate_json(path.read_bytes())
    answer = work_out()
    with suppress(OSError):  # a home that cannot be written only costs time
        path.parent.mkdir(parents=True, exist_ok=True)
        (partial := path.with_name(uuid.uuid4().hex)).write_bytes(form.dump_json(answer))
        partial.replace(path)
    return answer
