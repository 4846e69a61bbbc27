"""The README and the tutorial run as they are written."""

import json
import re
import shlex
import shutil

import pytest

from tests.conftest import ROOT
from texsel.db import session


@pytest.fixture(autouse=True)
def _in_the_default_lab(resnet_weights, monkeypatch):
    monkeypatch.setattr("texsel.report.drawing.DETAILED_ARMS", 0)  # others test the figures
    yield
    session.close()


def test_the_readme(folder, cli):
    """`make demo` and `make test` are CI's own steps."""
    blocks = re.findall(r"```(\w+)\n(.*?)```", (ROOT / "README.md").read_text(), re.S)
    (_, making), (_, experiment), (_, commands), (_, script) = blocks
    assert [line.split()[:2] for line in making.splitlines()] == [
        ["make", "demo"],
        ["make", "test"],
    ]
    shutil.rmtree("textures/gravel")
    (folder / "experiment.yaml").write_text(experiment)
    printed = [cli(*shlex.split(line, comments=True)[1:]) for line in commands.splitlines()]
    assert "Roughly" in printed[0] and printed[2].count("weights=") == 10
    assert (folder / "first-look-report/report.html").exists() and (
        folder / "compare.html"
    ).exists()
    exec(script, names := {})
    assert len(names["table"]) == 10 and names["mine"]["pmi"].between(-1, 1).all()


def test_the_tutorial(monkeypatch):
    monkeypatch.setenv("MPLBACKEND", "agg")
    cells = json.loads((ROOT / "docs/tutorial.ipynb").read_text())["cells"]
    code = [cell for cell in cells if cell["cell_type"] == "code"]
    assert all(cell["outputs"] for cell in code)
    exec("\n".join("".join(cell["source"]) for cell in code), names := {})
    assert names["pmi"]["pretrained"]["layer4"] > names["pmi"]["random"]["layer4"] + 0.05
    assert list(names["table"]["pmi"]) == pytest.approx(list(names["pmi"]["pretrained"]), abs=1e-4)


def test_every_link_in_the_manual_leads_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for path, heading in re.findall(r"\]\((?!http)([^#)]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / (path or page.name)
            assert target.exists(), (page, path)
            if heading:
                titles = re.findall(r"^#+ (.*)", target.read_text().lower(), re.M)
                assert heading in [re.sub(r"[^\w -]", "", t).replace(" ", "-") for t in titles]
