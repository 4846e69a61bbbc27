from itertools import permutations

import numpy as np
import pytest
from scipy import stats

from tests import slow_measures as slow
from tests.samples import sparse_responses
from texsel.errors import InputError
from texsel.stats import (
    bootstrap_interval,
    random_sampling_test,
    randomization_test,
    ranking_distance,
    ranking_test,
)


def test_randomization_matches_every_permutation():
    cm, sm = sparse_responses(0, 2, 3, 12, silent=0.3)
    images = np.concatenate([cm, sm])
    null = np.array(
        [slow.unit_index(*np.split(images[list(o)], 2)) for o in permutations(range(6))]
    )
    observed = slow.unit_index(cm, sm)
    exact = np.where(np.isnan(observed), np.nan, (null >= observed - 1e-9).mean(axis=0))
    np.testing.assert_allclose(randomization_test(cm, sm, 20_500), exact, atol=0.015)


@pytest.mark.parametrize("silent", [0.0, 0.9, 0.985])
def test_randomization_keeps_its_level_however_sparse_the_units(silent):
    p = randomization_test(*sparse_responses(1, 2, 100, 2000, silent=silent), 500)
    tested = p[~np.isnan(p)]
    assert (tested < 0.05).mean() < 0.05 + 3 * np.sqrt(0.05 * 0.95 / len(tested))


def test_a_unit_that_always_prefers_texture_gets_the_least_p():
    sm = np.random.default_rng(0).uniform(1, 2, (40, 1))
    assert randomization_test(sm + 5, sm, 999) == [1 / 1000]


def test_a_units_p_does_not_depend_on_its_neighbours():
    cm, sm = sparse_responses(2, 2, 20, 100)
    assert randomization_test(cm, sm, 300)[71] == randomization_test(
        cm[:, 71:72], sm[:, 71:72], 300
    )


@pytest.mark.parametrize("effect", [0.0, 0.1, 0.25])
def test_random_sampling_gives_the_mean_p_of_a_normal_population(effect):
    """For a z statistic centred on m, the mean one-tailed P is Phi(-m / sqrt 2)."""
    population = stats.norm.ppf((np.arange(100_000) + 0.5) / 100_000)
    against_zero = random_sampling_test(population + effect, repeats=3000)
    between = random_sampling_test(population + effect, population, repeats=3000)
    assert against_zero == pytest.approx(stats.norm.cdf(-effect * 10 / 2**0.5), abs=0.015)
    assert between == pytest.approx(stats.norm.cdf(-effect * 5), abs=0.015)


def test_random_sampling_of_a_small_layer_is_the_plain_t_test():
    values = np.array([0.1, np.nan, 0.3, -0.1, 0.4])
    plain = stats.ttest_1samp(values, 0, nan_policy="omit", alternative="greater").pvalue
    assert random_sampling_test(values) == pytest.approx(plain)


def test_the_interval_covers_the_true_pmi():
    rng, families, covered = np.random.default_rng(0), 25, []
    for seed in range(300):
        index = 0.2 + rng.normal(0, 0.1, (families, 1)) + rng.normal(0, 0.05, (families, 20))
        low, high = bootstrap_interval(
            index.mean(), index, np.ones_like(index), np.ones(20), draws=500, seed=seed
        )
        covered.append(low < 0.2 < high)
    assert 0.91 <= np.mean(covered) <= 0.985


def test_the_interval_is_students_when_units_agree():
    index = stats.norm.ppf((np.arange(30) + 0.5) / 30)[:, None] / 10
    found = bootstrap_interval(0, index, np.ones_like(index), np.ones(1), draws=20_000)
    assert found == pytest.approx(stats.ttest_1samp(index[:, 0], 0).confidence_interval(), rel=0.04)


def test_the_interval_holds_the_pmi_when_sparse_units_have_the_highest_indices():
    count = np.hstack([np.eye(25).repeat(4, axis=1), np.ones((25, 100))])
    total = count * (np.arange(200) < 100)
    low, high = bootstrap_interval(0.5, total, count, np.ones(200))
    assert low < 0.5 < high


def test_ranking_distance_is_equation_2_and_a_metric():
    rng = np.random.default_rng(0)
    for _ in range(50):
        x, y, z = (list(rng.permutation(9) + 1) for _ in range(3))
        obvious = sum(abs(np.log(i / (y.index(item) + 1))) for i, item in enumerate(x, 1))
        assert ranking_distance(x, y) == pytest.approx(obvious) == ranking_distance(y, x)
        assert ranking_distance(x, x) == 0
        assert ranking_distance(x, z) <= ranking_distance(x, y) + ranking_distance(y, z) + 1e-12


@pytest.mark.parametrize("y", [[1, 2], [1, 2, 4], [1, 1, 2], [0.3, 0.2, 0.1]])
def test_orders_of_other_items_are_refused(y):
    with pytest.raises(InputError, match="same items"):
        ranking_distance([1, 2, 3], y)


def test_the_ranking_test_matches_every_permutation():
    distances = np.array([ranking_distance(range(6), order) for order in permutations(range(6))])
    observed = ranking_distance(range(6), [1, 0, 2, 4, 5, 3])
    assert ranking_test(observed, 6) == pytest.approx(
        (distances <= observed + 1e-9).mean(), abs=0.003
    )


@pytest.mark.parametrize(("distance", "p"), [(11.01, 0.0002), (13.99, 0.0037), (13.24, 0.0019)])
def test_the_ranking_test_gives_the_papers_p_values(distance, p):
    """To two standard errors of an estimate from 10,000 permutations."""
    assert ranking_test(distance, 25, 400_000) == pytest.approx(p, abs=2 * np.sqrt(p / 10_000))
