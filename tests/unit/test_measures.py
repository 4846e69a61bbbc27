import doctest

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose

from tests import slow_measures as slow
from tests.samples import sparse_responses
from texsel import measures
from texsel.errors import InputError
from texsel.measures import modulation, sparseness
from texsel.measures.layers import summarize_layer
from texsel.measures.modulation import PairStream
from texsel.measures.sparseness import ImageStream
from texsel.measures.streams import CHUNK
from texsel.measures.sublayers import measure_modulation, measure_sparseness

SIZES = [3, 1, 5]
SPARSENESS = [
    (measures.lifetime_sparseness, slow.lifetime),
    (measures.kurtosis, slow.kurtosis),
    (measures.non_firing, slow.non_firing),
    (measures.population_sparseness, slow.population),
]
rates = arrays(float, (2, 6, 5), elements=st.just(0.0) | st.floats(1e-3, 1e3))
quick = settings(max_examples=50, derandomize=True, deadline=None, database=None)


def stream_pairs(responses, batch=2, sample=None):
    units = responses.shape[-1]
    stream = PairStream(units, SIZES, np.arange(units) if sample is None else sample)
    for family in np.split(responses, np.cumsum(SIZES)[:-1]):
        for start in range(0, len(family), batch):
            stream.add(family[start : start + batch])
    return measure_modulation(stream.result(), shuffles=100, seed=0)


def stream_images(responses, batch=4):
    stream = ImageStream(responses.shape[1], len(responses), np.arange(2))
    for start in range(0, len(responses), batch):
        stream.add(responses[start : start + batch])
    return measure_sparseness(stream.result())


@pytest.mark.parametrize("module", [modulation, sparseness])
def test_docstring_examples(module):
    result = doctest.testmod(module)
    assert result.attempted and not result.failed


def test_modulation_index_matches_the_slow_version():
    cm, sm = sparse_responses(0, 2, 20, CHUNK + 9).astype(float)
    index = measures.modulation_index(cm, sm)
    assert np.isnan(index[::7]).all()
    assert_allclose(index, slow.unit_index(cm, sm), atol=1e-14)


def test_a_silent_pair_does_not_dilute_the_index():
    cm = np.zeros((100, 1))
    cm[0] = 2
    assert measures.modulation_index(cm, np.zeros_like(cm)) == [1]


@pytest.mark.parametrize(("fast", "obvious"), SPARSENESS)
def test_sparseness_matches_the_slow_version(fast, obvious):
    responses = sparse_responses(1, 30, CHUNK + 9).astype(float)
    responses[3] = 0
    assert_allclose(fast(responses), obvious(responses), rtol=1e-10)


def test_moments_survive_a_large_mean_and_a_constant_unit():
    responses = 1e8 + np.random.default_rng(0).exponential(size=(500, 3))
    responses[:, 0] = 0.1
    expected = responses.var(axis=0) / (responses**2).mean(axis=0)
    assert measures.lifetime_sparseness(responses)[0] == 0
    assert_allclose(measures.lifetime_sparseness(responses)[1:], expected[1:], rtol=1e-9)
    assert_allclose(measures.kurtosis(responses), slow.kurtosis(responses), rtol=1e-6)


@quick
@given(rates, st.floats(1e-3, 1e3))
def test_index_is_bounded_antisymmetric_and_free_of_scale(responses, gain):
    cm, sm = responses
    index = measures.modulation_index(cm, sm)
    assert not (np.abs(index) > 1).any()
    assert_allclose(measures.modulation_index(gain * sm, gain * cm), -index, atol=1e-12)


@quick
@given(rates)
def test_lifetime_sparseness_lies_between_the_share_of_zeros_and_its_maximum(responses):
    lifetime = measures.lifetime_sparseness(responses[0])
    assert not (lifetime < measures.non_firing(responses[0]) - 1e-12).any()
    assert not (lifetime > 1 - 1 / 6 + 1e-12).any()


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.bfloat16, torch.int64])
def test_tensors_in_tensors_out(dtype):
    cm, sm = torch.tensor([[[3, 0]], [[1, 0]]]).to(dtype)
    index = measures.modulation_index(cm, sm)
    assert index[0] == 0.5 and index[1].isnan()


