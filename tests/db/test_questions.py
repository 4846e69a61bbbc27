"""The recipes of the manual, at toy scale, and what their options mean."""

import re
import shlex
import shutil

import numpy as np
import pytest
import torch

import texsel
from tests.conftest import ROOT
from tests.samples import write_experiment
from texsel import tables
from texsel.errors import TexselError
from texsel.models import Network
from texsel.models.training import Trainer
from texsel.models.weight_files import weights_bytes
from texsel.report.ancestry import methods

embedded_only = pytest.mark.parametrize("new_lab", ["postgresql"], indirect=True)
TOY = {
    r"\.\./(uiuc|caltech101)": "../textures",
    "imagenet_sample": "photos",
    r"(texture_pairs.*)per_family: 8": r"\1size: 32, scales: 2, neighborhood: 3, iterations: 3",
    "per_family: 8": "size: 32",
    "count: 100": "count: 9",
    r"resnet18\.a1_in1k}": "test_resnet, weights: random, input_size: 32, layers: [act1, layer2]}",
    r"resnet18\.a1_in1k\n": "test_resnet\n    input_size: 32\n",
    r"vit_small\S*,": "test_vit,",
    r"\[pretrained, random\]": "[random]",
    r"smooth_resnet}": "smooth_resnet, options: {name: test_resnet, pretrained: no}}",
    "size: 128, precision: bfloat16, epochs: 10": "size: 64, epochs: 2",
    r"\[0, 1, 2, 3.*": "[0, 2]",
    r"(?s)\[\[\], marginal.*?\]\]": "[[], marginal, energy]",
    r"\[0, 0\.[16].*": "[0, 0.7]",
}


@embedded_only
def test_every_recipe_runs(lab, folder, monkeypatch, cli):
    monkeypatch.setattr("texsel.report.drawing._drawings", _only_new_figures())
    study = shutil.copytree(ROOT / "pipeline/questions", folder / "questions")
    shipped = "".join(file.read_text() for file in study.glob("*.*"))
    manual = (ROOT / "docs/recipes.md").read_text() + (ROOT / "docs/plugins.md").read_text()
    recipes = re.findall(r"```(?:yaml|python title=mylab.py)\n(.*?)```", manual, re.S)
    assert len(recipes) >= 7 and all(each in shipped for each in recipes)
    for file in study.glob("*.yaml"):
        for old, new in TOY.items():
            file.write_text(re.sub(old, new, file.read_text()))
    texsel.populate(texsel.submit_study(study))
    drawn = [each.stem for each in texsel.write_study(study).parent.rglob("*.png")]
    assert sorted(drawn) == ["ablation", "neurometric", "own", "trend", "trend"]
    found = texsel.sql("SELECT experiment, term, count(estimate) AS n FROM findings GROUP BY 1, 2")
    counts = found.set_index(["experiment", "term"])["n"]
    assert counts["statistics", "energy"] == counts["naturalness", "correct"] == 2
    assert counts["emergence", "change"] == 4 and counts["sparseness", "change"] == 4
    assert (
        len(texsel.results("transformer")) == 6
        and texsel.results("transformer")["signed_layer"].all()
    )
    assert texsel.results("own", "own_stats")["value"].notna().sum() == 10
    rig, compare = (shlex.split(e, comments=True)[1:] for e in re.findall(r"```sh\n(.*)", manual))
    assert "Wrote 135 pairs" in cli(*rig, "--iterations", 1) and "Wrote" in cli(*compare)
    told = {
        "own": "mylab:d_prime",
        "statistics": "left out: marginal",
        "naturalness": "0.7 of the way",
    }
    for name, words in (told | {"sparseness": "silence a share of 0.7"}).items():
        assert words in " ".join(methods(texsel.why(name)).split())


def _only_new_figures():
    from texsel.report.drawing import _drawings

    wanted = "own", "trend", "ablation", "neurometric"
    return lambda content: {k: v for k, v in _drawings(content).items() if k in wanted}


