import hashlib
import http.server
import threading
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import timm
import torch
from skimage import data

from tests import matconvnet_files as mat
from tests.samples import write_experiment, write_image
from texsel.errors import InputError
from texsel.models import Network, downloads, matconvnet
from texsel.models.inputs import crops
from texsel.models.networks import DownloadError
from texsel.models.stacks import Variant
from texsel.spec.requests import resolve

ALEXNET = Network("paper", "alexnet", 10, Variant(227))


@pytest.fixture(scope="module")
def alexnet_layers():
    rng = np.random.default_rng(0)

    def conv(name, *shape, **geometry):
        weight = rng.standard_normal(shape, np.float32) * np.float32(2 / np.prod(shape[1:])) ** 0.5
        return mat.conv(name, weight, rng.standard_normal(shape[0], np.float32), **geometry)

    return [
        *(conv("conv1", 96, 3, 11, 11, stride=4), mat.RELU, mat.LRN, mat.pool(3)),
        *(conv("conv2", 256, 48, 5, 5, pad=2), mat.RELU, mat.LRN, mat.pool(3)),
        *(conv("conv3", 384, 256, 3, 3, pad=1), mat.RELU),
        *(conv("conv4", 384, 192, 3, 3, pad=1), mat.RELU),
        *(conv("conv5", 256, 192, 3, 3, pad=1), mat.RELU, mat.pool(3)),
        *(conv("fc6", 4096, 256, 6, 6), mat.RELU, conv("fc7", 4096, 4096, 1, 1), mat.RELU),
        *(conv("fc8", 10, 4096, 1, 1), mat.SOFTMAX),
    ]


@pytest.mark.parametrize("old", [False, True])
def test_alexnet_computes_what_its_file_describes(alexnet_layers, tmp_path, old):
    colour = np.array([123.0, 117, 104])
    mat.save(tmp_path / "alex.mat", alexnet_layers, 227, np.tile(colour, (227, 227, 1)), old)
    shown, crop = matconvnet.read_presentation(tmp_path / "alex.mat"), data.chelsea()[:227, :227]
    as_in_matlab = torch.tensor(crop - colour, dtype=torch.float32).permute(2, 0, 1)[None]
    with torch.no_grad():
        ours = ALEXNET.load(tmp_path / "alex.mat")(crops(shown, [crop]))
    torch.testing.assert_close(ours, mat.logits(alexnet_layers, as_in_matlab), rtol=1e-3, atol=1e-3)


def test_an_experiment_takes_its_size_and_scale_from_the_file(alexnet_layers, folder):
    mat.save(folder / "alex.mat", alexnet_layers, 227, np.ones((1, 1, 3)))
    model = {"use": "alexnet", "weights": "alex.mat", "classes": 10}
    with resolve(write_experiment(folder, models__net=model)) as requests:
        for check in requests.graph.checks.values():
            check()
        probe = next(iter(requests.graph.rows["Probe"].values()))["probe_parameters"]
    assert (probe["presentation"]["input_size"], probe["presentation"]["sd"][0]) == (227, 1 / 255)
    assert probe["sublayers"][0]["shape"] == (55, 55, 96)


def test_another_networks_file_is_refused(alexnet_layers, tmp_path):
    path = tmp_path / "a.mat"
    mat.save(path, [alexnet_layers[0] | {"stride": [2, 2]}, *alexnet_layers[1:]], 227, np.ones(3))
    with pytest.raises(InputError, match="conv1 has other settings"):
        ALEXNET.load(path)
    with pytest.raises(InputError, match="is another network"):
        Network("paper", "smcnn").load(path)
    path.write_bytes(path.read_bytes()[:5000])
    with pytest.raises(InputError, match=r"a\.mat is not a MatConvNet network"):
        ALEXNET.load(path)


def test_vgg16_survives_the_round_trip(tmp_path):
    """With its real weights if they are at hand. They are too large to download for a test."""
    from huggingface_hub import try_to_load_from_cache

    real = isinstance(try_to_load_from_cache("timm/vgg16.tv_in1k", "model.safetensors"), str)
    peer = Network("timm", "vgg16.tv_in1k")
    model = peer.load(peer.pretrained_file()) if real else timm.create_model("vgg16").eval()
    layers = []
    with torch.no_grad():
        for name, module in model.named_modules():
            if isinstance(module, torch.nn.Conv2d):
                layers += [
                    mat.conv(
                        name, module.weight.detach(), module.bias.detach(), pad=module.padding[0]
                    ),
                    mat.RELU,
                ]
            elif isinstance(module, torch.nn.MaxPool2d):
                layers.append(mat.pool(2))
        layers.append(
            mat.conv(
                "fc8", model.head.fc.weight.detach()[..., None, None], model.head.fc.bias.detach()
            )
        )
        mat.save(tmp_path / "vgg.mat", layers, 224, np.ones(3))
        photograph = write_image(tmp_path / "cat.png", data.chelsea()).read_bytes()
        images = peer.presentation().photographs([(photograph, "cat")])
        ours = Network("paper", "vgg16").load(tmp_path / "vgg.mat")(images)
        torch.testing.assert_close(ours, model(images), rtol=1e-3, atol=1e-3)
    (tmp_path / "vgg.mat").unlink()


def test_published_weights_are_downloaded_once_and_checked(tmp_path, monkeypatch):
    (tmp_path / "served").mkdir()
    (tmp_path / "served/a.mat").write_bytes(b"weights")
    handler = partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path / "served")
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
            monkeypatch.setenv("TEXSEL_CACHE", str(tmp_path / "cache"))
            monkeypatch.setattr(downloads, "MATCONVNET", f"http://127.0.0.1:{server.server_port}")
            monkeypatch.setitem(downloads.MATCONVNET_FILES, "alexnet", ("a.mat", "0" * 32))
            alexnet = replace(ALEXNET)  # which has not looked up its address yet
            with pytest.raises(DownloadError, match=r"a\.mat"):
                alexnet.pretrained_file()
            downloads.MATCONVNET_FILES["alexnet"] = "a.mat", hashlib.md5(b"weights").hexdigest()
            assert alexnet.pretrained_file().read_bytes() == b"weights"
        finally:
            server.shutdown()
    assert alexnet.pretrained_file().is_relative_to(tmp_path / "cache")
