"""Training beside a plain eager loop with a DataLoader, from the same weights, on every core."""

import copy
import math
from collections.abc import Iterator

import numpy as np
import torch
from torch import nn
from torch.utils.data import DataLoader, Subset, TensorDataset
from torchvision import datasets, transforms

from benchmarks.timing import Inputs, row, seconds
from texsel.models import Network
from texsel.models.examples import patch_examples, photograph_examples
from texsel.models.ladder import LadderVae
from texsel.models.ladder_shape import Ladder
from texsel.models.ladder_training import LadderTrainer
from texsel.models.operations import LRN, LocalResponseNorm
from texsel.models.stacks import Variant
from texsel.models.training import Settings, Trainer
from texsel.stimuli.images import read_grey
from texsel.stimuli.whitening import log_luminance, whitened_patches

EPOCHS, SIZE = 4, 128


def plain_smcnn(model: nn.Module, folder: datasets.ImageFolder, taught: np.ndarray) -> None:
    for name, module in list(model.named_modules()):
        if isinstance(module, LocalResponseNorm):
            model.set_submodule(name, nn.LocalResponseNorm(**LRN))
    model.to(memory_format=torch.contiguous_format).train()
    loader = DataLoader(Subset(folder, taught), 64, shuffle=True)
    optimizer, steps = torch.optim.AdamW(model.parameters(), 5e-4, weight_decay=0.05), len(loader)
    shares = [(step + 0.5) / (EPOCHS * steps) for step in range(EPOCHS * steps + 1)]
    rates = [min(10 * done, 1) * (1 + math.cos(math.pi * done)) / 2 for done in shares]
    schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, rates.__getitem__)
    for images, labels in (batch for _ in range(EPOCHS) for batch in loader):
        optimizer.zero_grad()
        nn.functional.cross_entropy(model(images), labels).backward()
        optimizer.step()
        schedule.step()


def smcnn(inputs: Inputs) -> Iterator[str]:
    network = Network("paper", "smcnn", 99, Variant(size=SIZE))
    shown = network.presentation()
    steps = [transforms.RandomResizedCrop(SIZE, (0.35, 1)), transforms.RandomHorizontalFlip()]
    steps += [transforms.ToTensor(), transforms.Normalize(shown.mean, shown.sd)]
    folder = datasets.ImageFolder(inputs.data / "caltech101", transforms.Compose(steps))
    largest = np.argsort(np.bincount(folder.targets))[-10:]
    chosen = np.random.default_rng(0).permutation(np.flatnonzero(np.isin(folder.targets, largest)))
    paths, labels = zip(*(folder.samples[i] for i in chosen), strict=True)
    held_out = np.arange(len(chosen)) >= 1024
    examples = photograph_examples(
        shown, lambda i: ((inputs.data / paths[i]).read_bytes(), paths[i]), labels, held_out
    )

    @torch.no_grad()
    def loss(model: nn.Module) -> float:
        logits = model.eval()(examples.show(np.flatnonzero(held_out), None))
        return float(nn.functional.cross_entropy(logits, torch.tensor(labels)[held_out]))

    peer = network.random(0)
    theirs = seconds(lambda: plain_smcnn(peer, folder, chosen[~held_out]))
    for precision in "float32", "bfloat16":
        settings = Settings(EPOCHS, 64, "adamw", 5e-4, 0.05, precision, (), 0)
        trainer = Trainer(network.random(0), examples, settings)
        ours = sum(seconds(trainer.run_epoch) for _ in range(EPOCHS))
        note = f"Held-out loss {loss(trainer.model):.2f} against {loss(peer):.2f}"
        yield row(
            f"SmCNN, 4 epochs of 1,024 images, `{precision}`", ours, "a plain loop", theirs, note
        )


def ladder(inputs: Inputs) -> str:
    paths = sorted((inputs.data / "imagenet_sample").iterdir())[::20]
    images = (log_luminance(read_grey(path, path.name)) for path in paths)
    patches, held_out = whitened_patches(images, len(paths), 16, 50_000, 0)
    torch.manual_seed(0)
    peer = copy.deepcopy(model := LadderVae(Ladder(16, (20, 5), (32, 32), (32, 32), 0.1)))
    examples, optimizer = patch_examples(patches, held_out), torch.optim.Adam(peer.parameters())
    trainer = LadderTrainer(
        model, examples, 0, epochs=5, batch_size=256, learning_rate=1e-3, seed=0
    )

    def plain() -> None:
        taught = TensorDataset(torch.from_numpy(patches[~held_out]))
        for (batch,) in DataLoader(taught, 256, shuffle=True):
            surprise, divergences = peer.bound(batch)
            optimizer.zero_grad()
            (surprise + divergences.sum(dim=1)).mean().backward()
            optimizer.step()

    ours, theirs = seconds(trainer.run_epoch, 5), seconds(plain, 5)
    tested = torch.from_numpy(patches[held_out])
    losses = [
        sum(t.sum().item() for t in m.eval().bound(tested)) / len(tested) for m in (model, peer)
    ]
    note = "Held-out loss {:,.0f} against {:,.0f}".format(*losses)
    return row("A ladder VAE's epoch of 45,000 patches", ours, "a plain loop", theirs, note)


def rows(inputs: Inputs) -> Iterator[str]:
    yield from smcnn(inputs)
    yield ladder(inputs)
