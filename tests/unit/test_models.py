import argparse

import numpy as np
import pytest
import safetensors.torch
import timm
import torch
from PIL import Image
from skimage import data
from torch import nn
from torchvision import models as torchvision_models

from tests.samples import write_image
from texsel.errors import InputError
from texsel.models import Network, read, trace
from texsel.models.layers import choose_layers
from texsel.models.networks import DownloadError
from texsel.models.stages import default_layers
from texsel.models.weight_files import weights_bytes

TINY = Network("timm", "test_resnet")
IMAGES = torch.randn(4, 3, 32, 32, generator=torch.Generator().manual_seed(0))


class Both(nn.Module):
    def forward(self, x):
        return x + 1, None, x - 1


class Awkward(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv, self.relu, self.both = nn.Conv2d(3, 5, 3), nn.ReLU(inplace=True), Both()
        self.noisy = nn.Sequential(nn.Dropout(), nn.BatchNorm2d(5))

    def forward(self, x):
        x = self.relu(self.relu(self.conv(x)) - 0.1)
        return self.noisy(self.both(x)[0])


def responses(model, images):
    found = {}
    read(
        model, images, trace(model, images.shape[1:]), lambda s, r: found.update({s.name: r.copy()})
    )
    return found


def test_each_call_and_item_gives_what_it_produced():
    model = Awkward()
    found = responses(model, IMAGES)
    conv = model.conv(IMAGES).detach().permute(0, 2, 3, 1).flatten(1).numpy()
    second = (conv.clip(min=0) - 0.1).clip(min=0)
    expected = {"conv": conv, "relu#1": conv.clip(min=0), "relu#2": second}
    for name, values in (expected | {"both:0": second + 1, "both:2": second - 1}).items():
        np.testing.assert_allclose(found[name], values, atol=1e-6)


def test_a_model_in_training_mode_is_repeatable_and_left_as_it_was():
    model = Awkward().train()
    whole, alone = responses(model, IMAGES)["noisy"], responses(model, IMAGES[:1])["noisy"]
    np.testing.assert_allclose(whole[:1], alone, atol=1e-6)
    assert model.noisy[0].training and model.noisy[1].num_batches_tracked == 0
    assert not any(module._forward_hooks for module in model.modules())


def test_layers_are_ordered_by_the_network_and_a_bare_name_means_every_call():
    traced = trace(Awkward(), (3, 8, 8))
    assert list(choose_layers(traced, ["noisy", "relu", "conv"])) == [
        "conv",
        "relu#1",
        "relu#2",
        "noisy",
    ]
    grouped = choose_layers(traced, {"top": ["noisy"], "low": ["relu", "relu#1"]})
    assert {k: [s.name for s in v] for k, v in grouped.items()} == {
        "low": ["relu#1", "relu#2"],
        "top": ["noisy"],
    }
    with pytest.raises(InputError, match="Did you mean 'conv'"):
        choose_layers(traced, ["conv1"])


def layers_of(library, name):
    network = Network(library, name)
    with torch.device("meta"):
        model = network.outline()
        return default_layers(model, trace(model, network.presentation().input_shape))


@pytest.mark.parametrize("library", ["timm", "torchvision"])
def test_vgg_has_the_papers_five_layers(library):
    """Two or four convolutions of 64 to 512 filters, and a pooling map a quarter the size."""
    layers = layers_of(library, "vgg19")
    assert list(layers) == [f"LAYER{depth}" for depth in range(1, 6)]
    blocks = (2, 224, 64), (2, 112, 128), (4, 56, 256), (4, 28, 512), (4, 14, 512)
    for members, (count, side, filters) in zip(layers.values(), blocks, strict=True):
        shapes = [(side, side, filters)] * count + [(side // 2, side // 2, filters)]
        assert [each.shape for each in members] == shapes


@pytest.mark.parametrize(
    ("library", "name", "names", "top"),
    [
        ("timm", "resnet18", ["act1", "layer1", "layer2", "layer3", "layer4"], (7, 7, 512)),
        ("torchvision", "resnet50", ["relu", "layer1", "layer2", "layer3", "layer4"], (7, 7, 2048)),
        ("timm", "vit_tiny_patch16_224", [f"blocks.{i}" for i in range(12)], (197, 192)),
        (
            "torchvision",
            "vit_b_32",
            [f"encoder.layers.encoder_layer_{i}" for i in range(12)],
            (50, 768),
        ),
        ("torchvision", "alexnet", [f"LAYER{i}" for i in range(1, 6)], (6, 6, 256)),
        ("torchvision", "mobilenet_v2", [f"features.{i}" for i in (1, 3, 6, 13, 18)], (7, 7, 1280)),
        ("timm", "swin_tiny_patch4_window7_224", [f"layers.{i}" for i in range(4)], (7, 7, 768)),
    ],
)
def test_default_layers(library, name, names, top):
    layers = layers_of(library, name)
    assert list(layers) == names and layers[names[-1]][-1].shape == top


def test_random_weights_follow_the_seed_alone_and_use_every_branch():
    before = torch.get_rng_state()
    first = weights_bytes(TINY.random(1))
    assert torch.equal(before, torch.get_rng_state())
    assert weights_bytes(TINY.random(1)) == first != weights_bytes(TINY.random(2))
    norms = [m for m in TINY.random(0).modules() if isinstance(m, nn.BatchNorm2d)]
    assert all(norm.weight.all() for norm in norms)


@pytest.mark.parametrize(
    "save",
    [
        lambda state, path: safetensors.torch.save_file(state, path),
        torch.save,
        lambda state, path: torch.save(state, path, _use_new_zipfile_serialization=False),
        lambda s, path: torch.save(
            {"epoch": 3, "state_dict": {f"module.{k}": v for k, v in s.items()}}, path
        ),
    ],
)
@pytest.mark.parametrize("network", [TINY, Network("torchvision", "squeezenet1_1")], ids=str)
def test_weights_files_as_people_save_them(tmp_path, network, save):
    model = network.random(3)
    save({k: v.contiguous() for k, v in model.state_dict().items()}, tmp_path / "weights")
    assert weights_bytes(network.load(tmp_path / "weights")) == weights_bytes(model)


def test_weights_that_do_not_fit_are_refused(tmp_path):
    path = tmp_path / "w.pt"
    ten_classes = Network("timm", "test_resnet", 10)
    state = ten_classes.random(0).state_dict()
    torch.save(state, path)
    assert ten_classes.load(path).fc.out_features == 10
    with pytest.raises(InputError, match=r"w\.pt does not fit.*'classes'"):
        TINY.load(path)
    torch.save({k: v for k, v in TINY.random(0).state_dict().items() if "layer2" not in k}, path)
    with pytest.raises(InputError, match="Missing key"):
        TINY.load(path)
    state["fc.bias"][0] = torch.nan
    torch.save(state, path)
    with pytest.raises(InputError, match="NaN"):
        ten_classes.load(path)


def test_a_pickled_object_is_never_loaded(tmp_path):
    for pickled in TINY.random(0), {"state_dict": {}, "args": argparse.ArgumentParser}:
        torch.save(pickled, tmp_path / "w.pt")
        with pytest.raises(InputError, match="never loaded"):
            TINY.load(tmp_path / "w.pt")


@pytest.mark.parametrize(
    ("library", "name", "hint"),
    [
        ("timm", "resnet18.a1_in1", "resnet18.a1_in1k"),
        ("timm", "resnet_18", "resnet18"),
        ("torchvision", "vgg-19", "vgg19"),
        ("torchvision", "vgg19.IMAGENET_V1", "IMAGENET1K_V1"),
    ],
)
def test_a_misspelt_network_gets_a_suggestion(library, name, hint):
    with pytest.raises(InputError, match=f"Did you mean '{hint}'"):
        Network(library, name).presentation()


def test_torchvision_weights_come_from_its_cache_or_fail_plainly(tmp_path, monkeypatch):
    def offline(*arguments):
        raise OSError("no network")

    monkeypatch.setenv("TORCH_HOME", str(tmp_path))
    monkeypatch.setattr(torch.hub, "download_url_to_file", offline)
    network = Network("torchvision", "alexnet")
    with pytest.raises(DownloadError, match=r"alexnet-owt-7be5be79\.pth.*'weights'"):
        network.pretrained_file()
    cached = tmp_path / "hub/checkpoints/alexnet-owt-7be5be79.pth"
    cached.touch()
    assert network.pretrained_file() == cached


def test_textures_lose_their_own_mean_and_nothing_else():
    shown = Network("timm", "resnet18").presentation()
    texture = data.gravel()[:128, :128].astype(np.float32)
    resized = Image.fromarray(texture - texture.mean()).resize((224, 224), Image.Resampling.BICUBIC)
    expected = np.asarray(resized) / 255 / np.array([0.229, 0.224, 0.225])[:, None, None]
    np.testing.assert_allclose(shown.textures(texture[None])[0], expected, atol=1e-4)


@pytest.mark.parametrize("pixels", [data.chelsea(), data.coffee().swapaxes(0, 1), data.camera()])
def test_photographs_get_each_librarys_own_preprocessing(tmp_path, pixels):
    path = write_image(tmp_path / "a.png", pixels)
    config = timm.data.resolve_data_config(timm.get_pretrained_cfg("resnet18").to_dict())
    peers = {
        "timm": timm.data.create_transform(**config),
        "torchvision": torchvision_models.ResNet18_Weights.DEFAULT.transforms(),
    }
    for library, transform in peers.items():
        ours = Network(library, "resnet18").presentation().photographs([(path.read_bytes(), "a")])
        np.testing.assert_allclose(ours[0], transform(Image.open(path).convert("RGB")), atol=1e-6)
