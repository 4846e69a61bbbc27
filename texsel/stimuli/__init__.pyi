from .noise import phase_randomize
from .statistics import GROUPS, texture_statistics
from .synthesis import synthesize, synthesize_with_errors

__all__ = [
    "GROUPS",
    "phase_randomize",
    "synthesize",
    "synthesize_with_errors",
    "texture_statistics",
]
