"""The layers that a network gets when an experiment names none."""

from collections import Counter
from collections.abc import Mapping, Sequence

from torch import nn

from texsel.models.layers import Layers, Sublayer, choose_layers


def default_layers(model: nn.Module, traced: Sequence[Sublayer]) -> Layers:
    """The paper's LAYER1-5 for VGG and AlexNet; otherwise each stage's or block's output."""
    if named := getattr(model, "default_layers", None):
        return choose_layers(traced, named)
    kind = type(model).__name__
    if kind in ("VGG", "AlexNet"):
        return choose_layers(traced, _paper_layers(model, one_convolution_each=kind == "AlexNet"))
    declared = [stage["module"] for stage in getattr(model, "feature_info", [])]
    # A module that runs several times, or returns several tensors, is read at its last or first.
    last = {each.module: each for each in traced if each.item == 0}
    stages = [last[name] for name in declared if name in last]
    stages = stages or _blocks(model, last) or _resolutions(model, last)
    return choose_layers(traced, [each.name for each in stages])


def _paper_layers(model: nn.Module, one_convolution_each: bool) -> dict[str, list[str]]:
    """Every ReLU and pooling map. A layer ends at a pooling step, or before a convolution."""
    groups: list[list[str]] = []
    ended = True
    for name, module in model.get_submodule("features").named_children():
        if isinstance(module, nn.Conv2d) and (ended or one_convolution_each):
            groups.append([])
        if isinstance(module, nn.ReLU | nn.MaxPool2d):
            groups[-1].append(f"features.{name}")
        ended = isinstance(module, nn.MaxPool2d)
    return {f"LAYER{depth}": names for depth, names in enumerate(groups, 1)}


def _blocks(model: nn.Module, outputs: Mapping[str, Sublayer]) -> list[Sublayer]:
    """A transformer's blocks: the longest sequence of modules that each give (tokens, width)."""
    tokens = [each for each in outputs.values() if len(each.shape) == 2]
    sequences = Counter(
        parent
        for each in tokens
        if isinstance(model.get_submodule(parent := _parent(each)), nn.Sequential | nn.ModuleList)
    )
    if not sequences:
        return []
    longest = sequences.most_common(1)[0][0]
    return [each for each in tokens if _parent(each) == longest]


def _parent(sublayer: Sublayer) -> str:
    return sublayer.module.rpartition(".")[0]


def _resolutions(model: nn.Module, outputs: Mapping[str, Sublayer]) -> list[Sublayer]:
    """The last feature map at each resolution, among the model's outermost stages."""
    maps = [each for each in outputs.values() if len(each.shape) == 3 and min(each.shape) > 1]
    outermost = {name for name, _ in model.named_children()} - {"classifier"}
    stages = [each for each in maps if each.module in outermost]
    # A model that keeps its whole trunk in one container has its stages one level down.
    if len({each.shape[:2] for each in stages}) <= 2:
        stages = [each for each in maps if _parent(each) in outermost]
    return list({each.shape[:2]: each for each in stages}.values())
