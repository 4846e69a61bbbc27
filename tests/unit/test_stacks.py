import pytest
import torch
from torch import nn
from torchvision import models as torchvision_models

from texsel.errors import InputError
from texsel.models import read, trace
from texsel.models.operations import LRN, LocalResponseNorm, WideConvolution
from texsel.models.stack_modules import Stack
from texsel.models.stacks import Variant, describe
from texsel.models.stages import default_layers

PENALTIES = (0.15, 0.15, 0.1, 0.1, 0.1)


def layers(name, **variant):
    with torch.device("meta"):
        model = Stack(name, Variant(**variant), 1000)
        size = model.variant.size
        return model, default_layers(model, trace(model, (3, size, size)))


@pytest.mark.parametrize("size", [224, 227])
def test_alexnet_is_krizhevskys(size):
    model, found = layers("alexnet", size=size)
    assert [[each.shape for each in members] for members in found.values()] == [
        [(55, 55, 96), (55, 55, 96), (27, 27, 96)],
        [(27, 27, 256), (27, 27, 256), (13, 13, 256)],
        [(13, 13, 384)],
        [(13, 13, 384)],
        [(13, 13, 256), (6, 6, 256)],
    ]
    assert sum(each.numel() for each in model.parameters()) == 60_965_224
    assert [model.receptive_fields[f"layer{i}.act1"] for i in range(1, 6)] == [11, 51, 99, 131, 163]


@pytest.mark.parametrize("name", ["vgg16", "vgg19"])
def test_vgg_has_torchvisions_parameters(name):
    with torch.device("meta"):
        peer = torchvision_models.get_model(name)
    ours = layers(name)[0]
    assert [each.shape for each in ours.parameters()] == [each.shape for each in peer.parameters()]


def test_smcnn_and_its_sigmoid_control():
    model, found = layers("smcnn", activation="sigmoid", batch_norm=True)
    assert [members[0].shape[-1] for members in found.values()] == [64, 192, 160, 128]
    assert [each.name for each in found["LAYER4"]] == ["layer4.act1", "layer4.pool"]
    assert [type(each) for each in model.layer3] == [nn.Conv2d, nn.BatchNorm2d, nn.Sigmoid]
    assert model.classifier[-1].in_features == 2048


@pytest.mark.parametrize(
    ("lower", "c", "a", "b_kernel"),
    [(1, 11, 51, 51), (2, 51, 99, 11), (3, 99, 131, 5), (4, 131, 163, 5)],
)
def test_two_paths_match_receptive_fields(lower, c, a, b_kernel):
    model, found = layers("alexnet", two_paths=lower)
    fields = {name: model.receptive_fields[found[name][0].module] for name in "abc"}
    assert fields == {"a": a, "b": a, "c": c}
    assert found["b"][0].shape == found["c"][0].shape
    assert describe("shmax", Variant(two_paths=lower))[lower - 1]["b"].window.kernel == b_kernel


@pytest.mark.parametrize("two_paths", [None, 1, 2, 3])
def test_receptive_fields_are_the_pixels_that_reach_a_unit(two_paths):
    """With positive weights, one bright column changes exactly the units that see it."""
    model = Stack("smcnn", Variant(two_paths=two_paths), 2).eval()
    for module in model.modules():
        if isinstance(module, nn.Conv2d):
            nn.init.constant_(module.weight, 1 / module.weight[0].numel())
    for parent in list(model.modules()):
        if hasattr(parent, "pool"):  # a maximum would pass the gradient to one input only
            parent.pool = nn.AvgPool2d(3, 2)
    image, outputs = torch.ones(1, 3, 224, 224, requires_grad=True), {}
    for name in (m for members in model.default_layers.values() for m in members):
        hook = lambda _, __, output, name=name: outputs.update({name: output})  # noqa: E731
        model.get_submodule(name).register_forward_hook(hook)
    model(image)
    for name, output in outputs.items():
        centre = output[0, :, output.shape[2] // 2, output.shape[3] // 2].sum()
        (gradient,) = torch.autograd.grad(centre, image, retain_graph=True)
        assert gradient[0].abs().sum(dim=(0, 1)).count_nonzero() == model.receptive_fields[name]


def test_set_a_reads_only_set_c():
    model, images = Stack("smcnn", Variant(96, two_paths=3), 2), torch.randn(1, 3, 96, 96)
    wanted = [each for each in trace(model, (3, 96, 96)) if each.name == "layer4.a.act1"]
    seen = []
    for silenced in None, model.layer3.b, model.layer3.c:
        if silenced:
            nn.init.zeros_(silenced.conv1.weight)
        read(model, images, wanted, lambda _, responses: seen.append(responses.sum()))
    assert seen[0] == seen[1] > seen[2] == 0


def with_gradients(function, images, *weights):
    output = function(images.requires_grad_())
    weighted = output * torch.linspace(-1, 1, output.numel()).view(output.shape)
    return output, torch.autograd.grad(weighted.sum(), [images, *weights])


def test_local_response_normalisation_and_its_gradient_are_torchs():
    responses = 300 * torch.rand(2, 12, 5, 5, generator=torch.Generator().manual_seed(0))
    torch.testing.assert_close(
        with_gradients(LocalResponseNorm(12), responses),
        with_gradients(nn.LocalResponseNorm(**LRN), responses),
    )


@pytest.mark.parametrize("side", [60, 61, 62, 63])
@pytest.mark.parametrize("padding", [0, 22])
def test_a_wide_convolution_trains_as_a_plain_one(side, padding):
    wide = WideConvolution(3, 4, 51, 4, padding).double()
    images = torch.rand(2, 3, side, side, generator=torch.Generator().manual_seed(0)).double()
    torch.testing.assert_close(
        with_gradients(wide.train(), images, wide.weight),
        with_gradients(wide.eval(), images, wide.weight),
    )


def test_impossible_variants_are_refused():
    with pytest.raises(InputError, match="too small"):
        layers("alexnet", size=32)
    for name, lower in ("smcnn", 4), ("vgg19", 1):
        with pytest.raises(InputError, match="two_paths"):
            layers(name, two_paths=lower)
