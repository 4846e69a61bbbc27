"""A layer as a recording: a sample of its responsive units, with trials."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from texsel.seeding import stream


@dataclass(frozen=True)
class TrialResponses:
    """What one pass over textures leaves of a sublayer's sampled units.

    A view is one patch of a stimulus. A model that sees the whole stimulus has one.
    """

    mean: np.ndarray  # (stimuli, views, units)
    family_sizes: np.ndarray
    sample_elements: np.ndarray
    elements: np.ndarray  # (1,), how many the sublayer has
    trials: np.ndarray | None = None  # (stimuli, views, trials, units), its own; NaN if missing


class Population:
    """Its trials are the model's own, or else come from the noise model.

    There, a rate is scaled to a mean of `spikes` over the stimuli, and is Poisson. A signed unit
    is standardised, and gets Gaussian noise of variance 1 / `spikes`.
    """

    def __init__(
        self, sublayers: Sequence[TrialResponses], spikes: float, trials: int, seed: int
    ) -> None:
        sampled = [len(each.sample_elements) for each in sublayers]
        chosen = in_proportion(sampled, [each.elements[0] for each in sublayers], seed)
        parts = list(zip(sublayers, chosen, strict=True))
        mean = np.concatenate([each.mean[..., units] for each, units in parts], axis=-1)
        varies = np.ptp(mean, axis=(0, 1)) > 0
        self.mean, self._spikes = mean[..., varies].astype(float), spikes
        self.signed = np.concatenate([np.full(len(u), e.mean.min() < 0) for e, u in parts])[varies]
        self.families = np.repeat(np.arange(len(sizes := sublayers[0].family_sizes)), sizes)
        own = [each.trials[..., units] for each, units in parts if each.trials is not None]
        self._trials = np.concatenate(own, axis=-1)[..., varies] if len(own) == len(parts) else None
        self.trial_count = trials if self._trials is None else self._trials.shape[2]
        level, spread = self.mean.mean(axis=(0, 1)), self.mean.std(axis=(0, 1))
        self._scaled = (self.mean - level * self.signed) / np.where(
            self.signed, spread, level / spikes
        )

    def trials(
        self, stimuli: np.ndarray, units: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        """(stimuli, views, trials, units)."""
        if self._trials is not None:
            return self._trials[stimuli][..., units].astype(float)
        means, signed = self._scaled[stimuli][:, :, None, units], self.signed[units]
        trials = np.repeat(means, self.trial_count, axis=2)
        trials[..., signed] = rng.normal(trials[..., signed], self._spikes**-0.5)
        trials[..., ~signed] = rng.poisson(trials[..., ~signed])
        return trials

    def points(self, units: np.ndarray) -> np.ndarray:
        """(stimuli, views, units) without noise, on a scale on which the noise would be even."""
        if self._trials is not None:
            return self.mean[..., units]
        scaled = self._scaled[..., units]
        return np.where(self.signed[units], scaled * self._spikes**0.5, 2 * np.abs(scaled) ** 0.5)


def in_proportion(sampled: Sequence[int], sizes: Sequence[int], seed: int) -> list[np.ndarray]:
    """As many of the sampled units as keep each sublayer at its share of the layer."""
    density, rng = np.divide(sampled, sizes).min(), stream(seed, "pooling")
    return [
        np.sort(rng.permutation(count)[: round(density * size)])
        for count, size in zip(sampled, sizes, strict=True)
    ]
