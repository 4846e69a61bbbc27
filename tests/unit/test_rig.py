"""Stimuli for a screen, and their way back as recordings."""

import csv

import numpy as np
import pytest
from PIL import Image

from tests.samples import write_experiment
from texsel.spec.requests import resolve
from texsel.stimuli.display import raised_cosine

SMALL = ["textures", "--size", 32, "--scales", 2, "--neighborhood", 3, "--iterations", 3]
SCREENS = {
    "--gamma 2.2": lambda level: level**2.2,
    "--luminances 1,3.5,6,8.5,11": lambda level: (1 + 10 * level) / 11,
}


def manifest(folder):
    return list(csv.DictReader((folder / "stimuli/manifest-seed0.csv").open()))


@pytest.mark.parametrize("screen", SCREENS)
@pytest.mark.parametrize(("form", "white", "slack"), [("png", 255, 2e-3), ("png16", 65535, 1e-4)])
def test_every_file_has_the_mean_and_the_contrast(cli, folder, screen, form, white, slack):
    options = "--contrast", 0.4, "--mean", 0.4, "--aperture", "--format", form
    cli("synth", *SMALL, *options, *screen.split())
    window, rows = raised_cosine(32, 32), manifest(folder)
    assert len(rows) == 18 and max(float(row["clipped"]) for row in rows) > 0
    for row in rows:
        luminance = SCREENS[screen](np.asarray(Image.open(f"stimuli/{row['stimulus']}")) / white)
        contrast = np.linalg.norm(luminance / 0.4 - 1) / np.linalg.norm(window)
        assert (luminance.mean(), contrast) == pytest.approx((0.4, 0.4), abs=slack)
        assert luminance[window == 0] == pytest.approx(0.4, abs=2 * slack)
        assert float(row["contrast"]) == pytest.approx(contrast)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--gamma 2.2", "Give --contrast too"),
        ("--contrast 0.9 --mean 0.9", r"brick0.png: it cannot have a contrast"),
        ("--contrast 20", "between 0 and 1"),
        ("--contrast 0.2 --luminances 3,2,1", "rising"),
        ("--contrast 0.2 --format npy", "write png"),
        ("--without enrgy_scale", "Did you mean 'energy_scale'"),
    ],
)
def test_a_screen_that_cannot_be(cli, folder, options, message):
    with pytest.raises(SystemExit, match=message):
        cli("synth", *SMALL, *options.split())


def test_recordings_may_give_a_stimulus_by_its_number(cli, folder):
    (folder / "textures/brick").rename(folder / "textures/-brick")
    cli("synth", *SMALL, "--contrast", 0.2)

    def model_id(label, **more):
        lines = [f"n,V1,{label(row)},1,{row['number']}" for row in manifest(folder)]
        (folder / "spikes.csv").write_text("\n".join(["neuron,area,stimulus,trial,count", *lines]))
        model = {"use": "recordings", "path": "spikes.csv"} | more
        with resolve(write_experiment(folder, models__net=model)) as requests:
            return requests.outcomes[0].key["model_id"]

    by_name = model_id(lambda row: row["stimulus"].lstrip("'"))
    for form in "{}", "00{}", "{}.0":
        numbered = model_id(
            lambda r, f=form: f.format(r["number"]), manifest="stimuli/manifest-seed0.csv"
        )
        assert numbered == by_name


def test_a_number_stays_with_its_file(cli, folder):
    cli("synth", *SMALL)
    before = [(row["number"], row["stimulus"]) for row in manifest(folder)]
    (folder / "textures/grass").rename(folder / "textures/a lawn")
    cli("synth", *SMALL)
    after = [(row["number"], row["stimulus"]) for row in manifest(folder)]
    assert after[:18] == before and after[18] == ("19", "a lawn/grass0-seed0-1-cm.png")
