import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from texsel.errors import InputError
from texsel.stimuli.noise import phase_randomize

IMAGES = np.random.default_rng(0).integers(0, 256, (3, 24, 31), np.uint8)


@settings(max_examples=40, deadline=None, derandomize=True, database=None)
@given(st.integers(1, 40), st.integers(2, 40), st.integers(0, 2**70))
def test_amplitudes_and_signed_mean_are_kept_at_any_size(height, width, seed):
    image = np.random.default_rng(seed).exponential(size=(1, height, width)) - 3
    noise = phase_randomize(image, seed).astype(float)
    np.testing.assert_allclose(abs(np.fft.fft2(noise)), abs(np.fft.fft2(image)), 1e-6, 1e-4)
    assert noise.mean() == pytest.approx(image.mean(), abs=1e-6)


def test_noise_is_gaussian_and_not_clipped():
    sparse = np.random.default_rng(0).random((1, 128, 128)) < 0.05
    noise = phase_randomize(sparse)
    standard = (noise - noise.mean()) / noise.std()
    assert noise.dtype == np.float32
    assert noise.min() < 0
    assert np.mean(standard**4) == pytest.approx(3, abs=0.2)
    assert abs(np.corrcoef(noise.ravel(), sparse.ravel())[0, 1]) < 0.05


def test_noise_depends_only_on_the_seed_and_the_pixel_values():
    batch = phase_randomize(IMAGES, [4, 2**40, 4])
    assert np.array_equal(batch[1], phase_randomize(IMAGES[1:2], 2**40)[0])
    assert np.array_equal(batch[2], phase_randomize(np.asfortranarray(IMAGES[::-1], float), 4)[0])
    assert not np.array_equal(batch[1], phase_randomize(IMAGES[1:2], 0)[0])


def test_two_images_do_not_share_their_phases():
    first, second = np.fft.fft2(phase_randomize(IMAGES[:2]))
    assert abs(np.exp(1j * np.angle(first / second)).mean()) < 0.15


@pytest.mark.parametrize("dtype", [torch.uint8, torch.bfloat16, torch.float64])
def test_a_tensor_gives_a_tensor_of_the_same_values(dtype):
    noise = phase_randomize(torch.tensor(IMAGES, dtype=dtype), torch.tensor([1, 2, 3]))
    assert torch.equal(noise, torch.from_numpy(phase_randomize(IMAGES, [1, 2, 3])))


@pytest.mark.parametrize(
    ("seed", "message"),
    [(-1, "0 or more"), (1.5, "whole number"), (None, "whole number"), ([1, 2], "2 seeds for 3")],
)
def test_bad_seeds_are_explained(seed, message):
    with pytest.raises(InputError, match=message):
        phase_randomize(IMAGES, seed)
