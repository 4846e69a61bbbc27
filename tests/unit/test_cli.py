"""What the command line does with no database."""

import csv
import socket

import numpy as np
import pytest
from PIL import Image

import texsel
from tests.samples import CLI, python, tile, write_image
from texsel.db.address import parse_address
from texsel.demo import write_demo
from texsel.errors import InputError


def test_synth_writes_what_the_array_functions_give(cli, tmp_path):
    original = tile("gravel", 0, side=64)
    write_image(tmp_path / "in/my gravel.png", original)
    cli("synth", "in/my gravel.png", "--seed", 3, "--format", "npy")
    cli("synth", "in", "--seed", 3)
    cm = texsel.stimuli.synthesize(original[None], seed=3)[0]
    assert np.array_equal(np.load("stimuli/my gravel-seed3-1-cm.npy"), cm)
    png = np.asarray(Image.open("stimuli/my gravel-seed3-1-cm.png"))
    assert np.corrcoef(png.ravel(), cm.ravel())[0, 1] > 0.999
    (errors,) = csv.DictReader((tmp_path / "stimuli/errors-seed3.csv").read_text().splitlines())
    assert all(0 < float(errors[group]) < 1 for group in texsel.stimuli.GROUPS)
    assert not (tmp_path / "default lab").exists()


def test_synth_keeps_the_errors_of_the_pairs_already_in_the_folder(cli, tmp_path):
    def errors():
        return (tmp_path / "stimuli/errors-seed0.csv").read_text().splitlines()

    for number, name in enumerate(["=a.png", "b.png"]):
        write_image(tmp_path / name, tile("gravel", number, side=64))
    cli("synth", "=a.png")
    first = errors()
    cli("synth", "b.png")
    cli("synth", "b.png")
    assert errors()[:2] == first and [row[:9] for row in errors()[2:]] == ["b-seed0-1"]


def test_synth_checks_every_image_before_it_writes(cli, tmp_path):
    write_image(tmp_path / "a.png", tile("gravel", 0, side=64))
    write_image(tmp_path / "b.png", tile("gravel", 0, side=100))
    with pytest.raises(SystemExit, match=r"b\.png: .*96 or 128.*--size"):
        cli("synth", "a.png", "b.png")
    with pytest.raises(SystemExit, match=r"c\.png"):
        cli("synth", "a.png", "c.png")
    assert not (tmp_path / "stimuli").exists()


def test_an_error_is_a_message_without_a_traceback(tmp_path):
    (tmp_path / "e.yaml").write_text("name: a\nmodles: {}\n")
    process = python(CLI, "run", "e.yaml")
    stdout, stderr = process.communicate()
    assert (process.returncode, stdout) == (1, "")
    assert stderr == (
        "Error: e.yaml, line 2: Unknown key 'modles'. Did you mean 'models'?\n  2 | modles: {}\n"
    )


def test_importing_connects_to_nothing(tmp_path):
    for use in "populate", "to_pandas":
        process = python(f"from texsel.tables import Stimulus; Stimulus.{use}()")
        assert "Call texsel.connect() first" in process.communicate()[1]
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    "url",
    [
        "mysql://me:hunter2@127.0.0.1:{port}/lab",
        "postgresql://me:hunter2@127.0.0.1:{port}/lab",
        "mysql://me:hunter2/x@127.0.0.1:{port}/lab",
        "mysql://me:12#hunter2@127.0.0.1:{port}/lab",
        "mysq://me:hunter2@127.0.0.1:{port}/lab",
        '"mysql://me:hunter2@127.0.0.1:{port}/lab"',
        "me:hunter2@127.0.0.1:{port}/lab",
    ],
)
def test_a_password_is_never_shown(cli, capsys, tmp_path, url):
    with socket.socket() as deaf, pytest.raises(SystemExit, match="URL") as ended:
        deaf.bind(("127.0.0.1", 0))
        cli("status", "--lab", url.format(port=deaf.getsockname()[1]))
    assert "hunter2" not in str(ended.value) + str(capsys.readouterr())
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("before", [[], ["--store"], ["--format"]])
def test_a_misplaced_url_is_not_repeated(cli, capsys, before):
    with pytest.raises(SystemExit, match="goes after --lab"):
        cli("status", *before, "mysql://me:hunter2@127.0.0.1/lab")
    assert "hunter2" not in str(capsys.readouterr())


def test_a_url_is_decoded(monkeypatch):
    server = parse_address("mysql://a%40b:p%2F%23@db.example").place
    assert (server.user, server.password, server.port, server.schema) == (
        "a@b",
        "p/#",
        3306,
        "texsel",
    )
    monkeypatch.setenv("TEXSEL_PASSWORD", "secret")
    server = parse_address("postgresql://me@db.example/lab").place
    assert server.password == "secret" and "secret" not in f"{server} {server!r}"
    with pytest.raises(InputError, match="database name"):
        parse_address("mysql://me@db.example/a`b")


def test_the_demo_says_how_to_supply_weights_that_it_cannot_download(tmp_path):
    process = python(CLI, "demo", HF_HUB_OFFLINE="1", HF_HUB_CACHE=str(tmp_path / "empty"))
    stderr = process.communicate()[1]
    assert process.returncode == 1 and "Traceback" not in stderr
    assert "could not be downloaded" in stderr and "texsel demo --weights FILE" in stderr


def test_the_demo_keeps_an_edited_experiment(tmp_path):
    write_demo(tmp_path, None).write_text("mine")
    assert "name: demo" in write_demo(tmp_path, None).read_text()
    assert (tmp_path / "demo-1.yaml").read_text() == "mine"
