"""From a YAML file to rows: the right numbers, computed once, and only when asked for."""

import itertools
import shutil

import numpy as np
import pytest
import torch
from torchvision.models.feature_extraction import create_feature_extractor

import texsel
from schemas import generate
from tests import slow_measures as slow
from tests.conftest import ROOT
from tests.samples import stored_file, tile, write_experiment, write_image
from texsel import tables
from texsel.errors import TexselError
from texsel.models import Network
from texsel.models.presentation import Presentation
from texsel.spec.methods import VERSIONS
from texsel.stimuli.images import read_texture
from texsel.tables import (
    COMPUTED,
    Arm,
    Experiment,
    Layer,
    LayerStats,
    Model,
    ModulationIndex,
    Probe,
    Run,
    Stimulus,
    TextureFamily,
    UnitResponse,
)

NAMED = "TextureFamily Stimulus Model Layer UnitResponse ModulationIndex Sparseness LayerStats"


def run(folder, **changes):
    """The jobs computed in the six tables that it needs, which the plan must have foretold."""
    file = write_experiment(folder, **changes)
    planned = texsel.plan(file)
    computed = texsel.populate(texsel.submit(file))
    assert computed == {name: jobs.new for name, jobs in planned.tables.items()}
    assert computed.pop("Training") == computed.pop("Finding") == 0
    return list(computed.values())


def test_the_rows_match_a_slow_computation_from_the_stimuli(lab, sql, folder):
    run(folder, models__net__layers={"low": ["bn1", "act1"], "high": ["layer2"]})
    stimuli = [row["stimulus_arrays"].load() for row in Stimulus.to_dicts(order_by="family_id")]
    shown = Presentation(**Probe.to_dicts()[0]["probe_parameters"]["presentation"])
    model = Network("timm", "test_resnet").random(0)
    model.act1.inplace = False
    extractor = create_feature_extractor(model, {"bn1": "bn1", "act1": "act1", "layer2": "layer2"})

    def layers(images):
        with torch.no_grad():
            maps = {k: slow.rectified(v.flatten(1)) for k, v in extractor(images).items()}
        return {"low": np.hstack([maps["bn1"], maps["act1"]]), "high": maps["layer2"]}

    cm, sm = (layers(shown.textures(np.vstack([s[k] for s in stimuli]))) for k in ("cm", "sm"))
    natural = layers(shown.photographs([(p.read_bytes(), "") for p in folder.glob("photos/*")]))
    rows = sql("SELECT * FROM layer_stats ORDER BY depth")
    assert [(row["layer"], row["signed_layer"]) for row in rows] == [("low", 1), ("high", 0)]
    for row in rows:
        layer = row["layer"]
        index = slow.unit_index(cm[layer], sm[layer])
        expected = {
            "units": len(index),
            "silent_units": np.isnan(index).sum(),
            "pmi": slow.mean(index),
            "lifetime": slow.mean(slow.lifetime(natural[layer])),
            "kurtosis": slow.mean(slow.kurtosis(natural[layer])),
            "non_firing": slow.mean(slow.non_firing(natural[layer])),
            "population": slow.mean(slow.population(natural[layer])),
        }
        assert {name: row[name] for name in expected} == pytest.approx(expected, abs=1e-5)
        assert row["pmi_low"] < row["pmi"] < row["pmi_high"]
        families = sql(f"SELECT pmi FROM family_stats WHERE layer = '{layer}' ORDER BY family_id")
        by_family = slow.family_pmi(cm[layer], sm[layer], [3, 3, 3])
        assert [each["pmi"] for each in families] == pytest.approx(by_family, abs=1e-5)
    assert rows[0]["p_above_previous"] is None and 0 < rows[1]["p_above_previous"] < 1


def test_plain_populate_fills_the_tables_and_any_two_of_them_join(lab, folder):
    texsel.submit(write_experiment(folder))
    shutil.rmtree(folder / "textures")  # workers need only the lab
    assert LayerStats.populate()["success_count"] == UnitResponse.populate()["success_count"] == 0
    assert [table.populate()["success_count"] for table in COMPUTED] == [3, 0, 1, 2, 1, 1, 2, 0]
    assert sorted(LayerStats.to_pandas().reset_index()["layer"]) == ["act1", "layer2"]
    for first, second in itertools.combinations(NAMED.split(), 2):
        a, b = getattr(tables, first), getattr(tables, second)
        assert set(a.heading.names) & set(b.heading.names) <= set(a.primary_key), (first, second)
        assert bool(a * b) != ({first, second} == {"ModulationIndex", "Sparseness"})  # other probes
    for table in set(COMPUTED) - {tables.Training, tables.Finding}:
        assert set(table.to_arrays(table.run_column)) == {Run.fetch1("run_id")}
    assert Run.fetch1("packages")["torch"] == torch.__version__.partition("+")[0]
    assert (Layer.Sublayer & {"layer": "act1"}).fetch1("shape") == "16x16x32"
    assert len(Stimulus.Error & (TextureFamily & {"family": "brick"})) == 7


