"""Measuring a module that is in memory, with no lab."""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from torch import nn

from texsel import devices, progress
from texsel.errors import InputError
from texsel.measures import sublayers
from texsel.measures.layers import summarize_layer
from texsel.measures.modulation import PairResponses
from texsel.measures.probing import Pass
from texsel.measures.sparseness import ImageResponses
from texsel.models.building import ready
from texsel.models.layers import choose_layers
from texsel.models.libraries import presentation_of
from texsel.models.outlines import outline_of
from texsel.spec.draws import draw
from texsel.spec.fields import SHUFFLES, USUAL_SAMPLE
from texsel.stimuli.batches import checked_images
from texsel.stimuli.geometry import check_count
from texsel.stimuli.images import read_texture
from texsel.stimuli.pairs import Pairs, texture_pairs
from texsel.stimuli.sources import open_images


def measure_model(
    model: nn.Module,
    textures: str | Path | Mapping[str, Any],
    photographs: str | Path | None = None,
    *,
    layers: Sequence[str] | Mapping[str, Sequence[str]] | None = None,
    input_size: int | None = None,
    size: int = 128,
    per_family: int | None = None,
    samples: int = 1,
    seed: int = 0,
) -> pd.DataFrame:
    """The columns of `layer_stats`, with a row for each layer. `model` is left as it is.

    `textures` is a folder of families, or each family's (n, height, width) images on the 0-255
    scale, which keep their size. The other arguments are the experiment keys of the same names.
    """
    if not isinstance(model, nn.Module):
        raise InputError("Give a module, such as MyNet(), not its class or its name.")
    check_count("samples", samples, 1)
    own = copy.deepcopy(model).cpu().float()
    shown = presentation_of(own)
    shown = replace(shown, input_size=input_size or shown.input_size)
    outline = outline_of(own, shown)
    wanted = [layers] if isinstance(layers, str) else layers
    chosen = choose_layers(outline.traced, wanted, outline.defaults) if wanted else outline.defaults
    if not chosen:
        raise InputError("This model has no obvious stages. Name some with 'layers'.")
    read = dict.fromkeys(each for members in chosen.values() for each in members)
    probe: dict[str, Any] = {
        "sublayers": list(map(asdict, read)),
        "presentation": shown.parameters(),
    }
    probe |= USUAL_SAMPLE
    files = _photographs(photographs) if photographs else []
    families = _pairs(textures, size, per_family, samples, seed)
    sizes = [len(each.cm) for each in families]
    with progress.bar("Responses", 2 * sum(sizes) + len(files), "image") as bar:
        forward = Pass.of(ready(own, shown), probe, bar.update)
        modulation = {
            name: sublayers.measure_modulation(PairResponses(**sums), SHUFFLES, 0)
            for name, _, sums in forward.pairs(((each.cm, each.sm) for each in families), sizes)
        }
        seen = forward.photographs(iter(files), len(files)) if files else ()
        sparse = {n: sublayers.measure_sparseness(ImageResponses(**sums)) for n, _, sums in seen}
    rows = []
    lower: list[list[sublayers.Modulation]] = []
    for depth, (layer, members) in enumerate(chosen.items(), 1):
        indices = [modulation[each.name] for each in members]
        baselines = {"previous": lower[-1], "first": lower[0]} if lower else {}
        summary = summarize_layer(indices, [sparse[s.name] for s in members if files], baselines, 0)
        signed = summary.figures["units"] > sum(each.units for each in members)
        rows.append({"layer": layer, "depth": depth, "signed_layer": signed} | summary.figures)
        lower.append(indices)
    return pd.DataFrame(rows)


def _pairs(
    textures: Any, size: int, per_family: int | None, samples: int, seed: int
) -> list[Pairs]:
    if isinstance(textures, Mapping):
        originals = {name: checked_images(each)[:per_family] for name, each in textures.items()}
    elif isinstance(textures, str | Path):
        with open_images(Path(textures).expanduser()) as images:
            originals = {
                name: np.stack(
                    [
                        read_texture(file.path, file.shown, (size, size), "squash")
                        for file in draw(files, per_family, seed, name, "per_family")
                    ]
                )
                for name, files in images.by_folder().items()
            }
    else:
        raise InputError("Give textures as a folder, or as {family: (n, height, width) images}.")
    if not originals:
        raise InputError("There are no textures.")
    families = []
    with progress.bar("Synthesis", len(originals), "family") as bar:
        for name, stack in originals.items():
            names = [f"Image {number} of '{name}'" for number in range(len(stack))]
            families.append(texture_pairs(devices.on_any_gpu(stack), names, samples, seed))
            bar.update()
    return families


def _photographs(folder: str | Path) -> list[tuple[bytes, str]]:
    with open_images(Path(folder).expanduser()) as images:
        return [(f.path.read_bytes(), f.shown) for f in draw(images.files, None, 0, "", "")]
