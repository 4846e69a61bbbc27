"""Trained networks and SHMAX as rows."""

import pytest
import safetensors.numpy

import texsel
from tests.samples import experiment, write_experiment
from texsel.errors import TexselError
from texsel.models.training import Trainer
from texsel.tables import Layer, Model, Stimulus, Training, Weights

STIMULI = experiment()["stimuli"] | {
    "classes": {"use": "labelled_photographs", "images": "textures", "held_out": 0.34},
    "noise": {"use": "noise_pairs", "images": "textures", "size": 32, "seed": 1},
}


def network(**train):
    train = {"stimuli": "classes", "size": 32, "epochs": 3, "batch_size": 3} | train
    return {"use": "timm", "name": "test_resnet", "layers": ["act1"], "train": train}


def shmax(*penalty, **changes):
    return {
        "use": "shmax",
        "penalty": list(penalty),
        "train": {"stimuli": "classes", "size": 96},
    } | changes


def submit(folder, model, **changes):
    return texsel.submit(write_experiment(folder, stimuli=STIMULI, models__net=model, **changes))


def test_a_trained_network_reaches_the_views_and_the_report(lab, sql, folder):
    model = {
        "use": "smcnn",
        "weights": "$weights",
        "train": network(size=64, penalty={"LAYER4": 1e-4})["train"],
    }
    assert (
        submit(folder, model, sweep={"weights": ["trained", "random"]}).tables["Training"].new == 1
    )
    texsel.populate()
    trained = Training.fetch1()
    assert (trained["training_images"], trained["held_out_images"], trained["top5"]) == (6, 3, 1)
    assert len(Training.Epoch & "penalty_loss > 0") == 3
    (penalty,) = Model.Lesson.fetch1("lesson_parameters")["settings"]["penalty"]
    assert penalty["module"] == "layer4.act1"
    rows = sql(
        "SELECT top1, receptive_field, pmi FROM layer_stats WHERE depth = 3 ORDER BY arm_number"
    )
    assert [(row["top1"], row["receptive_field"]) for row in rows] == [
        (trained["top1"], 99),
        (None, 99),
    ]
    assert rows[0]["pmi"] != rows[1]["pmi"]
    page = texsel.write_report().read_text()
    assert "Learning curves" in page and "Learned filters" in page
    assert not list(lab.address.store.glob("checkpoints/[!.]*"))


def test_training_resumes_after_a_kill_to_the_same_weights(lab, folder, monkeypatch):
    submit(folder, network())
    Training.populate()
    unbroken = Training.fetch1("trained_sha256")
    Training.delete(prompt=False)
    epochs, run_epoch = [], Trainer.run_epoch

    def interrupted(trainer, advance):
        epochs.append(len(trainer.curve))
        if len(epochs) == 3:
            raise KeyboardInterrupt
        run_epoch(trainer, advance)

    monkeypatch.setattr(Trainer, "run_epoch", interrupted)
    with pytest.raises(KeyboardInterrupt):
        Training.populate()
    assert not Training()
    Training.populate()
    assert epochs == [0, 1, 2, 2] and Training.fetch1("trained_sha256") == unbroken


def test_a_diverged_run_fails_clearly_and_stores_nothing(lab, folder):
    submit(folder, network(optimizer="sgd", learning_rate=1e8))
    with pytest.raises(TexselError, match="Training diverged"):
        texsel.populate()
    assert not (Training() or Weights() or list(lab.address.store.glob("checkpoints/[!.]*")))


def test_weights_to_fine_tune_are_refused(lab, folder):
    with pytest.raises(TexselError, match="cannot fine-tune"):
        submit(folder, network() | {"weights": "mine.pt"})


def test_training_on_noise_waits_for_it_and_needs_a_fresh_seed(lab, folder):
    with pytest.raises(TexselError, match="another seed"):
        submit(folder, network(stimuli="pairs"))
    submit(folder, network(stimuli="noise"))
    assert Training.populate()["success_count"] == 0
    assert texsel.populate()["Training"] == 1 and len(Stimulus()) == 6
    assert Training.fetch1("training_images", "held_out_images") == (6, 3)
    (Stimulus & Training.Shown.to_dicts()[0]).delete(prompt=False)
    assert not Training() and not Weights() and len(Stimulus()) == 5


def test_shmax_trains_each_shared_stage_once(lab, sql, folder):
    def sweep(*values):
        planned = submit(
            folder, shmax(0.15, 0.15, "$top", layers=["LAYER3"]), sweep={"top": list(values)}
        )
        return planned.tables["Training"].new, planned.tables["Training"].reused

    assert sweep(0.1, 0.45) == (4, 0)
    assert Training.populate()["success_count"] == 4
    assert sweep(0.1, 0.45, 0.02) == (1, 4)
    assert texsel.populate()["Training"] == 1 and len(Weights()) == 3
    files = [lab.store.read_bytes(each) for each in Training.to_arrays("trained_sha256")]
    assert (
        len({safetensors.numpy.load(file)["layer1.code1.weight"].tobytes() for file in files}) == 1
    )
    query = "SELECT population FROM layer_stats JOIN factors USING (arm) ORDER BY number"
    sparseness = [row["population"] for row in sql(query)]
    assert sparseness[0] < sparseness[1] < sparseness[2]
    second = (Model.Base & {"base_depth": 2}).to_arrays("base_id")[0]
    (Training & {"model_id": second}).delete(prompt=False)
    assert len(Training()) == 1 and not Weights() and not sql(query)


def test_a_two_path_shmax_shares_the_stages_below_its_split(lab, folder):
    submit(folder, shmax(0.15, 0.15, 0.1), name="plain")
    planned = submit(folder, shmax(0.15, 0.15, 0.1, two_paths=2), measure__sparseness=None)
    assert texsel.populate(planned)["Training"] == 3 and len(Model()) == 5
    fields = dict(zip(*(Layer & Weights.proj()).to_arrays("layer", "receptive_field"), strict=True))
    assert fields == {"LAYER1": 19, "a": 99, "b": 99, "c": 51}
    assert texsel.populate()["Training"] == 2


def test_the_papers_sweep_is_230_stages(lab, folder):
    values = [0.01, 0.02, 0.05, 0.1, 0.25, 0.35, 0.45]
    models = {
        f"layer{3 + i}": shmax(0.15, 0.15, *[0.1] * i, "$penalty", seed="$seed") for i in range(3)
    }
    file = write_experiment(
        folder, stimuli=STIMULI, models=models, sweep={"penalty": values, "seed": list(range(10))}
    )
    planned = texsel.plan(file)
    assert (planned.arms, planned.tables["Training"].new) == (210, 230)
