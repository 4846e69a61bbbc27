"""The measures of one sublayer, from what a pass over the stimuli left of it."""

from dataclasses import dataclass

import numpy as np

from texsel.measures.modulation import PairResponses, PairStream
from texsel.measures.sparseness import ImageResponses
from texsel.measures.streams import ratio
from texsel.stats.randomization import randomization_test

ALPHA = 0.05


@dataclass(frozen=True)
class Modulation:
    """Modulation per unit, family and pair. NaN marks what no response defines."""

    unit_index: np.ndarray  # (units,)
    unit_family_mean_index: np.ndarray  # (units,), the physiologists' index
    family_pmi: np.ndarray  # (families,)
    family_mean_index: np.ndarray
    family_units: np.ndarray  # (families,), how many units respond
    pair_pmi: np.ndarray  # (pairs,)
    pair_units: np.ndarray
    sample_p: np.ndarray  # (sampled units,), from the randomization test
    sample_index_sum: np.ndarray  # (families, sampled units); by pair if there is one family
    sample_index_count: np.ndarray
    sample_profile: np.ndarray  # (families, 2, sampled units): mean response over the peak


@dataclass(frozen=True)
class Sparseness:
    """Sparseness per unit, and the per-image sums from which a layer's population one follows."""

    lifetime: np.ndarray  # (units,)
    kurtosis: np.ndarray
    non_firing: np.ndarray
    image_sum: np.ndarray  # (images,)
    image_square_sum: np.ndarray


def measure_modulation(sums: PairResponses, shuffles: int, seed: int) -> Modulation:
    families = np.split(sums.sample, sums.family_sizes.cumsum()[:-1])
    # One family leaves no families to resample, so the bootstrap then resamples its pairs.
    clusters = families if len(families) > 1 else np.split(sums.sample, len(sums.sample))
    reduced = [_reduce(cluster) for cluster in clusters]
    means = np.array([family.mean(axis=0) for family in families])
    return Modulation(
        unit_index=ratio(sums.index_sum, sums.index_count).astype(np.float32),
        unit_family_mean_index=ratio(sums.contrast_sum, sums.contrast_count).astype(np.float32),
        family_pmi=ratio(sums.family_sum, sums.family_count),
        family_mean_index=ratio(sums.family_contrast_sum, sums.family_count),
        family_units=sums.family_count,
        pair_pmi=ratio(sums.pair_sum, sums.pair_count),
        pair_units=sums.pair_count,
        sample_p=randomization_test(sums.sample[:, 0], sums.sample[:, 1], shuffles, seed),
        sample_index_sum=np.array([each.index_sum for each in reduced]),
        sample_index_count=np.array([each.index_count for each in reduced]),
        sample_profile=ratio(means, sums.sample.max(axis=(0, 1))),
    )


def _reduce(responses: np.ndarray) -> PairResponses:
    stream = PairStream(responses.shape[-1], [len(responses)], np.arange(0))
    stream.add(np.ascontiguousarray(responses))
    return stream.result()


def measure_sparseness(sums: ImageResponses) -> Sparseness:
    return Sparseness(
        sums.lifetime(), sums.kurtosis, sums.non_firing(), sums.image_sum, sums.image_square_sum
    )
