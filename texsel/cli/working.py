"""`texsel work`."""

import os
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import texsel
from texsel.cli.options import Lab, Store, choose_lab, named_values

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
    allow: Annotated[
        list[str] | None, Option(help="A plugin's module, file or folder, if it is not installed.")
    ] = None,
    lab: Lab = None,
    store: Store = None,
) -> None:
    """Compute what the submitted experiments still lack. Several at once share the work."""
    from texsel.lab.workers import work_here, work_on_slurm

    choose_lab(lab, store)
    trusted = filter(None, [os.environ.get("TEXSEL_PLUGINS"), *(allow or ())])
    os.environ["TEXSEL_PLUGINS"] = os.pathsep.join(trusted)
    if slurm or sbatch:
        options = named_values(sbatch, "--sbatch")
        _check_what_workers_need(experiment)
        jobs = work_on_slurm(workers, experiment, logs, options)
        print(f"Queued {', '.join(job.job_id for job in jobs)}. Logs: {jobs[0].paths.folder}")
    elif workers > 1:
        print(f"Computed {work_here(workers, experiment)} jobs.")
    else:
        print(f"Computed {sum(texsel.populate(experiment).values())} jobs.")


def _check_what_workers_need(experiment: str | None) -> None:
    """Better now than after a wait in the queue."""
    from texsel.lab.scope import find_experiment
    from texsel.tables.base import store

    texsel.connect()
    store()
    if experiment is not None:
        find_experiment(experiment)
