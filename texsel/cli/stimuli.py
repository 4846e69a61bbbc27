"""`texsel synth`."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from typer import Argument, Option

from texsel.errors import InputError
from texsel.stimuli.geometry import (
    DEFAULT_ITERATIONS,
    PRECISE_ITERATIONS,
    expand_groups,
    usual_noise,
)

app = typer.Typer()


def _numbers(written: str) -> tuple[float, ...]:
    try:
        return tuple(map(float, re.split(r"[,;\s]+", written.strip(" ,;"))))
    except ValueError:
        raise InputError("Write the luminances with decimal points: 0.3,5.2,22,54,104") from None


@app.command()
def synth(
    images: Annotated[list[Path], Argument(help="Image files, folders or archives.")],
    out: Annotated[Path, Option("--out", "-o", help="The folder to write to.")] = Path("stimuli"),
    size: Annotated[
        str | None, Option(help="128, or 128x192 (height first). Default: as is.")
    ] = None,
    fit: Annotated[Literal["squash", "crop"], Option(help="How to reach --size.")] = "squash",
    samples: Annotated[int, Option(min=1, max=1000, help="Pairs from each image.")] = 1,
    seed: Annotated[int, Option(min=0, max=2**32 - 1)] = 0,
    form: Annotated[Literal["png", "png16", "npy"], Option("--format")] = "png",
    scales: int = 4,
    orientations: int = 4,
    neighborhood: int = 7,
    iterations: Annotated[int, Option(min=1)] = DEFAULT_ITERATIONS,
    precise: Annotated[bool, Option("--precise", help=f"{PRECISE_ITERATIONS} iterations.")] = False,
    without: Annotated[list[str] | None, Option(help="A group of statistics to leave out.")] = None,
    naturalness: Annotated[float, Option(min=0, max=1, help="From noise to texture.")] = 1,
    noise_from: Annotated[
        Literal["original", "synthesis"] | None, Option(help="Its spectrum.")
    ] = None,
    contrast: Annotated[float | None, Option(help="For a screen: RMS, such as 0.2.")] = None,
    mean: Annotated[float | None, Option(help="A share of white. Default: 0.5.")] = None,
    aperture: Annotated[bool, Option("--aperture", help="A disc with a soft edge.")] = False,
    gamma: Annotated[float | None, Option(help="The screen's. Default: 1, linear.")] = None,
    luminances: Annotated[
        str | None, Option(help="Or as measured at evenly spaced levels: 0.3,5.2,22,54,104")
    ] = None,
) -> None:
    """Write a texture (CM) and matched noise (SM) for each image. Needs no database."""
    sides = re.fullmatch(r"(\d+)(?:x(\d+))?", size or "")
    if size and not sides:
        raise InputError(f"--size cannot be '{size}'. Write 128, or 128x192.")
    from texsel.stimuli.display import Display
    from texsel.synth import write_stimuli

    screen: dict[str, Any] = {"mean": mean, "gamma": gamma, "aperture": aperture or None}
    screen |= {"luminances": _numbers(luminances) if luminances else None}
    screen = {name: value for name, value in screen.items() if value is not None}
    if screen and contrast is None:
        raise InputError(f"--{next(iter(screen))} is for a screen. Give --contrast too.")
    if (contrast is not None and form == "npy") or (gamma is not None and luminances):
        raise InputError("For a screen, write png or png16, and give --gamma or --luminances.")

    files = write_stimuli(
        images,
        out,
        size=(int(sides[1]), int(sides[2] or sides[1])) if sides else None,
        fit=fit,
        samples=samples,
        seed=seed,
        form=form,
        display=None if contrast is None else Display(contrast, **screen),
        without=expand_groups(without or []),
        naturalness=naturalness,
        noise_from=noise_from or usual_noise(without or [], naturalness),
        scales=scales,
        orientations=orientations,
        neighborhood=neighborhood,
        iterations=PRECISE_ITERATIONS if precise else iterations,
    )
    count, clipped = len(files) // 2, max(each.get("clipped", 0) for each in files)
    print(f"Wrote {count} {'pair' if count == 1 else 'pairs'} to {out}.")
    if clipped > 0.01:
        print(f"Up to {clipped:.0%} of an image is clipped. A lower contrast keeps its statistics.")
