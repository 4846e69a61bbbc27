"""What is only there for speed changes no result."""

import numpy as np
import pytest
import timm
import torch
from torch import nn

import texsel
from tests.samples import output, python, tile, write_experiment
from texsel.measures.probing import Pass
from texsel.models import Network, read, trace
from texsel.models.folding import fold_norms

IMAGES = torch.randn(3, 3, 32, 32, generator=torch.Generator().manual_seed(0))


class Tricky(nn.Module):
    def __init__(self):
        super().__init__()
        self.inner = nn.Sequential(nn.Conv2d(3, 4, 3))
        self.forked, self.twice, self.plain = (nn.Conv2d(4, 4, 1) for _ in range(3))
        self.norms = nn.ModuleList(nn.BatchNorm2d(4) for _ in range(4))

    def forward(self, x):
        x = self.forked(self.norms[0](self.inner(x)))
        x = self.twice(self.norms[2](self.twice(self.norms[1](x) + x)))
        return self.norms[3](self.plain(x))


def responses(model, sublayers):
    seen = {}
    read(model, IMAGES, sublayers, lambda each, values: seen.update({each.name: values.copy()}))
    return seen


@pytest.mark.parametrize(
    ("build", "modules", "left"),
    [
        (Tricky, ["inner", "norms.3"], 3),
        (Tricky, ["plain", "norms.0", "twice"], 3),
        (lambda: Network("timm", "resnet10t").random(0), ["layer1.0.conv2", "layer2", "bn1"], 1),
    ],
)
def test_folding_changes_nothing_that_is_read(build, modules, left):
    torch.manual_seed(0)
    model = build().train()
    model(5 * IMAGES + 1)  # so that the norms do something
    sublayers = [each for each in trace(model.eval(), (3, 32, 32)) if each.module in modules]
    before = responses(model, sublayers)
    fold_norms(model, modules)
    assert sum(isinstance(each, nn.BatchNorm2d) for each in model.modules()) == left
    for name, values in responses(model, sublayers).items():
        np.testing.assert_allclose(values, before[name], atol=1e-4, rtol=1e-4)


def test_bfloat16_is_close_and_not_the_same():
    network = Network("timm", "test_resnet")
    (top,) = (each for each in trace(network.random(0), (3, 160, 160)) if each.name == "layer2")
    cm, sm = np.random.default_rng(0).normal(0, [[[[40]]], [[[20]]]], (2, 4, 32, 32))

    def index(precision):
        shown = network.presentation().parameters() | {"precision": precision}
        probe = {"sublayers": [vars(top)], "presentation": shown, "sample_units": 1, "seed": 0}
        ((_, _, sums),) = Pass.of(network.random(0), probe, int).pairs([(cm, sm)], [4])
        return sums["pair_sum"] / sums["pair_count"]

    assert 0 < np.abs(index("bfloat16") - index("float32")).max() < 0.005


def test_a_known_network_is_planned_without_torch_to_the_same_ids(folder, tmp_path):
    code = """
import pathlib, sys
from texsel.spec.requests import resolve
with resolve(pathlib.Path(sys.argv[1])) as requests:
    print(requests.outcomes[0].key, "torch" in sys.modules)
"""
    file, cache = write_experiment(folder), str(tmp_path / "cache")
    first, second = (output(python(code, file, TEXSEL_CACHE=cache)) for _ in range(2))
    assert first.endswith("True\n") and second == first.replace("True", "False")


class Viewer(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv, self.norm, self.top = nn.Conv2d(3, 4, 5, 4), nn.BatchNorm2d(4), nn.Linear(196, 9)

    def forward(self, x):
        return self.top(self.norm(self.conv(x)).view(len(x), -1))


@pytest.mark.parametrize(
    ("build", "layer", "size"),
    [(Viewer, "top", 32), (lambda: timm.create_model("test_vit3"), "attn_pool", 160)],
)
def test_a_module_that_the_shortcuts_do_not_suit_is_measured(build, layer, size):
    textures = {"brick": tile("brick", 0, 64)[None]}
    table = texsel.measure_model(build(), textures, layers=layer, input_size=size)
    assert list(table["layer"]) == [layer] and table["pmi"].between(-1, 1).all()


def test_a_threshold_shrinks_both_signs():
    model = nn.Sequential(nn.Identity())
    (sublayer,), seen = trace(model, (2,)), []
    values, levels = torch.tensor([[-3.0, 0.5], [0.5, 3]]), torch.tensor([1.0, 2])
    read(model, values, [sublayer], lambda _, each: seen.append(each), {sublayer: levels})
    assert seen[0].tolist() == [[-2, 0], [0, 1]]
