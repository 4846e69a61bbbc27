"""Models, stimuli and measures from outside texsel."""

import subprocess
import sys

import pytest

import texsel
from tests.samples import CLI, output, python, write_experiment
from texsel import plugins
from texsel.errors import TexselError

PACKAGE = """
[build-system]
requires = ["hatchling"]
build-backend = "hatchling.build"
[project]
name = "retina"
version = "1"
[project.entry-points."texsel.models"]
retina = "retina:build"
[project.entry-points."texsel.measures"]
peak = "retina:peak"
"""
CODE = """
import torch
from torch import nn

def build(gain=2.0):
    model = nn.Sequential(nn.Conv2d(1, 1, 1), nn.ReLU())
    model[0].weight.data[:], model[0].bias.data[:] = gain, 0
    model.presentation = {"input_size": 16, "mean": 0, "sd": 1}
    model.default_layers = ["1"]
    return model

def peak(responses):
    return {"highest": responses.max(), "each": responses.max(axis=0)}
"""


@pytest.fixture(autouse=True)
def _fresh_process(monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(plugins, "_chosen", set())
    monkeypatch.setenv("TEXSEL_PLUGINS", "")


def own(folder, use="retina:build", measure="retina:peak", **model):
    mine = {"peak": {"use": measure, "stimuli": "natural"}}
    return write_experiment(folder, models__net={"use": use} | model, measure={"own": mine})


@pytest.mark.parametrize("new_lab", ["mysql"], indirect=True)
def test_an_installed_package_reaches_sql_and_the_report(lab, folder, sql):
    (folder / "package/retina").mkdir(parents=True)
    (folder / "package/pyproject.toml").write_text(PACKAGE)
    (folder / "package/retina/__init__.py").write_text(CODE)
    install = "install --quiet --no-deps --no-index --no-build-isolation --target site ./package"
    subprocess.run([sys.executable, "-m", "pip", *install.split()], check=True)
    file, path = own(folder, "retina", "peak"), f"{folder / 'site'}:{':'.join(sys.path)}"
    assert "peak.highest" in output(python(CLI, "run", file, PYTHONPATH=path))
    each, highest = sql("SELECT figure, value FROM own_stats ORDER BY figure")
    assert 0.5 < each["value"] < highest["value"] <= 2  # twice a luminance from 0 to 1
    assert "Your own measures" in (folder / "tiny-report/report.html").read_text()
    assert "peak.each" in (folder / "tiny-report/own_stats.csv").read_text()


@pytest.mark.parametrize("new_lab", ["postgresql"], indirect=True)
def test_an_edit_never_serves_an_old_result(lab, folder):
    def highest(**model):
        texsel.populate(texsel.submit(own(folder, **model)))
        return texsel.results(view="own_stats")["value"].max()

    (folder / "retina.py").write_text("import cone\n" + CODE.replace("max(),", "max() * cone.N,"))
    (folder / "cone.py").write_text("N = 1")
    first = highest()
    assert texsel.plan(own(folder, options={"gain": "2"})).new == 0
    assert highest(options={"gain": 4}) == pytest.approx(2 * first)
    (folder / "cone.py").write_text("N = 3")
    assert highest() == pytest.approx(3 * first)
    assert highest(weights="random", seed=1) != highest()

    (folder / "gain.txt").write_text("1")
    (folder / "retina.py").write_text(CODE.replace("= gain,", "= float(open('gain.txt').read()),"))
    assert highest() == pytest.approx(first / 2)
    (folder / "gain.txt").write_text("6")
    assert highest() == pytest.approx(3 * first)


@pytest.mark.parametrize("new_lab", ["postgresql"], indirect=True)
def test_a_worker_runs_only_the_code_that_it_was_allowed(lab, folder, cli):
    (source := folder / "retina.py").write_text(CODE + "open('imported', 'w')")
    texsel.submit(own(folder))
    plugins._chosen.clear()
    (folder / "imported").unlink()
    with pytest.raises(TexselError, match="may not run retina:build"):
        texsel.populate()
    assert not (folder / "imported").exists()
    source.write_text(source.read_text() + " ")
    with pytest.raises(SystemExit, match="not the code that was submitted"):
        cli("work", "--allow", source)
    source.write_text(source.read_text()[:-1])
    assert cli("work", "--allow", source) == "Computed 3 jobs.\n"
    for use, options, message in (
        ("os:system", {"command": "true"}, "may not run os:system"),
        ("retina:biuld", {}, "Did you mean 'build'"),
        ("retina.py:build", {}, "without '.py'"),
        ("texsel.starter:write_starter", {"folder": "."}, "may not run"),
        ("retina:peak", {}, "It takes responses"),
        ("retinna:build", {}, "no module 'retinna'"),
        ("retina:build", {"gian": 1}, "Did you mean 'gain'"),
        ("retina:build", {"gain": "high"}, "valid number"),
        ("gabr", {}, "Did you mean 'gabor'"),
    ):
        with pytest.raises(TexselError, match=f"line \\d+: .*{message}"):
            texsel.plan(own(folder, use, options=options))
