"""Which groups of image statistics explain modulation (Figure 4 of Zhuang et al. 2017)."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations
from math import comb

import numpy as np

from texsel.errors import InputError

VARIANCE_KEPT = 0.9


def principal_components(statistics: np.ndarray) -> np.ndarray:
    """(images, k) as the scores that cover 90% of its variance, after signed roots and z-scores."""
    roots = np.sign(statistics) * np.sqrt(np.abs(statistics))
    varies = roots.std(axis=0) > 1e-9 * np.abs(roots).max(axis=0)
    if not varies.any():
        return roots[:, varies]
    scaled = (roots[:, varies] - roots[:, varies].mean(axis=0)) / roots[:, varies].std(axis=0)
    left, singular, _ = np.linalg.svd(scaled, full_matrices=False)
    covered = np.cumsum(singular**2) / np.sum(singular**2)
    return (left * singular)[:, : 1 + np.searchsorted(covered, VARIANCE_KEPT, "right")]


@dataclass(frozen=True)
class Regression:
    r2: float
    held_out_r2: float  # each family predicted from the others; NaN if there is only one
    shares: dict[str, float]  # of r2, by group; they sum to one
    predicted: np.ndarray


def regress_on_groups(
    groups: Mapping[str, np.ndarray], response: np.ndarray, families: np.ndarray
) -> Regression:
    """Fit `response` (n,) on groups of predictors, each (n, k), and share R^2 among the groups.

    A group's share is its gain in R^2 averaged over every order of adding the groups. That needs
    only one fit for each subset of them.
    """
    predictors = sum(group.shape[1] for group in groups.values())
    if len(response) < predictors + 10 or not np.ptp(response):
        raise InputError(
            f"A regression on {predictors} components needs at least {predictors + 10} pairs whose "
            f"PMI varies, and there are {len(response)}. Use more pairs."
        )

    def predict(names: tuple[str, ...], fitted: np.ndarray | slice = slice(None)) -> np.ndarray:
        design = np.column_stack([np.ones(len(response)), *(groups[name] for name in names)])
        return design @ np.linalg.lstsq(design[fitted], response[fitted])[0]

    def r2(predicted: np.ndarray) -> float:
        return float(1 - np.mean((response - predicted) ** 2) / response.var())

    everything, count = tuple(groups), len(groups)
    subsets = (subset for size in range(count + 1) for subset in combinations(everything, size))
    fits = {frozenset(subset): r2(predict(subset)) for subset in subsets}
    whole = fits[frozenset(everything)]
    shares = {
        name: sum(
            (fits[before | {name}] - fit) / (count * comb(count - 1, len(before)) * whole)
            for before, fit in fits.items()
            if name not in before
        )
        for name in groups
    }
    held_out = np.full(len(response), np.nan)
    for family in np.unique(families) if np.ptp(families) else ():
        held_out[families == family] = predict(everything, families != family)[families == family]
    return Regression(whole, r2(held_out), shares, predict(everything))
