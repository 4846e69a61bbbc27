"""A small, real experiment on the freely licensed images that scikit-image ships."""

import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image
from skimage import data

TEXTURES = "brick", "grass", "gravel"
PHOTOGRAPHS = "camera", "chelsea", "coffee"
TILE = 256

_EXPERIMENT = """\
# The images are tiles of CC0 textures and photographs that ship with scikit-image.
name: demo
images:
  textures: {{path: textures}}
  photos: {{path: photographs}}
stimuli:
  pairs: {{use: texture_pairs, images: textures, size: 128, samples: 8}}
  natural: {{use: photographs, images: photos}}
models:
  resnet18: {{use: timm, name: resnet18.a1_in1k, weights: $weights}}
sweep:
  weights: [{trained}, random]
measure:
  modulation: {{stimuli: pairs}}
  sparseness: {{stimuli: natural}}
"""


def _tiles(image: np.ndarray, per_side: int) -> Iterator[np.ndarray]:
    """Squares on an even grid, from edge to edge."""
    tops, lefts = (np.linspace(0, side - TILE, per_side).astype(int) for side in image.shape[:2])
    return (image[top : top + TILE, left : left + TILE] for top in tops for left in lefts)


def write_demo(folder: Path, weights: Path | None) -> Path:
    """Write the images and the experiment file, and return the file."""
    sets = {"textures": (TEXTURES, 2), "photographs": (PHOTOGRAPHS, 5)}
    for kind, (names, per_side) in sets.items():
        for name in names:
            (folder / kind / name).mkdir(parents=True, exist_ok=True)
            for number, tile in enumerate(_tiles(getattr(data, name)(), per_side), 1):
                path = folder / kind / name / f"{name}-{number:02}.png"
                Image.fromarray(tile).save(path, compress_level=1)
    trained = json.dumps(str(weights.resolve()), ensure_ascii=False) if weights else "pretrained"
    text = _EXPERIMENT.format(trained=trained)
    file = folder / "demo.yaml"
    # People edit the demo to learn the language. Their version is set aside, never overwritten.
    if file.exists() and file.read_bytes() != text.encode():
        spare = (folder / f"demo-{n}.yaml" for n in range(1, len(list(folder.iterdir())) + 1))
        file.rename(next(path for path in spare if not path.exists()))
    file.write_bytes(text.encode())
    return file
