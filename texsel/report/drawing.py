"""Drawing a report's figures, and laying out its page."""

import base64
import warnings
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import matplotlib.style
from matplotlib.figure import Figure

from texsel.report import (
    claims,
    coding_figures,
    modulation_figures,
    repeat_figures,
    series_figures,
    sparseness_figures,
    style,
    training_figures,
)
from texsel.report.analysis_figures import DRAWINGS
from texsel.report.content import DETAILED_ARMS, Content, read_content
from texsel.report.tabular import coding, finding, has_headline, headline, save_records
from texsel.report.templates import render
from texsel.stimuli.sources import make_output_folder
from texsel.tables.base import Row

_DPI = 160
_TABLE_ROWS = 2000
_TORNADOES = {
    "tornado": "lifetime",
    "tornado_kurtosis": "kurtosis",
    "tornado_non_firing": "non_firing",
}


def draw_report(key: Row, out: Path) -> list[Path]:
    """Returns the files that it wrote."""
    content = read_content(key)
    make_output_folder(out)
    make_output_folder(out / "figures")
    drawings = _drawings(content)
    # An earlier revision's files must not pass for this one's.
    for name in drawings:
        for suffix in "png", "pdf":
            (out / "figures" / f"{name}.{suffix}").unlink(missing_ok=True)
    for view, rows in content.views.items():
        (out / f"{view}.csv").unlink(missing_ok=True)
        if rows:
            save_records(out / f"{view}.csv", rows)
    with matplotlib.style.context(["default", style.SETTINGS]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # names in other scripts
        figures = {
            name: _save(draw(shown), out / "figures" / name)
            for name, (draw, shown) in drawings.items()
            if shown
        }
    page = out / "report.html"
    page.write_text(_render(content, figures), encoding="utf-8")
    pictures = [out / "figures" / f"{n}.{kind}" for n in figures for kind in ("png", "pdf")]
    return [page, *pictures, *(out / f"{n}.csv" for n, rows in content.views.items() if rows)]


def _drawings(content: Content) -> dict[str, tuple[Callable[[Any], Figure], Sequence[Any]]]:
    """Every figure's function, and what this experiment has for it to draw."""
    detailed = content.arms[:DETAILED_ARMS]
    ids = [arm.layers[0]["model_id"] for arm in detailed]
    models = [detailed[ids.index(each)] for each in dict.fromkeys(ids)]
    modulated = [arm for arm in detailed if arm.families]
    sparse = [arm for arm in detailed if "lifetime_percentiles" in arm.arrays[0]]
    conditions = {(arm.model, arm.condition) for arm in content.arms}
    repeated = len(conditions) < len(content.arms)
    stimuli = partial(modulation_figures.stimuli, is_control=content.is_control)
    return {
        "stimuli": (stimuli, content.examples),
        "overview": (modulation_figures.overview, [arm for arm in content.arms if arm.families]),
        "repeats": (repeat_figures.repeats, content.arms if repeated else []),
        "sample_units": (modulation_figures.sample_units, modulated),
        "layers": (modulation_figures.layers, modulated),
        "families": (modulation_figures.families, modulated),
        "sparseness": (sparseness_figures.sparseness, sparse),
        **{
            name: (
                partial(sparseness_figures.tornado, kind=kind),
                [arm for arm in sparse if f"scatter_{kind}" in arm.arrays[0]],
            )
            for name, kind in _TORNADOES.items()
        },
        "learning": (training_figures.learning, [a for a in models if a.curve and not a.latents]),
        "decoding": (coding_figures.decoding, [a for a in detailed if a.layers[0]["chance"]]),
        "latents": (coding_figures.latents, [arm for arm in models if arm.latents]),
        "own": (series_figures.own, content.views["own_stats"]),
        "patches": (coding_figures.patches, content.patches),
        "filters": (training_figures.filters, [a for a in models if a.filters is not None]),
        **{kind: (draw, content.subjects.get(kind, [])) for kind, draw in DRAWINGS.items()},
    }


def _save(figure: Figure, stem: Path) -> dict[str, str | int]:
    """Write the PNG and the PDF, and return what the page needs to embed the PNG."""
    png = stem.with_suffix(".png")
    figure.savefig(png, dpi=_DPI, metadata={"Software": None})
    figure.set_layout_engine("none")  # the PDF keeps the layout just found
    figure.savefig(stem.with_suffix(".pdf"), dpi=300, metadata={"CreationDate": None})
    data = base64.b64encode(png.read_bytes()).decode()
    return {"data": data, "width": round(figure.get_figwidth() * 100)}


def _count(number: int | None) -> str:
    return "-" if number is None else f"{number:,}"


def _render(content: Content, figures: dict[str, dict[str, str | int]]) -> str:
    results = [
        headline(row) | {"units": _count(row["units"]), "silent": _count(row["silent_units"])}
        for row in content.views["layer_stats"][:_TABLE_ROWS]
        if has_headline(row)
    ]
    return render(
        "report.html",
        claims=claims.by_claim(content.views["claims"]),
        content=content,
        figures=figures,
        results=results,
        codings=[
            coding(row) for row in content.views["layer_stats"][:_TABLE_ROWS] if row["chance"]
        ],
        findings=[finding(row) for row in content.views["findings"][:_TABLE_ROWS]],
        families=min((len(arm.families) for arm in content.arms if arm.families), default=0),
        detailed_arms=DETAILED_ARMS,
        overview_models=style.OVERVIEW_MODELS,
        panel_layers=style.PANEL_LAYERS,
    )
