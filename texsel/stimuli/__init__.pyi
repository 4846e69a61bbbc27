from .noise import phase_randomize
from .statistics import GROUPS, TextureStatistics, texture_statistics
from .synthesis import synthesize, synthesize_from_statistics, synthesize_with_errors

__all__ = [
    "GROUPS",
    "TextureStatistics",
    "phase_randomize",
    "synthesize",
    "synthesize_from_statistics",
    "synthesize_with_errors",
    "texture_statistics",
]
