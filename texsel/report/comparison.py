"""One page on which to explore several experiments. Its data and Plotly are inside it."""

import base64
import io
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from texsel import tables
from texsel.errors import InputError
from texsel.lab.lineage import plain
from texsel.lab.opening import ensure_connected
from texsel.lab.results import runs_behind, view_rows
from texsel.lab.scope import find_experiment, is_experiment, latest_revisions
from texsel.report.templates import render
from texsel.tables.base import Row, user
from texsel.tables.stimuli import read_originals

MAX_LAYERS = 20_000
MAX_PICTURES = 500  # families, each with an original and a pair
_SIDE = 128
_FIGURES = """pmi pmi_low pmi_high significant_fraction family_mean_index lifetime kurtosis
non_firing population top1 family_decoding identity_decoding variance_ratio units receptive_field"""


def write_comparison(experiments: Sequence[str] = (), file: str | Path = "compare.html") -> Path:
    """The latest revisions of experiments, each `NAME` or `OWNER/NAME`; by default all of yours."""
    from plotly.offline import get_plotlyjs

    ensure_connected()
    named = [experiments] if isinstance(experiments, str) else dict.fromkeys(experiments)
    own = latest_revisions().proj("owner", "experiment").to_dicts(order_by="experiment")
    keys = list(map(_find, named)) or [_find(r["experiment"]) for r in own if r["owner"] == user()]
    asked = (tables.Arm & keys).proj("model_id", "readout_id", "stats_id")
    if len(asked * tables.LayerStats.proj()) > MAX_LAYERS:
        raise InputError(f"That is over {MAX_LAYERS:,} layers. Name fewer experiments.")
    pictures: dict[str, list[str]] = {}
    arms = [arm for key in keys for arm in _arms(key, pictures)]
    if not arms:
        raise InputError("There are no results to compare. Name experiments that are computed.")
    runs = {run["run_id"]: plain(run) for key in keys for run in runs_behind(key)}
    data = {"arms": arms, "pictures": pictures, "runs": runs}
    script = Path(__file__).with_name("comparison.js").read_text(encoding="utf-8")
    page = render("comparison.html", data=data, plotly=get_plotlyjs(), script=script)
    Path(file).write_text(page, encoding="utf-8")
    return Path(file)


def _find(name: str) -> Row:
    owner, _, rest = name.partition("/")
    return (
        find_experiment(rest, owner) if rest and not is_experiment(name) else find_experiment(name)
    )


def _grouped(rows: list[Row], *columns: str) -> dict[Any, list[Row]]:
    groups: dict[Any, list[Row]] = {}
    for row in rows:
        groups.setdefault(tuple(row[column] for column in columns), []).append(row)
    return groups


def _arms(key: Row, pictures: dict[str, list[str]]) -> list[Row]:
    own, families = (
        _grouped(view_rows(view, key), "arm_number", "layer")
        for view in ("own_stats", "family_stats")
    )
    requests = (tables.Arm & key).proj("model_id", "readout_id", "stats_id")
    stats = requests * tables.LayerStats.proj("stats_run", "stats_arrays")
    made = _grouped(stats.to_dicts(), "arm_number", "layer")
    sources, arms = _sources(key, requests, pictures), []
    for (number,), rows in _grouped(view_rows("layer_stats", key), "arm_number").items():
        layers = []
        for row in rows:
            place = number, row["layer"]
            figures = {name: row[name] for name in _FIGURES.split()}
            figures |= {f"own: {each['figure']}": each["value"] for each in own.get(place, ())}
            by_family = {each["family_id"]: each["pmi"] for each in families.get(place, ())}
            layers.append(
                {"layer": row["layer"], "depth": row["depth"], "made": plain(made[place][0])}
                | {"figures": figures, "families": by_family}
            )
        names = ("owner", "experiment", "revision", "model", "arm", "arm_number")
        arms.append({name: rows[0][name] for name in names} | {"layers": layers} | sources[number])
    return arms


def _sources(key: Row, requests: Any, pictures: dict[str, list[str]]) -> dict[int, Row]:
    """By arm, the rows that it came from, and the families that it saw."""
    models = requests * tables.Model * tables.Weights
    inputs = requests * tables.StatsRequest.Input * tables.Measurement * tables.Probe
    passes = inputs * tables.StimulusSet * tables.UnitResponse
    shown = (
        inputs * tables.StimulusSet * tables.StimulusSet.Family * (tables.Experiment.Family & key)
    )
    found = {
        "network": models,
        "training": requests * tables.Model.Lesson * tables.Training,
        "measures": passes,
        "families": shown & {"measurement_method": "modulation"},
    }
    sources: dict[int, Row] = {
        n: {name: [] for name in found} for n in requests.to_arrays("arm_number")
    }
    for name, query in found.items():
        for row in query.to_dicts(order_by="KEY"):
            told = _family(row, pictures) if name == "families" else _told(row)
            sources[row["arm_number"]][name].append(told)
    return sources


def _told(row: Row) -> Row:
    hidden = "experiment_id", "revision", "arm_number", "readout_id", "stats_id"
    told = {k: v for k, v in plain(row).items() if k not in hidden and v is not None}
    told.get("probe_parameters", {}).pop("sublayers", None)
    return told


def _family(row: Row, pictures: dict[str, list[str]]) -> Row:
    key = {name: row[name] for name in tables.Stimulus.primary_key}
    if row["stimulus_id"] not in pictures and len(pictures) < MAX_PICTURES:
        for made in (tables.Stimulus * tables.StimulusRequest & key).to_dicts():
            arrays = made["stimulus_arrays"].load()
            images = read_originals(made, limit=1)[0][0], arrays["cm"][0], arrays["sm"][0]
            low, high = np.percentile(images, [0.1, 99.9])
            pictures[row["stimulus_id"]] = [_png((each - low) / (high - low)) for each in images]
    return key | {"label": row["family_label"], "method": row["stimulus_set_method"]}


def _png(image: np.ndarray) -> str:
    picture, file = Image.fromarray((255 * image.clip(0, 1)).astype(np.uint8)), io.BytesIO()
    picture.thumbnail((_SIDE, _SIDE))
    picture.save(file, "PNG")
    return base64.b64encode(file.getvalue()).decode()
