"""Ablated and interpolated stimuli, and the analyses along a sweep, against known answers."""

from itertools import combinations

import numpy as np
import pytest
from scipy import optimize, stats

from tests.samples import tile
from texsel.errors import InputError
from texsel.measures import series
from texsel.measures.own import pooled_sample
from texsel.report.tabular import interval
from texsel.spec.series import _numbers
from texsel.stimuli import GROUPS, phase_randomize, synthesize_with_errors, texture_statistics
from texsel.stimuli.geometry import name_groups
from texsel.stimuli.pairs import texture_pairs

BRICK = tile("brick", 0, 64)[None].astype(np.float32)


@pytest.mark.parametrize("group", ["marginal", "linear_scale", "energy_position", "energy_scale"])
def test_a_group_that_is_left_out_is_not_matched(group):
    whole = synthesize_with_errors(BRICK, scales=3).errors
    pairs = texture_pairs(BRICK, ["brick"], 1, 0, "synthesis", scales=3, without=[group])
    growth = {name: pairs.errors[name][0] / whole[name][0] for name in GROUPS}
    assert max(growth, key=growth.get) == group and growth[group] > 3
    cm, sm = (np.abs(np.fft.fft2(each)) for each in (pairs.cm, pairs.sm))
    np.testing.assert_allclose(sm, cm, atol=1e-5 * cm.max())


def test_naturalness_moves_the_statistics_along_a_line():
    def energy(images):
        return texture_statistics(images, scales=3).group("energy_scale")[0]

    noise, texture = energy(phase_randomize(BRICK, 2**61)), energy(BRICK)
    for level in 0, 0.3, 0.7:
        made = energy(synthesize_with_errors(BRICK, scales=3, naturalness=level).images)
        along = (made - noise) @ (texture - noise) / np.sum((texture - noise) ** 2)
        assert along == pytest.approx(level, abs=0.05)


def test_the_neurometric_threshold_is_the_maximum_likelihood_one():
    levels, rng = np.array([0, 0.1, 0.2, 0.4, 0.7, 1]), np.random.default_rng(0)

    def correct(threshold, slope):
        return np.minimum(1 - 0.5 * 0.5 ** ((levels / threshold) ** slope), 0.999)

    right = rng.random((6, 1000)) < correct(0.3, 2)[:, None]
    fit = optimize.minimize(
        lambda p: -stats.binom.logpmf(right.sum(axis=1), 1000, correct(*p)).sum(),
        [0.5, 1],
        method="Nelder-Mead",
    )
    found = series.neurometric(levels, right - 0.5, [40] * 25).estimates["threshold"]
    assert found.estimate == pytest.approx(fit.x[0], rel=0.03) and found.low < 0.3 < found.high
    perfect = series.neurometric(levels, np.ones((6, 1000)), [40] * 25).estimates["threshold"]
    assert np.isnan(perfect.estimate) and perfect.high == 0.1
    assert (interval(None, 0.1), interval(0.4, None)) == ("under 0.100", "over 0.400")
    guessing = series.neurometric(levels, rng.normal(size=(6, 1000)), [40] * 25).estimates
    assert np.isnan(guessing["threshold"].estimate)
    assert guessing["correct"].low < 0.5 < guessing["correct"].high


def test_a_trend_and_an_ablation():
    families = np.random.default_rng(0).normal(size=(4, 20)) / 100 + [[0], [0.1], [0.3], [0.4]]
    found = series.trend([0, 1, 3, 10], families.mean(axis=1), families).estimates
    assert found["half_way"].low < 2 < found["half_way"].high < 2.1
    assert found["change"].p == pytest.approx(stats.ttest_rel(families[3], families[0]).pvalue)
    flat = families - families.mean(axis=1, keepdims=True)
    assert np.isnan(series.trend([0, 1, 3, 10], flat[:, 0], flat).estimates["half_way"].estimate)
    assert series.half_way(np.array([0, 4, 8]), np.array([1, 0, 0])) == 2
    drops = series.ablation(["a", "b", "c"], families[::-1], {}).estimates
    assert [round(drops[name].estimate, 1) for name in ("a", "b", "c", "whole")] == [
        0.1,
        0.3,
        0.4,
        0.4,
    ]


def test_names_and_numbers():
    for form in "{}", "run2/epoch_0{}.pt", "epoch={0}-loss=0.{0}1.ckpt", "v2/checkpoint-{}/a1.bin":
        assert _numbers([form.format(each) for each in (7, 12, 3)]) == [7, 12, 3]
    for unclear in ["r18_init.pt", "r18_final.pt"], ["random", "3.pt"], ["1-2.pt", "2-1.pt"]:
        with pytest.raises(InputError, match="unclear in which order"):
            _numbers(unclear)
    assert name_groups(["marginal", *GROUPS[4:]]) == "marginal+energy"
    names = {name_groups(list(each)) for n in range(8) for each in combinations(GROUPS, n)}
    assert len(names) == 128 and max(map(len, names)) <= 64


def test_a_pooled_sample_keeps_each_sublayers_share():
    pooled = pooled_sample([np.zeros((3, 100)), np.ones((3, 100))], [4000, 1000], 0)
    assert pooled.shape == (3, 125) and pooled.mean() == 0.2
