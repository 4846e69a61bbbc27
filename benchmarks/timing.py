"""What the benchmarks share."""

import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
import yaml
from threadpoolctl import threadpool_limits


@dataclass(frozen=True)
class Inputs:
    data: Path  # with uiuc, uiuc_640x480, imagenet_sample and caltech101
    scratch: Path
    judge: Path | None
    cpp: Path | None
    mysql: str | None
    images: int

    def experiment(self, name: str, **sections: Any) -> Path:
        sets = {each: {"path": str(self.data / each)} for each in ("uiuc", "imagenet_sample")}
        file = self.scratch / f"{name}.yaml"
        file.write_text(yaml.safe_dump({"name": name, "images": sets} | sections))
        return file

    def command(self, *arguments: object) -> float:
        whole = [sys.executable, "-m", "texsel", *map(str, arguments)]
        return seconds(
            lambda: subprocess.run(whole, cwd=self.scratch, capture_output=True, check=True)
        )


def timed(work: Callable[[], Any]) -> tuple[Any, float]:
    start = time.perf_counter()
    return work(), time.perf_counter() - start


def seconds(work: Callable[[], object], repeats: int = 1) -> float:
    return min(timed(work)[1] for _ in range(repeats))


@contextmanager
def one_thread() -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with threadpool_limits(1):
            yield
    finally:
        torch.set_num_threads(before)


def _duration(time: float) -> str:
    unit, scale = ("s", 1) if time >= 0.1 else ("ms", 1e3) if time >= 1e-4 else ("µs", 1e6)
    return f"{time * scale:.3g} {unit}"


def row(what: str, ours: float, beside: str = "", theirs: float = 0, note: str = "") -> str:
    """A line of a Markdown table. Its ratio is how many times faster texsel is."""
    compared = [_duration(theirs), f"{theirs / ours:.3g}x"] if theirs else ["", ""]
    return f"| {' | '.join([what, _duration(ours), beside, *compared, note])} |"
