from dataclasses import replace

import numpy as np
import pytest
import skimage.data
import torch

from texsel.errors import InputError
from texsel.stimuli import batches, synthesis
from texsel.stimuli.geometry import ImageError
from texsel.stimuli.noise import phase_randomize
from texsel.stimuli.statistics import GROUPS, TextureStatistics, texture_statistics
from texsel.stimuli.sweeps import Pace
from texsel.stimuli.synthesis import synthesize, synthesize_from_statistics, synthesize_with_errors

PHOTOS = np.stack([getattr(skimage.data, n)()[::2, ::2] for n in ("brick", "grass", "gravel")])
IMAGES = PHOTOS[:, :128, :128]
SMALL = PHOTOS[:, :64, :64]
Y, X = np.mgrid[:128, :128]
PATTERNS = {
    "finest checkerboard": (X + Y) % 2,
    "checkerboard": (X // 8 + Y // 8) % 2,
    "square wave": X // 4 % 2,
    "sawtooth": Y % 16,
    "dot": (X == 5) & (Y == 9),
}
RUNAWAY = Pace(extrapolation=1e30, coarse_extrapolation=1e30, magnitude_step=50.0)


@pytest.fixture(scope="module")
def result():
    return synthesize_with_errors(IMAGES)


@pytest.fixture
def threads():
    before = torch.get_num_threads()
    yield torch.set_num_threads
    torch.set_num_threads(before)


def test_statistics_are_far_closer_than_those_of_matched_noise(result):
    target, ours, noise = map(texture_statistics, (IMAGES, result.images, phase_randomize(IMAGES)))
    for name in GROUPS[3:]:
        missed, chance = (
            np.linalg.norm(other.group(name) - target.group(name), axis=1)
            for other in (ours, noise)
        )
        assert (missed < chance / 5).all(), name
    np.testing.assert_allclose(ours.pixel[:, :4], target.pixel[:, :4], 0.02, 0.02)
    assert all((errors < 0.05).all() for errors in result.errors.values())


def test_textures_are_float32_within_the_originals_range(result):
    assert (result.images.dtype, result.images.shape) == (np.float32, IMAGES.shape)
    assert (result.images.min((1, 2)) >= IMAGES.min((1, 2)) - 1e-3).all()
    assert (result.images.max((1, 2)) <= IMAGES.max((1, 2)) + 1e-3).all()


def test_a_texture_copies_neither_the_original_nor_its_matched_noise(result):
    def spectrum(image):
        return np.fft.fft2((image - image.mean()) / image.std()) / image.size

    ours, original = spectrum(result.images[1]), spectrum(IMAGES[1])
    for other in (original, spectrum(phase_randomize(IMAGES)[1])):
        assert np.fft.fft2(ours * other.conj()).real.max() < 0.2  # correlation at the best shift
    assert np.median(abs(np.log(abs(ours[1:]) / abs(original[1:])))) > 0.4


@pytest.mark.parametrize(("scales", "orientations", "width"), [(4, 4, 64), (3, 3, 48), (2, 1, 40)])
def test_a_texture_ignores_its_batch_the_threads_and_the_dtype(
    threads, scales, orientations, width
):
    images = SMALL[..., :width]
    model = {"scales": scales, "orientations": orientations, "iterations": 6}
    threads(1)
    alone = [synthesize(image[None], 2**40 + i, **model)[0] for i, image in enumerate(images)]
    order = [2, 0, 1, 1, 0, 2, 0]
    for count, dtype in ((1, np.float32), (2, np.int64), (3, np.float16)):
        threads(count)
        batch = synthesize(images[order].astype(dtype), [2**40 + i for i in order], **model)
        assert np.array_equal(batch, np.stack(alone)[order])
    assert not np.array_equal(alone[0], synthesize(images[:1], 0, **model)[0])


def test_a_tensor_gives_tensors_of_the_same_values():
    ours = synthesize_with_errors(torch.tensor(SMALL), iterations=3)
    assert torch.equal(ours.images, torch.from_numpy(synthesize(SMALL, iterations=3)))
    assert all(isinstance(errors, torch.Tensor) for errors in ours.errors.values())


def test_chunks_cover_a_large_batch_in_order_and_stay_small(threads):
    threads(2)
    seen = batches.in_chunks(lambda chunk: [(i, len(chunk)) for i in chunk], (1001, 128, 128))
    assert [index for index, _ in seen] == list(range(1001))
    assert max(size for _, size in seen) * 128 * 128 <= batches.CHUNK_PIXELS


@pytest.mark.parametrize(("gain", "offset"), [(1e-20, 0), (1e20, 0), (-3, 60000)])
def test_any_intensity_scale_works(gain, offset):
    ours = synthesize_with_errors(gain * IMAGES[1:2].astype(float) + offset)
    restored = (ours.images.astype(float) - offset) / gain
    assert (restored.mean(), restored.std()) == pytest.approx(
        (IMAGES[1].mean(), IMAGES[1].std()), rel=0.01
    )
    assert max(ours.errors.values()) < 0.05


@pytest.mark.parametrize(
    ("height", "width", "scales", "orientations", "neighborhood", "empty"),
    [
        (64, 64, 4, 4, 7, []),
        (96, 96, 4, 4, 9, []),
        (128, 192, 5, 4, 7, []),
        (64, 64, 1, 4, 7, ["linear_scale", "energy_scale"]),
        (100, 100, 1, 1, 1, ["linear_scale", "energy_scale"]),
        (64, 96, 2, 1, 5, []),
        (64, 64, 3, 6, 3, []),
    ],
)
def test_other_geometries_converge(height, width, scales, orientations, neighborhood, empty):
    ours = synthesize_with_errors(
        PHOTOS[2:, :height, :width],
        scales=scales,
        orientations=orientations,
        neighborhood=neighborhood,
    )
    assert ours.images.shape == (1, height, width)
    assert [name for name in GROUPS if np.isnan(ours.errors[name][0])] == empty
    assert np.nanmax(list(ours.errors.values())) < 0.1


def test_periodic_patterns_are_finite_and_leave_their_batch_alone(result):
    images = np.stack([*PATTERNS.values(), IMAGES[0]])
    assert all(np.isfinite(field).all() for field in texture_statistics(images).arrays().values())
    ours = synthesize_with_errors(images)
    assert np.isfinite(list(ours.errors.values())).all()
    np.testing.assert_allclose(ours.images.std((1, 2)), images.std((1, 2)), 0.2)
    assert np.array_equal(ours.images[-1], result.images[0])


def test_a_diverged_image_is_retried(monkeypatch):
    monkeypatch.setattr(synthesis, "BRISK", RUNAWAY)
    ours = synthesize_with_errors(IMAGES[1:])
    assert np.max(list(ours.errors.values())) < 0.05
    assert np.array_equal(ours.images[1], synthesize(IMAGES[2:])[0])


@pytest.mark.parametrize("pace", [RUNAWAY, Pace(3.0, 3.0, 20.0)])
def test_an_image_that_diverges_twice_is_an_error(monkeypatch, pace):
    monkeypatch.setattr(synthesis, "BRISK", pace)
    monkeypatch.setattr(synthesis, "CAUTIOUS", pace)
    with pytest.raises(ImageError, match="diverged") as caught:
        synthesize(SMALL[1:])
    assert caught.value.index == 0


@pytest.mark.parametrize("left_out", GROUPS)
def test_a_group_that_is_left_out_is_matched_less_well(result, left_out):
    imposed = [name for name in GROUPS if name != left_out]
    errors = synthesize_from_statistics(
        texture_statistics(IMAGES), (128, 128), groups=imposed
    ).errors
    assert errors[left_out].mean() > 1.5 * result.errors[left_out].mean()
    assert max(errors[name].mean() for name in imposed) < 0.05


def test_cross_scale_covariances_can_be_imposed_alone():
    target = texture_statistics(IMAGES)
    ours = synthesize_from_statistics(target, (128, 128), groups=["energy_scale"])
    reached = texture_statistics(ours.images).group("energy_scale")
    wanted = target.group("energy_scale")
    assert (np.linalg.norm(reached - wanted, axis=1) < 0.1 * np.linalg.norm(wanted, axis=1)).all()


def test_no_groups_give_white_noise():
    noise = synthesize_from_statistics(texture_statistics(IMAGES[:1]), (128, 128), groups=[]).images
    assert abs(np.corrcoef(noise.ravel(), np.roll(noise, 1, 2).ravel())[0, 1]) < 0.05


def test_interpolated_statistics_can_be_synthesised_at_another_size():
    ends = texture_statistics(IMAGES[1:]).arrays()
    halfway = TextureStatistics(**{name: v.mean(0, keepdims=True) for name, v in ends.items()})
    reached = texture_statistics(synthesize_from_statistics(halfway, (128, 192)).images)
    for name in ("linear_position", "energy_position"):
        missed = np.linalg.norm(reached.group(name) - halfway.group(name))
        assert missed < 0.05 * np.linalg.norm(halfway.group(name))


def test_bad_requests_are_explained():
    target = texture_statistics(SMALL)
    with pytest.raises(InputError, match="iterations is 0"):
        synthesize(SMALL, iterations=0)
    with pytest.raises(ImageError, match="Image 1 is constant"):
        synthesize(SMALL * np.array([1, 0, 1])[:, None, None])
    with pytest.raises(InputError, match="Did you mean 'marginal'"):
        synthesize_from_statistics(target, (64, 64), groups=["marginals"])
    with pytest.raises(InputError, match="multiple of 32"):
        synthesize_from_statistics(target, (100, 100))
    with pytest.raises(InputError, match=r"\(height, width\)"):
        synthesize_from_statistics(target, 64)
    with pytest.raises(InputError, match="magnitude_means has shape"):
        synthesize_from_statistics(replace(target, magnitude_means=np.ones((3, 5))), (64, 64))
    with pytest.raises(ImageError, match="Image 2 has a target that is not finite"):
        broken = replace(target, highpass_variance=np.array([1, 1, np.nan]))
        synthesize_from_statistics(broken, (64, 64))
