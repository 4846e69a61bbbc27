"""The commands for provenance and upkeep."""

import json
import sys
from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

import texsel
from texsel.cli.options import Lab, Name, Owner, Revision, Store, choose_lab

app = typer.Typer()


@app.command()
def why(
    experiment: Name = None,
    arm: Annotated[int | None, Option(help="An arm_number. Default: all.")] = None,
    layer: Annotated[str | None, Option(help="Default: all.")] = None,
    analysis: Annotated[str | None, Option(help="Its name, in place of an arm.")] = None,
    form: Annotated[Literal["outline", "json", "methods"], Option("--format")] = "outline",
    owner: Owner = None,
    revision: Revision = None,
    lab: Lab = None,
    store: Store = None,
) -> None:
    """Show where results came from: inputs, parameters, code, who and when."""
    from texsel.report.ancestry import methods, outline

    choose_lab(lab, store)
    rows = texsel.why(
        experiment, arm=arm, layer=layer, analysis=analysis, owner=owner, revision=revision
    )
    print(
        json.dumps(rows, indent=1)
        if form == "json"
        else {"outline": outline, "methods": methods}[form](rows)
    )


@app.command()
def verify(
    repair: Annotated[bool, Option(help="Compute damaged results again.")] = True,
    repeat: Annotated[
        int, Option(min=0, help="Also compute so many results again, and compare.")
    ] = 0,
    seed: Annotated[int, Option(min=0, help="Chooses those.")] = 0,
    lab: Lab = None,
    store: Store = None,
) -> None:
    """Check every stored file against its checksum."""
    from texsel.report.tabular import print_records

    choose_lab(lab, store)
    found = texsel.verify(repair=repair, repeat=repeat, seed=seed)
    for records in filter(None, (found.damaged, found.repeated)):
        print_records([{k: v for k, v in each.items() if k != "whole"} for each in records])
    repaired = sum(each["whole"] for each in found.damaged)
    print(f"Checked {found.files:,} files: {len(found.damaged)} damaged, {repaired} repaired.")
    if not found.sound:
        sys.exit("Error: the lab has the faults above.")


@app.command()
def export(
    experiment: Name = None,
    out: Annotated[Path, Option("--out", "-o", help="The zip file to write.")] = Path(
        "experiment.zip"
    ),
    owner: Owner = None,
    revision: Revision = None,
    lab: Lab = None,
    store: Store = None,
) -> None:
    """Write an experiment, with all its inputs and results, as one archive."""
    choose_lab(lab, store)
    print(f"Wrote {texsel.export_experiment(experiment, out, owner=owner, revision=revision)}.")


@app.command("import")
def import_(
    file: Annotated[Path, Argument(help="From texsel export.")],
    name: Annotated[str | None, Option(help="Default: its own.")] = None,
    lab: Lab = None,
    store: Store = None,
) -> None:
    """Merge an exported experiment into the lab, as your own."""
    from texsel.report.tabular import readable

    choose_lab(lab, store)
    done = texsel.import_experiment(file, name)
    shown = readable(done.experiment)
    print(f"{shown}, revision {done.revision}: {done.new} new results, {done.known} known.")
    if done.conflicts:
        print(
            f"The lab had {done.conflicts} more with other bytes, and has kept its own. "
            f"'texsel work' computes from those the {done.left_out} that were left out."
        )


@app.command()
def retract(
    experiment: Annotated[str, Argument(help="Its name.")],
    yes: Annotated[
        bool, Option("--yes", help="Remove the rows. Without it, only count them.")
    ] = False,
    owner: Owner = None,
    lab: Lab = None,
    store: Store = None,
) -> None:
    """Remove all revisions of an experiment, with the rows that nothing else uses."""
    from texsel.report.tabular import print_records

    choose_lab(lab, store)
    counts = texsel.retract(experiment, owner=owner, confirm=yes)
    print_records([{"table": name, "rows": count} for name, count in counts.items()])
    print("Removed. 'texsel gc' frees their files." if yes else "Add --yes to remove these.")


@app.command()
def gc(
    hours: Annotated[float, Option(min=0, help="Spare the files that are younger.")] = 1,
    dry_run: Annotated[bool, Option("--dry-run", help="Only count them.")] = False,
    lab: Lab = None,
    store: Store = None,
) -> None:
    """Delete the stored files that no row names. Workers may go on meanwhile."""
    choose_lab(lab, store)
    spare = texsel.collect_garbage(hours, confirm=not dry_run)
    done = "Would delete" if dry_run else "Deleted"
    print(f"{done} {spare.files:,} files, {spare.bytes / 2**20:,.1f} MiB.")
