"""Small and large inputs, on every core. The ratios compare with ten runs of a tenth."""

import threading
from collections.abc import Iterator
from functools import partial

import numpy as np
import psutil

import texsel
from benchmarks.timing import Inputs, row, seconds
from texsel.measures import lifetime_sparseness, modulation_index


def measures() -> Iterator[str]:
    cm, sm = np.random.default_rng(0).random((2, 200, 200_000), np.float32)
    for function, arrays in (modulation_index, (cm, sm)), (lifetime_sparseness, (cm,)):
        few = seconds(partial(function, *(each[:, :20_000].copy() for each in arrays)), 3)
        what = f"`{function.__name__}`, 200 x 200,000"
        yield row(what, seconds(partial(function, *arrays), 2), "ten tenths of the units", 10 * few)


def _populate(inputs: Inputs, photographs: int, seeds: range) -> tuple[float, int]:
    """The time, and the peak memory in MiB."""
    model = {"use": "timm", "name": "resnet18", "weights": "random", "input_size": 64}
    file = inputs.experiment(
        "growth",
        stimuli={"few": {"use": "photographs", "images": "imagenet_sample", "count": photographs}},
        models={"net": model | {"seed": "$seed"}},
        sweep={"seed": list(seeds)},
        measure={"sparseness": {"stimuli": "few"}},
    )
    plan, process, done = texsel.submit(file), psutil.Process(), threading.Event()
    sizes = [process.memory_info().rss]

    def watch() -> None:
        while not done.wait(0.02):
            sizes.append(process.memory_info().rss)

    threading.Thread(target=watch).start()
    time = seconds(lambda: texsel.populate(plan))
    done.set()
    return time, max(sizes) >> 20


def rows(inputs: Inputs) -> Iterator[str]:
    yield from measures()
    texsel.connect()
    _populate(inputs, 10, range(1))
    small, least = _populate(inputs, 100, range(1, 2))
    for what, photographs, seeds in ("images", 1000, range(2, 3)), ("arms", 100, range(3, 13)):
        time, most = _populate(inputs, photographs, seeds)
        note = f"Peak memory {most:,} MiB against {least:,}"
        yield row(f"`populate()`, ten times the {what}", time, "ten small runs", 10 * small, note)
