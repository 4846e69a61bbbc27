"""The sparse coding solver and the dictionary learner, against SPAMS."""

import numpy as np
import pytest
import torch
from skimage import data

from tests.conftest import unavailable
from texsel.models import sparse_code
from texsel.models.dictionaries import DictionaryLearner


@pytest.fixture(scope="module")
def spams():
    try:
        import spams
    except ImportError:
        unavailable("spams-bin has no build for this platform")
    return spams


def patches(count, seed):
    windows = np.lib.stride_tricks.sliding_window_view(data.gravel().astype(float), (11, 11))
    rows = windows[tuple(np.random.default_rng(seed).integers(500, size=(2, count)))].reshape(
        count, -1
    )
    rows -= rows.mean(axis=1, keepdims=True)
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def objective(x, atoms, codes, penalty):
    return ((x - codes @ atoms) ** 2).sum(axis=1) / 2 + penalty * codes.sum(axis=1)


@pytest.mark.parametrize("penalty", [0.01, 0.15, 0.45])
def test_codes_reach_the_objective_of_lars(spams, penalty):
    x, atoms = patches(500, 0), patches(96, 1)
    theirs = spams.lasso(x.T, atoms.T, lambda1=penalty, pos=True, numThreads=1).toarray().T
    ours = sparse_code(x.astype(np.float32), atoms, penalty)
    np.testing.assert_allclose(
        objective(x, atoms, ours, penalty), objective(x, atoms, theirs, penalty), atol=1e-6
    )
    assert ((ours > 0) != (theirs > 0)).mean() < 1e-3


def test_a_learned_dictionary_is_as_good_on_held_out_patches(spams):
    x, held_out = patches(30_720, 2), patches(2000, 3)
    options = {"K": 48, "lambda1": 0.15, "posAlpha": True, "batchsize": 512, "iter": 60}
    theirs = spams.trainDL(x.T, numThreads=1, verbose=False, **options).T
    learner = DictionaryLearner(torch.zeros(48, 121), 0.15)
    for batch in torch.tensor(x, dtype=torch.float32).split(512):
        learner.step(batch)
    ours, theirs = (
        objective(held_out, atoms, sparse_code(held_out, atoms, 0.15), 0.15).mean()
        for atoms in (learner.atoms.numpy(), theirs)
    )
    assert ours < 1.01 * theirs
