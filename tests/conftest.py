import os
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent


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
