"""why, verify, export and import, retract and gc."""

import json
import zipfile

import pytest

import texsel
from tests.samples import experiment, stored_file, write_experiment
from texsel import tables
from texsel.db import session
from texsel.db.reading import read_only
from texsel.db.store import Store
from texsel.digests import file_sha256
from texsel.errors import TexselError
from texsel.lab.lineage import Lineage, plain
from texsel.spec.methods import VERSIONS
from texsel.stimuli import pairs

SHMAX = {"use": "shmax", "penalty": [0.15, 0.1], "train": {"stimuli": "natural", "size": 48}}
CHANGES = {
    "name": "<b>it's a\\b",
    "models__shmax": SHMAX,
    "measure__coding": {"stimuli": "pairs", "ways": 2, "comparisons": 2},
    "analyses": {"order": {"use": "ranking", "shuffles": 100}},
    "claims": [{"says": "Alike.", "analysis": "order"}],
}


def run(folder, **changes):
    file = write_experiment(folder, **changes)
    texsel.populate(texsel.submit(file))
    return file


def everything():
    tables = Lineage().tables
    return {n: sorted(map(str, map(plain, t.to_dicts()))) for n, t in tables.items() if n != "Run"}


def results():
    query = "SELECT * FROM layer_stats ORDER BY experiment, arm_number, depth"
    return [row[1:] for row in read_only(session.current(), query)[1]]  # without the owner


def flip(lab, sha256):
    path = stored_file(lab, sha256)
    data = path.read_bytes()
    path.write_bytes(data[:-1] + bytes([data[-1] ^ 1]))


@pytest.fixture
def other_platform(monkeypatch):
    """Call it, and the same seeds give other noise."""
    randomize = pairs.phase_randomize
    return lambda: monkeypatch.setattr(pairs, "phase_randomize", lambda *a: randomize(*a)[:, ::-1])


def test_why_reaches_every_input_of_one_layer_and_no_other(lab, cli, folder):
    run(folder, **CHANGES)
    rows = json.loads(cli("why", "--arm", 2, "--layer", "LAYER2", "--format", "json"))
    assert {row["image_id"] for row in rows["Image"]} == set(
        map(file_sha256, folder.rglob("*.png"))
    )
    assert [row["layer"] for row in rows["LayerStats"]] == ["LAYER2"]
    assert {row["architecture"] for row in rows["Model"]} == {"shmax"}
    assert len(rows["Training"]) == 2 and rows["Run"][0]["packages"]["torch"]
    assert rows["Weights"][0]["weights_sha256"] in cli("why", "--arm", 2)
    assert len(texsel.why(analysis="order")["LayerStats"]) == 2
    methods = " ".join(cli("why", "--format", "methods").split())
    for fact in (
        "9 pairs of 32x32",
        "200 shuffles",
        "on 12 photographs",
        "Portilla J",
        "pixels on a side",
        "ranking distance",
        "Ziemba CM, F",
    ):
        assert fact in methods
    assert "Bányai" not in methods
    with pytest.raises(TexselError, match="Did you mean 'LAYER2'"):
        texsel.why(layer="layer 2", arm=2)


def test_verify_repairs_a_flipped_bit_and_changes_no_row(lab, cli, folder):
    file, before = run(folder), everything()
    stored = tables.UnitResponse.Sublayer.to_dicts()[0]["response_arrays"]
    flip(lab, stored.sha256)
    stored_file(lab, tables.Stimulus.to_dicts()[0]["stimulus_arrays"].sha256).unlink()
    with pytest.raises(TexselError, match="damaged"):
        stored.load()
    assert not texsel.verify(repair=False).sound
    assert "2 damaged, 2 repaired" in cli("verify")
    assert stored.load() and everything() == before
    repeated = texsel.verify(repeat=100).repeated
    assert {each["outcome"] for each in repeated} == {"identical"} and len(repeated) == 10
    flip(lab, file_sha256(folder / "photos/photo0.png"))
    with pytest.raises(SystemExit, match="faults"):
        cli("verify")
    texsel.submit(file)
    assert texsel.verify().sound


