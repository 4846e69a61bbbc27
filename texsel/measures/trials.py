"""One pass over textures that keeps each response of the sampled units, with their trials."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

import numpy as np
import torch
from torch import Tensor

from texsel.arrays import like, to_numpy
from texsel.errors import InputError
from texsel.measures.populations import TrialResponses
from texsel.measures.probing import Pass, Results
from texsel.models.ladder import LadderVae
from texsel.models.layers import Sublayer
from texsel.seeding import seeded_torch, stream


def show_textures(
    forward: Pass,
    families: Iterable[np.ndarray],
    sizes: Sequence[int],
    views: int,
    trials: int,
    seed: int,
) -> Results:
    """Each family's images. A model that takes patches sees `views` of each, from random places."""
    rng, step = stream(seed, "views"), max(1, forward.batch_size // views)
    batches = (
        forward.presentation.textures(images[start : start + step], rng, views)
        for images in families
        for start in range(0, len(images), step)
    )
    return _record(forward, batches, sizes, views, trials, seed)


def show_classes(
    forward: Pass, files: Iterator[tuple[bytes, str]], sizes: Sequence[int], trials: int, seed: int
) -> Results:
    """Labelled photographs, in order of label. A class stands for a family."""
    batches = iter(lambda: list(islice(files, forward.batch_size)), [])
    return _record(forward, map(forward.presentation.photographs, batches), sizes, 1, trials, seed)


def _record(
    forward: Pass,
    batches: Iterable[Tensor],
    sizes: Sequence[int],
    views: int,
    trials: int,
    seed: int,
) -> Results:
    model, samples, rows = forward.model, forward.samples, sum(sizes) * views
    means = {each: np.empty((rows, len(units)), np.float32) for each, units in samples.items()}
    sampled = model.default_layers if isinstance(model, LadderVae) else []
    drawn: dict[Sublayer, list[np.ndarray]] = {each: [] for each in samples if each.name in sampled}
    done = 0

    def keep(sublayer: Sublayer, responses: np.ndarray) -> None:
        units = like(samples[sublayer], responses)
        means[sublayer][done:][: len(responses)] = to_numpy(responses[:, units])

    with seeded_torch(seed, "trials"), torch.no_grad():
        for images in batches:
            forward.show(images, keep)
            if isinstance(model, LadderVae):
                posterior = model.trials(images, trials)
                for each, kept in drawn.items():
                    kept.append(posterior[each.name][..., samples[each]].numpy())
            done += len(images)
            forward.advance(len(images) // views)
    for each, units in samples.items():
        own = (
            np.concatenate(drawn[each]).reshape(-1, views, trials, len(units))
            if each in drawn
            else None
        )
        mean = means[each].reshape(-1, views, len(units))
        yield stored(
            each.name, TrialResponses(mean, np.array(sizes), units, np.array([each.units]), own)
        )


def stored(name: str, responses: TrialResponses) -> tuple[str, bool, dict[str, np.ndarray]]:
    if not np.isfinite(responses.mean).all():
        raise InputError("The responses hold NaN or infinity. Check the model's weights.")
    arrays = {key: value for key, value in vars(responses).items() if value is not None}
    return name, bool(responses.mean.min() < 0), arrays
