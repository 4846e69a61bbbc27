"""The modulation index, (cm - sm) / (cm + sm), streamed over pairs and family by family."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numba import njit

from texsel.arrays import like, to_numpy
from texsel.errors import InputError
from texsel.measures.streams import CHUNK, KERNEL, Stream, as_responses, beside, or_on_gpu, ratio
from texsel.stats.randomization import pair_index


def modulation_index(cm: Any, sm: Any) -> Any:
    """Each unit's mean of (cm - sm) / (cm + sm) over the pairs that drive it at all.

    `cm` and `sm` are non-negative responses, (pairs, units). A silent unit gets NaN.

    >>> modulation_index([[3, 0, 0], [1, 2, 0]], [[1, 0, 0], [1, 0, 0]])
    array([0.25, 1.  ,  nan])
    """
    textures, noises = as_responses(cm, "cm"), as_responses(sm, "sm")
    if textures.shape != noises.shape:
        raise InputError(f"cm is {textures.shape} but sm is {noises.shape}. They must be pairs.")
    sums = _PairSums(textures.shape[1], len(textures), 1, np.float64)
    sums.add(np.stack([textures, noises], axis=1), 0, 1)
    sums.end_family(0)
    return like(ratio(sums.index_sum, sums.index_count), cm)


@or_on_gpu
@njit(**KERNEL)
def _add_pairs(
    responses: np.ndarray,
    sign: Any,
    family: np.ndarray,
    pair_sum: np.ndarray,
    pair_count: np.ndarray,
) -> float:
    """Add (pairs, 2, units) to the family's four per-unit sums and to the per-pair sums."""
    zero = sign - sign
    negativity = 0.0
    for low in range(0, responses.shape[2], CHUNK):
        chunk = slice(low, low + CHUNK)
        index_sum, index_count = family[0, chunk], family[1, chunk]
        cm_sum, sm_sum = family[2, chunk], family[3, chunk]
        for pair in range(len(responses)):
            textures, noises = responses[pair, 0, chunk], responses[pair, 1, chunk]
            total = count = below = zero
            for unit in range(len(textures)):
                texture, noise = textures[unit], noises[unit]
                below += (texture - abs(texture)) + (noise - abs(noise))
                cm, sm = max(sign * texture, zero), max(sign * noise, zero)
                index, driven = pair_index(cm, sm)
                index_sum[unit] += index
                index_count[unit] += driven
                cm_sum[unit] += cm
                sm_sum[unit] += sm
                total += index
                count += driven
            pair_sum[pair] += total
            pair_count[pair] += count
            negativity += below
    return negativity


class _PairSums:
    """The running sums of one non-negative population. Only the open family has per-unit sums."""

    def __init__(self, units: int, pairs: int, families: int, dtype: type = np.float32) -> None:
        self._family: np.ndarray = np.zeros((4, units), dtype)
        totals: np.ndarray = np.zeros((4, units), dtype)
        self.index_sum, self.index_count, self.contrast_sum, self.contrast_count = totals
        self.pair_sum, self.pair_count = np.zeros((2, pairs))
        self.family_sum, self.family_contrast_sum, self.family_count = np.zeros((3, families))

    def add(self, responses: np.ndarray, start: int, sign: int) -> float:
        self._family = beside(self._family, responses)
        signed = np.dtype(f"f{responses.itemsize}").type(sign)
        return _add_pairs(
            responses, signed, self._family, self.pair_sum[start:], self.pair_count[start:]
        )

    def end_family(self, family: int) -> None:
        index_sum, index_count, cm_sum, sm_sum = to_numpy(self._family)
        driven = index_count > 0
        contrast = (cm_sum - sm_sum) / np.where(driven, cm_sum + sm_sum, 1)
        self.family_sum[family] = (index_sum / np.maximum(index_count, 1)).sum(dtype=np.float64)
        self.family_contrast_sum[family] = contrast.sum(dtype=np.float64)
        self.family_count[family] = np.count_nonzero(driven)
        self.index_sum += index_sum
        self.index_count += index_count
        self.contrast_sum += contrast
        self.contrast_count += driven
        self._family[:] = 0


@dataclass(frozen=True)
class PairResponses:
    """What one pass over texture pairs leaves of a sublayer.

    A "contrast" is the physiologists' index: the same ratio, taken between a unit's mean
    responses to a family's CM and SM images.
    """

    index_sum: np.ndarray  # (units,), over the pairs that drive the unit
    index_count: np.ndarray
    contrast_sum: np.ndarray  # (units,), over the families that drive the unit
    contrast_count: np.ndarray
    pair_sum: np.ndarray  # (pairs,), of the index over the units that the pair drives
    pair_count: np.ndarray
    family_sum: np.ndarray  # (families,), of within-family indices over the units driven
    family_contrast_sum: np.ndarray
    family_count: np.ndarray
    family_sizes: np.ndarray  # (families,), in pairs
    sample: np.ndarray  # (pairs, 2, sampled units): the responses to CM, then to SM
    sample_elements: np.ndarray  # where the sampled units lie in the flattened sublayer


class PairStream(Stream[_PairSums]):
    """Takes batches (pairs, 2, units), in family order, none spanning two families."""

    def __init__(self, units: int, family_sizes: Sequence[int], sample: np.ndarray) -> None:
        pairs = sum(family_sizes)
        super().__init__(lambda: _PairSums(units, pairs, len(family_sizes)), sample, (pairs, 2))
        self._sizes = np.array(family_sizes)
        self._family_ending_at = {int(end): i for i, end in enumerate(self._sizes.cumsum())}

    def add(self, responses: np.ndarray) -> None:
        super().add(responses)
        if (family := self._family_ending_at.get(self._rows)) is not None:
            for population in self.populations:
                population.end_family(family)

    def result(self) -> PairResponses:
        count_type = np.min_scalar_type(self._rows)
        return PairResponses(
            index_sum=self.joined("index_sum"),
            index_count=self.joined("index_count").astype(count_type),
            contrast_sum=self.joined("contrast_sum"),
            contrast_count=self.joined("contrast_count").astype(count_type),
            pair_sum=self.summed("pair_sum"),
            pair_count=self.summed("pair_count"),
            family_sum=self.summed("family_sum"),
            family_contrast_sum=self.summed("family_contrast_sum"),
            family_count=self.summed("family_count"),
            family_sizes=self._sizes,
            sample=self.sample(),
            sample_elements=self.sample_elements,
        )
