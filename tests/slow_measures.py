"""The measures, written the slow and obvious way, as the oracle for the streamed ones."""

import numpy as np
from scipy import stats


def mean(values):
    values = [value for value in values if not np.isnan(value)]
    return sum(values) / len(values) if values else np.nan


def rectified(responses):
    """(..., units) in float64, as two populations if any response is negative."""
    responses = np.asarray(responses, float)
    if responses.min() >= 0:
        return responses
    return np.concatenate([responses.clip(min=0), (-responses).clip(min=0)], axis=-1)


def pair_indices(cm, sm):
    with np.errstate(invalid="ignore"):
        return (np.asarray(cm, float) - sm) / (np.asarray(cm, float) + sm)


def unit_index(cm, sm):
    return np.array([mean(unit) for unit in pair_indices(cm, sm).T])


def pair_pmi(cm, sm):
    return np.array([mean(pair) for pair in pair_indices(cm, sm)])


def by_family(responses, sizes):
    return np.split(np.asarray(responses, float), np.cumsum(sizes)[:-1])


def family_pmi(cm, sm, sizes):
    families = zip(by_family(cm, sizes), by_family(sm, sizes), strict=True)
    return np.array([mean(unit_index(*family)) for family in families])


def family_means(responses, sizes):
    return np.array([family.mean(axis=0) for family in by_family(responses, sizes)])


def equation_3(r):
    r = np.asarray(r, float)
    return 1 - r.mean() ** 2 / (r**2).mean() if r.any() else np.nan


def lifetime(responses):
    return np.array([equation_3(unit) for unit in responses.T])


def population(responses):
    return np.array([equation_3(image) for image in responses])


def non_firing(responses):
    return np.array([(unit == 0).mean() if unit.any() else np.nan for unit in responses.T])


def kurtosis(responses):
    responses = np.asarray(responses, float)
    varies = np.ptp(responses, axis=0) > 0
    values = np.full(responses.shape[1], np.nan)
    values[varies] = stats.kurtosis(responses[:, varies], fisher=False)
    return values
