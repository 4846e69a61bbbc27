"""Random streams that depend on a seed and on what they are for, never on their neighbours."""

import hashlib

import numpy as np


def stream(seed: int, *purpose: str | bytes) -> np.random.Generator:
    """The generator for one use of `seed`, such as `stream(0, "phases", pixel_bytes)`."""
    digests = [hashlib.sha256(p.encode() if isinstance(p, str) else p).digest() for p in purpose]
    return np.random.default_rng([int(seed), *(int.from_bytes(d) for d in digests)])