@pytest.mark.parametrize(
    ("cm", "message"),
    [([[-1.0]], "half_wave"), ([[np.nan]], "NaN"), ([1.0], "images, units"), ([[1, 2]], "pairs")],
)
def test_bad_responses_are_refused(cm, message):
    with pytest.raises(InputError, match=message):
        measures.modulation_index(cm, [[1.0]])


@pytest.mark.parametrize("first_negative", [None, 0, 6])
def test_streamed_modulation_matches_the_slow_version(first_negative):
    responses = sparse_responses(2, sum(SIZES), 2, 40)
    if first_negative is not None:
        responses[first_negative:, :, 10:30:2] *= -1
    cm, sm = slow.rectified(responses).transpose(1, 0, 2)
    means = slow.family_means(cm, SIZES), slow.family_means(sm, SIZES)
    found = stream_pairs(responses)
    assert len(found.unit_index) == (40 if first_negative is None else 80)
    assert_allclose(found.unit_index, slow.unit_index(cm, sm), atol=1e-6)
    assert_allclose(found.pair_pmi, slow.pair_pmi(cm, sm), atol=1e-6)
    assert_allclose(found.family_pmi, slow.family_pmi(cm, sm, SIZES), atol=1e-6)
    assert_allclose(found.unit_family_mean_index, slow.unit_index(*means), atol=1e-6)
    assert_allclose(found.family_mean_index, slow.pair_pmi(*means), atol=1e-6)
    assert np.array_equal(np.isnan(found.sample_p), np.isnan(found.unit_index))


@pytest.mark.parametrize("first_negative", [None, 0, 9])
def test_streamed_sparseness_matches_the_slow_version(first_negative):
    responses = sparse_responses(3, 14, 40)
    if first_negative is not None:
        responses[first_negative:, 10:30:2] *= -1
    found, rates = stream_images(responses), slow.rectified(responses)
    assert_allclose(found.lifetime, slow.lifetime(rates), rtol=1e-5)
    assert_allclose(found.kurtosis, slow.kurtosis(rates), rtol=1e-5)
    assert_allclose(found.non_firing, slow.non_firing(rates), rtol=1e-5)


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
def test_a_stream_refuses_responses_that_are_not_finite(bad):
    responses = sparse_responses(4, sum(SIZES), 2, 40)
    responses[4, 1, 33] = bad
    for stream in stream_pairs, lambda pairs: stream_images(pairs[:, 1].copy()):
        with pytest.raises(InputError, match="NaN or infinity"):
            stream(responses)


def test_a_layer_is_its_sublayers_side_by_side():
    pairs, images = sparse_responses(5, sum(SIZES), 2, 60), sparse_responses(6, 14, 60)
    pairs[:, 0, :10] *= 5
    parts = slice(0, 10), slice(10, 60)
    summary = summarize_layer(
        [stream_pairs(pairs[..., part].copy()) for part in parts],
        [stream_images(images[:, part].copy()) for part in parts],
        {},
        seed=0,
    )
    cm, sm = pairs.transpose(1, 0, 2)
    p = stream_pairs(pairs).sample_p
    expected = {
        "units": 60,
        "silent_units": 9,
        "pmi": slow.mean(slow.unit_index(cm, sm)),
        "significant_fraction": (p < 0.05).sum() / 51,
        "significant_se": 0,
        "lifetime": slow.mean(slow.lifetime(images)),
        "kurtosis": slow.mean(slow.kurtosis(images)),
        "non_firing": slow.mean(slow.non_firing(images)),
        "population": slow.mean(slow.population(images)),
    }
    assert {name: summary.figures[name] for name in expected} == pytest.approx(expected, abs=1e-5)
    assert_allclose(summary.families["family_pmi"], slow.family_pmi(cm, sm, SIZES), atol=1e-6)
    assert_allclose(summary.arrays["pair_pmi"], slow.pair_pmi(cm, sm), atol=1e-6)
    assert summary.arrays["index_histogram"].sum() == 51


def test_a_dead_layer_is_counted_and_has_no_figures():
    dead = [stream_pairs(np.zeros((sum(SIZES), 2, 8), np.float32))]
    dark = [stream_images(np.zeros((5, 8), np.float32))]
    figures = summarize_layer(dead, dark, {"previous": dead}, seed=0).figures
    counts = {name: value for name, value in figures.items() if name.endswith("units")}
    assert set(counts.values()) == {8}
    assert all(np.isnan(value) for name, value in figures.items() if name not in counts)
