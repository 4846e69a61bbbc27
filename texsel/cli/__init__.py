"""The command line. Each command imports what it needs, so that the quick ones stay quick."""

import json
import os
import re
import signal
import sys
from dataclasses import asdict
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from typer import Argument, Option

import texsel
from texsel.cli import authoring, servers, stimuli, upkeep, working
from texsel.cli.options import Lab, Owner, Revision, Store, choose_lab
from texsel.errors import InputError, TexselError
from texsel.processes import exit_on_sigterm, seldom_search_for_cycles

if TYPE_CHECKING:
    from texsel.lab.planning import Plan

app = typer.Typer(
    help="Do a model's units prefer naturalistic textures to spectrally matched noise?",
    no_args_is_help=True,
    pretty_exceptions_enable=False,  # its tracebacks could show a lab's URL, with the password
    rich_markup_mode=None,
)

File = Annotated[
    Path, Argument(help="An experiment in YAML, or a folder of them.", show_default=False)
]
Preset = Annotated[str | None, Option(help="One of the file's presets. Default: its first.")]
Out = Annotated[
    Path | None, Option("--out", "-o", help="The report's folder. Default: NAME-report.")
]
Format = Annotated[Literal["table", "json"], Option("--format", help="How to print it.")]


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"texsel {version('texsel')}")
        raise typer.Exit


@app.callback()
def _before_the_command(
    lab: Lab = None,
    store: Store = None,
    _: Annotated[bool, Option("--version", callback=_print_version, help="Print it.")] = False,
) -> None:
    choose_lab(lab, store)


@app.command()
def demo(
    out: Annotated[Path, Option("--out", "-o", help="Its folder.")] = Path("texsel-demo"),
    weights: Annotated[Path | None, Option(help="ResNet-18's weights, as a file.")] = None,
    lab: Lab = None,
    store: Store = None,
) -> None:
    """Run a small, real experiment on bundled images, and write its report."""
    from texsel.demo import write_demo
    from texsel.models.networks import DownloadError

    file = write_demo(out, weights)
    print(f"Pretrained against random ResNet-18, as declared in {file}.", flush=True)
    try:
        run(file, out, None, lab, store)
    except TexselError as error:
        if isinstance(error.__cause__, DownloadError):
            raise TexselError(
                f"{error.__cause__} For the demo: texsel demo --weights FILE"
            ) from None
        raise


@app.command()
def run(
    file: File, out: Out = None, preset: Preset = None, lab: Lab = None, store: Store = None
) -> None:
    """Submit an experiment, compute what is missing, print the results and write the report."""
    from texsel.lab.results import view_rows
    from texsel.report import claims
    from texsel.report.page import write_revision
    from texsel.report.tabular import coding, finding, has_headline, headline, own, print_records

    choose_lab(lab, store)
    plans = texsel.submit_study(file, preset)
    print(*map(_summary, plans), sep="\n", flush=True)
    texsel.populate(plans)
    key, alone = plans[0].key, not file.is_dir()
    layers = view_rows("layer_stats", key) if alone else []
    claimed = [row for each in plans for row in view_rows("claims", each.key)]
    for records in (
        [headline(row) for row in layers if has_headline(row)],
        [coding(row) for row in layers if row["chance"]],
        [own(row) for row in view_rows("own_stats", key) if alone],
        [finding(row) for row in view_rows("findings", key) if alone],
        [claims.summary(claim) for claim in claims.by_claim(claimed)],
    ):
        if records:
            print_records(records)
            print()
    page = write_revision(key, out) if alone else texsel.write_study(file, out, preset=preset)
    print(f"Report: {page}")


@app.command()
def plan(
    file: File, form: Format = "table", preset: Preset = None, lab: Lab = None, store: Store = None
) -> None:
    """Check an experiment, and show what is new and what is reused. Changes nothing."""
    from texsel.report.tabular import print_records

    choose_lab(lab, store)
    plans = texsel.plan_study(file, preset)
    if form == "json":
        described = [
            {name: value for name, value in asdict(each).items() if name != "key"}
            | {"new": each.new, "reused": each.reused}
            for each in plans
        ]
        print(json.dumps(described if file.is_dir() else described[0], indent=1))
        return
    for each in plans:
        print_records([{"table": name} | asdict(jobs) for name, jobs in each.tables.items()])
        print(_summary(each) + _estimate(each), end="\n" if each is plans[-1] else "\n\n")


@app.command()
def submit(file: File, preset: Preset = None, lab: Lab = None, store: Store = None) -> None:
    """Record an experiment in the lab, with its images and weights. Computes nothing."""
    choose_lab(lab, store)
    print(*map(_summary, texsel.submit_study(file, preset)), sep="\n")


