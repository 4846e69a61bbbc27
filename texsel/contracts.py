"""Checking that a plugin does what texsel counts on. Each check yields what it has shown."""

import inspect
from collections.abc import Iterator, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch
from skimage import data

from texsel.errors import InputError
from texsel.measures.own import own_figures
from texsel.models.activations import read
from texsel.models.libraries import Plugged
from texsel.models.networks import Network
from texsel.models.outlines import Outlines
from texsel.models.survey import ONLY_MODULES, signed
from texsel.plugins import KINDS, Plugin, find, installed
from texsel.stimuli.pairs import own_pairs


def check(use: str, options: Mapping[str, Any]) -> Iterator[str]:
    """Raises InputError at the first fault. The function's arguments tell its kind."""
    group = next((kind for kind in KINDS if use in installed(kind)), KINDS[0])
    arguments = inspect.signature(find(group, use, Path())[1]).parameters.keys()
    kinds = ["original", "rng"], ["cm", "sm"], ["responses"]
    supplied = next((each for each in kinds if arguments & set(each)), [])
    plugin = Plugin.choose(group, use, options, Path(), supplied)
    if "rng" in supplied:
        return _stimuli(plugin)
    return _measure(plugin, "cm" in supplied) if supplied else _model(plugin)


def _require(holds: Any, fault: str) -> None:
    if not holds:
        raise InputError(fault)


def _stimuli(plugin: Plugin) -> Iterator[str]:
    originals = np.stack([data.brick()[:128, :128], data.gravel()[:128, :128]]).astype(np.float32)
    pairs = own_pairs(plugin.bound(), originals, 1, 0)
    yield "It makes two finite images of the original's size and scale."
    again = own_pairs(plugin.bound(), originals[1:], 1, 0)
    same = np.array_equal([pairs.cm[1:], pairs.sm[1:]], [again.cm, again.sm])
    _require(same, "The same seed gave another pair. Draw all randomness from 'rng'.")
    yield "A pair depends only on its original and its seed."


def _measure(plugin: Plugin, of_pairs: bool) -> Iterator[str]:
    sample = np.random.default_rng(0).normal(size=(40, 2, 30) if of_pairs else (40, 30)).clip(0)
    figures = own_figures(plugin.bound(), "NAME", sample)
    _require(np.isfinite(list(figures.values())).any(), "Ordinary responses gave only NaN.")
    yield f"It gives {', '.join(figures)}."
    again = own_figures(plugin.bound(), "NAME", sample)
    _require(str(again) == str(figures), "The same responses gave other figures. Seed it.")
    yield "The same responses give the same figures."
    sample[..., 0] = 0
    silenced = own_figures(plugin.bound(), "NAME", sample)
    lost = [
        name
        for name, value in figures.items()
        if np.isnan(silenced.get(name, np.nan)) > np.isnan(value)
    ]
    _require(
        not lost, f"One silent unit makes {lost} NaN. Return a value per unit, or use nanmean."
    )
    own_figures(plugin.bound(), "NAME", 0 * sample)
    yield "It copes with a silent unit, and with a silent layer."


def _model(plugin: Plugin) -> Iterator[str]:
    network = Network("plugin", plugin.function, plugin=plugin)
    shown, weights = network.presentation(), network.built_weights(0)
    _require(weights == network.built_weights(0), "Two builds differ. Leave seeding to texsel.")
    yield f"It builds the same module each time, for inputs of {shown.input_shape}."
    outline = Outlines().of(network, shown)
    _require(outline.traced, "None of its sub-modules gives a tensor with a row for each image.")
    yield f"Its default layers are {', '.join(outline.defaults) or 'none, so name some'}."
    images = torch.randn(3, *shown.input_shape, generator=torch.Generator().manual_seed(0))
    sublayers = [each for layer in outline.defaults.values() for each in layer] or outline.traced

    def responses(model: torch.nn.Module, batch: torch.Tensor) -> np.ndarray:
        seen: list[np.ndarray] = []
        read(model, batch, sublayers, lambda _, values: seen.append(values[0].copy()))
        return np.concatenate(seen)

    def alike(first: np.ndarray, second: np.ndarray) -> bool:
        return bool(np.abs(first - second).max() <= 1e-3 * np.abs(first).max())

    expected = responses(built := Plugged(plugin).built(), images)
    _require(np.isfinite(expected).all(), "Its responses hold NaN or infinity.")
    _require(alike(expected, responses(built, images)), "Its responses are random in eval mode.")
    _require(alike(expected, responses(built, images[:1])), "A response depends on its batch.")
    yield "Its responses are finite, repeatable, and independent of the batch."
    with TemporaryDirectory() as scratch:
        (file := Path(scratch, "weights")).write_bytes(network.built_weights(1))
        restored = responses(network.load(file), images)
    fault = "Something that shapes its responses is not in its state_dict. Use register_buffer."
    _require(alike(responses(Plugged(plugin).built(1), images), restored), fault)
    yield "Its stored weights restore it."
    if signed(built, sublayers, shown.input_shape) == {each.name for each in sublayers}:
        yield f"All those layers are signed. {ONLY_MODULES}"
