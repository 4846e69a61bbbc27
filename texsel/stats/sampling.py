"""The random-sampling t-test (RST) of Zhuang et al. (2017)."""

import warnings

import numpy as np
from scipy import stats

from texsel.seeding import stream


def random_sampling_test(
    indices: np.ndarray,
    baseline: np.ndarray | None = None,
    *,
    units: int = 100,
    repeats: int = 500,
    seed: int = 0,
) -> float:
    """The mean one-tailed P, over samples of `units`, that `indices` exceed zero or `baseline`.

    With millions of units any difference is significant. Samples of a recording's size make the
    test a threshold on effect size, at a d of about 0.3. Silent units (NaN) are left out, and
    the result is NaN if fewer than two remain.
    """
    rng = stream(seed, "random sampling")
    samples = []
    for group in [indices] if baseline is None else [indices, baseline]:
        values = np.asarray(group)[~np.isnan(group)]
        if len(values) < 2:
            return np.nan
        size = min(units, len(values))
        samples.append(np.array([rng.choice(values, size, False) for _ in range(repeats)], float))
    # A sample with no spread has P = 0 or 1, or no P at all when its difference is zero too.
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        if baseline is None:
            test = stats.ttest_1samp(samples[0], 0, axis=1, alternative="greater")
        else:
            test = stats.ttest_ind(*samples, axis=1, alternative="greater")
        return float(np.nanmean(test.pvalue))
