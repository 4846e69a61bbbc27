"""The two papers' experiments, as they are shipped."""

import re
import shutil

import numpy as np
import pytest

import texsel
from tests.conftest import ROOT
from tests.samples import TEXTURES, tile, write_image
from texsel.spec.studies import read_study

TOY = """
toy:
  uiuc: {path: ../many}
  photographs: {path: ../photos}
  objects: {path: ../textures, root: toy}
  control_pairs: 1
  sparseness_photographs: 4
  seeds: [0, 1]
  vgg: &vgg {use: vgg16, train: {stimuli: objects, size: 32, epochs: 1}}
  vgg_split: {<<: *vgg, split: true}
  alexnet_training: {stimuli: objects, size: $size, epochs: 1}
  shmax_photographs: 3
  shmax_lambdas: [0.1, 0.25]
  size: 64
  optimizer: adamw
  alexnet_epochs: 1
  alexnet_seeds: [0, 1]
  smcnn_per_class: null
  smcnn_epochs: 1
  two_path_epochs: 1
  noise_epochs: 1
  layer2_lambdas: [0, 1e-3]
  layer4_lambdas: [0, 1e-3]
"""
TOY_LADDER = """
toy:
  van_hateren: {path: ../photos}
  photographs: {path: ../photos}
  patches: 300
  epochs: 1
  seeds: [0, 1]
  samples: 4
  comparisons: 2
  resnet: test_resnet
  vgg: test_byobnet
  weights: random
  stimulus_sizes: [64]
  either: [true]
  central_shares: [1, 0.25]
"""
embedded_only = pytest.mark.parametrize("new_lab", ["postgresql"], indirect=True)


@pytest.fixture(autouse=True)
def _few_figures(monkeypatch):
    """Those of the other arms would only take time."""
    for module in "drawing", "content":  # in this order, since the first imports the second
        monkeypatch.setattr(f"texsel.report.{module}.DETAILED_ARMS", 1)


def with_preset(name, folder, preset):
    study = shutil.copytree(ROOT / "pipeline" / name, folder / name)
    with (study / "presets.yaml").open("a") as presets:
        presets.write(preset)
    return study


@pytest.fixture
def study(folder):
    for name in TEXTURES:
        for i in range(32):
            write_image(folder / "many" / name / f"{i}.png", tile(name, i, 64))
    return with_preset("zhuang2017", folder, TOY)


def run_toy(study, sql):
    """The figures that it draws, and the rows of its manual's query."""
    plans = texsel.submit_study(study, "toy")
    assert sum(texsel.populate(plans).values()) == sum(each.new for each in plans)
    claims = sql("SELECT * FROM claims")
    assert all(row["verdict"] != "not run" for row in claims)
    assert sum(row["estimate"] is not None for row in claims) > 0.9 * len(claims)
    figures = {f.stem for f in texsel.write_study(study, preset="toy").parent.rglob("*.png")}
    (query,) = re.findall(r'texsel sql "(.*?)"', (ROOT / f"docs/{study.name}.md").read_text(), re.S)
    return figures, sql(query.replace("-reduced", "-toy"))


@embedded_only
def test_every_experiment_of_zhuang_runs_at_toy_scale(lab, sql, study):
    figures, rows = run_toy(study, sql)
    assert figures >= {"repeats", "tornado_kurtosis", "regression", "accuracy", "agreement"}
    assert len({row["experiment"] for row in rows}) == 6
    assert all(-1 <= row["pmi"] <= 1 and 0 <= row["lifetime"] <= 1 for row in rows)


@embedded_only
def test_every_experiment_of_banyai_runs_at_toy_scale(lab, sql, folder):
    for i, number in enumerate([13, 18, 23, 30, 38]):
        write_image(folder / f"freeman2013/im-{number}-o.png", tile(TEXTURES[i % 3], i, 64))
    digits = np.array([tile("camera", i, 28) for i in range(16)])
    np.savez(folder / "mnist5k.npz", images=digits, labels=np.arange(16) % 4)
    figures, rows = run_toy(with_preset("banyai2019", folder, TOY_LADDER), sql)
    assert figures >= {"decoding", "latents", "patches", "embedding", "samples", "macaque"}
    assert {row["model"] for row in rows} == {"ResNet-18", "SHMAX", "ladder VAE"}
    assert all(value is not None for row in rows for value in row.values())


@embedded_only
def test_the_papers_shmax_sweep_plans_each_shared_stage_once(lab, study):
    """Ten seeds have two shared stages, and seven lambdas in each of three layers."""
    presets = (study / "presets.yaml").read_text()
    local = re.sub(r"  (seeds|shmax_lambdas):.*\n", "", TOY).replace("toy:", "local:")
    (study / "presets.yaml").write_text(presets + local.replace("&vgg", "&v").replace("*vgg", "*v"))
    planned = texsel.plan(study / "4-shmax-sparseness.yaml", "local")
    assert (planned.arms, planned.tables["Training"].new) == (210, 10 * (2 + 3 * 7))


@pytest.mark.parametrize(("preset", "arms"), [(None, 426), ("reduced", 108)])
def test_both_presets_are_valid(preset, arms):
    assert sum(map(len, read_study(ROOT / "pipeline/zhuang2017", preset))) == arms
