import pickle
import re
import subprocess
import sys

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from texsel.errors import InputError
from texsel.stimuli.geometry import ImageError, check_geometry
from texsel.stimuli.mismatch import group_errors
from texsel.stimuli.statistics import GROUPS, texture_statistics

IMAGES = np.random.default_rng(0).exponential(size=(3, 64, 96))
quick = settings(max_examples=20, deadline=None, derandomize=True, database=None)


def row(statistics, index=0):
    return {name: values[index] for name, values in statistics.arrays().items()}


def test_the_groups_hold_the_710_statistics_and_the_18_magnitude_means():
    groups = texture_statistics(IMAGES).groups()
    assert tuple(groups) == GROUPS
    assert [matrix.shape for matrix in groups.values()] == [
        (3, k) for k in (6 + 10, 18 + 1, 5 * 25, 3 * 32, 16 * 25, 4 * 6, 3 * 16)
    ]
    assert sum(matrix.shape[1] for matrix in groups.values()) == 710 + 18


def test_one_scale_and_one_orientation_leave_three_groups_empty():
    statistics = texture_statistics(IMAGES, scales=1, orientations=1)
    empty = [name for name in GROUPS if statistics.group(name).shape == (3, 0)]
    assert empty == ["linear_scale", "energy_orientation", "energy_scale"]


def test_a_grating_has_its_closed_form_statistics():
    statistics = texture_statistics(np.tile(2 * np.cos(np.pi / 4 * np.arange(64)), (1, 64, 1)))
    # A period of 8 is the peak of scale 1, where amplitudes are 4 times image units.
    expected = np.zeros((4, 4))
    expected[1] = 4 * 2 * np.sqrt(0.8) * abs(np.cos(np.pi * np.arange(4) / 4)) ** 3
    np.testing.assert_allclose(statistics.magnitude_means[0, 1:-1], expected.ravel(), atol=1e-4)
    lags = np.tile(2 * np.cos(np.pi / 4 * np.arange(-3, 4)), (7, 1))
    np.testing.assert_allclose(statistics.lowpass_autocovariance[0, 0], lags, atol=1e-4)
    # Scale 1 samples the cosine at 1, 0, -1, 0, and the coarser scales are empty.
    np.testing.assert_allclose(statistics.lowpass_moments[0, :, 1], [1.5, 2, 3, 3, 3])


@quick
@given(st.integers(-5, 5), st.integers(-5, 5), st.integers(-12, 12), st.floats(-50, 50))
def test_shifts_change_nothing_and_contrast_scales_each_field(down, across, exponent, offset):
    gain = 10.0**exponent
    shifted = gain * (np.roll(IMAGES[:1], (16 * down, 16 * across), (1, 2)) + offset)
    before, after = texture_statistics(IMAGES[:1]), texture_statistics(shifted)
    np.testing.assert_allclose(after.lowpass_moments, before.lowpass_moments, 1e-6)
    np.testing.assert_allclose(after.magnitude_means, gain * before.magnitude_means, 1e-6)
    for name in GROUPS[2:]:
        np.testing.assert_allclose(after.group(name) / gain**2, before.group(name), 1e-6, 1e-9)


def test_a_tensor_gives_tensors_and_a_row_ignores_its_batch():
    ours = texture_statistics(torch.tensor(IMAGES, requires_grad=True))
    assert isinstance(ours.pixel, torch.Tensor)
    for name, matrix in texture_statistics(IMAGES[2:]).groups().items():
        assert torch.equal(ours.group(name)[2:], torch.from_numpy(matrix))


def test_errors_are_zero_for_a_match_and_logarithmic_in_contrast():
    target, doubled = (row(texture_statistics(gain * IMAGES[:1])) for gain in (1, 2))
    assert group_errors(target, target) == dict.fromkeys(GROUPS, 0)
    errors = group_errors(doubled, target)
    assert errors["spectral"] == pytest.approx(np.log(2), rel=0.01)
    assert errors["energy_position"] < 0.01


@pytest.mark.parametrize(
    ("images", "message"),
    [
        (IMAGES[0], r"image\[None\]"),
        (IMAGES[..., None], "grey"),
        (IMAGES[:0], "at least one"),
        (IMAGES * 1j, "real numbers"),
        ([IMAGES[0], IMAGES[1, :32]], "differ in size"),
        (IMAGES[:, :63], "multiple of 32"),
    ],
)
def test_bad_arrays_are_explained(images, message):
    with pytest.raises(InputError, match=message):
        texture_statistics(images)


@pytest.mark.parametrize(
    ("image", "cause"),
    [
        (7.0, "is constant,"),
        (np.where(IMAGES[0] > 5, np.nan, 1), "NaN"),
        (np.where(IMAGES[0] > 5, -np.inf, 1), "infinite"),
        (1e200 * IMAGES[0], "too extreme"),
        (1e12 + IMAGES[0], "six digits"),
    ],
)
def test_a_bad_image_is_named_by_its_index(image, cause):
    images = IMAGES.copy()
    images[1] = image
    with pytest.raises(ImageError, match=r"^Image 1 ") as caught:
        texture_statistics(images)
    error = pickle.loads(pickle.dumps(caught.value))
    assert error.index == 1
    assert cause in error.cause


def test_a_misspelt_group_gets_a_suggestion():
    with pytest.raises(InputError, match="Did you mean 'energy_scale'"):
        texture_statistics(IMAGES[:1]).group("energy_scales")


@pytest.mark.parametrize("side", [5, 100, 127, 225])
@pytest.mark.parametrize("scales", [2, 4, 5])
def test_a_refused_size_is_offered_sizes_that_work(side, scales):
    with pytest.raises(InputError, match="multiple of") as caught:
        check_geometry(side, side, scales, 4, 7)
    sides = re.search(r"a side of ([\d or]+)", str(caught.value))[1].split(" or ")
    for offered in map(int, sides):
        image = np.random.default_rng(0).random((1, offered, offered))
        assert texture_statistics(image, scales).magnitude_covariance.shape == (1, scales, 4, 4)


@pytest.mark.parametrize(
    ("geometry", "message"),
    [
        ((96, 96, 5, 4, 7), "128, or use scales=4"),
        ((64, 64, 0, 4, 7), "scales is 0"),
        ((64, 64, 4, 0, 7), "orientations is 0"),
        ((64, 64, 4.0, 4, 7), "whole number"),
        ((64, 64, 4, 4, 6), "5 or 7"),
        ((8, 8, 1, 4, 9), "7 or less"),
    ],
)
def test_bad_parameters_are_explained(geometry, message):
    with pytest.raises(InputError, match=message):
        check_geometry(*geometry)


def test_checking_a_geometry_imports_neither_torch_nor_numba():
    code = "import sys, texsel.stimuli.geometry; print({'torch', 'numba'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
