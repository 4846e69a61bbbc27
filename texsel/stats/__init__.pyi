from .bootstrap import bootstrap_interval
from .randomization import randomization_test
from .ranking import ranking_distance, ranking_test
from .sampling import random_sampling_test

__all__ = [
    "bootstrap_interval",
    "random_sampling_test",
    "randomization_test",
    "ranking_distance",
    "ranking_test",
]
