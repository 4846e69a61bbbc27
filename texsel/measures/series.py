"""One layer along a series of models or stimuli: trends, ablations and neurometric curves.

Intervals are over texture families.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from texsel.measures.findings import Findings
from texsel.stats.relations import Estimate, paired_difference, resampled_counts
from texsel.stimuli.geometry import GROUPS

_DRAWS = 1000
CRITERION = 0.75  # the share correct at threshold
_SCALES, _SLOPES = np.geomspace(0.01, 30, 400), np.geomspace(0.5, 8, 25)


def _weights(families: int) -> np.ndarray:
    """The families as they are, and then each resampling of them."""
    return np.vstack([np.ones(families), resampled_counts(families, _DRAWS, "series")])


def _with_interval(values: np.ndarray) -> Estimate:
    """A resampling that never gets there is infinite, and may leave the interval open."""
    ends = np.quantile(values[1:], [0.025, 0.975], method="nearest")
    figures = [values[0], *ends] if len(set(values)) > 1 else [values[0]]
    return Estimate(*(float(each) if np.isfinite(each) else np.nan for each in figures))


def _difference(first: np.ndarray, second: np.ndarray) -> Estimate:
    both = ~np.isnan(first + second)
    return paired_difference(first[both], second[both], "two-sided")


def half_way(values: np.ndarray, curve: np.ndarray) -> float:
    """The value at which a curve first gets half way from its start to its end."""
    if curve[-1] == curve[0]:
        return np.inf
    share = (curve - curve[0]) / (curve[-1] - curve[0])
    past = int(np.argmax(share >= 0.5))
    return float(np.interp(0.5, share[past - 1 : past + 1], values[past - 1 : past + 1]))


def trend(values: Sequence[float], pmi: np.ndarray, family_pmi: np.ndarray) -> Findings:
    """`family_pmi` is (values, families)."""
    defined, middle = family_pmi[:, ~np.isnan(family_pmi).any(axis=0)], Estimate(np.nan)
    if defined.size:
        curves = _weights(defined.shape[1]) @ defined.T
        middle = _with_interval(np.array([half_way(np.array(values), each) for each in curves]))
    change = _difference(family_pmi[-1], family_pmi[0])
    estimates = {"change": change, "half_way": middle if change.p < 0.05 else Estimate(np.nan)}
    return Findings(estimates, {"pmi": np.array([values, pmi], float)})


def ablation(
    without: Sequence[str], family_pmi: np.ndarray, regression: Mapping[str, Estimate]
) -> Findings:
    """`family_pmi` has the whole textures in its first row, and then each ablation."""
    whole, *ablated = family_pmi
    drops = {name: _difference(whole, each) for name, each in zip(without, ablated, strict=True)}
    shares = {
        f"{name}_share": regression[name] for name in (*GROUPS, "energy") if name in regression
    }
    return Findings(drops | {"whole": _difference(whole, 0 * whole)} | shares)


def weibull(naturalness: np.ndarray, scale: np.ndarray, slope: np.ndarray) -> np.ndarray:
    """The share correct, from a half for noise to one."""
    return 1 - np.exp(-((naturalness / scale) ** slope)) / 2


def neurometric(values: Sequence[float], pair_pmi: np.ndarray, sizes: Sequence[int]) -> Findings:
    """An observer takes the image of a pair with the larger normalised response for the texture.

    `pair_pmi` is (values, pairs), family by family. The fit maximises the likelihood on a grid.
    """
    levels, correct = np.array(values), (1 + np.sign(np.nan_to_num(pair_pmi))) / 2
    sizes = sizes if len(sizes) > 1 else [1] * sizes[0]  # one family leaves only pairs to resample
    hits = np.add.reduceat(correct, np.cumsum([0, *sizes[:-1]]), axis=1).T
    scale, slope = (each.ravel() for each in np.meshgrid(_SCALES, _SLOPES))
    chance = weibull(levels[:, None], scale, slope).clip(max=1 - 1e-3)  # a lapse must be possible
    weights = _weights(len(sizes))
    right, wrong = weights @ hits, weights @ (np.array(sizes)[:, None] - hits)
    best = (right @ np.log(chance) + wrong @ np.log(1 - chance)).argmax(axis=1)
    thresholds = scale[best] * (-np.log(2 - 2 * CRITERION)) ** (1 / slope[best])
    # Outside the levels that were shown, a threshold is only known to be outside.
    least = levels[levels > 0].min()
    censored = np.select(
        [thresholds < least, thresholds > levels.max()], [-np.inf, np.inf], thresholds
    )
    threshold = _with_interval(censored)
    if np.quantile(censored[1:], 0.975, method="nearest") < least:
        threshold = replace(threshold, high=least)
    estimates = {
        "threshold": threshold,
        "correct": _with_interval(right[:, -1] / (right + wrong)[:, -1]),
    }
    fine = np.linspace(0, levels.max(), 101)
    fit = np.array([fine, weibull(fine, scale[best[0]], slope[best[0]])])
    return Findings(estimates, {"correct": np.array([levels, correct.mean(axis=1)]), "fit": fit})