def test_a_repair_to_other_bytes_renews_what_came_from_them(
    lab, folder, other_platform, monkeypatch
):
    run(folder)
    before = tables.LayerStats.to_arrays("pmi", "lifetime", order_by="layer")
    flip(lab, tables.Stimulus.to_dicts()[0]["stimulus_arrays"].sha256)
    other_platform()
    with monkeypatch.context() as newer:
        newer.setitem(VERSIONS, "layer_stats", 99)
        assert "older methods" in texsel.verify().damaged[0]["outcome"]
        assert len(tables.LayerStats()) == 2
    assert "5 results are new" in texsel.verify().damaged[0]["outcome"]
    pmi, lifetime = tables.LayerStats.to_arrays("pmi", "lifetime", order_by="layer")
    assert (pmi != before[0]).all() and (lifetime == before[1]).all()
    different = [e for e in texsel.verify(repeat=100).repeated if e["outcome"] == "different"]
    assert [each["table"] for each in different] == ["Stimulus"] * 2


def test_several_lost_files_and_shared_ones_cost_no_revision_its_results(
    lab, folder, other_platform
):
    run(folder, models__net__layers=["act1"])
    run(folder)
    counts = [len(table()) for table in tables.COMPUTED]
    shared = tables.UnitResponse.Sublayer & {"sublayer": "act1"}
    lost = [row["stimulus_arrays"] for row in tables.Stimulus.to_dicts()[:2]]
    for sha256 in {each.sha256 for each in [*lost, *shared.to_arrays("response_arrays")]}:
        flip(lab, sha256)
    other_platform()
    assert texsel.verify().sound and not texsel.verify(repair=False).damaged
    assert [len(table()) for table in tables.COMPUTED] == counts


def test_a_users_own_table_is_never_emptied(lab, folder, other_platform):
    run(folder)
    name = lab.connection.adapter.quote_identifier(lab.connection.server.schema)
    lab.connection.query(
        f"CREATE TABLE {name}.notes AS SELECT model_id, probe_id FROM {name}.__unit_response"
    )
    lab.connection.query(
        f"ALTER TABLE {name}.notes ADD FOREIGN KEY (model_id, probe_id) "
        f"REFERENCES {name}.__unit_response (model_id, probe_id)"
    )
    before = everything()
    with pytest.raises(TexselError, match=r"Another table refers.*notes"):
        texsel.retract("tiny", confirm=True)
    flip(lab, tables.Stimulus.to_dicts()[0]["stimulus_arrays"].sha256)
    other_platform()
    assert "Another table" in texsel.verify().damaged[0]["outcome"] and everything() == before


def test_deleting_a_whole_table_empties_it(lab, folder):
    run(folder)
    for table in tables.LayerStats, tables.Stimulus:
        table.delete(prompt=False)
        assert not table()


def test_a_checkpoint_of_other_inputs_is_not_resumed(tmp_path):
    (store := Store(tmp_path)).checkpoint("model", "a").write(b"state")
    assert [store.checkpoint("model", each).read() for each in "ab"] == [
        b"state",
        None,
    ]


def test_an_unfinished_export_is_finished_elsewhere_under_its_own_name(lab, folder, monkeypatch):
    stimuli = experiment()["stimuli"] | {
        "classes": {"use": "labelled_photographs", "images": "rooted"},
        "source": experiment()["stimuli"]["pairs"] | {"seed": 5},
        "cuts": {"use": "whitened_patches", "pairs": "source", "count": 100},
    }
    models = {
        "net": {
            "use": "timm",
            "name": "test_resnet",
            "train": {"stimuli": "classes", "size": 32, "epochs": 1},
        },
        "ladder": {"use": "ladder_vae", "train": {"stimuli": "cuts", "epochs": 1}},
    }
    rooted = {"path": "textures", "root": "objects"}
    texsel.submit(write_experiment(folder, stimuli=stimuli, models=models, images__rooted=rooted))
    tables.Stimulus.populate()
    texsel.export_experiment(None, "unfinished.zip")
    texsel.retract("tiny", confirm=True)
    assert not any(everything().values())
    run(folder)
    texsel.export_experiment(None, "finished.zip")
    texsel.connect(folder / "laptop")
    texsel.import_experiment("finished.zip")
    with pytest.raises(TexselError, match="another experiment named 'tiny'"):
        texsel.import_experiment("unfinished.zip")
    monkeypatch.setenv("TEXSEL_ROOT_OBJECTS", str(folder / "textures"))
    assert (
        texsel.populate(texsel.import_experiment("unfinished.zip", "theirs").experiment)["Training"]
        == 2
    )


def exported_from_a_laptop(folder, **changes):
    texsel.connect(folder / "laptop")
    file, computed = run(folder, **changes), results()
    texsel.export_experiment(None, folder / "work.zip")
    texsel.connect()
    return file, computed


