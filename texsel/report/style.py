"""The look that the figures share."""

import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure

from texsel.report.content import ArmResults, Subject

WIDTH = 10  # inches
PANEL_LAYERS = 5
OVERVIEW_MODELS = 12
# Okabe and Ito's colours, which stay apart under colour blindness.
BLUE, ORANGE, GREY = "#0072B2", "#D55E00", "#999999"
COLOURS = BLUE, ORANGE, "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000"
SETTINGS: dict[Any, Any] = {
    "text.parse_math": False,  # a name with two dollar signs is not a formula
    "font.size": 8.5,
    "axes.titlesize": 8.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "legend.frameon": False,
    "pdf.fonttype": 42,  # text that journals' tools can edit
}


def new_figure(height: float, width: float = WIDTH) -> Figure:
    return Figure(figsize=(width, height), layout="constrained")


def titled_bands(
    shown: Sequence[ArmResults | Subject], height: float
) -> tuple[Figure, list[SubFigure]]:
    """A figure with one titled band for each arm or subject."""
    figure = new_figure(height * len(shown))
    bands = list(figure.subfigures(len(shown), squeeze=False)[:, 0])
    for band, each in zip(bands, shown, strict=True):
        band.suptitle(shorten(each.title, 110), x=0.005, ha="left", weight="bold", size=9.5)
    return figure, bands


def panels(
    count: int, height: float, across: int = 4, width: float = WIDTH / 4
) -> tuple[Figure, list[Axes]]:
    """A figure with so many panels, each of about that size."""
    rows = -(-count // across)
    figure = new_figure(height * rows, min(width * (min(count, across) + 0.4), WIDTH))
    grid = list(figure.subplots(rows, min(count, across), squeeze=False).flat)
    for axes in grid[count:]:
        axes.remove()
    return figure, grid[:count]


def shorten(name: str, width: int = 22) -> str:
    """Both ends of a long name, since either may be what tells it apart."""
    half = (width - 1) // 2
    return name if len(name) <= width else f"{name[:half]}\N{HORIZONTAL ELLIPSIS}{name[-half:]}"


def wrap(name: str, width: int) -> str:
    return textwrap.fill(name, width, max_lines=3, placeholder=" \N{HORIZONTAL ELLIPSIS}")


def label_layers(axes: Axes, arm: ArmResults) -> None:
    ticks = range(0, len(arm.layers), 1 + (len(arm.layers) - 1) // 16)
    names = [shorten(arm.layers[i]["layer"]) for i in ticks]
    axes.set_xticks(ticks, names, rotation=45, ha="right", rotation_mode="anchor")


def panel_layers(arm: ArmResults) -> list[int]:
    """The layers that get a panel each: all, or some evenly spaced from bottom to top."""
    count = min(len(arm.layers), PANEL_LAYERS)
    return list(np.linspace(0, len(arm.layers) - 1, count).round().astype(int))


def ramp(count: int) -> np.ndarray:
    """Colours for an ordered series, light to dark."""
    return colormaps["viridis"](np.linspace(0.88, 0, count) if count > 1 else [0.0])


def series_colours(count: int) -> Sequence[Any]:
    return COLOURS[:count] if count <= len(COLOURS) else list(ramp(count))


def by_model(arms: Sequence[ArmResults]) -> list[list[ArmResults]]:
    """The arms that can share a panel, since they have one model and the same layers."""
    panels: dict[tuple[str, ...], list[ArmResults]] = {}
    for arm in arms:
        panels.setdefault((arm.model, *(layer["layer"] for layer in arm.layers)), []).append(arm)
    return list(panels.values())[:OVERVIEW_MODELS]


def zero_line(axes: Axes, vertical: bool = False) -> None:
    (axes.axvline if vertical else axes.axhline)(0, color=GREY, linewidth=0.7, zorder=0)
