"""Progress bars with the time remaining, on standard error."""

import sys
from typing import Any

from tqdm import tqdm


def bar(description: str, total: int, unit: str, *, leave: bool = False) -> "tqdm[Any]":
    """A bar that appears only once the work proves long, and seldom writes to a log file."""
    live = sys.stderr.isatty() or "ipykernel" in sys.modules
    return tqdm(
        desc=description,
        total=total,
        unit=unit,
        leave=leave,
        delay=0 if leave else 2,
        mininterval=0.2 if live else 15,
        maxinterval=15,
        smoothing=0,
        position=None if live else 0,
    )
