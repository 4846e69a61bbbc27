"""A first experiment for the images in a folder."""

import json
import re
from pathlib import Path

from texsel.errors import InputError
from texsel.spec.json_schema import experiment_schema
from texsel.stimuli.sources import OUTPUT_MARKER, SUFFIXES

_PHOTOGRAPHS = re.compile("photo|scenes|imagenet|^natural(.?images)?$")
_SCHEMA = "experiment.schema.json"
_EXPERIMENT = """\
# yaml-language-server: $schema={schema}
name: {name}
images:
  textures: {{path: {textures}{families}}}{advice}
{photos}  photos: {{path: {photographs}}}
stimuli:
  pairs: {{use: texture_pairs, images: textures, size: 128{samples}}}
{photos}  natural: {{use: photographs, images: photos}}
models:
  resnet: {{use: timm, name: resnet18.a1_in1k, weights: $weights}}
sweep:
  weights: [pretrained, random]
measure:
  modulation: {{stimuli: pairs}}
{photos}  sparseness: {{stimuli: natural}}
"""


def _has_images(folder: Path) -> bool:
    return any(each.suffix.lower() in SUFFIXES for each in folder.glob("[!.]*"))


def _folders(folder: Path) -> list[Path]:
    found = (each for each in folder.glob("[!._]*") if each.is_dir())
    return sorted(each for each in found if not (each / OUTPUT_MARKER).exists())


def _find(folder: Path) -> tuple[Path | None, Path | None]:
    """The textures and the photographs, by their names and their layout."""
    sets = [
        f for f in _folders(folder) if any(map(_has_images, [f, *f.glob("*/"), *f.glob("*/*/")]))
    ]
    photographs = next((each for each in sets if _is_photographs(each)), None)
    others = [each for each in sets if each != photographs]
    nested = [each for each in others if not _has_images(each)]
    if not others:
        return folder if _has_images(folder) else None, photographs
    if len(sets) == len(nested) == 1 and any(map(_is_photographs, _folders(nested[0]))):
        return _find(nested[0])  # a folder of data
    for chosen in others, [each for each in others if "textur" in each.name.lower()], nested:
        if len(chosen) == 1:
            return chosen[0], photographs
    if not (nested or photographs):
        return folder, None  # its folders are the families
    raise InputError(
        f"It is unclear which of {', '.join(each.name for each in others[:8])} holds the textures. "
        "Put one folder for each family into a folder 'textures', and photographs into 'photos'."
    )


def _is_photographs(folder: Path) -> bool:
    return bool(_PHOTOGRAPHS.search(name := folder.name.lower())) and "textur" not in name


def write_starter(folder: Path) -> Path:
    """Also writes the JSON Schema beside it, for editors."""
    if (file := folder / "experiment.yaml").exists():
        raise InputError(f"{file} exists. Rename it, or name another folder.")
    folder.mkdir(parents=True, exist_ok=True)
    textures, photographs = _find(folder)
    flat = textures is not None and _has_images(textures)

    def quoted(path: Path | None, otherwise: str) -> str:
        return json.dumps(str(path.relative_to(folder)) if path else otherwise, ensure_ascii=False)

    text = _EXPERIMENT.format(
        schema=_SCHEMA,
        name=json.dumps(folder.resolve().name or "first-look", ensure_ascii=False),
        textures=quoted(textures, "textures"),
        families=", families: files" if flat else "",
        samples=", samples: 8" if flat else "",
        advice="" if textures else "  # make this folder, with a sub-folder for each family",
        photographs=quoted(photographs, "photos"),
        photos="" if photographs else "#",
    )
    (folder / _SCHEMA).write_text(experiment_schema(), encoding="utf-8")
    file.write_text(text, encoding="utf-8")
    return file
