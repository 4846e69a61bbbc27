"""Recorded neurons in place of a forward pass. They leave the same arrays."""

from collections.abc import Mapping, Sequence

import numpy as np

from texsel.measures.modulation import PairStream
from texsel.measures.populations import TrialResponses
from texsel.measures.probing import Results, stream_result
from texsel.measures.trials import stored
from texsel.models.layers import Sublayer

Counts = Mapping[str, np.ndarray]
"""By area: (pairs, 2, trials, neurons), CM before SM. A cell's missing trials are NaN, and last."""


def recorded_pairs(
    counts: Counts, samples: Mapping[Sublayer, np.ndarray], sizes: Sequence[int]
) -> Results:
    """A neuron's response is its mean over trials."""
    for area, units in samples.items():
        sums = PairStream(area.units, sizes, units)
        means = np.nanmean(counts[area.name], axis=2)
        for family in np.split(means, np.cumsum(sizes)[:-1]):
            sums.add(np.ascontiguousarray(family))
        yield stream_result(area.name, sums)


def recorded_trials(
    counts: Counts, samples: Mapping[Sublayer, np.ndarray], sizes: Sequence[int]
) -> Results:
    for area, units in samples.items():
        trials = counts[area.name][:, :1][..., units]
        mean, elements = np.nanmean(trials, axis=2), np.array([area.units])
        yield stored(area.name, TrialResponses(mean, np.array(sizes), units, elements, trials))