def test_an_import_needs_nothing_computed_and_can_be_repeated(lab, cli, sql, folder):
    file, computed = exported_from_a_laptop(folder, **CHANGES)
    assert "revision 1: 22 new results, 0 known" in cli("import", "work.zip")
    planned = texsel.plan(file)
    assert (planned.new, planned.revision) == (0, 1) and results() == computed
    assert texsel.verify().sound and texsel.write_report().exists()
    before = everything()
    assert "0 new results, 22 known" in cli("import", "work.zip") and everything() == before
    with pytest.raises(SystemExit, match="exists"):
        cli("export", "-o", "work.zip")


def test_an_import_never_mixes_two_lineages(lab, folder, other_platform):
    exported_from_a_laptop(folder)
    other_platform()
    texsel.submit(write_experiment(folder, name="ours"))
    tables.Stimulus.populate(max_calls=1)
    done = texsel.import_experiment(folder / "work.zip")
    assert (done.new, done.conflicts, done.left_out) == (5, 1, 4)
    assert len(tables.Sparseness()) == 1 and not tables.ModulationIndex()
    assert sum(texsel.populate().values()) == 4


@pytest.mark.parametrize(
    ("member", "change", "message"),
    [
        ("texsel.json", lambda _: b'{"format_version": 99}', "Upgrade texsel"),
        ("files/", lambda data: data + b"x", "damaged"),
        ("tables/Image.jsonl", lambda data: data.replace(b'_id": "', b'_id": "../'), "not a hash"),
        ("tables/Model.jsonl", lambda data: data[:-9], "not a whole texsel archive"),
        ("tables/Layer.jsonl", lambda _: b"", "not a whole texsel archive"),
    ],
)
@pytest.mark.parametrize("new_lab", ["postgresql"], indirect=True)
def test_a_bad_archive_changes_no_row(lab, folder, member, change, message):
    run(folder)
    texsel.export_experiment(None, "work.zip")
    texsel.retract("tiny", confirm=True)
    texsel.collect_garbage(0)
    with zipfile.ZipFile("work.zip") as good, zipfile.ZipFile("bad.zip", "w") as bad:
        for name in good.namelist():
            bad.writestr(name, (change if name.startswith(member) else bytes)(good.read(name)))
    with pytest.raises(TexselError, match=message):
        texsel.import_experiment("bad.zip")
    assert not any(everything().values())


def test_retract_and_gc_leave_exactly_what_the_other_experiment_uses(lab, cli, folder):
    def files():
        return {path for path in lab.address.store.rglob("[!.]*") if path.is_file()}

    run(folder, name="other")
    (lab.address.store / "notes").mkdir()
    (lab.address.store / "notes" / ("0" * 64)).touch()
    rows, stored = everything(), files()
    run(folder, **CHANGES)
    run(folder, **CHANGES | {"stimuli__pairs": experiment()["stimuli"]["pairs"] | {"seed": 1}})
    both = everything()
    assert "Add --yes" in cli("retract", CHANGES["name"]) and everything() == both
    assert texsel.collect_garbage(0).files == 0
    cli("retract", CHANGES["name"], "--yes")
    assert everything() == rows
    assert "Deleted 0 files" in cli("gc") and "Would" in cli("gc", "--hours", 0, "--dry-run")
    assert files() > stored
    cli("gc", "--hours", 0)
    assert files() == stored
    (lab.address.store / "lab-another").touch()
    with pytest.raises(TexselError, match="Several labs"):
        texsel.collect_garbage(0)


def test_results_whose_experiment_lost_its_name_keep_their_inputs(lab, folder):
    run(folder, name="nameless")
    tables.Experiment.delete(prompt=False)
    rows = everything()
    run(folder, models__net__seed=1)
    texsel.retract("tiny", confirm=True)
    assert everything() == rows


def test_gc_in_the_middle_of_a_job_costs_the_job_and_never_a_file(lab, folder, monkeypatch):
    texsel.submit(write_experiment(folder))
    compute = tables.Stimulus.make_compute

    def interrupted(self, *arguments):
        return compute(self, *arguments), texsel.collect_garbage(0)

    with monkeypatch.context() as patch:
        patch.setattr(tables.Stimulus, "make_compute", lambda *a: interrupted(*a)[0])
        with pytest.raises(TexselError, match="gc' took a file"):
            tables.Stimulus.populate()
    assert not tables.Stimulus()
    texsel.populate()
    assert not texsel.verify().damaged
