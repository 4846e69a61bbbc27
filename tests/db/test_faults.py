import pytest

from tests.db import faults


@pytest.mark.parametrize("backend", ["postgresql", "mysql"])
def test_kills_cuts_a_restart_and_gc_change_no_row(backend, request, tmp_path, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    server = request.getfixturevalue("own_mysql") if backend == "mysql" else None
    _, fire = faults.compare(tmp_path, server, seeds=8, trained=False, workers=3, kills=5, cuts=3)
    assert (fire["jobs"], fire["kill"], fire["cut"], fire["restart"]) == (67, 5, 3, 1)