def test_populate_takes_any_request_table_as_a_restriction(lab, folder):
    texsel.submit(write_experiment(folder, models__net__seed="$seed", sweep={"seed": [0, 1]}))
    arm = Arm & {"arm": "seed=1"}
    model = Model & arm
    restrictions = {
        Stimulus: tables.StimulusRequest(),
        tables.Weights: model,
        UnitResponse: Probe & model,
        ModulationIndex: tables.Measurement(),
        tables.Sparseness: model,
        LayerStats: arm,
    }
    done = [table.populate(each)["success_count"] for table, each in restrictions.items()]
    assert done == [3, 1, 2, 1, 1, 2] and len(LayerStats * arm) == 2


def test_the_table_and_the_array_functions_give_the_same_stimuli(lab, folder):
    texsel.submit(write_experiment(folder, stimuli__pairs__samples=2))
    Stimulus.populate(TextureFamily & {"family": "brick"})
    stored = Stimulus.fetch1("stimulus_arrays").load()
    original = read_texture(folder / "textures/brick/brick1.png", "", (32, 32), "squash")[None]
    cm = texsel.stimuli.synthesize(original, scales=2, neighborhood=3, iterations=3)
    (position,) = np.flatnonzero((stored["cm"] == cm).all(axis=(1, 2)))
    assert np.array_equal(stored["sm"][position], texsel.stimuli.phase_randomize(original)[0])
    assert len(np.unique(stored["cm"], axis=0)) == len(np.unique(stored["sm"], axis=0)) == 6


def test_only_what_is_missing_is_computed(lab, sql, folder):
    def sweep(*seeds, **changes):
        return run(folder, models__net__seed="$seed", sweep={"seed": list(seeds)}, **changes)

    assert sweep(0) == [3, 1, 2, 1, 1, 2]
    assert sweep(0) == [0] * 6 and len(Experiment()) == 1
    assert sweep(0, 1) == [0, 1, 2, 1, 1, 2]
    assert sweep(0, 1, name="a colleague's copy") == [0] * 6
    assert sweep(0, 1, models__net__layers={"all": ["act1", "layer2"]}) == [0, 0, 0, 0, 0, 2]
    joined = sql(
        "SELECT s.revision, s.layer, f.value, f.number FROM layer_stats s JOIN factors f "
        "USING (owner, experiment, arm) WHERE experiment = 'tiny' ORDER BY f.number"
    )
    assert [list(row.values()) for row in joined] == [[3, "all", "0", 0], [3, "all", "1", 1]]
    assert len(LayerStats()) == 6


def test_a_model_sees_only_the_stimuli_that_were_asked_for(lab, folder):
    texsel.submit(write_experiment(folder, measure__sparseness=None))
    texsel.submit(write_experiment(folder, name="b", models__net__seed=1, measure__modulation=None))
    assert texsel.populate()["UnitResponse"] == 2
    measured = {(row["pmi"] is None, row["lifetime"] is None) for row in LayerStats.to_dicts()}
    assert measured == {(True, False), (False, True)}


def test_a_changed_image_never_serves_the_old_result(lab, sql, folder):
    query = "SELECT family, pmi FROM family_stats WHERE depth = 2"
    run(folder)
    before = {row["family"]: row["pmi"] for row in sql(query)}
    write_image(folder / "textures/grass/grass1.png", tile("grass", 9))
    (folder / "textures/brick").rename(folder / "textures/wall")
    texsel.submit(folder / "experiment.yaml")
    assert sql(query) == []
    assert run(folder) == [1, 0, 1, 1, 0, 2]
    after = {row["family"]: row["pmi"] for row in sql(query)}
    assert after["wall"] == before["brick"] and after["grass"] != before["grass"]


def test_a_dead_layer_is_null(lab, sql, folder):
    model = Network("timm", "test_resnet").random(0)
    model.bn1.bias.data -= 1e6
    torch.save(model.state_dict(), folder / "dead.pt")
    run(folder, models__net__weights="dead.pt")
    row = sql("SELECT * FROM layer_stats WHERE layer = 'act1'")[0]
    assert row["silent_units"] == row["sparseness_silent_units"] == row["units"] == 16 * 16 * 32
    undefined = "pmi pmi_low significant_fraction p_above_zero lifetime non_firing population"
    assert [row[name] for name in undefined.split()] == [None] * 7
    assert texsel.write_report().exists()


