"""Small images and experiments for the tests."""

import os
import subprocess
import sys

import numpy as np
import yaml
from PIL import Image
from skimage import data

TEXTURES = "brick", "grass", "gravel"


def tile(name, index, side=48):
    top, left = divmod(index, 8)
    return getattr(data, name)()[60 * top : 60 * top + side, 60 * left : 60 * left + side]


def write_image(path, pixels, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path, **options)
    return path


def write_images(folder, per_family=3):
    for name in TEXTURES:
        for i in range(per_family):
            write_image(folder / "textures" / name / f"{name}{i}.png", tile(name, i))
    for i in range(12):
        write_image(folder / "photos" / f"photo{i}.png", tile("astronaut", 5 * i))


def experiment(**changes):
    """A complete experiment that takes about a second. `a__b=value` sets the key `a.b`."""
    spec = {
        "name": "tiny",
        "images": {"textures": {"path": "textures"}, "photos": {"path": "photos"}},
        "stimuli": {
            "pairs": {"use": "texture_pairs", "images": "textures", "size": 32, "scales": 2}
            | {"neighborhood": 3, "iterations": 3},
            "natural": {"use": "photographs", "images": "photos"},
        },
        "models": {
            "net": {"use": "timm", "name": "test_resnet", "weights": "random", "input_size": 32}
            | {"layers": ["act1", "layer2"]}
        },
        "measure": {
            "modulation": {"stimuli": "pairs", "shuffles": 200, "bootstrap_draws": 100},
            "sparseness": {"stimuli": "natural"},
        },
    }
    for path, value in changes.items():
        *parents, key = path.split("__")
        section = spec
        for parent in parents:
            section = section[parent]
        if value is None:
            del section[key]
        else:
            section[key] = value
    return spec


def write_experiment(folder, file="experiment.yaml", **changes):
    path = folder / file
    path.write_text(yaml.safe_dump(experiment(**changes), sort_keys=False), encoding="utf-8")
    return path


def sparse_responses(seed, *shape, silent=0.6):
    rng = np.random.default_rng(seed)
    responses = rng.gamma(1.0, size=shape) * (rng.random(shape) > silent)
    responses[..., ::7] = 0
    return responses.astype(np.float32)


def python(code, *arguments, prefix=(), **environment):
    """Start another Python process. Its threads are few, since several may run at once."""
    return subprocess.Popen(
        [*prefix, sys.executable, "-c", code, *map(str, arguments)],
        env=os.environ | {"OMP_NUM_THREADS": "1"} | environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def output(process):
    stdout, stderr = process.communicate(timeout=300)
    assert process.returncode == 0, stderr
    return stdout


CLI = "from texsel.cli import main; main()"


def stored_file(lab, sha256):
    return lab.address.store / sha256[:2] / sha256
