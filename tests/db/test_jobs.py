"""Workers that overlap, die or lose their connection."""

import errno
import json
import os
import signal
import threading
import time

import pytest

import texsel
from tests.db.servers import cut
from tests.samples import output, python, write_experiment
from texsel.db.guards import dj
from texsel.db.session import Session
from texsel.errors import TexselError
from texsel.spec.methods import VERSIONS
from texsel.tables import Layer, LayerStats, Stimulus, TextureFamily, Weights

STUCK_IN_A_JOB = """
import signal, sys, time, texsel
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts deaf to it
from texsel.tables import Stimulus
texsel.db.locks.SILENCE_SECONDS = int(*sys.argv[1:] or [300])
def stall(*arguments):
    print("working", flush=True)
    time.sleep(300)
Stimulus.make_compute = stall
texsel.connect()
Stimulus.populate(suppress_errors=True)
"""


@pytest.fixture
def submitted(lab, folder):
    texsel.submit(write_experiment(folder))
    return lab


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGTERM, signal.SIGINT], ids=str)
def test_a_live_job_is_kept_and_a_dead_one_is_taken_back(submitted, folder, ending):
    with python(STUCK_IN_A_JOB) as worker:
        try:
            assert worker.stdout.readline() == "working\n"
            assert Stimulus.populate()["success_count"] == 2
            assert [(j["state"], j["pid"]) for j in texsel.status().jobs] == [
                ("running", worker.pid)
            ]
            assert texsel.submit(write_experiment(folder, name="meanwhile")).revision == 1
            threading.Timer(1.5, worker.send_signal, [ending]).start()
            assert texsel.populate()["Stimulus"] == 1
            assert worker.wait(30) != 0
        finally:
            worker.kill()
    assert len(LayerStats()) == 2 and not Stimulus.jobs


def test_a_worker_keeps_its_job_through_a_cut_and_loses_it_by_silence(submitted):
    with python(STUCK_IN_A_JOB, 2) as worker:
        try:
            assert worker.stdout.readline() == "working\n"
            cut(submitted, Stimulus.jobs.reserved.fetch1("connection_id"))
            assert Stimulus.populate()["success_count"] == 2
            time.sleep(2.5)
            (job,) = texsel.status().jobs
            assert job["job"].split()[0] in TextureFamily.to_arrays("family")
            worker.send_signal(signal.SIGSTOP)  # to the server, like a machine that lost power
            assert texsel.populate()["Stimulus"] == 1
        finally:
            worker.kill()


def test_a_lock_that_others_wait_for_is_never_lost_unnoticed(submitted):
    with submitted.connection.locks.alone("store"):
        cut(submitted)
        for _ in range(2):
            with pytest.raises(dj.errors.LostConnectionError):
                len(Stimulus())
    assert len(Stimulus()) == 0


def test_a_failing_job_stops_only_its_descendants_and_is_tried_again(submitted, monkeypatch):
    original, calls = Stimulus.make_compute, []

    def fail_once(*arguments):
        calls.append(arguments)
        if len(calls) == 1:
            raise RuntimeError("cosmic\0ray")
        return original(*arguments)

    monkeypatch.setattr(Stimulus, "make_compute", fail_once)
    with pytest.raises(TexselError, match="1 of the jobs failed"):
        texsel.populate()
    assert len(calls) == 3 and len(Stimulus()) == 2 and len(texsel.tables.Sparseness()) == 1
    assert [(j["state"], j["error"]) for j in texsel.status().jobs] == [
        ("failed", "RuntimeError: cosmic ray")
    ]
    (key,) = Stimulus.jobs.keys()
    assert not Stimulus().attempt(key)
    Stimulus.jobs.update1(key | {"host": "a broken node"})
    assert Stimulus().attempt(key) and sum(texsel.populate().values()) == 4


def test_a_pending_job_of_another_version_is_left_alone(submitted, monkeypatch):
    assert Stimulus.populate(max_calls=1)["success_count"] == 1 and len(Stimulus.jobs.pending) == 2
    monkeypatch.setitem(VERSIONS, "texture_pairs", 99)
    assert Stimulus.populate()["success_count"] == 0


def test_a_job_that_another_worker_finishes_is_no_failure(submitted, monkeypatch):
    def fail(self, key, request):
        raise RuntimeError

    def finish_them(*arguments, compute=Weights.make_compute):
        monkeypatch.setattr(Stimulus, "make_compute", working)
        Stimulus.jobs.delete_quick()
        Stimulus.populate()
        return compute(*arguments)

    working = Stimulus.make_compute
    monkeypatch.setattr(Stimulus, "make_compute", fail)
    monkeypatch.setattr(Weights, "make_compute", finish_them)
    assert texsel.populate()["LayerStats"] == 2


def test_processes_that_start_together_create_one_lab_and_share_the_work(new_lab, folder):
    code = """
import json, sys, texsel
texsel.connect()
revision = texsel.submit(sys.argv[1]).revision
print(json.dumps([revision, sum(texsel.populate().values()), len(texsel.tables.LayerStats())]))
"""
    file = write_experiment(folder)
    workers = [python(code, file) for _ in range(2)]
    revisions, computed, layers = zip(*(json.loads(output(w)) for w in workers), strict=True)
    assert revisions == (1, 1) and sum(computed) == 10 and layers == (2, 2)


def test_submitting_does_not_wait_for_the_rows_that_a_worker_refers_to(submitted, folder):
    worker = Session(submitted.address).connection
    with worker, worker.transaction:
        for table in TextureFamily, Layer:
            worker.query(f"SELECT * FROM {table.full_table_name} FOR SHARE")
        assert texsel.submit(write_experiment(folder, name="same rows")).new == 10


@pytest.mark.parametrize("step", ["make_compute", "make_insert"])
def test_a_lost_connection_leaves_no_partial_row(submitted, monkeypatch, step):
    original, cuts = getattr(Stimulus, step), []

    def cut_once(*arguments):
        if not cuts:
            cuts.append(cut(submitted))
        return original(*arguments)

    monkeypatch.setattr(Stimulus, step, cut_once)
    assert Stimulus.populate()["success_count"] == 3
    assert cuts and len(Stimulus.Error()) == 7 * 3
    texsel.populate()
    assert len(Stimulus.Error()) == 7 * 3 and len(LayerStats()) == 2 and not Stimulus.jobs


def test_a_full_disk_leaves_nothing_behind_and_the_next_run_finishes(submitted, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    files = set(submitted.address.store.glob("*/[!.]*"))
    with monkeypatch.context() as patch, pytest.raises(TexselError, match="No space left"):
        patch.setattr(os, "fsync", full)
        texsel.populate()
    assert set(submitted.address.store.glob("*/[!.]*")) == files
    assert sum(texsel.populate().values()) == 10


def test_populate_refuses_what_datajoint_would_get_wrong(submitted, monkeypatch):
    with pytest.raises(TexselError, match="Did you mean 'family_id'"):
        Stimulus.populate({"famly_id": "0"})
    with pytest.raises(TexselError, match="forks"):
        Stimulus.populate(processes=2)
    monkeypatch.setattr(Stimulus, "make_insert", lambda *arguments: None)
    with pytest.raises(TexselError, match="inserted nothing"):
        Stimulus.populate()


def test_populate_works_outside_the_main_thread(submitted):
    thread = threading.Thread(target=Stimulus.populate)
    thread.start()
    thread.join()
    assert len(Stimulus()) == 3
