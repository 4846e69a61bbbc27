"""The four kinds of response sparseness in Zhuang et al. (2017), from streamed moments."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numba import njit

from texsel.arrays import like, to_numpy
from texsel.measures.streams import CHUNK, KERNEL, Stream, as_responses, beside, or_on_gpu, ratio


@dataclass(frozen=True)
class ImageResponses:
    """What one pass over photographs leaves of a sublayer."""

    mean: np.ndarray  # (units,), over images
    sd: np.ndarray
    kurtosis: np.ndarray
    active_count: np.ndarray  # (units,), the images that drive the unit
    image_sum: np.ndarray  # (images,), over units
    image_square_sum: np.ndarray
    sample: np.ndarray  # (images, sampled units)
    sample_elements: np.ndarray  # where the sampled units lie in the flattened sublayer

    def lifetime(self) -> np.ndarray:
        """Eq. 3, 1 - E[r]^2 / E[r^2], as variance over mean square, which cannot cancel."""
        return ratio(self.sd, np.hypot(self.sd, self.mean)) ** 2

    def non_firing(self) -> np.ndarray:
        share = 1 - self.active_count.astype(self.mean.dtype) / len(self.image_sum)
        return np.where(self.active_count > 0, share, np.nan)


def population(image_sum: np.ndarray, image_square_sum: np.ndarray, units: int) -> np.ndarray:
    """Eq. 3 over units, for each image, from the sums of r and of r^2."""
    return np.maximum(1 - ratio(image_sum**2, units * image_square_sum), 0)


def lifetime_sparseness(responses: Any) -> Any:
    """1 - E[r]^2 / E[r^2] over images, for each unit of (images, units). NaN if it is silent.

    >>> lifetime_sparseness([[1, 2, 0], [0, 2, 0], [0, 2, 0], [0, 2, 0]]).round(6)
    array([0.75, 0.  ,  nan])
    """
    return like(_reduce(responses).lifetime(), responses)


def kurtosis(responses: Any) -> Any:
    """The fourth standardised moment of each unit of (images, units). NaN if it is constant."""
    return like(_reduce(responses).kurtosis, responses)


def non_firing(responses: Any) -> Any:
    """The share of images that leave each unit of (images, units) at zero. NaN if all do."""
    return like(_reduce(responses).non_firing(), responses)


def population_sparseness(responses: Any) -> Any:
    """1 - E[r]^2 / E[r^2] over units, for each image of (images, units). NaN if none responds."""
    sums = _reduce(responses)
    return like(population(sums.image_sum, sums.image_square_sum, len(sums.mean)), responses)


def _reduce(responses: Any) -> ImageResponses:
    array = as_responses(responses, "responses")
    stream = ImageStream(array.shape[1], len(array), np.arange(0))
    stream.add(array)
    return stream.result(np.float64)


@or_on_gpu
@njit(**KERNEL)
def _add_images(
    responses: np.ndarray,
    sign: float,
    origin: np.ndarray,
    powers: np.ndarray,
    active_count: np.ndarray,
    image_sum: np.ndarray,
    image_square_sum: np.ndarray,
) -> float:
    """Add (images, units) to each unit's sums of (r - origin)^1..4, and to the per-image sums."""
    negativity = 0.0
    for low in range(0, responses.shape[1], CHUNK):
        chunk = slice(low, low + CHUNK)
        first, second = powers[0, chunk], powers[1, chunk]
        third, fourth = powers[2, chunk], powers[3, chunk]
        centre, active = origin[chunk], active_count[chunk]
        for image in range(len(responses)):
            row = responses[image, chunk]
            total = squares = below = 0.0
            for unit in range(len(row)):
                raw = np.float64(row[unit])
                below += raw - abs(raw)
                response = max(sign * raw, 0.0)
                deviation = response - centre[unit]
                square = deviation * deviation
                first[unit] += deviation
                second[unit] += square
                third[unit] += square * deviation
                fourth[unit] += square * square
                active[unit] += response > 0
                total += response
                squares += response * response
            image_sum[image] += total
            image_square_sum[image] += squares
            negativity += below
    return negativity


class _Moments:
    """Power sums about each unit's first response, so that a large mean costs no precision."""

    def __init__(self, units: int, images: int) -> None:
        self.origin = np.zeros(units, np.float32)
        self.powers = np.zeros((4, units))
        self.active_count = np.zeros(units, np.int32)
        self.image_sum, self.image_square_sum = np.zeros((2, images))

    def add(self, responses: np.ndarray, start: int, sign: int) -> float:
        if start == 0:
            self.origin = (sign * responses[0]).clip(min=0)
        self.origin, self.powers, self.active_count = (
            beside(each, responses) for each in (self.origin, self.powers, self.active_count)
        )
        per_image = self.image_sum[start:], self.image_square_sum[start:]
        return _add_images(
            responses, float(sign), self.origin, self.powers, self.active_count, *per_image
        )

    def standardised(self, dtype: type) -> np.ndarray:
        """The mean, the standard deviation and the kurtosis, (3, units)."""
        m1, m2, m3, m4 = to_numpy(self.powers) / len(self.image_sum)
        variance = np.maximum(m2 - m1 * m1, 0)
        central_fourth = m4 - m1 * (4 * m3 - m1 * (6 * m2 - 3 * m1 * m1))
        mean = to_numpy(self.origin) + m1
        moments = mean, np.sqrt(variance), ratio(central_fourth, variance * variance)
        return np.array(moments, dtype)


class ImageStream(Stream[_Moments]):
    """Takes batches (images, units)."""

    def __init__(self, units: int, images: int, sample: np.ndarray) -> None:
        super().__init__(lambda: _Moments(units, images), sample, (images,))

    def result(self, dtype: type = np.float32) -> ImageResponses:
        mean, sd, fourth = np.hstack([each.standardised(dtype) for each in self.populations])
        return ImageResponses(
            mean=mean,
            sd=sd,
            kurtosis=fourth,
            active_count=self.joined("active_count").astype(np.min_scalar_type(self._rows)),
            image_sum=self.summed("image_sum"),
            image_square_sum=self.summed("image_square_sum"),
            sample=self.sample(),
            sample_elements=self.sample_elements,
        )
