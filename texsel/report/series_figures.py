"""Figures of trends, ablations, neurometric curves, and a user's own measures."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from texsel.measures.series import CRITERION
from texsel.report import style
from texsel.report.content import Subject
from texsel.stimuli.geometry import GROUPS
from texsel.tables.base import Row

_BESIDE: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1, 1)}
_Lines = list[tuple[str, Any, Subject]]


def _by_model(subjects: Sequence[Subject]) -> dict[str, _Lines]:
    """A subject's title is its model and then its layer, which gets a colour."""
    grouped: dict[str, dict[str, Subject]] = {}
    for subject in subjects:
        model, _, layer = subject.title.rpartition(": ")
        grouped.setdefault(model, {})[layer] = subject
    return {
        model: list(zip(layers, style.ramp(len(layers)), layers.values(), strict=True))
        for model, layers in list(grouped.items())[: style.OVERVIEW_MODELS]
    }


def _panels(subjects: Sequence[Subject]) -> tuple[Figure, Iterator[tuple[Axes, _Lines]]]:
    models = _by_model(subjects)
    figure, panels = style.panels(len(models), 3.2, across=min(len(models), 3), width=4.2)
    for axes, model in zip(panels, models, strict=True):
        axes.set_title(style.wrap(model, 40), weight="bold")
        axes.sharey(panels[0])
    return figure, zip(panels, models.values(), strict=True)


def _legend(axes: Axes, lines: _Lines, labels: Sequence[str]) -> None:
    marked = [line for line in axes.lines if line.get_marker() == "o"]
    step = -(-len(lines) // 8)
    axes.legend(marked[::-step], list(labels)[::-step], fontsize=7.5, **_BESIDE)


def trend(subjects: Sequence[Subject]) -> Figure:
    figure, panels = _panels(subjects)
    for axes, lines in panels:
        for _, colour, subject in lines:
            axes.plot(*subject.points["pmi"], "o-", color=colour, markersize=4)
        _legend(axes, lines, [style.shorten(layer) for layer, *_ in lines])
        axes.set(xlabel=style.shorten(lines[0][2].parameters["over"], 40), ylabel="PMI")
        style.zero_line(axes)
    return figure


def neurometric(subjects: Sequence[Subject]) -> Figure:
    figure, panels = _panels(subjects)
    for axes, lines in panels:
        labels = []
        for layer, colour, subject in lines:
            axes.plot(*subject.points["correct"], "o", color=colour, markersize=4)
            axes.plot(*subject.points["fit"], color=colour, linewidth=1)
            threshold, (_, high) = subject.estimates["threshold"], subject.intervals["threshold"]
            below = f": under {high:.2f}" if high else ""
            labels.append(
                style.shorten(layer) + (below if np.isnan(threshold) else f": {threshold:.2f}")
            )
        _legend(axes, lines, labels)
        axes.axhline(CRITERION, color=style.GREY, linewidth=0.7, linestyle="--", zorder=0)
        axes.set(xlabel="naturalness", ylabel="share correct")
    return figure


def _bars(axes: Axes, names: list[str], terms: list[str], lines: _Lines, scale: float) -> None:
    for i, (layer, colour, subject) in enumerate(lines):
        y = np.arange(len(names)) + 0.8 * (i + 0.5) / len(lines) - 0.4
        values = scale * np.array([subject.estimates.get(term) for term in terms], float)
        reach = scale * np.array([subject.intervals.get(t, (None, None)) for t in terms], float)
        axes.barh(y, np.nan_to_num(values), 0.8 / len(lines), color=colour, label=f" {layer}")
        axes.hlines(y, *reach.T, color="black", linewidth=0.6)
    spaced = (name.replace("_", " ").replace("+", " + ") for name in names)
    axes.set_yticks(range(len(names)), [style.wrap(name, 24) for name in spaced])
    style.zero_line(axes, vertical=True)


def ablation(subjects: Sequence[Subject]) -> Figure:
    models = _by_model(subjects)
    figure = style.new_figure(4.2 * len(models))
    grid = figure.subplots(len(models), 2, sharey="row", squeeze=False)
    for (left, right), (model, lines) in zip(grid, models.items(), strict=True):
        without = lines[0][2].parameters["without"]
        names = list(dict.fromkeys([*GROUPS, *without]))
        _bars(left, names, names, lines, 1)
        _bars(right, names, [f"{name}_share" for name in names], lines, 100)
        left.set_title(style.shorten(model, 60), weight="bold", loc="left")
        left.set(xlabel="drop in PMI without the group", ylim=(len(names) - 0.5, -0.5))
        right.set(xlabel="the group's % of the regression's R²", xlim=(0, None))
        right.legend(fontsize=7.5, **_BESIDE)
    return figure


def own(rows: Sequence[Row]) -> Figure:
    """A panel for each figure and model, from rows of `own_stats`."""
    grouped: dict[tuple[str, str], dict[str, list[Row]]] = {}
    for row in rows:
        grouped.setdefault((row["figure"], row["model"]), {}).setdefault(row["arm"], []).append(row)
    figure, panels = style.panels(min(len(grouped), style.OVERVIEW_MODELS), 2.9, width=3)
    for axes, ((name, model), arms) in zip(panels, grouped.items(), strict=False):
        for layers, colour in zip(arms.values(), style.series_colours(len(arms)), strict=True):
            values = np.array([each["value"] for each in layers], float)
            axes.plot([each["layer"] for each in layers], values, "o-", color=colour, markersize=4)
        if 1 < len(arms) <= 8:
            axes.legend(axes.lines, [style.wrap(arm, 30) for arm in arms], fontsize=7.5)
        axes.set(title=style.shorten(model, 30), ylabel=style.shorten(name, 34))
        axes.tick_params("x", labelrotation=45)
    return figure
