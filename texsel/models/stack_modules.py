"""Building the modules that a stack describes.

They are named `layer2.conv1`, `layer2.act1`, `layer2.norm` and `layer2.pool`. Where a layer has two
paths, the path's name comes between, as in `layer2.b.act1`.
"""

from collections import OrderedDict
from collections.abc import Iterable

import torch
from torch import Tensor, nn

from texsel.models.operations import LocalResponseNorm, WideConvolution
from texsel.models.recall import recall
from texsel.models.sparse_coding import SparseCoding
from texsel.models.stacks import HIDDEN_UNITS, Grid, Path, Variant, describe

_WIDE = 16  # a strided kernel beyond this is a WideConvolution


class TwoPaths(nn.ModuleDict):
    """Two paths side by side. Both read the whole input, or each reads its own half."""

    def __init__(self, paths: dict[str, nn.Module], halves: bool) -> None:
        super().__init__(paths)
        self.halves = halves

    def inputs(self, below: Tensor) -> tuple[Tensor, ...]:
        return below.chunk(2, dim=1) if self.halves else (below, below)

    def forward(self, below: Tensor) -> Tensor:
        return torch.cat([p(x) for p, x in zip(self.values(), self.inputs(below), strict=True)], 1)


class Stack(nn.Sequential):
    """One of the paper's networks, with random weights."""

    def __init__(self, name: str, variant: Variant, classes: int) -> None:
        super().__init__()
        self.variant = variant
        self._unread = 0  # lowest stages whose responses nobody listens to
        self.receptive_fields: dict[str, int] = {}  # by module, in input pixels on a side
        self.default_layers: dict[str, list[str]] = {}  # the modules that each layer pools
        channels, grids = variant.channels, [Grid(variant.size)]
        for depth, stage in enumerate(describe(name, variant), 1):
            halves = len(stage) == len(grids) == 2
            below = grids if halves else [max(grids, key=lambda grid: grid.field)] * len(stage)
            paths, grids = {}, []
            for (key, path), grid in zip(stage.items(), below, strict=True):
                paths[key], above = self._path(depth, key, path, channels // (1 + halves), grid)
                grids.append(above)
            self.add_module(f"layer{depth}", paths[""] if "" in paths else TwoPaths(paths, halves))
            channels = sum(path.filters for path in stage.values())
        if name in HIDDEN_UNITS:
            self.classifier = _classifier(channels, grids[0].side, HIDDEN_UNITS[name], classes)

    def read_only(self, modules: Iterable[str]) -> None:
        """Promise to read no other modules, so that SHMAX may recall the stages below them."""
        read = {name.partition(".")[0] for name in modules}
        if self.variant.penalties:
            self._unread = min(i for i, (n, _) in enumerate(self.named_children()) if n in read)

    def forward(self, images: Tensor) -> Tensor:
        stages = list(self.children())
        responses = recall(stages[: self._unread], images)
        for stage in stages[self._unread :]:
            responses = stage(responses)
        return responses

    def _path(
        self, depth: int, key: str, path: Path, channels: int, grid: Grid
    ) -> tuple[nn.Module, Grid]:
        steps: list[tuple[str, nn.Module, Grid]] = []
        for i in range(1, path.convolutions + 1):
            grid = grid.after(path.window)
            unit = self._units(depth, path, channels if i == 1 else path.filters)
            steps += [(f"{name}{i}", module, grid) for name, module in unit.items()]
        if path.normalised:
            steps.append(("norm", LocalResponseNorm(path.filters), grid))
        if pool := path.pool:
            grid = grid.after(pool)
            steps.append(("pool", nn.MaxPool2d(pool.kernel, pool.stride), grid))
        prefix = f"layer{depth}.{key}." if key else f"layer{depth}."
        self.receptive_fields |= {prefix + name: at.field for name, _, at in steps}
        rates = [prefix + name for name, *_ in steps if not name.startswith(("conv", "bn"))]
        if not key:
            self.default_layers[f"LAYER{depth}"] = rates
        elif len(key) == 1:  # sets a, b and c are read before pooling, which changes sparseness
            self.default_layers[key] = rates[:1]
        return nn.Sequential(OrderedDict((name, module) for name, module, _ in steps)), grid

    def _units(self, depth: int, path: Path, channels: int) -> dict[str, nn.Module]:
        if self.variant.penalties:
            penalty = self.variant.penalties[depth - 1]
            return {"code": SparseCoding(channels, path.filters, path.window, penalty)}
        window = path.window.kernel, path.window.stride, path.window.padding
        wide = path.window.stride > 1 and path.window.kernel > _WIDE
        convolution = (WideConvolution if wide else nn.Conv2d)(
            channels, path.filters, *window, groups=path.groups
        )
        if channels == self.variant.channels:  # He's scale would outlast a short training
            nn.init.normal_(convolution.weight, std=0.01)
        else:
            nn.init.kaiming_normal_(convolution.weight)
        assert convolution.bias is not None
        nn.init.zeros_(convolution.bias)
        norm = {"bn": nn.BatchNorm2d(path.filters)} if self.variant.batch_norm else {}
        activation = nn.ReLU(inplace=True) if self.variant.activation == "relu" else nn.Sigmoid()
        return {"conv": convolution, **norm, "act": activation}


def _classifier(channels: int, side: int, hidden: int, classes: int) -> nn.Module:
    return nn.Sequential(
        nn.AdaptiveAvgPool2d(side),  # does nothing at the size that the network is built for
        nn.Flatten(),
        *(nn.Linear(channels * side**2, hidden), nn.ReLU(inplace=True), nn.Dropout()),
        *(nn.Linear(hidden, hidden), nn.ReLU(inplace=True), nn.Dropout()),
        nn.Linear(hidden, classes),
    )
