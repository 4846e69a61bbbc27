"""Figures of the analyses, after Figures 4, 6B, 10, 11B and 12 of Zhuang et al. (2017)."""

from collections.abc import Callable, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from texsel.report import style
from texsel.report.coding_figures import embedding, macaque, samples
from texsel.report.content import Subject
from texsel.report.series_figures import ablation, neurometric, trend
from texsel.stimuli.geometry import GROUPS

_LABELS = {
    "lifetime": "lifetime sparseness",
    "non_firing": "non-firing share",
    "population": "population sparseness",
    "pmi": "PMI",
    "top1": "top-1 accuracy",
    "top5": "top-5 accuracy",
}


def _scatter(axes: Axes, points: np.ndarray, x_label: str, y_label: str, title: str) -> None:
    many = points.shape[1] > 100
    axes.scatter(
        points[0],
        points[1],
        s=4 if many else 18,
        color=style.BLUE,
        alpha=0.4 if many else 0.9,
        linewidths=0,
    )
    axes.set(
        xlabel=_LABELS.get(x_label, x_label), ylabel=_LABELS.get(y_label, y_label), title=title
    )


def _r(subject: Subject, term: str) -> str:
    r = subject.estimates[term]
    return "" if np.isnan(r) else f"r = {r:z.2f}"


def regression(subjects: Sequence[Subject]) -> Figure:
    figure, bands = style.titled_bands(subjects, 2.6)
    for band, subject in zip(bands, subjects, strict=True):
        left, right = band.subplots(1, 2, width_ratios=(1, 2))
        whole, held_out = subject.estimates["r2"], subject.estimates["held_out_r2"]
        title = f"R² = {whole:.2f}; with the family held out, {held_out:z.2f}"
        _scatter(left, subject.points["r2"], "predicted PMI of a pair", "measured", title)
        names = [name.replace("_", " ") for name in GROUPS]
        right.barh(names, [100 * subject.estimates[name] for name in GROUPS], color=style.BLUE)
        reach = 100 * np.array([subject.intervals[name] for name in GROUPS], float)
        right.hlines(names, *reach.T.clip(0, 100), color="black", linewidth=1)
        right.set_xlabel("% of R², averaged over orderings")
        right.invert_yaxis()
    return figure


def sparseness_fit(subjects: Sequence[Subject]) -> Figure:
    figure, bands = style.titled_bands(subjects, 2.4)
    kinds = "lifetime", "kurtosis", "non_firing", "population"
    for band, subject in zip(bands, subjects, strict=True):
        for axes, kind in zip(band.subplots(1, 4, sharey=True), kinds, strict=True):
            _scatter(
                axes, subject.points[kind], kind, "pmi" * (kind == kinds[0]), _r(subject, kind)
            )
            if terms := [
                v for term, v in subject.estimates.items() if term.startswith(f"{kind}_x")
            ]:
                x = np.linspace(subject.points[kind][0].min(), subject.points[kind][0].max())
                axes.plot(
                    x, np.polynomial.polynomial.polyval(x, terms), color=style.ORANGE, linewidth=1
                )
    return figure


def accuracy(subjects: Sequence[Subject]) -> Figure:
    figure, bands = style.titled_bands(subjects, 2.4)
    for band, subject in zip(bands, subjects, strict=True):
        for axes, term in zip(band.subplots(1, 4), subject.estimates, strict=True):
            y, x = term.split("_")
            _scatter(axes, subject.points[term], x, y, _r(subject, term))
    return figure


def agreement(subjects: Sequence[Subject]) -> Figure:
    figure, bands = style.titled_bands(subjects, 4.4)
    for band, subject in zip(bands, subjects, strict=True):
        panels = list(band.subplots(2, 4).flat)
        for axes, term in zip(panels, subject.estimates, strict=False):
            title = f"{term.replace('_', ' ')}, {_r(subject, term)}"
            _scatter(axes, subject.points[term], "CM", "SM", title)
        for axes in panels[len(subject.estimates) :]:
            axes.remove()
    return figure


def contrast(subjects: Sequence[Subject]) -> Figure:
    figure, panels = style.panels(len(subjects), 2.6)
    for axes, subject in zip(panels, subjects, strict=True):
        axes.plot(subject.points["difference"], "o-", color=style.BLUE, markersize=4, linewidth=0.8)
        axes.set(title=style.wrap(subject.title, 32), xlim=(-0.3, 1.3))
        compared = dict.fromkeys(subject.parameters.get("of", ["pmi"]))
        axes.set_ylabel(", ".join(_LABELS.get(n, n.replace("_", " ")) for n in compared))
        axes.set_xticks([0, 1], ["first", "second"])
    return figure


DRAWINGS: dict[str, Callable[[Sequence[Subject]], Figure]] = {
    each.__name__: each
    for each in (
        regression,
        sparseness_fit,
        accuracy,
        agreement,
        contrast,
        embedding,
        samples,
        macaque,
        trend,
        ablation,
        neurometric,
    )
}