@pytest.mark.parametrize(
    ("file", "content", "cause"),
    [
        ("textures/grass/bad.png", b"\x89PNG\r\n\x1a\n", "not a readable image"),
        ("photos/bad.jpg", b"\xff\xd8\xff", "not a readable image"),
        ("textures/grass/bad.pgm", b"P5 2 2 255 aaaa", "constant image"),
        ("bad.pt", b"not weights", "not a readable file of weights"),
    ],
)
def test_a_bad_file_is_named_and_nothing_is_registered(lab, folder, file, content, cause):
    (folder / file).write_bytes(content)
    path = write_experiment(folder, models__net__weights=file if file == "bad.pt" else "random")
    for step in texsel.plan, texsel.submit:
        with pytest.raises(TexselError, match=rf"experiment.yaml, line \d+: .*{file}.*{cause}"):
            step(path)
    assert not (tables.Image() or Model() or Experiment() or list(lab.address.store.glob("*/*")))


def test_a_flipped_bit_is_caught_and_other_jobs_go_on(lab, folder):
    texsel.submit(write_experiment(folder))
    image_id = (tables.Image & {"file_name": "grass/grass1.png"}).fetch1("image_id")
    path = stored_file(lab, image_id)
    whole = path.read_bytes()
    path.write_bytes(whole[:-20] + bytes([whole[-20] ^ 1]) + whole[-19:])
    with pytest.raises(TexselError, match=r"grass1\.png is damaged"):
        texsel.populate()
    state = texsel.status()
    assert len(Stimulus()) == 2 and len(tables.Sparseness()) == 1 and not ModulationIndex()
    assert [job["state"] for job in state.jobs] == ["failed"] and "grass1" in state.jobs[0]["error"]
    texsel.submit(folder / "experiment.yaml")
    texsel.populate()
    state = texsel.status()
    assert state.experiments[0]["state"] == "complete" and not state.jobs


def test_another_method_version_is_left_alone_and_shown_as_superseded(lab, folder, monkeypatch):
    texsel.submit(write_experiment(folder))
    monkeypatch.setitem(VERSIONS, "modulation", VERSIONS["modulation"] + 1)
    assert list(texsel.populate().values()) == [3, 0, 1, 2, 0, 1, 0, 0]
    assert texsel.status().experiments[0]["state"].startswith("superseded")
    assert run(folder) == [0, 0, 0, 1, 0, 2]


def test_deleting_leaves_other_experiments_whole_and_can_be_undone(lab, sql, folder):
    run(folder)
    run(folder, name="other")
    (Experiment & {"experiment": "tiny"}).delete(prompt=False)
    assert [row["experiment"] for row in sql("SELECT * FROM layer_stats")] == ["other"] * 2
    Model.delete(prompt=False)
    assert not Arm() and not LayerStats()
    assert "arms were deleted" in texsel.status().experiments[0]["state"]
    assert run(folder, name="other") == [0, 1, 2, 1, 1, 2]


def test_a_misspelt_restriction_is_an_error_not_every_row(lab, folder):
    run(folder)
    with pytest.raises(TexselError, match="Experiment has no column 'name'"):
        (Experiment & {"name": "other"}).delete(prompt=False)
    with pytest.raises(TexselError, match="Did you mean 'layer'"):
        LayerStats.Family & {"layr": "act1"}
    assert len(Experiment()) == 1


def test_deleting_a_computed_row_takes_its_descendants_and_no_others(lab, folder):
    run(folder)
    (Stimulus & (TextureFamily & {"family": "grass"})).delete(prompt=False)
    assert [len(table()) for table in COMPUTED] == [2, 0, 1, 1, 0, 1, 0, 0]
    assert run(folder) == [1, 0, 1, 1, 0, 2]
    tables.Sparseness.delete(prompt=False)
    assert run(folder) == [0, 0, 0, 0, 1, 2]
    tables.Weights.delete(prompt=False)
    assert run(folder) == [0, 1, 2, 1, 1, 2]
    (Layer & {"layer": "act1"}).delete(prompt=False)
    assert run(folder) == [0, 0, 0, 0, 0, 1] and len(Experiment()) == 1


def test_the_published_tables_are_current(lab):
    backend = lab.connection.server.backend
    assert (ROOT / f"schemas/tables.{backend}.sql").read_text() == generate.tables_sql()
    assert (ROOT / "schemas/diagram.md").read_text() == generate.diagram()
