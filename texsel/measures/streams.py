"""What every streamed reduction shares: signed layers, the sample of units, and input checks."""

from collections.abc import Callable
from typing import Any, Generic, Protocol, TypeVar

import numpy as np

from texsel.arrays import like, to_floats, to_numpy
from texsel.devices import portable
from texsel.errors import InputError

# Sums may be reordered so that they vectorise, but NaN and infinity must keep their meaning.
KERNEL: dict[str, Any] = {
    "cache": True,
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"reassoc", "nsz"},
}
or_on_gpu = portable(__package__)
CHUNK = 2048  # units whose running sums stay in cache while a batch passes over them


class Population(Protocol):
    def add(self, responses: np.ndarray, start: int, sign: int) -> float:
        """Reduce `max(sign * responses, 0)`, whose first row is row `start` of the stream.

        Returns the sum of `r - |r|`: zero if no response is negative, finite if all are.
        """


P = TypeVar("P", bound=Population)


class Stream(Generic[P]):
    """One layer's responses, batch by batch, as one or two non-negative populations.

    The negative half-wave starts at the first negative response. It was silent until then, so
    starting late loses nothing.
    """

    def __init__(
        self, population: Callable[[], P], sample: np.ndarray, rows: tuple[int, ...]
    ) -> None:
        self._population = population
        self.sample_elements = sample
        # In one piece: a small array kept from each batch would pin gigabytes of freed heap.
        self._sampled = np.empty((*rows, len(sample)), np.float32)
        self._rows = 0
        self.populations = [population()]

    def add(self, responses: np.ndarray) -> None:
        negativity = self.populations[0].add(responses, self._rows, 1)
        if not np.isfinite(negativity):
            raise InputError("The responses hold NaN or infinity. Check the model's weights.")
        if negativity < 0:
            if len(self.populations) == 1:
                self.populations.append(self._population())
            self.populations[1].add(responses, self._rows, -1)
        sampled = to_numpy(responses[..., like(self.sample_elements, responses)])
        self._sampled[self._rows :][: len(responses)] = sampled
        self._rows += len(responses)

    def joined(self, name: str) -> np.ndarray:
        """A per-unit array of each population, the positive half-wave first."""
        return np.concatenate([to_numpy(getattr(each, name)) for each in self.populations])

    def summed(self, name: str) -> np.ndarray:
        return np.sum([getattr(each, name) for each in self.populations], axis=0)

    def sample(self) -> np.ndarray:
        """Every response of the sampled units, rectified."""
        return half_wave(self._sampled) if len(self.populations) == 2 else self._sampled


def beside(sums: Any, responses: Any) -> Any:
    """Running sums move to the responses' device, once."""
    return like(sums, responses) if isinstance(sums, np.ndarray) else sums


def half_wave(responses: Any) -> Any:
    """Signed responses (..., units) as two rectified populations, (..., 2 * units)."""
    values = to_floats(responses)
    return like(np.concatenate([np.maximum(values, 0), np.maximum(-values, 0)], -1), responses)


def ratio(numerator: Any, denominator: Any) -> np.ndarray:
    """The quotient, with NaN where there is nothing to divide by."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(np.not_equal(denominator, 0), np.divide(numerator, denominator), np.nan)


def defined_mean(values: np.ndarray) -> float:
    """The mean of the values that are not NaN, or NaN if there are none."""
    defined = ~np.isnan(values)
    return float(ratio(values.sum(where=defined, dtype=np.float64), defined.sum()))


def as_responses(values: Any, name: str) -> np.ndarray:
    """NumPy or torch input as a checked, contiguous (images, units) array."""
    array = to_floats(values)
    if array.ndim != 2 or not array.size:
        raise InputError(
            f"{name} must be (images, units) with at least one of each, not {array.shape}."
        )
    low, high = array.min(), array.max()
    if not np.isfinite([low, high]).all():
        raise InputError(f"{name} holds NaN or infinity.")
    if low < 0:
        raise InputError(
            f"{name} holds negative values, and the measures are defined for firing rates. "
            "Split signed units in two with texsel.measures.half_wave."
        )
    return np.ascontiguousarray(array)
