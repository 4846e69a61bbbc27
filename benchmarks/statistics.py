"""The randomization test and the decoder, on one thread."""

from collections.abc import Iterator

import numpy as np
from scipy import stats
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import PredefinedSplit, cross_val_score

from benchmarks.timing import Inputs, one_thread, row, seconds
from texsel.measures import decoding_accuracy
from texsel.measures.decoding import assign_folds
from texsel.stats import randomization_test


def randomization(units: int, pairs: int = 250, shuffles: int = 1000) -> str:
    cm, sm = np.random.default_rng(0).normal(size=(2, pairs, units)).clip(min=0).astype(np.float32)

    def index(a: np.ndarray, b: np.ndarray, axis: int) -> np.ndarray:
        return np.nanmean((a - b) / (a + b), axis=axis)

    options = {"vectorized": True, "n_resamples": shuffles, "alternative": "greater", "batch": 20}
    peer = seconds(lambda: stats.permutation_test((cm, sm), index, **options), 3)
    ours = seconds(lambda: randomization_test(cm, sm, shuffles), 3)
    what = f"Randomization test: {units:,} units, {pairs} pairs, {shuffles:,} shuffles"
    return row(what, ours, "`scipy.stats.permutation_test`, vectorised", peer)


def decoding(trials: int, units: int) -> str:
    rng, labels, groups = np.random.default_rng(0), np.arange(trials) % 4, np.arange(trials) // 80
    means = rng.normal(0, 1.5, (4, units)) / units**0.5
    responses = rng.normal(size=(trials, units)) + means[labels]
    peer = LinearDiscriminantAnalysis(solver="lsqr", shrinkage=0.1)
    folds = PredefinedSplit(assign_folds(labels, groups))

    def ours() -> float:
        return decoding_accuracy(responses, labels, groups)

    def theirs() -> float:
        return cross_val_score(peer, responses, labels, cv=folds).mean()

    what, note = f"Decoding {trials:,} x {units:,}", f"Hit rate {ours():.3f} against {theirs():.3f}"
    return row(what, seconds(ours, 2), "scikit-learn's LDA", seconds(theirs, 2), note)


def rows(inputs: Inputs) -> Iterator[str]:
    with one_thread():
        yield from map(randomization, (256, 1000))
        yield from (decoding(*shape) for shape in ((1200, 100), (9600, 20), (8000, 1000)))
