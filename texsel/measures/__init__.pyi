from .modulation import modulation_index
from .sparseness import kurtosis, lifetime_sparseness, non_firing, population_sparseness
from .streams import half_wave

__all__ = [
    "half_wave",
    "kurtosis",
    "lifetime_sparseness",
    "modulation_index",
    "non_firing",
    "population_sparseness",
]
