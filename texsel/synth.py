"""Stimuli as files, with no database."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import count, groupby, islice
from pathlib import Path, PurePath
from typing import Any

import numpy as np
from PIL import Image

from texsel import progress
from texsel.errors import InputError
from texsel.report.tabular import save_records
from texsel.spec.spike_files import read_manifest, read_records
from texsel.stimuli.display import Display
from texsel.stimuli.geometry import check_geometry
from texsel.stimuli.images import Fit, read_pixels, read_texture
from texsel.stimuli.pairs import quantize_pair, texture_pairs
from texsel.stimuli.sources import SUFFIXES, make_output_folder, open_images, pair_name

MAX_SIDE = 2048
_PAIRS_AT_ONCE = 32


@dataclass(frozen=True)
class _Original:
    path: Path
    shown: str
    name: PurePath  # within its set
    size: tuple[int, int]


def write_stimuli(
    sources: Sequence[Path],
    out: Path,
    *,
    size: tuple[int, int] | None,
    fit: Fit,
    samples: int,
    seed: int,
    form: str,
    display: Display | None = None,
    **model: Any,
) -> list[dict[str, Any]]:
    """Write `samples` pairs for each image, their errors and a manifest. Returns its new rows."""
    with ExitStack() as cleanup:
        originals = _checked(list(_find(sources, cleanup)), size, fit, model)
        make_output_folder(out)
        listing, record = out / f"manifest-seed{seed}.csv", out / f"errors-seed{seed}.csv"
        earlier = read_manifest(listing) if listing.exists() else []
        recorded = read_records(record, "pair", "original") if record.exists() else []
        records: dict[str, dict[str, Any]] = {row["pair"]: row for row in recorded}
        manifest: list[dict[str, Any]] = []
        with progress.bar("Synthesis", len(originals) * samples, "pair") as bar:
            for batch in _batches(originals, max(1, _PAIRS_AT_ONCE // samples)):
                images = np.stack([read_texture(o.path, o.shown, o.size, fit) for o in batch])
                pairs = texture_pairs(images, [o.shown for o in batch], samples, seed, **model)
                for i, source in enumerate(pairs.source):
                    stem = pair_name(batch[source].name, seed, i % samples)
                    try:
                        files = list(_save(out, stem, (pairs.cm[i], pairs.sm[i]), form, display))
                    except InputError as error:
                        raise InputError(f"{batch[source].shown}: {error}") from None
                    family = batch[source].name.parent.name or batch[source].name.stem
                    manifest += [{"family": family} | each for each in files]
                    errors = {group: float(each[i]) for group, each in pairs.errors.items()}
                    records[stem] = {"pair": stem, "original": batch[source].shown} | errors
                bar.update(len(pairs.source))
    save_records(record, list(records.values()))
    save_records(listing, _numbered(earlier, manifest))
    return manifest


def _numbered(earlier: list[dict[str, Any]], new: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """A rig may have logged the earlier numbers, so each stays with its file."""
    rows = {row["stimulus"]: row for row in earlier}
    unused = count(
        1 + max((int(r["number"]) for r in earlier if r["number"].isdecimal()), default=0)
    )
    for row in new:
        known = rows.get(row["stimulus"])
        rows[row["stimulus"]] = {"number": known["number"] if known else next(unused)} | row
    return list(rows.values())


def _find(sources: Sequence[Path], cleanup: ExitStack) -> Iterator[tuple[Path, str, PurePath]]:
    for source in sources:
        if source.suffix.lower() in SUFFIXES and source.is_file():
            yield source, str(source), PurePath(source.name)
        else:
            for file in cleanup.enter_context(open_images(source)).files:
                yield file.path, file.shown, file.name


def _checked(
    found: list[tuple[Path, str, PurePath]], size: tuple[int, int] | None, fit: Fit, model: Any
) -> list[_Original]:
    """Every original, decoded once beforehand so that a bad file stops the run at its start."""
    originals: dict[PurePath, _Original] = {}
    for path, shown, name in found:
        height, width = size or read_pixels(path, shown).shape[:2]
        try:
            if max(height, width) > MAX_SIDE:
                raise InputError(f"{height}x{width} is over the limit of {MAX_SIDE} on a side.")
            check_geometry(
                height, width, model["scales"], model["orientations"], model["neighborhood"]
            )
        except InputError as error:
            raise InputError(f"{shown}: {error} The option is --size.") from None
        read_texture(path, shown, (height, width), fit)
        if (stem := name.with_suffix("")) in originals:
            raise InputError(
                f"{originals[stem].shown} and {shown} would write to the same files. Rename one."
            )
        originals[stem] = _Original(path, shown, name, (height, width))
    return sorted(originals.values(), key=lambda original: original.size)


def _batches(originals: list[_Original], most: int) -> Iterator[list[_Original]]:
    for _, alike in groupby(originals, key=lambda original: original.size):
        while batch := list(islice(alike, most)):
            yield batch


def _save(
    out: Path, stem: str, pair: tuple[np.ndarray, np.ndarray], form: str, display: Display | None
) -> Iterator[dict[str, Any]]:
    """Yields each file's row of the manifest."""
    (out / stem).parent.mkdir(parents=True, exist_ok=True)
    bits = 16 if form == "png16" else 8
    rows: list[dict[str, Any]] = [{}, {}]
    if display:
        rows = [vars(display.show(image, bits)) for image in pair]
        pair = rows[0].pop("levels"), rows[1].pop("levels")
    elif form != "npy":
        pair = quantize_pair(*pair, bits)
    for kind, image, row in zip(("cm", "sm"), pair, rows, strict=True):
        name = f"{stem}-{kind}.{form[:3]}"
        np.save(out / name, image) if form == "npy" else Image.fromarray(image).save(out / name)
        yield {"kind": kind, "stimulus": name} | row
