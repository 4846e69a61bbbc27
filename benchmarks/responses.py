"""A whole `UnitResponse.populate()`, for pretrained ResNet-18 and 1,000 pairs, on every core."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import timm
import torch
from torch.nn.functional import interpolate

import texsel
from benchmarks.timing import Inputs, row, seconds, timed
from texsel.lab.results import view_rows
from texsel.tables import Stimulus, UnitResponse, Weights

NETWORK, LAYERS = "resnet18.a1_in1k", ["act1", "layer1", "layer2", "layer3", "layer4"]
_PEERS_SEE = 0.2  # of the images. Their time is scaled up


@torch.inference_mode()
def bare_pass(images: int) -> float:
    """The feature stages alone, channels last, at the best of three batch sizes."""
    model = timm.create_model(NETWORK, True).eval().to(memory_format=torch.channels_last)

    def each_image(batch: int) -> float:
        inputs = torch.randn(batch, 3, 224, 224).contiguous(memory_format=torch.channels_last)
        model.forward_features(inputs)
        steps = int(images * _PEERS_SEE / 2) // batch
        return (
            seconds(lambda: [model.forward_features(inputs) for _ in range(steps)]) / steps / batch
        )

    return images * min(map(each_image, (4, 8, 16)))


@torch.no_grad()
def hooks_and_numpy(families: list[dict[str, np.ndarray]]) -> float:
    """The top layer's PMI, as people write it today."""
    model, seen = timm.create_model(NETWORK, True).eval(), {}
    for name in LAYERS:
        model.get_submodule(name).register_forward_hook(
            lambda _, __, output, name=name: seen.update({name: output.flatten(1).numpy().copy()})
        )

    def responses(images: np.ndarray) -> dict[str, np.ndarray]:
        grey = torch.from_numpy(images - images.mean(axis=(1, 2), keepdims=True))[:, None]
        sd = torch.tensor([0.229, 0.224, 0.225])[:, None, None]
        model(interpolate(grey, 224, mode="bicubic", antialias=True) / 255 / sd)
        return dict(seen)

    sums, counts = defaultdict(float), defaultdict(int)
    for family in families:
        for batch in np.split(np.stack([family["cm"], family["sm"]]), 2, axis=1):
            cm, sm = map(responses, batch)
            for name in LAYERS:
                index = (cm[name] - sm[name]) / (cm[name] + sm[name])
                sums[name] += np.nansum(index, axis=0)
                counts[name] += np.isfinite(index).sum(axis=0)
    return float(np.nanmean(sums["layer4"] / counts["layer4"]))


def rows(inputs: Inputs) -> Iterator[str]:
    texsel.connect()
    times, pmi = {}, {}
    for precision in "float32", "bfloat16":
        file = inputs.experiment(
            precision,
            stimuli={"pairs": {"use": "texture_pairs", "images": "uiuc"}},
            models={"net": {"use": "timm", "name": NETWORK, "precision": precision}},
            measure={"modulation": {"stimuli": "pairs", "shuffles": 100}},
        )
        plan = texsel.submit(file)
        if synthesis := seconds(Stimulus.populate) * bool(plan.tables["Stimulus"].new):
            yield row("`Stimulus.populate()`, 1,000 pairs", synthesis)
        Weights.populate()
        times[precision] = seconds(UnitResponse.populate)
        texsel.populate()
        pmi[precision] = np.array([each["pmi"] for each in view_rows("layer_stats", plan.key)])
    what, full = "`UnitResponse.populate()`, 1,000 pairs", times["float32"]
    yield row(what, full, "the bare channels-last pass", bare_pass(2000))
    stored = Stimulus.to_arrays("stimulus_arrays")[: int(25 * _PEERS_SEE)]
    _, plain = timed(lambda: hooks_and_numpy([each.load() for each in stored]))
    yield row("The same", full, "hooks and NumPy", plain / _PEERS_SEE)
    note = f"No layer's PMI moves by more than {abs(pmi['bfloat16'] - pmi['float32']).max():.4f}"
    yield row("In `bfloat16`", times["bfloat16"], "hooks and NumPy", plain / _PEERS_SEE, note)
