"""Each compiled step against plain NumPy, and each projection against the statistic it imposes."""

import numpy as np
import pytest
from scipy import fft, linalg, stats

from texsel.stimuli import kernels, measuring, projections


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def slow_autocovariance(images, reach):
    lags = range(-reach, reach + 1)
    table = [[(images * np.roll(images, (y, x), (1, 2))).mean((1, 2)) for x in lags] for y in lags]
    return np.moveaxis(table, -1, 0)


def slow_covariance(first, second):
    return first.astype(float) @ second.mT / first.shape[-1]


@pytest.mark.parametrize("size", [1, 2, 4, 9, 16])
def test_small_matrix_kernels_match_lapack(rng, size):
    samples = rng.standard_normal((2, size, 3 * size))
    matrices, rows, ridges = samples @ samples.mT, samples[:, :, :size].copy(), np.array([0.0, 2.0])
    expected = rows @ np.linalg.inv(matrices + ridges[:, None, None] * np.eye(size))
    np.testing.assert_allclose(kernels.solve_ridge(matrices, rows, ridges), expected, atol=1e-7)
    roots = [linalg.sqrtm(matrix) for matrix in matrices]
    np.testing.assert_allclose(kernels.symmetric_power(matrices, 0.5), roots, atol=1e-4)


def test_a_singular_matrix_has_a_finite_inverse_root():
    matrices = np.stack([np.ones((4, 4)), np.zeros((4, 4))])
    assert np.isfinite(kernels.symmetric_power(matrices, -0.5)).all()


@pytest.mark.parametrize("shape", [(4, 4), (6, 10), (32, 16)])
def test_autocovariance_is_the_mean_product_with_circular_shifts(rng, shape):
    images = rng.standard_normal((2, *shape))
    measured = measuring.autocovariance(fft.rfft2(images), 3)
    np.testing.assert_allclose(measured, slow_autocovariance(images, 3), atol=1e-12)


def test_an_undamped_filter_reaches_a_nearby_autocovariance_in_one_step(rng):
    images, model = rng.standard_normal((2, 2, 64, 96), np.float32)
    target = slow_autocovariance(3.0 * (model + np.roll(model, (1, -2), (1, 2)) / 5), 2)
    spectra = fft.rfft2(images)
    projections.match_autocovariance(spectra, target.astype(float, order="C"), 0.0, 1.0)
    np.testing.assert_allclose(slow_autocovariance(fft.irfft2(spectra), 2), target, atol=1e-3)


def test_covariances_among_bands_and_with_parents_are_reached_together(rng):
    bands, parents, other = rng.standard_normal((3, 2, 4, 500), np.float32)
    model = rng.standard_normal((2, 4, 4)) @ parents / 2 + 2 * other
    among, across = slow_covariance(model, model), slow_covariance(model, parents)
    mixed = projections.match_covariances(bands, among, parents, across)
    np.testing.assert_allclose(slow_covariance(mixed, mixed), among, atol=0.01)
    np.testing.assert_allclose(slow_covariance(mixed, parents), across, atol=0.01)


def test_magnitudes_move_without_turning_or_changing_sign(rng):
    bands = (rng.standard_normal((2, 3, 200, 2)) @ [1, 1j]).astype(np.complex64)
    centred, means = rng.standard_normal((2, 3, 200), np.float32), np.ones((2, 3), np.float32)
    old = measuring.centred_magnitudes(bands)
    moved = bands + projections.magnitude_change(bands, old, (centred, means), 1.0)
    np.testing.assert_allclose(moved, np.maximum(centred + 1, 0) * bands / abs(bands), atol=1e-3)


def test_moment_steps_converge_and_keep_the_mean_and_variance(rng):
    images = 5 * stats.zscore(rng.standard_normal((2, 64, 64), np.float32), (1, 2))
    untouched = images[1].copy()
    for _ in range(12):
        projections.match_moments(images, np.array([[-0.8, 6.0], [np.nan, np.nan]]))
    x = images[0].ravel().astype(float)
    reached = x.mean(), x.std(), stats.skew(x), stats.kurtosis(x, fisher=False)
    assert reached == pytest.approx((0, 5, -0.8, 6), abs=1e-3)
    assert np.array_equal(images[1], untouched)
