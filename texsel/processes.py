"""What a command and its workers set up for their own process. The library sets up nothing."""

import atexit
import gc
import signal
import sys
from typing import Any

TERMINATED = 128 + signal.SIGTERM


def exit_on_sigterm() -> Any:
    """So that a job is handed back, and no partial file is left. Returns the earlier handler."""
    return signal.signal(signal.SIGTERM, lambda *_: sys.exit(TERMINATED))


def seldom_search_for_cycles() -> None:
    """Searching the libraries' own objects would take a fifth of a short command."""
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