def _estimate(planned: "Plan") -> str:
    units = (86_400, "days"), (3600, "hours"), (60, "minutes"), (1, "seconds")
    length, unit = next((each for each in units if planned.seconds >= 2 * each[0]), units[-1])
    size = (
        f"{planned.bytes / 1e9:,.1f} GB" if planned.bytes > 1e9 else f"{planned.bytes / 1e6:.0f} MB"
    )
    time = f"{max(planned.seconds / length, 2):,.0f} {unit}"
    return f" Roughly {time} on this CPU, and {size} in the store." if planned.new else ""


def _summary(planned: "Plan") -> str:
    jobs = f"{planned.new} new jobs, {planned.reused} reused"
    return f"{planned.experiment}, revision {planned.revision}: {jobs}."


@app.command()
def status(form: Format = "table", lab: Lab = None, store: Store = None) -> None:
    """Show how far each experiment has come, and what is running or has failed."""
    from texsel.report.tabular import print_records

    choose_lab(lab, store)
    state = texsel.status()
    if form == "json":
        print(json.dumps(asdict(state), indent=1))
        return
    print(f"Lab: {state.lab}")
    if not state.experiments:
        print("It has no experiments yet. Try 'texsel demo'.")
        return
    for records in filter(None, (state.experiments, state.tables, state.jobs)):
        print()
        print_records(records)


@app.command()
def report(
    experiment: Annotated[
        str | None, Argument(help="Its name or its file, if you have several; or a study's folder.")
    ] = None,
    out: Out = None,
    owner: Owner = None,
    revision: Revision = None,
    preset: Preset = None,
    lab: Lab = None,
    store: Store = None,
) -> None:
    """Write an experiment's report: one HTML file, with PDF and PNG figures and CSV tables."""
    from texsel.lab.scope import is_experiment

    choose_lab(lab, store)
    texsel.connect()
    path = Path(experiment or "")
    if experiment and os.path.isdir(path) and (preset or not is_experiment(experiment)):  # noqa: PTH112 - it never raises
        if revision is not None:
            raise InputError("A study has no revision. Name one of its experiments.")
        print(f"Report: {texsel.write_study(path, out, preset=preset, owner=owner)}")
        return
    if path.suffix.lower() in (".yaml", ".yml") and path.exists():
        from texsel.spec.document import read_document

        experiment = str(read_document(path, preset).data.get("name"))
    elif preset:
        raise InputError(
            "--preset needs a file or folder. An experiment's name ends in its preset."
        )
    print(f"Report: {texsel.write_report(experiment, out, owner=owner, revision=revision)}")


@app.command(context_settings={"ignore_unknown_options": True})  # a query may start with "--"
def sql(
    query: Annotated[str, Argument(help="Such as: SELECT * FROM layer_stats")],
    form: Annotated[Literal["table", "csv", "json"], Option("--format")] = "table",
    lab: Lab = None,
    store: Store = None,
) -> None:
    """Run one read-only SQL statement."""
    from texsel.db import reading, session
    from texsel.report.tabular import WRITERS

    choose_lab(lab, store)
    texsel.connect()
    WRITERS[form](sys.stdout, *reading.read_only(session.current(), query))


@app.command()
def compare(
    experiments: Annotated[
        list[str] | None, Argument(help="NAME, or OWNER/NAME. Default: all of yours.")
    ] = None,
    out: Annotated[Path, Option("--out", "-o", help="The file.")] = Path("compare.html"),
    lab: Lab = None,
    store: Store = None,
) -> None:
    """Write one page on which to explore several experiments. It works offline."""
    choose_lab(lab, store)
    print(f"Wrote {texsel.write_comparison(experiments or (), out)}.")


for commands in working, authoring, stimuli, upkeep:
    app.add_typer(commands.app)
app.add_typer(servers.app, name="db")


def main() -> None:
    os.environ.setdefault("DJ_LOG_STREAM", "stderr")  # standard output is for results
    # Idle threads spin by default, which halves the work done when processes share the cores.
    os.environ.setdefault("OMP_WAIT_POLICY", "passive")
    seldom_search_for_cycles()
    for before, argument in pairwise(sys.argv):
        # A usage error would repeat the argument, password and all.
        if re.match(r"(?!--lab=)\S*://\S*:\S*@", argument) and before != "--lab":
            sys.exit("Error: a lab's URL goes after --lab, or in TEXSEL_LAB.")
    before_us = exit_on_sigterm()
    try:
        app(prog_name="texsel")
    except (TexselError, OSError) as error:
        sys.exit(f"Error: {error}")
    except Exception as error:
        if type(error).__module__.partition(".")[0] not in ("datajoint", "psycopg2", "pymysql"):
            raise
        if type(error).__name__ == "AccessError":
            sys.exit(
                f"Error: the server does not let your account do that ({error.args[1]}). Readers "
                "query, members also submit and compute, and admins also retract."
            )
        sys.exit(f"Error: the lab's database failed: {error}\nFinished work is saved. Run again.")
    finally:
        signal.signal(signal.SIGTERM, before_us)
