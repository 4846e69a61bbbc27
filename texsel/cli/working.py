"""`texsel work`."""

import re
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import texsel
from texsel.cli.options import Lab, Store, choose_lab
from texsel.errors import InputError

app = typer.Typer()


@app.command()
def work(
    experiment: Annotated[str | None, Argument(help="Its name. Default: all.")] = None,
    workers: Annotated[
        int, Option("--workers", "-n", min=1, max=1000, help="They divide the cores and GPUs.")
    ] = 1,
    slurm: Annotated[bool, Option("--slurm", help="Queue the workers there, and return.")] = False,
    sbatch: Annotated[
        list[str] | None,
        Option(metavar="NAME=VALUE", help="An option of sbatch, such as partition=gpu."),
    ] = None,
    logs: Annotated[Path, Option(help="For Slurm's scripts and logs.")] = Path("texsel-slurm"),
    lab: Lab = None,
    store: Store = None,
) -> None:
    """Compute what the submitted experiments still lack. Several at once share the work."""
    from texsel.lab.workers import work_here, work_on_slurm

    choose_lab(lab, store)
    if slurm or sbatch:
        options = _sbatch_options(sbatch or [])
        _check_what_workers_need(experiment)
        jobs = work_on_slurm(workers, experiment, logs, options)
        print(f"Queued {', '.join(job.job_id for job in jobs)}. Logs: {jobs[0].paths.folder}")
    elif workers > 1:
        print(f"Computed {work_here(workers, experiment)} jobs.")
    else:
        print(f"Computed {sum(texsel.populate(experiment).values())} jobs.")


def _sbatch_options(written: list[str]) -> dict[str, str]:
    pairs = [re.fullmatch(r"([\w-]+)=([^\r\n]+)", each) for each in written]
    if not all(pairs):
        raise InputError("Write each option for Slurm as --sbatch NAME=VALUE.")
    return {pair[1]: pair[2] for pair in pairs if pair}


def _check_what_workers_need(experiment: str | None) -> None:
    """Better now than after a wait in the queue."""
    from texsel.lab.scope import find_experiment
    from texsel.tables.base import store

    texsel.connect()
    store()
    if experiment is not None:
        find_experiment(experiment)
