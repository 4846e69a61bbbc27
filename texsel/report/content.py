"""Reading from the lab everything that a report shows."""

import math
from dataclasses import dataclass
from itertools import groupby, islice
from operator import itemgetter

import numpy as np
import safetensors

from texsel.errors import InputError
from texsel.lab.results import runs_behind, view_rows
from texsel.lab.scope import needed_by
from texsel.stimuli.whitening import whitened_patches
from texsel.tables import (
    Analysis,
    Arm,
    Experiment,
    Finding,
    Layer,
    LayerStats,
    Model,
    Probe,
    StatsRequest,
    Stimulus,
    StimulusRequest,
    StimulusSet,
    Training,
    UnitResponse,
    Weights,
)
from texsel.tables.base import Row, store
from texsel.tables.stimuli import read_originals
from texsel.tables.training import patch_sources, training_sets
from texsel.tables.views import VIEWS

DETAILED_ARMS = 12
EXAMPLE_FAMILIES = 8
_SUBJECTS_SHOWN = {"macaque": 40} | dict.fromkeys(["trend", "ablation", "neurometric"], 100)


@dataclass(frozen=True)
class ArmResults:
    model: str
    arm: str
    condition: str  # its swept values but for the seed
    layers: list[Row]  # rows of layer_stats, bottom to top
    arrays: list[dict[str, np.ndarray]]  # of each layer; empty beyond the detailed arms
    families: list[str]  # names, in the order of the arrays' family axis
    family_pmi: np.ndarray  # (layers, families)
    curve: list[Row]  # of supervised or variational training, by epoch
    latents: list[Row]  # of a trained ladder VAE
    filters: np.ndarray | None  # of the first layer, if it was trained here

    @property
    def title(self) -> str:
        return self.model if self.arm == "default" else f"{self.model}: {self.arm}"

    def column(self, name: str) -> np.ndarray:
        return np.array([layer[name] for layer in self.layers], float)


@dataclass(frozen=True)
class Subject:
    """The finding of one analysis."""

    title: str
    parameters: Row
    estimates: dict[str, float]
    intervals: dict[str, tuple[float | None, float | None]]
    points: dict[str, np.ndarray]


@dataclass(frozen=True)
class Example:
    family: str
    original: np.ndarray
    cm: np.ndarray
    sm: np.ndarray


@dataclass(frozen=True)
class Content:
    experiment: Row
    views: dict[str, list[Row]]
    arms: list[ArmResults]
    subjects: dict[str, list[Subject]]  # the first few of each kind of analysis
    missing_results: int
    stimulus_sets: list[Row]
    examples: list[Example]
    patches: list[np.ndarray]  # like those that a ladder VAE learned from
    is_control: bool  # the examples are noise against noise
    synthesis_errors: list[Row]
    models: list[Row]
    runs: list[Row]


def read_content(key: Row) -> Content:
    experiment = (Experiment & key).fetch1()
    views = {name: view_rows(name, key) for name in VIEWS}
    if not views["layer_stats"]:
        name = experiment["experiment"]
        raise InputError(f"'{name}' has no results yet. Compute them with 'texsel work'.")
    needed = needed_by(key)
    stimuli = Stimulus & needed[Stimulus]
    shown = _first_pairs(key)
    return Content(
        experiment=experiment,
        views=views,
        arms=_arms(key, views),
        subjects=_subjects(key, views["findings"]),
        missing_results=sum(len(needed[table] - table.proj()) for table in (LayerStats, Finding)),
        stimulus_sets=(
            StimulusSet & [Probe & needed[UnitResponse], training_sets(needed[Training]).proj()]
        ).to_dicts(),
        examples=_examples(key, shown),
        patches=_patches(training_sets(needed[Training])),
        is_control=bool(shown & {"stimulus_method": "noise_pairs"}),
        synthesis_errors=_errors((Stimulus.Error & stimuli.proj()).to_dicts()),
        models=(Model * Weights & needed[Weights]).to_dicts(order_by=("architecture", "model_id")),
        runs=runs_behind(key),
    )


def _requests(arms: Row) -> StatsRequest:
    return (StatsRequest & (Arm & arms).proj("stats_id")).proj()


