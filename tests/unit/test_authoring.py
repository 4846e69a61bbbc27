"""`texsel init`, `layers` and `check`, and the plugin that comes with texsel."""

import json
import shutil

import jsonschema
import numpy as np
import pytest
import torch
import yaml

from tests.conftest import ROOT
from tests.samples import CLI, output, python
from texsel.models import Network, survey, trace
from texsel.models.gabor import gabor_energy
from texsel.models.stacks import Variant
from texsel.spec.requests import resolve

FAULTY = """
import numpy as np, torch
from torch import nn

class Net(nn.Module):
    presentation = {"input_size": 16}
    default_layers = ["act"]
    def __init__(self, step):
        super().__init__()
        self.act, self.step, self.gain = nn.ReLU(), step, torch.rand(())
    def forward(self, x):
        return self.act(self.step(self, x))

def noisy(): return Net(lambda self, x: x + torch.randn_like(x))
def nosy(): return Net(lambda self, x: x - x.mean(0))
def forgetful(): return Net(lambda self, x: x * self.gain)
def text(): return "net"
def broken(): return 1 / 0
def unseeded(original, rng): return original, np.random.permutation(original)
def faint(original, rng): return original / 255, original / 255
def single(original, rng): return original
def fragile(responses): return np.mean(responses.std(0) / responses.mean(0))
def shapeless(cm, sm): return cm - sm
"""


@pytest.mark.parametrize(
    ("name", "fault"),
    {
        "noisy": "random in eval mode",
        "nosy": "depends on its batch",
        "forgetful": "register_buffer",
        "text": "returned a str",
        "broken": r"faulty.py, line 18: ZeroDivisionError",
        "unseeded": "randomness from 'rng'",
        "faint": "0 to 255",
        "single": "two finite images",
        "fragile": "One silent unit",
        "shapeless": "one for each of the 30 units",
    }.items(),
)
def test_check_finds_each_broken_contract(cli, tmp_path, monkeypatch, name, fault):
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "faulty.py").write_text(FAULTY)
    with pytest.raises(SystemExit, match=fault):
        cli("check", f"faulty:{name}")


def test_check_passes_the_examples(cli, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    shutil.copy(ROOT / "pipeline/questions/mylab.py", tmp_path)
    small = "--option", "name=test_resnet", "--option", "pretrained=false"
    checked = {"gabor": 4, "mylab:scrambled": 2, "mylab:d_prime": 3}
    assert {name: cli("check", name).count("ok  ") for name in checked} == checked
    assert cli("check", "mylab:smooth_resnet", *small).count("ok  ") == 4


def test_measured_receptive_fields_are_the_described_ones():
    model = Network("paper", "smcnn", None, Variant(size=128)).random(0)
    sublayers = [
        s for s in trace(model, (3, 128, 128)) if s.name.startswith(("layer1.", "layer2."))
    ]
    fields = survey.receptive_fields(model, sublayers, (3, 128, 128))
    assert fields == {each.name: model.receptive_fields[each.name] for each in sublayers}


def test_layers_lists_shapes_signs_and_fields(cli):
    listed = [
        line.split() for line in cli("layers", "resnet18", "--size", 64, "--all").splitlines()
    ]
    assert ["-", "conv1", "32x32x64", "yes", "7"] in listed
    assert ["layer1", "layer1", "16x16x64", "no", "43"] in listed
    assert "z1, z2" in cli("layers", "ladder_vae")


def test_a_complex_cell_is_tuned_and_ignores_phase():
    model, x = gabor_energy(), torch.arange(128.0).expand(1, 1, 128, 128)
    energy = torch.cat([model(torch.cos(2 * np.pi * x / 8 + phase)) for phase in (0, 1, 2)])
    assert set(energy.argmax(dim=1).unique().tolist()) == {8}  # the second wavelength, first angle
    assert energy[:, 8].std() < 0.02 * energy[:, 8].mean()
    assert model(torch.ones(1, 1, 128, 128)).max() < 1e-4


@pytest.mark.parametrize(
    ("home", "families", "probes"), [(".", 3, 2), ("textures", 3, 1), ("textures/brick", 3, 1)]
)
def test_init_writes_an_experiment_for_what_is_there(cli, folder, home, families, probes):
    cli("init", folder / home)
    file = folder / home / "experiment.yaml"
    schema = json.loads(file.with_name(file.read_text().split()[2].partition("=")[2]).read_text())
    jsonschema.validate(yaml.safe_load(file.read_text()), schema)
    with pytest.raises(SystemExit, match="exists"):
        cli("init", folder / home)
    file.write_text(file.read_text().replace("pretrained,", ""))
    with resolve(file) as requests:
        rows = requests.graph.rows
    assert (len(rows["TextureFamily"]), len(rows["Probe"])) == (families, probes)


@pytest.mark.parametrize(
    ("folders", "expected"),
    [
        ("texture1 texture2", ["."]),
        ("bark natural_stone", ["."]),
        ("natural_textures/x scenes", ["natural_textures", "scenes"]),
        ("data/textures/x data/photos", ["data/textures", "data/photos"]),
        ("bark brick photos", None),
    ],
)
def test_init_finds_the_sets_or_says_that_it_cannot(cli, tmp_path, folders, expected):
    for name in folders.split():
        (tmp_path / name).mkdir(parents=True)
        (tmp_path / name / "1.png").touch()
    if expected is None:
        with pytest.raises(SystemExit, match="unclear which of bark, brick"):
            cli("init")
    else:
        cli("init")
        sets = yaml.safe_load((tmp_path / "experiment.yaml").read_text())["images"]
        assert [each["path"] for each in sets.values()] == expected


def test_the_schema_takes_plugins_and_still_checks_built_in_kinds():
    schema = json.loads((ROOT / "schemas/experiment.schema.json").read_text())
    for file in (ROOT / "pipeline/questions").glob("*.yaml"):
        jsonschema.validate(spec := yaml.safe_load(file.read_text()), schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(spec | {"models": {"net": {"use": "timm"}}}, schema)


def test_the_shell_completes_commands(tmp_path):
    asked = {"_TEXSEL_COMPLETE": "complete_bash", "COMP_WORDS": "texsel re", "COMP_CWORD": "1"}
    assert output(python(CLI, **asked)).split() == ["report", "retract"]