@embedded_only
def test_checkpoints_cost_one_training_and_end_as_the_whole_one_does(lab, folder, monkeypatch):
    def experiment(**train):
        taught = {"use": "labelled_photographs", "images": "textures"}
        lesson = {"stimuli": "taught", "epochs": 4} | train
        changes = {"sweep": {"epoch": [4, 0, 3, 1]}} if train else {}
        return write_experiment(
            folder,
            stimuli__taught=taught,
            models__net__train=lesson,
            models__net__weights=None,
            **changes,
        )

    texsel.submit(experiment())
    tables.Training.populate()
    whole = tables.Training.fetch1("model_id", "trained_sha256")
    tables.Training.delete(prompt=False)
    epochs, run_epoch = [], Trainer.run_epoch
    monkeypatch.setattr(Trainer, "run_epoch", lambda *given: epochs.append(run_epoch(*given)))
    texsel.submit(experiment(stop_after="$epoch"))
    for _ in range(2):
        tables.Training.populate(max_calls=1)
    texsel.collect_garbage(hours=0)
    tables.Training.populate()
    assert len(epochs) == 4 and not list(lab.address.store.glob("checkpoints/[!.]*"))
    trained = list(zip(*tables.Training.to_arrays("model_id", "trained_sha256"), strict=True))
    assert whole in trained and len({sha256 for _, sha256 in trained}) == 4
    with pytest.raises(TexselError, match="only 4 epochs"):
        texsel.plan(experiment(stop_after="1${epoch}"))


@embedded_only
def test_a_trend_over_ones_own_checkpoints(lab, folder):
    for epoch in 2, 10, 1:
        weights = Network("timm", "test_resnet").random(epoch).state_dict()
        torch.save({"state_dict": weights}, folder / f"run7-epoch={epoch}.pt")
    changes = {
        "models__net__weights": "$file",
        "analyses": {"when": {"use": "trend", "over": "file"}},
    }
    sweep = {"file": [each.name for each in sorted(folder.glob("*.pt"))]}
    texsel.populate(texsel.submit(write_experiment(folder, sweep=sweep, **changes)))
    pmi = texsel.results().query("layer == 'layer2'").set_index("file")["pmi"]
    finding = tables.Finding & (tables.Experiment.Subject & {"subject": "net: layer2"})
    epochs, curve = finding.fetch1("finding_arrays").load()["pmi"]
    assert list(epochs) == [1, 2, 10]
    assert list(curve) == [pmi[f"run7-epoch={each}.pt"] for each in (1, 2, 10)]


@embedded_only
def test_a_threshold_gives_its_sparseness_and_reaches_the_layers_above(lab, folder):
    changes = {"models__net__layers": ["act1", "layer1", "layer2"], "sweep": {"s": [0, 0.9]}}
    threshold = {"layers": "layer1", "non_firing": "$s"}
    texsel.populate(
        texsel.submit(write_experiment(folder, models__net__threshold=threshold, **changes))
    )
    pmi = texsel.results().pivot(index="layer", columns="s", values="pmi")
    assert list(pmi[0] == pmi[0.9]) == [True, False, False]
    units = texsel.unit_arrays(sublayer="layer1", arm=2)
    assert units["non_firing"].dims == ("row", "column", "channel")
    by_channel = units["non_firing"].fillna(1).mean(["row", "column"])
    np.testing.assert_allclose(by_channel[by_channel < 0.91], 0.9, atol=0.005)
    assert (by_channel < 0.91).mean() > 0.5
    assert float(units["index"].mean()) == pytest.approx(pmi[0.9]["layer1"])
    del changes["sweep"]
    assert texsel.plan(write_experiment(folder, **changes)).new == 0


@embedded_only
def test_a_live_module_gives_what_the_lab_does_and_is_left_alone(lab, folder):
    pairs = {"use": "texture_pairs", "images": "textures", "size": 64, "per_family": 1}
    texsel.populate(texsel.submit(write_experiment(folder, stimuli__pairs=pairs)))
    model = Network("timm", "test_resnet").random(0).train()
    before, options = weights_bytes(model), {"input_size": 32, "size": 64, "per_family": 1}
    live = texsel.measure_model(model, "textures", "photos", layers=["act1", "layer2"], **options)
    for column in "units", "pmi", "lifetime", "population", "family_mean_index":
        np.testing.assert_allclose(live[column], texsel.results()[column], rtol=1e-4)
    assert model.training and weights_bytes(model) == before
