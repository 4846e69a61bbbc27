"""The networks of Zhuang et al. (2017), each as one description of a stack of layers.

The description gives the modules, the shapes and the receptive fields alike.
"""

from dataclasses import dataclass, replace
from typing import Literal

from texsel.errors import InputError


@dataclass(frozen=True)
class Window:
    """A sliding window: a pooling step, or the geometry of a convolution."""

    kernel: int
    stride: int = 1
    padding: int = 0


@dataclass(frozen=True)
class Path:
    """Convolutions, each with its nonlinearity, then normalisation, then pooling."""

    filters: int
    window: Window
    convolutions: int = 1
    groups: int = 1
    normalised: bool = False  # by local response normalisation (LRN)
    pool: Window | None = None


Stage = dict[str, Path]
"""One of the paper's big layers. Its one path is named "", unless it has two."""


@dataclass(frozen=True)
class Variant:
    """What a control changes in one of these networks."""

    size: int = 224  # the input that it is built for
    activation: Literal["relu", "sigmoid"] = "relu"
    batch_norm: bool = False
    two_paths: int | None = None  # the lower of the two layers that are split
    channels: int = 3
    penalties: tuple[float, ...] = ()  # SHMAX's lambda in each layer, which also sets its depth


@dataclass(frozen=True)
class Grid:
    """The geometry of a feature map."""

    side: int
    field: int = 1  # a unit's receptive field, in input pixels on a side
    jump: int = 1  # input pixels between neighbouring units

    def after(self, window: Window) -> "Grid":
        side = (self.side + 2 * window.padding - window.kernel) // window.stride + 1
        if side < 1:
            raise InputError("The input is too small for this network. Use 96 pixels or more.")
        return Grid(side, self.field + (window.kernel - 1) * self.jump, self.jump * window.stride)


HIDDEN_UNITS = {"alexnet": 4096, "vgg16": 4096, "vgg19": 4096, "smcnn": 2048}
_OVERLAPPING_POOL = Window(3, 2)


def _alexnet_like(filters: tuple[int, ...], grouped: bool, size: int) -> list[Path]:
    # Caffe's AlexNet takes 227 pixels unpadded. Padding gives 224 the same 55x55 map.
    first = Window(11, 4, 0 if (size - 11) % 4 == 0 else 2)
    windows = first, Window(5, 1, 2), *[Window(3, 1, 1)] * 3
    return [
        Path(
            count,
            window,
            groups=2 if grouped and depth in (2, 4, 5) else 1,
            normalised=depth <= 2,
            pool=_OVERLAPPING_POOL if depth in (1, 2, len(filters)) else None,
        )
        for depth, (count, window) in enumerate(zip(filters, windows, strict=False), 1)
    ]


def _vgg(convolutions: tuple[int, ...]) -> list[Path]:
    blocks = zip((64, 128, 256, 512, 512), convolutions, strict=True)
    return [Path(filters, Window(3, 1, 1), count, pool=Window(2, 2)) for filters, count in blocks]


def describe(name: str, variant: Variant) -> list[Stage]:
    """The stages of alexnet, vgg16, vgg19, smcnn or shmax, from the bottom up."""
    alexnet = 96, 256, 384, 384, 256
    paths = {
        "alexnet": _alexnet_like(alexnet, True, variant.size),
        "smcnn": _alexnet_like((64, 192, 160, 128), False, variant.size),
        "shmax": [
            replace(p, normalised=False) for p in _alexnet_like(alexnet, False, variant.size)
        ],
        "vgg16": _vgg((2, 2, 3, 3, 3)),
        "vgg19": _vgg((2, 2, 4, 4, 4)),
    }[name]
    stages = [{"": path} for path in paths]
    if (lower := variant.two_paths) is not None:
        if name.startswith("vgg") or not 1 <= lower < len(paths):
            raise InputError(
                "two_paths names the lower of two layers: 1 to 3 in smcnn, and 1 to 4 in alexnet "
                "or shmax. VGG has no such split."
            )
        stages[lower - 1 : lower + 1] = _two_paths(paths[lower - 1], paths[lower])
    return stages[: len(variant.penalties) or None]


def _two_paths(lower: Path, upper: Path) -> list[Stage]:
    """Figure 10. Set a reads set c, and set b sees in one step all that set a sees in two."""
    c = replace(lower, filters=lower.filters // 2, groups=1)
    a = replace(upper, filters=upper.filters // 2, groups=1)
    reach = Grid(10**6).after(c.window)
    reach = (reach.after(c.pool) if c.pool else reach).after(a.window)
    padding = c.window.padding + (reach.field - c.window.kernel) // 2
    b = replace(c, window=Window(reach.field, c.window.stride, padding))
    return [{"b": b, "c": c}, {"after_b": replace(a, window=Window(1)), "a": a}]
