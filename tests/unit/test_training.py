import copy
import shutil

import numpy as np
import pytest
import torch
from torch import nn

from tests.samples import tile, write_image
from texsel.errors import InputError
from texsel.models.examples import Examples, noise_examples
from texsel.models.presentation import Presentation
from texsel.models.training import Diverged, Settings, Trainer
from texsel.models.weight_files import weights_bytes
from texsel.spec.draws import split_classes
from texsel.stimuli.sources import open_images

LABELS = np.arange(240) % 8
IMAGES = torch.randn(240, 8, 4, 4, generator=torch.Generator().manual_seed(0))
IMAGES[np.arange(240), LABELS] += 1.5


def show(chosen, rng):
    return IMAGES[chosen] * (rng.uniform(0.9, 1.1) if rng else 1)


def trainer(lambda_=0.0, dropout=0.2, **changes):
    torch.manual_seed(0)
    model = nn.Sequential(
        nn.Conv2d(8, 16, 3),
        nn.ReLU(inplace=True),
        nn.Flatten(),
        nn.Dropout(dropout),
        nn.Linear(64, 8),
    )
    settings = {"epochs": 6, "batch_size": 20, "optimizer": "adamw", "learning_rate": 0.01}
    settings |= {"weight_decay": 0.0, "precision": "float32", "seed": 0}
    settings["penalty"] = [{"module": "1", "call": 1, "item": 0, "lambda": lambda_}]
    return Trainer(
        model, Examples(LABELS, np.arange(240) >= 200, show), Settings(**settings | changes)
    )


def finish(training):
    while not training.finished:
        training.run_epoch()
    return training


@pytest.mark.parametrize(
    "changes", [{}, {"optimizer": "sgd", "learning_rate": 0.05}, {"precision": "bfloat16"}], ids=str
)
def test_training_learns_and_reports_held_out_accuracy(changes):
    training = finish(trainer(**changes))
    last = training.curve[-1]
    assert last["loss"] < training.curve[0]["loss"] / 2 and last["held_out_top1"] > 0.8
    guesses = training.model(IMAGES[200:]).topk(5).indices == torch.tensor(LABELS[200:, None])
    assert last["held_out_top1"] == pytest.approx(guesses[:, 0].numpy().mean(), abs=0.026)
    assert last["held_out_top5"] == pytest.approx(guesses.any(dim=1).numpy().mean(), abs=0.026)


@pytest.mark.parametrize("optimizer", ["adamw", "sgd"])
def test_resuming_gives_the_weights_of_an_unbroken_run(optimizer):
    whole, broken = finish(trainer(optimizer=optimizer)), trainer(optimizer=optimizer)
    broken.run_epoch()
    broken.run_epoch()
    resumed = trainer(optimizer=optimizer)
    resumed.resume(broken.checkpoint())
    assert weights_bytes(finish(resumed).model) == weights_bytes(whole.model)
    assert resumed.curve == whole.curve != finish(trainer(optimizer=optimizer, seed=1)).curve


def test_a_step_descends_equation_4():
    training = trainer(0.03, dropout=0, optimizer="sgd")
    before, images, labels = copy.deepcopy(training.model), IMAGES[:9], torch.tensor(LABELS[:9])
    activity = before[:2](images).sum(dim=(1, 2, 3)).mean()
    (nn.functional.cross_entropy(before(images), labels) + 0.03 * activity).backward()
    training._step(images, labels, 0.5)  # halfway down the cosine
    for old, new in zip(before.parameters(), training.model.parameters(), strict=True):
        torch.testing.assert_close(new, old - 0.005 * old.grad)


def test_the_penalty_makes_its_layer_sparser():
    zeros = [
        (finish(trainer(each)).model[:2](IMAGES) == 0).float().mean() for each in (0, 0.01, 0.1)
    ]
    assert zeros[0] < zeros[1] < zeros[2]


def test_divergence_is_an_error():
    with pytest.raises(Diverged, match=r"epoch \d.*learning_rate"):
        finish(trainer(optimizer="sgd", learning_rate=1e4))


def test_noise_is_labelled_by_family_and_shifted_whole():
    noise = np.random.default_rng(0).normal(size=(2, 6, 16, 16)).astype(np.float32)
    shown = Presentation(16, (0.0,), (1.0,), 1, "bicubic")
    examples = noise_examples(shown, [(each, np.arange(6) // 2) for each in noise])
    assert list(examples.labels) == [0] * 6 + [1] * 6
    assert list(np.flatnonzero(examples.held_out)) == [2, 3, 8, 9]
    plain, shifted = (examples.show(np.arange(3), rng) for rng in (None, np.random.default_rng(0)))
    assert not torch.equal(plain, shifted)
    torch.testing.assert_close(torch.fft.fft2(plain).abs(), torch.fft.fft2(shifted).abs())


def split(path, most=None, share=0.34):
    with open_images(path) as images:
        return [
            [(file.sha256, held) for file, held in c] for c in split_classes(images, most, share, 0)
        ]


def test_classes_are_split_by_content(folder):
    before = split(folder / "textures")
    assert [[held for _, held in each] for each in before] == [[False, False, True]] * 3
    (folder / "textures/brick").rename(folder / "textures/wall")
    assert split(folder / "textures") == before


def test_imagenets_layout_holds_out_val_and_never_a_training_image(folder):
    shutil.copytree(folder / "textures", folder / "set/train")
    write_image(folder / "set/val/grass/a.JPEG", tile("grass", 20))
    shutil.copy(folder / "textures/brick/brick0.png", folder / "set/val/grass")
    write_image(folder / "set/test/a.JPEG", tile("grass", 21))
    classes = sorted([held for _, held in each] for each in split(folder / "set"))
    assert classes == [[False] * 3, [False] * 3, [False] * 3 + [True]]
    write_image(folder / "set/val/fur/a.JPEG", tile("grass", 22))
    with pytest.raises(InputError, match=r"fur/a\.JPEG is in no class"):
        split(folder / "set")


@pytest.mark.parametrize(("other", "held_out"), [("Test", 1), ("valid", 1), ("extra", 3)])
def test_a_sibling_of_train_never_becomes_more_classes(folder, other, held_out):
    shutil.copytree(folder / "textures", folder / "set/train")
    write_image(folder / "set" / other / "grass/a.png", tile("grass", 20))
    classes = split(folder / "set")
    assert len(classes) == 3 and sum(held for each in classes for _, held in each) == held_out
