"""One streamed forward pass: stimuli go in, and each sublayer's sums come out."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn

from texsel import devices
from texsel.measures.modulation import PairStream
from texsel.measures.sparseness import ImageStream
from texsel.models.activations import read
from texsel.models.folding import fold_norms, reduce_precision
from texsel.models.ladder import LadderVae
from texsel.models.layers import Sublayer
from texsel.models.presentation import Presentation
from texsel.models.stack_modules import Stack
from texsel.seeding import stream

# Values in the widest sublayer, and images. On a CPU, larger batches leave the cache.
_BATCH, _GPU_BATCH = (2**23, 32), (2**26, 256)

Results = Iterator[tuple[str, bool, dict[str, np.ndarray]]]
"""Each sublayer's name, whether it was signed, and the arrays that remain of its responses."""


def sample_units(sublayer: Sublayer, count: int, seed: int) -> np.ndarray:
    """The elements whose raw responses are kept. They do not depend on the stimuli."""
    rng = stream(seed, "unit sample", sublayer.name)
    return np.sort(rng.choice(sublayer.units, min(count, sublayer.units), replace=False))


def as_sublayers(rows: Iterable[dict[str, Any]]) -> list[Sublayer]:
    return [replace(Sublayer(**each), shape=tuple(each["shape"])) for each in rows]


def sampled_sublayers(probe: Mapping[str, Any]) -> dict[Sublayer, np.ndarray]:
    """The sublayers that a probe's parameters name, with their sampled elements."""
    sublayers = as_sublayers(probe["sublayers"])
    return {each: sample_units(each, probe["sample_units"], probe["seed"]) for each in sublayers}


def stream_result(
    name: str, ended: PairStream | ImageStream
) -> tuple[str, bool, dict[str, np.ndarray]]:
    return name, len(ended.populations) == 2, vars(ended.result())


@dataclass(frozen=True)
class Pass:
    model: nn.Module
    presentation: Presentation
    samples: Mapping[Sublayer, np.ndarray]  # the sublayers to read, with their sampled elements
    advance: Callable[[int], object] = int  # told of each batch of images
    device: torch.device = field(default_factory=lambda: torch.device("cpu"))
    thresholds: dict[Sublayer, Tensor] = field(default_factory=dict)

    @classmethod
    def of(
        cls, model: nn.Module, probe: Mapping[str, Any], advance: Callable[[int], object]
    ) -> Self:
        """The pass that a probe's parameters describe. It takes over `model`, and may alter it."""
        samples, shown = sampled_sublayers(probe), Presentation(**probe["presentation"])
        raised = as_sublayers(probe.get("threshold", {}).get("sublayers", ()))
        modules = {each.module for each in (*samples, *raised)}
        if isinstance(model, Stack):
            model.read_only(modules)
        fold_norms(model, modules)
        if shown.precision == "bfloat16":
            reduce_precision(model)
        device = torch.device("cpu") if isinstance(model, LadderVae) else devices.best_device()
        devices.keep_work_arrays_on_the_heap()
        return cls(model.to(device), shown, samples, advance, device)

    def show(
        self,
        images: Tensor,
        consume: Callable[[Sublayer, np.ndarray], None],
        only: Sequence[Sublayer] = (),
    ) -> None:
        reduced = self.presentation.precision == "bfloat16"
        with (
            torch.autocast(self.device.type, torch.bfloat16) if reduced else nullcontext(),
            torch.backends.cudnn.flags(enabled=True, deterministic=True, allow_tf32=False),
        ):
            wanted = only or list(self.samples)
            read(self.model, images.to(self.device), wanted, consume, self.thresholds)

    @property
    def batch_size(self) -> int:
        widest = max(16 * self.presentation.input_size**2, *(each.units for each in self.samples))
        values, most = _BATCH if self.device.type == "cpu" else _GPU_BATCH
        return int(np.clip(values // widest, 2, most))

    def pairs(
        self, families: Iterable[tuple[np.ndarray, np.ndarray]], sizes: Sequence[int]
    ) -> Results:
        """Show each family's (cm, sm) images. The arrays are those of `PairResponses`."""
        streams = {s: PairStream(s.units, sizes, sample) for s, sample in self.samples.items()}
        step = self.batch_size // 2

        def consume(sublayer: Sublayer, responses: np.ndarray) -> None:
            streams[sublayer].add(responses.reshape(-1, 2, sublayer.units))

        batches = (
            np.stack([cm[start : start + step], sm[start : start + step]], axis=1)
            for cm, sm in families
            for start in range(0, len(cm), step)
        )
        for pairs in batches:
            images = self.presentation.textures(pairs.reshape(-1, *pairs.shape[2:]))
            self.show(images, consume)
            self.advance(len(images))
        return self._results(streams)

    def photographs(self, files: Iterator[tuple[bytes, str]], count: int) -> Results:
        """Show `count` named image files. The arrays are those of `ImageResponses`."""
        streams = {s: ImageStream(s.units, count, sample) for s, sample in self.samples.items()}
        while batch := list(islice(files, self.batch_size)):
            images = self.presentation.photographs(batch)
            self.show(images, lambda s, rows: streams[s].add(rows))
            self.advance(len(images))
        return self._results(streams)

    def _results(
        self, streams: dict[Sublayer, PairStream] | dict[Sublayer, ImageStream]
    ) -> Results:
        """One at a time, each freeing its running sums."""
        for sublayer in self.samples:
            yield stream_result(sublayer.name, streams.pop(sublayer))
