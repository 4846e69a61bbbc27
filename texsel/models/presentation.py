"""How stimuli are shown to a network."""

from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from torch import Tensor


@dataclass(frozen=True)
class Presentation:
    input_size: int  # pixels on a side
    mean: tuple[float, ...]  # per channel, on the 0-1 scale
    sd: tuple[float, ...]
    crop_fraction: float  # of a photograph's short side
    interpolation: str
    stimulus_size: int | None = None  # of a texture, if it does not fill the input
    aperture: bool = False
    equalise: bool = False  # the contrast of each texture, or of each patch
    patches: bool = False  # the input is a whitened patch of the stimulus
    precision: str = "float32"  # of the network's products

    @property
    def input_shape(self) -> tuple[int, int, int]:
        return len(self.mean), self.input_size, self.input_size

    def parameters(self) -> dict[str, Any]:
        """Without the options that are off, which have no part in an id."""
        values = {field.name: (getattr(self, field.name), field.default) for field in fields(self)}
        return {name: value for name, (value, default) in values.items() if value != default}

    def textures(
        self, images: np.ndarray, rng: np.random.Generator | None = None, views: int = 1
    ) -> "Tensor":
        """Grey stimuli (n, height, width) on the 0-255 scale as network input."""
        from texsel.models import inputs

        return inputs.textures(self, images, rng, views)

    def photographs(self, files: list[tuple[bytes, str]]) -> "Tensor":
        """Image files, with their names, as network input with the model's own preprocessing."""
        from texsel.models import inputs

        return inputs.photographs(self, files)
