import os
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent


def pytest_collection_modifyitems(items):
    """The longest test first, so that the processes end together."""
    items.sort(key=lambda item: "zhuang_runs" not in item.name)


def unavailable(reason):
    """Skip a test whose outside resource is missing, except in CI, where every test must run."""
    if os.environ.get("TEXSEL_TEST_EVERYTHING"):
        pytest.fail(reason)
    pytest.skip(reason)


@pytest.fixture(scope="session")
def shared():
    """The folder of real data and the judge, which is not part of the repository."""
    folder = Path(os.environ.get("TEXSEL_SHARED", ROOT.parent / "shared"))
    if not (folder / "data").is_dir():
        unavailable(f"no real data in {folder}")
    return folder


@pytest.fixture(scope="session")
def resnet_weights():
    from texsel.models.networks import DownloadError, Network

    try:
        return Network("timm", "resnet18.a1_in1k").pretrained_file()
    except DownloadError as error:
        unavailable(str(error))


@pytest.fixture(scope="session", autouse=True)
def _own_memos(tmp_path_factory):
    os.environ["TEXSEL_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(autouse=True)
def _no_real_lab(monkeypatch, tmp_path):
    """No test reaches the developer's own lab, or writes into the checkout."""
    monkeypatch.setenv("TEXSEL_LAB", str(tmp_path / "default lab"))
    monkeypatch.delenv("TEXSEL_STORE", raising=False)
    monkeypatch.delenv("TEXSEL_PASSWORD", raising=False)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def folder(tmp_path):
    """A folder with three texture families and some photographs."""
    from tests.samples import write_images

    write_images(tmp_path)
    return tmp_path


@pytest.fixture
def cli(monkeypatch, capsys):
    """Run a command in this process. Returns what it printed, or raises SystemExit(message)."""
    from texsel.cli import main

    def run(*arguments):
        monkeypatch.setattr("sys.argv", ["texsel", *map(str, arguments)])
        capsys.readouterr()
        try:
            main()
        except SystemExit as ended:
            if ended.code:
                raise
        return capsys.readouterr().out

    return run
