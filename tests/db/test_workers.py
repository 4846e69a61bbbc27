"""`texsel work`, here and through Slurm."""

import multiprocessing
import os
import shutil
import time

import psutil
import psycopg2
import pytest

import texsel
from tests.samples import CLI, output, python, write_experiment
from texsel import tables
from texsel.db import session
from texsel.lab.workers import end_workers


@pytest.mark.parametrize("new_lab", ["mysql"], indirect=True)
def test_workers_divide_the_cores_and_need_nothing_of_the_submitter(lab, folder, resnet_weights):
    given = {"name": "resnet18.a1_in1k", "weights": "$weights"}
    changes = {f"models__net__{key}": value for key, value in given.items()}
    sweep = {"weights": ["pretrained", "random"]}
    texsel.submit(file := write_experiment(folder, sweep=sweep, **changes))
    file.unlink()
    for name in "textures", "photos":
        shutil.rmtree(folder / name)
    elsewhere = {"HF_HOME": str(folder / "empty"), "HF_HUB_OFFLINE": "1", "OMP_NUM_THREADS": "2"}
    assert output(python(CLI, "work", "-n", 2, **elsewhere)) == "Computed 17 jobs.\n"
    assert set(tables.Run.to_arrays("threads")) == {1} and len(tables.LayerStats()) == 4


@pytest.mark.parametrize("new_lab", ["mysql"], indirect=True)
def test_slurm_gets_an_array_and_no_password(lab, folder, cli, monkeypatch):
    """With stand-ins for Slurm's commands, which run the script at once."""
    programs = {
        "sbatch": "export SLURM_JOB_ID=8 SLURM_ARRAY_JOB_ID=7 SLURM_ARRAY_TASK_ID=0\n"
        '(bash -c "$(cat $1)" > log 2>&1; touch ended) > /dev/null 2>&1 &\n'
        "echo Submitted batch job 7",
        "srun": 'shift 5; "$@"',
    }
    for name, script in programs.items():
        (folder / name).write_text(f"#!/bin/bash\n{script}\n")
        (folder / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}:{os.environ['PATH']}")
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    monkeypatch.setenv("TEXSEL_NEW_PASSWORD", "hunter2")
    texsel.submit(write_experiment(folder))
    options = "--sbatch", "partition=gpu", "--sbatch", "time=1-12", "--sbatch", "cpus-per-task=1"
    assert "Queued 7_0, 7_1." in cli("work", "--slurm", "-n", 2, *options)
    while not (folder / "ended").exists():
        time.sleep(0.1)
    assert len(tables.LayerStats()) == 2 and list(tables.Run.to_arrays("threads")) == [1]
    (logs,) = (folder / "texsel-slurm").iterdir()
    written = b"".join(each.read_bytes() for each in logs.iterdir())
    assert all(each in written for each in (b"--array=0-1", b"--partition=gpu", b"--time=2160"))
    assert b"mysql://" not in written and b"hunter2" not in written
    assert logs.stat().st_mode & 0o77 == 0
    with pytest.raises(SystemExit, match="NAME=VALUE"):
        cli("work", "--sbatch", "comment=a\nrm x")
    with pytest.raises(SystemExit, match="Slurm needs a lab server"):
        cli("work", "--slurm", "--lab", folder / "embedded")


@pytest.mark.parametrize("new_lab", ["postgresql"], indirect=True)
def test_ending_the_command_ends_its_workers(lab, folder):
    texsel.submit(write_experiment(folder, stimuli__pairs__iterations=100_000))
    with python(CLI, "work", "-n", 2) as command:
        while len(pids := [job["pid"] for job in texsel.status().jobs]) < 2:
            assert command.poll() is None
            time.sleep(0.5)
        command.terminate()
        assert command.wait(20) == 143
    assert not any(map(psutil.pid_exists, pids)) and not tables.Stimulus.jobs


def test_the_longest_passes_go_first(lab, folder):
    texsel.submit(write_experiment(folder, models__net__seed="$seed", sweep={"seed": [0, 1, 2]}))
    order = tables.UnitResponse().due(tables.Probe.keys(order_by="KEY"))
    methods = [(tables.Probe & key).fetch1("probe_method") for key in order]
    assert methods == 3 * ["pair_responses"] + 3 * ["photograph_responses"]  # 18 images, and 12


def test_a_worker_that_swallows_its_exit_is_asked_again(tmp_path):
    stubborn = (
        "import time; from texsel.processes import exit_on_sigterm; exit_on_sigterm()\n"
        "try: open('ready', 'w').close(); time.sleep(60)\n"
        "except SystemExit: time.sleep(60)"
    )
    worker = multiprocessing.get_context("spawn").Process(target=exec, args=(stubborn, {}))
    worker.start()
    while worker.is_alive() and not (tmp_path / "ready").exists():
        time.sleep(0.02)
    end_workers([worker], patience=0.5)
    assert worker.exitcode in (143, -15)  # the last request may find it half way out


def test_an_embedded_server_can_stay_for_other_programs(cli, tmp_path):
    url = cli("db", "start").strip()
    session.close()
    link = psycopg2.connect(url)
    link.cursor().execute("SELECT * FROM layer_stats")
    with pytest.raises(psycopg2.errors.InsufficientPrivilege):
        link.cursor().execute("DELETE FROM run")
    with pytest.raises(SystemExit, match="Other processes"):
        cli("db", "stop")
    link.close()
    assert cli("db", "stop") == "Stopped.\n"
    assert not (tmp_path / "default lab/postgres/data/postmaster.pid").exists()
