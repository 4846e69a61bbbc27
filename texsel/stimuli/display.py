"""Stimuli for a screen: mean and contrast in luminance, an aperture, and the screen's curve."""

from dataclasses import dataclass

import numpy as np

from texsel.errors import InputError

_TAPER = 0.25  # of the aperture's radius
_ROUNDS = 50


def raised_cosine(height: int, width: int) -> np.ndarray:
    """A disc that fills the shorter side, and fades over the outer quarter of its radius."""
    radius = min(height, width) / 2
    y, x = ((np.arange(side) + 0.5 - side / 2) / radius for side in (height, width))
    fading = ((np.hypot(y[:, None], x) - (1 - _TAPER)) / _TAPER).clip(0, 1)
    return (1 + np.cos(np.pi * fading)) / 2


@dataclass(frozen=True)
class Shown:
    levels: np.ndarray  # integers
    mean: float  # of the luminance that they give, as a share of white's
    contrast: float
    clipped: float  # the share of the pixels that would have been darker than black, or too bright


@dataclass(frozen=True)
class Display:
    contrast: float  # RMS: the luminance's SD over its mean
    mean: float = 0.5  # as a share of white's luminance
    aperture: bool = False
    gamma: float = 1
    luminances: tuple[float, ...] = ()  # measured at evenly spaced levels, in place of `gamma`

    def __post_init__(self) -> None:
        if self.luminances:
            steps = np.diff([0, *self.luminances])
            rising = steps[0] >= 0 and (steps[1:] > 0).all() and np.isfinite(steps).all()
            if len(steps) < 3 or not rising:
                raise InputError("Give three or more rising luminances, from black to white.")
        elif not 0.1 <= self.gamma <= 10:
            raise InputError("A gamma is 0.1 to 10.")
        if not (self.curve(8)[0] < self.mean < 1 and 0 < self.contrast <= 1):
            raise InputError("The mean lies between black and 1, and the contrast between 0 and 1.")

    def curve(self, bits: int) -> np.ndarray:
        """Each level's luminance, as a share of white's."""
        levels = np.linspace(0, 1, 2**bits)
        if not self.luminances:
            return levels**self.gamma
        from scipy.interpolate import PchipInterpolator

        measured = np.linspace(0, 1, len(self.luminances)), self.luminances
        return PchipInterpolator(*measured)(levels) / self.luminances[-1]

    def show(self, image: np.ndarray, bits: int) -> Shown:
        """Gain and offset are set after clipping, so that every image ends with the same two."""
        curve = self.curve(bits)
        window = raised_cosine(*image.shape) if self.aperture else np.ones(image.shape)

        def measured(luminance: np.ndarray) -> tuple[float, float]:
            away = luminance - self.mean
            spread = np.linalg.norm(away) / np.linalg.norm(window)
            return away.sum() / window.sum(), float(spread) / self.mean

        wanted = (image - image.mean()) / image.std(dtype=float) * self.contrast * self.mean
        for _ in range(_ROUNDS):
            luminance = self.mean + window * wanted.clip(curve[0] - self.mean, 1 - self.mean)
            offset, contrast = measured(luminance)
            wanted = (wanted - offset) * self.contrast / contrast
        if abs(contrast / self.contrast - 1) > 1e-3 or abs(offset) > 1e-3:
            raise InputError(f"it cannot have a contrast of {self.contrast}. Ask for less.")
        levels = np.searchsorted((curve[1:] + curve[:-1]) / 2, luminance).astype(f"uint{bits}")
        offset, contrast = measured(curve[levels])
        outside = (self.mean + wanted < curve[0]) | (self.mean + wanted > 1)
        return Shown(levels, self.mean + offset, contrast, np.average(outside, weights=window))
