"""Inputs that broke similar tools, where no other test has them."""

import csv
import io
import re
from pathlib import Path

import numpy as np
import pytest
import torch
import yaml
from PIL import Image

from tests.samples import experiment, tile, write_experiment, write_image
from texsel.errors import InputError
from texsel.measures.modulation import PairStream
from texsel.measures.sublayers import measure_modulation
from texsel.models import Network, read, trace
from texsel.report.page import default_folder
from texsel.report.tabular import write_csv
from texsel.spec.document import read_document
from texsel.spec.requests import resolve
from texsel.spec.sweeps import expand
from texsel.spec.syntax import SpecError
from texsel.stimuli.sources import open_images
from texsel.stimuli.statistics import texture_statistics

YAML = """\
name: first
images:
  uiuc: {path: uiuc}
stimuli:
  pairs: {use: texture_pairs, images: uiuc}
  lessons: {use: noise_pairs, images: uiuc, seed: 1}
models:
  net:
    use: smcnn
    train: {stimuli: lessons}
measure:
  modulation: {stimuli: pairs}
"""
NAMES = ["<script>", "=cmd()", "a'b", "a\\b", "a/b", "..", "a-b"]


def arms(text):
    Path("e.yaml").write_text(text)
    return expand(read_document(Path("e.yaml")))


def ids(path, *tables):
    with resolve(path) as requests:
        return set().union(*(requests.graph.rows[table] for table in tables))


@pytest.mark.parametrize("scales", range(1, 6))
@pytest.mark.parametrize(
    ("shape", "most"),
    [
        ((64, 64), 4),
        ((96, 96), 4),
        ((100, 100), 1),
        ((127, 127), 0),
        ((225, 225), 0),
        ((128, 192), 5),
    ],
    ids=str,
)
def test_a_size_keeps_every_pixel_and_scale_or_names_sizes_that_do(shape, most, scales):
    if scales > most:
        with pytest.raises(InputError, match="a side of") as caught:
            texture_statistics(np.eye(*shape)[None], scales, orientations=1)
        shape = (int(re.search(r"a side of (\d+)", str(caught.value))[1]),) * 2
    image = np.random.default_rng(0).random((1, *shape))
    found = texture_statistics(image, scales, orientations=1)
    assert found.pixel[0, 0] == pytest.approx(image.mean(), rel=1e-6)
    assert found.magnitude_means.shape == (1, scales + 2) and (found.magnitude_means > 0).all()


def test_synth_names_a_constant_image_and_writes_nothing(cli, tmp_path):
    write_image(tmp_path / "in/a.png", tile("grass", 0, side=64))
    write_image(tmp_path / "in/flat.png", np.full((64, 64), 77, np.uint8))
    with pytest.raises(SystemExit, match=r"flat\.png is a constant image"):
        cli("synth", "in")
    assert not (tmp_path / "stimuli").exists()


def test_a_cameras_names_give_the_clean_set(tmp_path):
    def contents(folder):
        with open_images(tmp_path / folder) as images:
            return {file.sha256 for file in images.files}

    for i, name in enumerate(["IMG 0001.JPG", "Écorce (2).JPEG"]):
        write_image(tmp_path / f"clean/{i}.jpg", tile("grass", i))
        write_image(tmp_path / "camera" / name, tile("grass", i))
    for junk in "._x.jpg", "README":
        (tmp_path / "camera" / junk).write_bytes(b"junk")
    assert contents("camera") == contents("clean") and len(contents("clean")) == 2


def test_a_transformers_signed_layers_give_indices_within_one():
    model = Network("timm", "test_vit").random(0)
    images = torch.randn(4, 3, 160, 160, generator=torch.Generator().manual_seed(0))
    wanted, found = {"blocks.0.mlp.fc1", "blocks.0.mlp.act", "blocks.0"}, []
    sublayers = [each for each in trace(model, images.shape[1:]) if each.name in wanted]
    read(model, images, sublayers, lambda _, responses: found.append(responses.copy()))
    assert len(found) == 3
    for responses in found:
        assert responses.min() < 0 < responses.max()
        stream = PairStream(responses.shape[1], [2], np.arange(4))
        stream.add(responses.reshape(2, 2, -1))
        result = measure_modulation(stream.result(), shuffles=100, seed=0)
        for index in result.unit_index, result.pair_pmi, result.unit_family_mean_index:
            assert np.nanmax(abs(index)) <= 1


@pytest.mark.parametrize(
    "change",
    [
        {"models__net__aperture": True},
        {"models__net__equalise": True},
        {"models__net__stimulus_size": 16},
        {"stimuli__pairs__fit": "crop"},
    ],
    ids=str,
)
def test_other_preprocessing_under_the_same_name_is_a_new_result(folder, change):
    Image.fromarray(tile("brick", 0)[:40]).save(folder / "textures/brick/brick0.png")
    before = ids(write_experiment(folder, measure__sparseness=None), "Probe", "StatsRequest")
    changed = write_experiment(folder, measure__sparseness=None, **change)
    assert len(ids(changed, "Probe", "StatsRequest") - before) == 2


def test_a_file_with_its_keys_in_another_order_has_the_same_ids(folder):
    def backwards(value):
        if not isinstance(value, dict):
            return value
        return {key: backwards(value[key]) for key in reversed(value)}

    other = folder / "backwards.yaml"
    other.write_text(yaml.safe_dump(backwards(experiment()), sort_keys=False))
    tables = "StimulusRequest", "Model", "Probe", "Measurement", "StatsRequest"
    assert ids(other, *tables) == ids(write_experiment(folder), *tables)


def test_a_value_takes_its_type_from_its_key():
    text = YAML.replace("    train: {", "    aperture: $on\n    train: {weight_decay: 1e-10, ")
    found = arms(text + "sweep:\n  on: [no, yes]\n")
    assert [arm.label.partition("=")[0] for arm in found] == ["on", "on"]
    assert [arm.spec.aperture for arm in found] == [False, True]
    assert found[0].spec.train.weight_decay == 1e-10


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("    train:", "    use: smcnn\n    train:", r"line 10: .*twice.*\. [A-Z]\w+ "),
        ("measure:", "sweep: {seed: [1, 2]}\nmeasure:", r"line 11: .*\$seed"),
        ("    train:", "\ttrain:", r"line 10: .*tab.*spaces"),
    ],
    ids=["duplicate", "unused", "tab"],
)
def test_a_slip_in_the_yaml_comes_with_a_remedy(old, new, message):
    with pytest.raises(SpecError, match=message):
        arms(YAML.replace(old, new))


def test_each_name_gets_a_plain_report_folder_of_its_own():
    folders = {default_folder(name) for name in NAMES}
    assert len(folders) == len(NAMES)
    assert all(re.fullmatch(r"\w[\w.-]*", folder) for folder in folders)


def test_names_stay_text_in_a_csvs_header_and_cells():
    write_csv(file := io.StringIO(), NAMES, [NAMES])
    expected = [name.replace("=", "'=") for name in NAMES]
    assert list(csv.reader(file.getvalue().splitlines())) == [expected] * 2
