"""Workers under fire must leave the same lab as workers in peace.

The tests run a short version. The full one, on the embedded server and on a MySQL of its own:

    python -m tests.db.faults PATH/TO/mysqld
"""

import json
import math
import multiprocessing
import os
import random
import signal
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import texsel
from tests.db.servers import OwnMySQL, crash_embedded, cut
from tests.samples import write_experiment, write_images
from texsel import tables
from texsel.db import session
from texsel.lab.lineage import Lineage, plain

# Workers are forked from a process that has only imported, so a kill does not cost an import.
FORK = multiprocessing.get_context("forkserver")
PRELOADED = "tests.db.faults", "timm", "texsel.measures.probing", "texsel.measures.findings"


def write_inputs(folder, seeds, *, trained):
    write_images(folder)
    changes = {"models__net__seed": "$seed", "sweep": {"seed": list(range(seeds))}}
    changes["analyses"] = {"spread": {"use": "tornado"}}
    if trained:
        train = {"stimuli": "natural", "size": 48}
        changes["models__shmax"] = {"use": "shmax", "penalty": [0.15, 0.1], "train": train}
        changes["stimuli__taught"] = {"use": "labelled_photographs", "images": "textures"}
        changes["models__taught"] = {"use": "timm", "name": "test_resnet", "input_size": 32} | {
            "layers": ["act1", "layer2"],
            "train": {"stimuli": "taught", "epochs": 40},
        }
    return write_experiment(folder, **changes)


def begun(log):
    return len(set(log.read_text().splitlines()))


def work(lab, store, log, limit):
    sys.stderr = log.with_suffix(".err").open("a")
    for table in tables.COMPUTED:

        def logged(self, key, *fetched, compute=table.make_compute):
            with log.open("a") as file:
                file.write(f"{self.class_name} {json.dumps(key, sort_keys=True)}\n")
            while begun(log) > limit.value:  # so that the work cannot end before the faults do
                time.sleep(0.05)
            return compute(self, key, *fetched)

        table.make_compute = logged
    texsel.connect(lab, store)
    texsel.populate()
    session.close()


def collect(lab, store, log, _):
    sys.stderr = log.with_suffix(".err").open("a")
    texsel.connect(lab, store)
    while True:
        if taken := texsel.collect_garbage(hours=0).files:
            with log.with_suffix(".gc").open("a") as file:
                file.write("x" * taken)
        time.sleep(0.2)


def rows():
    """Every row with the checksums of its arrays, but for who made it and when."""

    def lasting(row):
        return {k: v for k, v in plain(row).items() if not k.endswith(("_run", "submitted"))}

    found = {n: t.to_dicts(order_by="KEY") for n, t in Lineage().tables.items() if n != "Run"}
    return {name: list(map(lasting, each)) for name, each in found.items()}


def run(file, lab, store, workers, faults=(), crash=None, seed=0):
    """Each fault strikes at a random point of the progress. Returns the rows, and a tally."""
    FORK.set_forkserver_preload(list(PRELOADED))
    rng, log = random.Random(seed), Path(tempfile.mkdtemp(dir=file.parent), "computed")
    texsel.connect(lab, store)
    tally = Counter(jobs=texsel.submit(file).new)
    due = sorted((rng.uniform(0.02, 0.8) * tally["jobs"], fault) for fault in faults)
    limit = FORK.RawValue("d", 0)
    log.touch()

    def start(target):
        process = FORK.Process(target=target, args=(lab, store, log, limit), daemon=True)
        process.start()
        return process

    def strike(fault):
        busy = [
            (job["pid"], job["connection_id"])
            for table in tables.COMPUTED
            for job in table.jobs.reserved.proj("pid", "connection_id").to_dicts()
            if job["pid"] in [each.pid for each in crew if each.is_alive()]
        ]
        if fault == "restart":
            crash()
        elif not busy:
            return False
        elif fault == "cut":
            cut(session.current(), rng.choice(busy)[1])
        else:
            pid, _ = rng.choice(busy)
            os.kill(pid, signal.SIGKILL)
            next(each for each in crew if each.pid == pid).join()
        return True

    crew = [start(work) for _ in range(workers)]
    collector = start(collect) if faults else None
    try:
        while any(each.exitcode != 0 for each in crew):
            limit.value = due[0][0] + 0.15 * tally["jobs"] if due else math.inf
            while due and due[0][0] <= begun(log) and strike(due[0][1]):
                tally[due.pop(0)[1]] += 1
            for number, process in enumerate(crew):
                if process.exitcode:
                    tally["workers that failed"] += process.exitcode > 0
                    assert tally["workers that failed"] < 50, log.with_suffix(".err").read_text()
                    crew[number] = start(work)
            if collector and collector.exitcode:
                collector = start(collect)
            time.sleep(0.03)
    finally:
        for process in filter(None, [*crew, collector]):
            process.kill()
            process.join()
    assert not due, "the work ended before every fault had struck"
    checked = texsel.verify(repair=False)
    assert not checked.damaged and not texsel.status().jobs
    tally["computations"], tally["files"] = len(log.read_text().splitlines()), checked.files
    tally["files that gc took"] = sum(each.stat().st_size for each in log.parent.glob("*.gc"))
    found = rows()
    session.close()
    return found, dict(tally)


def compare(folder, server, *, seeds, trained, workers, kills, cuts):
    """On `server`, or else on the embedded one. Returns the tallies in peace and under fire."""
    file, found = write_inputs(folder, seeds, trained=trained), {}
    for name, faults in ("peace", []), ("fire", ["kill"] * kills + ["cut"] * cuts + ["restart"]):
        lab = f"{server.url}/{name}" if server else folder / name
        crash = server.crash if server else lambda lab=lab: crash_embedded(lab)
        found[name] = run(file, lab, folder / f"{name} store", workers, faults, crash)
    (expected, peace), (survived, fire) = found.values()
    assert peace["computations"] == peace["jobs"]
    assert survived == expected
    return peace, fire


if __name__ == "__main__":
    os.environ["OMP_NUM_THREADS"] = "1"
    from tests.db.faults import compare  # workers cannot import __main__

    for backend in "postgresql", "mysql":
        with tempfile.TemporaryDirectory() as scratch:
            own = OwnMySQL(Path(scratch), sys.argv[1]) if backend == "mysql" else None
            try:
                own and own.start()
                sizes = {"seeds": 64, "workers": 8, "kills": 50, "cuts": 20}
                print(backend, *compare(Path(scratch), own, trained=True, **sizes), sep="\n  ")
            finally:
                own and own.kill()
