"""Which groups of image statistics explain modulation (Figure 4 of Zhuang et al. 2017)."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations
from math import comb

import numpy as np

from texsel.errors import InputError
from texsel.stats.relations import resampled_counts

VARIANCE_KEPT = 0.9
_RIDGE = 1e-10  # a resampling may hold fewer distinct pairs than there are predictors


class TooFewPairs(InputError):
    """There are more predictors than the pairs can bear."""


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
    """Each figure is (1 + draws,): of the data, and then of each resampling of the families."""

    r2: np.ndarray
    held_out_r2: np.ndarray  # each family predicted from the others; NaN if there is only one
    shares: dict[str, np.ndarray]  # of r2, by group; they sum to one
    predicted: np.ndarray  # (n,)


def regress_on_groups(
    groups: Mapping[str, np.ndarray], response: np.ndarray, families: np.ndarray, draws: int = 0
) -> Regression:
    """Fit `response` (n,) on groups of predictors, each (n, k), and share R^2 among the groups."""
    predictors = sum(group.shape[1] for group in groups.values())
    if len(response) < predictors + 10 or not np.ptp(response):
        raise TooFewPairs(
            f"A regression on {predictors} components needs at least {predictors + 10} pairs whose "
            f"PMI varies, and there are {len(response)}. Use more pairs."
        )
    _, family = np.unique(families, return_inverse=True)
    count = family.max() + 1
    repeats = np.vstack([np.ones(count), resampled_counts(count, draws, "regression")])
    data = np.column_stack([*groups.values(), response])
    covariances = np.array([np.cov(data.T, fweights=each[family], ddof=0) for each in repeats])
    whole, shares = _average_over_orderings(covariances, groups)

    def predict(fitted: np.ndarray) -> np.ndarray:
        design = np.column_stack([np.ones(len(response)), *groups.values()])
        return design @ np.linalg.lstsq(design[fitted], response[fitted])[0]

    errors = np.full(count, np.nan)
    for left_out in range(count) if count > 1 else ():
        errors[left_out] = np.sum((response - predict(family != left_out))[family == left_out] ** 2)
    held_out = 1 - repeats @ errors / (repeats @ np.bincount(family) * covariances[:, -1, -1])
    return Regression(whole, held_out, shares, predict(family >= 0))


def _average_over_orderings(
    covariances: np.ndarray, groups: Mapping[str, np.ndarray]
) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """R^2, and each group's share: its gain in R^2, averaged over every order of adding the groups.

    That needs one fit for each subset. `covariances` is (fits, k + 1, k + 1), the response last.
    """
    owner = np.repeat(list(groups), [group.shape[1] for group in groups.values()])

    def r2(subset: tuple[str, ...]) -> np.ndarray:
        kept = np.flatnonzero(np.isin(owner, subset))
        among, with_response = covariances[:, kept][:, :, kept], covariances[:, kept, -1:]
        ridge = _RIDGE * np.diag(covariances[0].diagonal()[kept])
        explained = with_response.mT @ np.linalg.solve(among + ridge, with_response)
        return explained[:, 0, 0] / covariances[:, -1, -1]

    count = len(groups)
    subsets = (subset for size in range(count + 1) for subset in combinations(groups, size))
    fits = {frozenset(subset): r2(subset) for subset in subsets}
    whole = fits[frozenset(groups)]
    gains = {
        name: [
            (fits[before | {name}] - fit) / comb(count - 1, len(before))
            for before, fit in fits.items()
            if name not in before
        ]
        for name in groups
    }
    return whole, {name: np.sum(each, axis=0) / (count * whole) for name, each in gains.items()}
