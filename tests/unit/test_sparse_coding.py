import doctest

import numpy as np
import pytest
import torch
from scipy.optimize import nnls
from skimage import data
from torch.nn.functional import unfold

from texsel.errors import InputError
from texsel.models import sparse_code, sparse_coding
from texsel.models.dictionaries import DictionaryLearner
from texsel.models.sparse_coding import NORM_FLOOR, SparseCoding
from texsel.models.stacks import Window


def unit_rows(rows):
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def test_docstring_example():
    result = doctest.testmod(sparse_coding)
    assert result.attempted and not result.failed


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float32, 3e-5), (np.float64, 1e-9)])
@pytest.mark.parametrize(("atoms", "length"), [(1, 5), (37, 100), (200, 30)])
@pytest.mark.parametrize("penalty", [0.01, 0.15])
def test_codes_meet_the_optimality_conditions(dtype, tolerance, atoms, length, penalty):
    rng = np.random.default_rng(atoms)
    x = unit_rows(rng.normal(0.3, 1, (600, length))).astype(dtype)
    dictionary = unit_rows(rng.normal(0.3, 1, (atoms, length))) * rng.uniform(0.5, 1, (atoms, 1))
    codes = sparse_code(x, dictionary, penalty)
    slack = (x - codes @ dictionary) @ dictionary.T - penalty
    assert codes.dtype == dtype and codes.min() == 0 < codes.max()
    assert slack.max() < tolerance and np.abs(slack[codes > 0]).max() < tolerance


def test_no_penalty_is_non_negative_least_squares():
    rng = np.random.default_rng(0)
    x, dictionary = rng.normal(size=(5, 20)), rng.normal(size=(8, 20))
    expected = [nnls(dictionary.T, patch)[0] for patch in x]
    np.testing.assert_allclose(sparse_code(x, dictionary, 0), expected, atol=1e-8)


def test_degenerate_input():
    dictionary = torch.tensor([[1.0, 0], [1, 0], [0, 0]])
    codes = sparse_code(torch.tensor([[2.0, 1], [0, 0], [-1, 0]]), dictionary, 0.5)
    assert codes.sum(dim=1).tolist() == [1.5, 0, 0] and not codes[:, 2].any()
    for patches, penalty in ([[1.0]], 0.1), ([[np.nan, 0]], 0.1), ([[1.0, 0]], -1):
        with pytest.raises(InputError):
            sparse_code(patches, dictionary, penalty)


def test_the_layer_codes_each_normalised_patch_and_ignores_flat_ones():
    torch.manual_seed(0)
    layer = SparseCoding(2, 24, Window(5, 2, 1), 0.1)
    layer.weight += 0.05
    images = torch.tensor(data.chelsea()[:33, :33, :2] / 64.0, dtype=torch.float32).permute(
        2, 0, 1
    )[None]
    images[..., 16:, :] = 3.3
    patches = unfold(images.double(), 5, padding=1, stride=2)[0].T
    patches = patches - patches.mean(dim=1, keepdim=True)
    patches /= patches.norm(dim=1, keepdim=True).clamp(min=NORM_FLOOR)
    codes = layer(images)
    expected = sparse_code(patches, layer.weight.flatten(1), 0.1)
    np.testing.assert_allclose(codes[0].flatten(1).T, expected, atol=2e-4)
    assert codes[..., :5, :].any() and not codes[..., 10:-1, 1:-1].any()
    drawn = layer.patches(images, 1000, np.random.default_rng(0))
    assert len(drawn) == len(patches)
    assert torch.cdist(drawn.double(), patches).min(dim=1).values.max() < 1e-4


def test_learning_recovers_a_planted_dictionary():
    rng = np.random.default_rng(0)
    planted = unit_rows(rng.normal(size=(40, 64)))
    learner = DictionaryLearner(torch.zeros(48, 64), 0.1)
    objectives = []
    for _ in range(80):
        codes = rng.uniform(0.5, 1, (256, 40)) * (rng.random((256, 40)).argsort() < 3)
        objectives.append(
            learner.step(torch.tensor(unit_rows(codes @ planted), dtype=torch.float32))
        )
    atoms = learner.atoms.numpy()
    assert ((planted @ atoms.T).max(axis=1) > 0.97).mean() > 0.9
    assert np.linalg.norm(atoms, axis=1).max() < 1 + 1e-5 and objectives[-1] < 0.8 * objectives[0]
