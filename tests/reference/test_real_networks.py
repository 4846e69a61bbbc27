"""A real network on real textures: the paper's result, and its controls."""

import json

import numpy as np
import pytest
import torch

from tests.samples import CLI, output, python
from texsel.db import session
from texsel.models import Network

EXPERIMENT = """
name: real
images:
  uiuc: {path: UIUC}
stimuli:
  pairs: {use: $pairs, images: uiuc, per_family: 2}
models:
  resnet: {use: timm, name: resnet18.a1_in1k, weights: $weights}
sweep:
  weights: [pretrained, random]
  pairs: [texture_pairs, noise_pairs]
measure:
  modulation: {stimuli: pairs, shuffles: 1000}
"""


def test_pretrained_weights_and_preprocessing_recognise_imagenet(shared, resnet_weights):
    network = Network("timm", "resnet18.a1_in1k")
    paths = sorted((shared / "data/imagenet_sample").iterdir())[::20]
    images = network.presentation().photographs([(path.read_bytes(), "") for path in paths])
    with torch.no_grad():
        guesses = network.load(resnet_weights)(images).argmax(dim=1)
    assert (guesses == torch.arange(0, 1000, 20)).float().mean() > 0.6


def test_only_a_trained_network_prefers_textures(shared, resnet_weights, cli, tmp_path):
    (tmp_path / "real.yaml").write_text(
        EXPERIMENT.replace("UIUC", json.dumps(str(shared / "data/uiuc")))
    )
    try:
        cli("submit", "real.yaml")
        cli("work")
        rows = json.loads(
            cli("sql", "SELECT * FROM layer_stats ORDER BY depth", "--format", "json")
        )
    finally:
        session.close()
    trained = [row for row in rows if row["arm"] == "weights=pretrained, pairs=texture_pairs"]
    controls = [row for row in rows if row not in trained]
    pmi = [row["pmi"] for row in trained]
    assert abs(pmi[0]) < 0.03 and pmi[-1] > 0.2 and (np.diff(pmi) > 0).all()
    assert trained[-1]["p_above_zero"] < 0.01 and trained[-1]["p_above_first"] < 0.01
    assert len(controls) == 15
    assert all(abs(row["pmi"]) < 0.06 and row["p_above_zero"] > 0.05 for row in controls)
    for row in controls:
        if "noise_pairs" in row["arm"]:
            assert row["significant_fraction"] < 0.05 + 3 * row["significant_se"]


def test_the_demo(resnet_weights, tmp_path):
    printed = output(python(CLI, "demo", "--weights", resnet_weights, OMP_NUM_THREADS="2"))
    top = [
        float(line.split("layer4")[1].split()[0])
        for line in printed.splitlines()
        if "layer4" in line
    ]
    assert top[0] > 0.3 and top[1] == pytest.approx(0, abs=0.06)
    assert (tmp_path / "texsel-demo/report.html").stat().st_size > 100_000
