"""The GPU's paths agree with the CPU's. Without a GPU, they run on a stand-in."""

from contextlib import nullcontext

import numpy as np
import pytest
import torch

from tests import elsewhere
from tests.samples import TEXTURES, tile, write_image
from texsel import devices
from texsel.arrays import to_numpy
from texsel.measures.probing import Pass
from texsel.models import Network, sparse_code, trace
from texsel.models.dictionaries import learn_top_layer
from texsel.models.examples import noise_examples
from texsel.models.stacks import Variant
from texsel.stimuli import synthesis

IMAGES = np.stack([tile(name, 0, 32) for name in TEXTURES]).astype(np.float32)
GEOMETRY = {"scales": 2, "neighborhood": 3}


@pytest.fixture
def on_both(monkeypatch):
    """The results of `work(device)` on the CPU, and then on the GPU."""
    real = torch.cuda.is_available()
    monkeypatch.setattr("texsel.stimuli.batches.thread_count", lambda: 1)

    def run(work):
        for device in torch.device("cpu"), torch.device("cuda") if real else elsewhere.DEVICE:
            monkeypatch.setattr(devices, "best_device", lambda device=device: device)
            with elsewhere.Elsewhere() if device == elsewhere.DEVICE else nullcontext():
                result = work(device)
            yield result

    return run


def test_synthesis(on_both, monkeypatch):
    monkeypatch.setattr(synthesis, "GPU_PIXELS", 2 * IMAGES[0].size)
    monkeypatch.setattr(synthesis, "ACCEPTABLE_ERROR", np.inf)  # a retry would run on the CPU

    def textures(device):
        images = torch.from_numpy(IMAGES).to(device)
        made = synthesis.synthesize(images, iterations=3, **GEOMETRY)
        alone = synthesis.synthesize(images[1:2], iterations=3, **GEOMETRY)
        assert made.device.type == device.type
        np.testing.assert_array_equal(to_numpy(alone[0]), to_numpy(made[1]))
        return to_numpy(made)

    cpu, gpu = on_both(textures)
    assert np.abs(gpu - cpu).max() < 0.02 * IMAGES.std()


def test_responses(on_both, tmp_path):
    network = Network("timm", "test_resnet")
    shown = network.presentation().parameters() | {"input_size": 32}
    read = [s for s in trace(network.random(0), (3, 32, 32)) if s.name in ("conv1", "layer2")]
    probe = {"sublayers": list(map(vars, read)), "presentation": shown}
    paths = [write_image(tmp_path / f"{i}.png", tile("camera", i)) for i in range(5)]
    files = [(path.read_bytes(), path.name) for path in paths]

    def sums(device):
        forward = Pass.of(network.random(0), probe | {"sample_units": 9, "seed": 0}, int)
        pairs = forward.pairs([(IMAGES, IMAGES[::-1] * 0.9)] * 2, [3, 3])
        return [*pairs, *forward.photographs(iter(files), 5)]

    for (name, signed, cpu), (*same, gpu) in zip(*on_both(sums), strict=True):
        assert same == [name, signed] and signed == (name == "conv1")
        for key, expected in cpu.items():
            assert np.isclose(gpu[key], expected, 1e-2, 1e-3, equal_nan=True).mean() > 0.995, key


def test_sparse_codes_and_dictionaries(on_both):
    rng = np.random.default_rng(0)
    patches, atoms = rng.normal(size=(50, 12)), rng.normal(size=(20, 12)) / 4
    cpu, gpu = on_both(lambda d: to_numpy(sparse_code(torch.from_numpy(patches).to(d), atoms, 0.3)))
    np.testing.assert_allclose(gpu, cpu, atol=1e-7)

    network = Network("paper", "shmax", None, Variant(size=48, channels=1, penalties=(0.15,)))
    examples = noise_examples(network.presentation(), [(IMAGES, np.zeros(3))])

    def curve(device):
        learned = learn_top_layer(network.random(0), examples, patches=60, epochs=3, seed=0)
        return [each["loss"] for each in learned]

    cpu, gpu = on_both(curve)
    assert gpu == pytest.approx(cpu, rel=1e-3)
