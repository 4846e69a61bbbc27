"""Several workers at once: fresh processes on this machine, or a job array on Slurm."""

import math
import multiprocessing
import operator
import os
import re
import shutil
import signal
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Any

from texsel.db.address import Server, parse_address
from texsel.errors import InputError, TexselError
from texsel.processes import exit_on_sigterm, seldom_search_for_cycles

_THREAD_VARIABLES = "OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"


@contextmanager
def _environment(changes: Mapping[str, str]) -> Iterator[None]:
    """For the processes that start meanwhile. A password goes this way, and into no file."""
    before = os.environ.copy()
    os.environ.update(changes)
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(before)


def work_here(count: int, experiment: str | None = None) -> int:
    """Run `count` workers, which divide the cores and the GPUs. Returns the jobs computed."""
    from texsel.arrays import thread_count

    share, spare = divmod(thread_count(), count)
    fresh, workers = multiprocessing.get_context("spawn"), []
    try:
        for number in range(count):
            ours, theirs = fresh.Pipe(duplex=False)
            threads = dict.fromkeys(_THREAD_VARIABLES, str(max(share + (number < spare), 1)))
            # Bars from several processes would overwrite each other.
            with _environment(threads | ({"TQDM_DISABLE": "1"} if number else {})), theirs:
                process = fresh.Process(target=_work, args=(number, experiment, theirs))
                process.start()
            workers.append((process, ours))
        outcomes = [_outcome(pipe) for _, pipe in workers]
    except BaseException:
        end_workers([process for process, _ in workers])
        raise
    finally:
        for process, _ in workers:
            process.join()
    failures = [each for each in outcomes if isinstance(each, str)]
    if len(failures) == count:  # a worker that ends well has seen every job done
        raise TexselError(failures[0])
    for failure in dict.fromkeys(failures):
        print(f"The others finished the work of one that failed: {failure}", file=sys.stderr)
    return sum(each for each in outcomes if isinstance(each, int))


def end_workers(processes: Sequence[BaseProcess], patience: float = 5) -> None:
    """Asks again and again, since a library's callback or finaliser can swallow the exit."""
    while alive := [each for each in processes if each.is_alive()]:
        for process in alive:
            process.terminate()
        deadline = time.monotonic() + patience
        for process in alive:
            process.join(max(deadline - time.monotonic(), 0))


def _outcome(pipe: Connection) -> int | str:
    try:
        return pipe.recv()
    except EOFError:
        return "A worker was killed, perhaps for want of memory. Run again, with fewer workers."


def _work(number: int, experiment: str | None, pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the parent, which ends us
    exit_on_sigterm()
    seldom_search_for_cycles()
    import torch

    from texsel.db import session
    from texsel.db.jobs import describe
    from texsel.lab.computing import populate

    if gpus := torch.cuda.device_count():
        torch.cuda.set_device(number % gpus)
    try:
        pipe.send(sum(populate(experiment).values()))
    except Exception as error:
        pipe.send(str(error) if isinstance(error, TexselError) else describe(error))
    finally:
        session.close()  # multiprocessing runs no exit handlers


@dataclass(frozen=True)
class _SlurmWorker:
    experiment: str | None

    def __call__(self) -> int:
        from texsel.lab.computing import populate

        if not isinstance(parse_address().place, Server):
            raise TexselError("Slurm did not pass on TEXSEL_LAB. Use --sbatch export=ALL.")
        return sum(populate(self.experiment).values())

    def checkpoint(self) -> Any:
        """submitit requeues a worker that has this, when it is pre-empted or out of time."""
        from submitit.helpers import DelayedSubmission

        return DelayedSubmission(self)


def _minutes(time: str) -> int:
    """Slurm's forms of a time limit. submitit computes with it when it requeues."""
    if not (parts := re.fullmatch(r"(?:(\d+)-)?(\d+(?::\d+){0,2})", time)):
        raise InputError(f"time={time} is not a time. Write 90, 1:30:00 or 2-0.")
    numbers = [int(each) for each in parts[2].split(":")]
    units = (3600, 60, 1) if parts[1] or len(numbers) == 3 else (60, 1)
    return 1440 * int(parts[1] or 0) + math.ceil(sum(map(operator.mul, numbers, units)) / 60)


def work_on_slurm(
    count: int, experiment: str | None, logs: Path, options: Mapping[str, str]
) -> list[Any]:
    """Submit `count` workers, with sbatch's long `options`. Returns submitit's jobs."""
    import submitit

    address = parse_address()
    if not isinstance(address.place, Server):
        raise InputError("An embedded lab serves one machine. Slurm needs a lab server's URL.")
    if not shutil.which("sbatch"):
        raise InputError("There is no sbatch here. Run this on the cluster's login node.")
    logs.mkdir(parents=True, exist_ok=True)
    # submitit passes pickles through its folder, so nobody else may write there.
    folder = Path(tempfile.mkdtemp(prefix=time.strftime("%Y-%m-%d-"), dir=logs))
    executor = submitit.SlurmExecutor(folder.resolve(), max_num_timeout=100)
    options = {name.strip("-").replace("_", "-"): value for name, value in options.items()}
    minutes, cores = _minutes(options.pop("time", "240")), options.pop("cpus-per-task", "1")
    executor.update_parameters(
        job_name="texsel",
        time=minutes,
        cpus_per_task=cores,
        additional_parameters={"export": "ALL"} | options,
    )
    threads = dict.fromkeys(_THREAD_VARIABLES, cores)
    try:
        with _environment(threads | {"TEXSEL_STORE": str(address.store)}):
            return executor.submit_array([_SlurmWorker(experiment)] * count)
    except submitit.core.utils.FailedJobError as error:
        raise TexselError(f"Slurm refused the workers: {' '.join(str(error).split())}") from None
