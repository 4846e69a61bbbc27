"""The ladder VAE beside torch.distributions, and its input."""

import numpy as np
import pytest
import torch
from scipy import stats
from torch.distributions import Normal, kl_divergence

from tests.samples import tile
from texsel.models import ladder, read, trace
from texsel.models.examples import patch_examples
from texsel.models.ladder import Gaussian, Ladder, LadderVae
from texsel.models.ladder_training import LadderTrainer, held_out_bound
from texsel.models.presentation import Presentation
from texsel.spec.readouts import central_part
from texsel.stimuli.whitening import whiten, whitened_patches

SHOWN = {"input_size": 64, "mean": (0,), "sd": (1 / 255,), "crop_fraction": 1, "interpolation": ""}
TEXTURES = np.array([tile("brick", 0, 64), tile("grass", 0, 64) / 3], np.float32)


def normal(gaussian):
    return Normal(gaussian.mean, (gaussian.log_variance / 2).exp())


@pytest.fixture
def two():
    torch.manual_seed(0)
    return [Gaussian(*3 * torch.randn(2, 50, 7).double()) for _ in range(2)]


def test_the_divergence_is_torchs(two):
    torch.testing.assert_close(ladder.kl_divergence(*two), kl_divergence(*map(normal, two)))


def test_the_merge_is_the_product_of_the_densities_up_to_a_constant(two):
    z = torch.linspace(-2, 2, 5).double()[:, None, None]
    excess = normal(ladder.merge(*two)).log_prob(z) - sum(normal(each).log_prob(z) for each in two)
    torch.testing.assert_close(excess, excess[:1].expand_as(excess))


@pytest.mark.parametrize("latents", [(3,), (4, 2), (5, 3, 2)])
def test_the_bound_is_the_mean_log_ratio_of_the_densities(latents):
    torch.manual_seed(0)
    model = LadderVae(Ladder(2, latents, (6,), (6, 6), 0.7)).eval().requires_grad_(False)
    patches = torch.randn(1, 1, 2, 2).expand(40_000, -1, -1, -1)
    values, posteriors, priors = model.infer(patches, Gaussian.sample)
    ratio = Normal(model.to_pixels(values[0]), 0.7).log_prob(patches.flatten(1)).sum(dim=1)
    for z, posterior, prior in zip(values, posteriors, priors, strict=True):
        ratio += (normal(prior).log_prob(z) - normal(posterior).log_prob(z)).sum(dim=1)
    surprise, divergences = model.bound(patches)
    assert divergences.shape[1] == sum(latents)
    elbo = -(surprise + divergences.sum(dim=1))
    assert float(elbo.mean()) == pytest.approx(float(ratio.mean()), abs=0.03 * float(ratio.std()))


def test_one_linear_layer_learns_probabilistic_pca_and_drops_its_spare_unit():
    rng = np.random.default_rng(0)
    mixing = np.linalg.qr(rng.normal(size=(4, 2)))[0] * [2, 1]
    data = rng.normal(size=(4000, 2)) @ mixing.T + rng.normal(0, 0.5, (4000, 4))
    examples = patch_examples(data.reshape(-1, 2, 2).astype(np.float32), np.arange(4000) % 2 == 0)
    torch.manual_seed(0)
    model = LadderVae(Ladder(2, (3,), (), (), 0.5))
    settings = {"epochs": 60, "batch_size": 200, "learning_rate": 0.02, "seed": 0}
    trainer = LadderTrainer(model, examples, 5, **settings)
    while not trainer.finished:
        trainer.run_epoch()
    elbo, units = held_out_bound(model, examples, 0)
    truth = stats.multivariate_normal(cov=mixing @ mixing.T + 0.25 * np.eye(4))
    assert elbo == pytest.approx(truth.logpdf(data[::2]).mean(), abs=0.15)
    expected = [0, np.log(1 + 1 / 0.25) / 2, np.log(1 + 4 / 0.25) / 2]
    assert sorted(unit["kl"] for unit in units) == pytest.approx(expected, abs=0.2)


def test_whitening_has_the_stated_gain():
    waves = [np.cos(2 * np.pi * f * np.arange(64)) * np.ones((48, 1)) for f in (1 / 16, 3 / 8)]
    for wave, f in zip(waves, (1 / 16, 3 / 8), strict=True):
        gain = f * np.exp(-((f / 0.4) ** 4))
        np.testing.assert_allclose(whiten(7 + 3 * wave), gain * wave / wave.std(), atol=1e-5)


def test_training_patches_keep_their_contrast_and_hold_out_whole_images():
    rng = np.random.default_rng(0)
    images = rng.normal(size=(12, 64, 64)) * np.linspace(0, 1, 64) ** 2
    patches, held_out = whitened_patches(images, 12, 16, 1200, 0)
    assert patches.var() == pytest.approx(1, abs=1e-4) and np.abs(patches.mean((1, 2))).max() < 1e-5
    assert np.ptp(patches.std(axis=(1, 2))) > 1
    assert held_out.reshape(12, 100).mean(axis=1).tolist() == [0, 1, *[0] * 9, 1]


def test_a_small_equalised_texture_lies_in_the_middle_of_a_grey_field():
    shown = Presentation(**SHOWN, stimulus_size=32, equalise=True).textures(TEXTURES)[:, 0]
    assert shown[:, 16:48, 16:48].std(dim=(1, 2), correction=0).tolist() == pytest.approx([32, 32])
    assert shown.count_nonzero() == 2 * 32 * 32


def test_several_views_of_a_texture_are_those_of_its_copies():
    shown = Presentation(**SHOWN | {"input_size": 16}, patches=True)
    together = shown.textures(TEXTURES, np.random.default_rng(0), views=3)
    apart = shown.textures(TEXTURES.repeat(3, axis=0), np.random.default_rng(0))
    assert together.shape == (6, 1, 16, 16) and together.equal(apart)


def test_an_aperture_keeps_the_middle_and_hides_the_corners():
    whole = Presentation(**SHOWN).textures(TEXTURES)[0, 0]
    gain = Presentation(**SHOWN, aperture=True).textures(TEXTURES)[0, 0] / whole
    radius = np.hypot(*np.indices((64, 64)) - 31.5) / 32
    assert gain[radius < 0.75].min() == 1 and gain[radius > 1].abs().max() == 0
    assert gain[np.abs(radius - 0.875) < 0.005].mean() == pytest.approx(0.5, abs=0.03)


@pytest.mark.parametrize(("side", "share", "kept"), [(8, 0.25, 2), (7, 0.25, 1), (4, 0.01, 2)])
def test_central_units_are_the_middle_of_the_map(side, share, kept):
    model, images = torch.nn.Sequential(torch.nn.Identity()), torch.rand(2, 3, side, side)
    got, margin = [], (side - kept) // 2
    middle = central_part(trace(model, (3, side, side))[0], share)
    read(model, images, [middle], lambda _, responses: got.append(responses))
    expected = images[..., margin:-margin, margin:-margin].movedim(1, -1).flatten(1)
    np.testing.assert_array_equal(got[0], expected)