def _arms(key: Row, views: dict[str, list[Row]]) -> list[ArmResults]:
    by_arm = itemgetter("arm_number")
    family_rows = {number: list(rows) for number, rows in groupby(views["family_stats"], by_arm)}
    latents = {number: list(rows) for number, rows in groupby(views["latents"], by_arm)}
    conditions: dict[str, list[str]] = {}
    for row in views["factors"]:
        if row["factor"] != "seed":
            conditions.setdefault(row["arm"], []).append(f"{row['factor']}={row['value']}")
    arms: list[ArmResults] = []
    for number, grouped in groupby(views["layer_stats"], by_arm):
        layers = list(grouped)
        rows = sorted(family_rows.get(number, []), key=itemgetter("depth", "family_id"))
        pmi = np.array([row["pmi"] for row in rows], float).reshape(len(layers), -1 if rows else 0)
        names = [row["family"] for row in rows[: pmi.shape[1]]]
        arrays, curve, filters = [], [], None
        if len(arms) < DETAILED_ARMS:
            stats = LayerStats * Layer & _requests(key | {"arm_number": number})
            arrays = [row["stats_arrays"].load() for row in stats.to_dicts(order_by="depth")]
            coded = (LayerStats.Coding * Layer & stats.proj()).to_dicts(order_by="depth")
            for layer, row in zip(arrays, coded, strict=False):
                layer |= row["coding_arrays"].load()
            model = {"model_id": layers[0]["model_id"]}
            by_epochs = (Model.Lesson & model) - {"lesson_method": "dictionary"}
            curve = (Training.Epoch & by_epochs.proj()).to_dicts(order_by="epoch")
            filters = _first_filters(model)
        label = layers[0]["arm"]
        title = layers[0]["model"], label, ", ".join(conditions.get(label, []))
        arms.append(
            ArmResults(*title, layers, arrays, names, pmi, curve, latents.get(number, []), filters)
        )
    return arms


def _subjects(key: Row, rows: list[Row]) -> dict[str, list[Subject]]:
    subjects: dict[str, list[Subject]] = {}
    analyses: dict[str, str] = {}
    by_subject = itemgetter("kind", "analysis", "subject_number", "subject")
    for (kind, analysis, number, title), terms in groupby(rows, by_subject):
        # One figure holds the rows of one comparison with macaques, and so of the first.
        later = kind == "macaque" and analyses.setdefault(kind, analysis) != analysis
        most = 0 if later else _SUBJECTS_SHOWN.get(kind, DETAILED_ARMS)
        if len(subjects.setdefault(kind, [])) < most:
            finding = (
                Finding * Analysis & (Experiment.Subject & key & {"subject_number": number})
            ).fetch1()
            estimated = list(terms)
            estimates: dict[str, float] = {t["term"]: np.float64(t["estimate"]) for t in estimated}
            intervals = {t["term"]: (t["low"], t["high"]) for t in estimated}
            points = finding["finding_arrays"].load()
            subjects[kind].append(
                Subject(title, finding["analysis_parameters"], estimates, intervals, points)
            )
    return subjects


def _first_filters(model: Row) -> np.ndarray | None:
    """The filters that read the image itself, if they are wide enough to be worth showing."""
    for training in (Training & model).to_dicts():
        with (
            store().checked_file(training["trained_sha256"], "A file of trained weights") as path,
            safetensors.safe_open(path, "numpy") as file,
        ):
            shapes = {name: file.get_slice(name).get_shape() for name in file.keys()}
            on_pixels = [
                n for n, s in shapes.items() if len(s) == 4 and s[1] in (1, 3) and s[2] >= 5
            ]
            lowest = [name for name in on_pixels if name.startswith(("layer1.", "conv1."))]
            if "to_pixels.weight" in shapes:  # a ladder VAE's basis functions
                side = math.isqrt(shapes["to_pixels.weight"][0])
                return file.get_tensor("to_pixels.weight").T.reshape(-1, 1, side, side)
            if lowest:
                return file.get_tensor(lowest[0])
    return None


def _first_pairs(key: Row) -> StimulusRequest:
    probes = Probe & (StatsRequest.Input & _requests(key | {"arm_number": 1}))
    modulated = probes & {"probe_method": "pair_responses"}
    return StimulusRequest & (StimulusSet.Family & (modulated if modulated else probes))


def _examples(key: Row, requests: StimulusRequest) -> list[Example]:
    """The first pair of some families, evenly spaced by name."""
    rows = (Stimulus * requests * (Experiment.Family & key)).to_dicts(order_by="family_label")
    examples = []
    for i in np.linspace(0, len(rows) - 1, min(len(rows), EXAMPLE_FAMILIES)).round().astype(int):
        row = rows[i]
        (original,), _ = read_originals(row, limit=1)
        arrays = row["stimulus_arrays"].load()
        pair = arrays["cm"][0].copy(), arrays["sm"][0].copy()
        examples.append(Example(row["family_label"], original, *pair))
    return examples


def _patches(sets: StimulusSet) -> list[np.ndarray]:
    for taught in (sets & {"stimulus_set_method": "whitened_patches"}).to_dicts(limit=1):
        if images := list(islice(patch_sources(taught), 6)):
            size = taught["stimulus_set_parameters"]["size"]
            return list(whitened_patches(images, len(images), size, 24, 0)[0])
    return []


def _errors(rows: list[Row]) -> list[Row]:
    by_group = itemgetter("statistic_group")
    defined = sorted((row for row in rows if row["median_error"] is not None), key=by_group)
    groups = {group: list(members) for group, members in groupby(defined, by_group)}
    return [
        {
            "group of statistics": group,
            "median family": float(np.median([row["median_error"] for row in members])),
            "worst image": max(row["worst_error"] for row in members),
        }
        for group, members in groups.items()
    ]
