"""The experiment language. These classes give validation, defaults, the JSON Schema and docs."""

from typing import Annotated, Any, Literal

from pydantic import Field

from texsel.spec.fields import (
    Count,
    Draws,
    FilePath,
    LayerName,
    Modules,
    Name,
    Section,
    Seed,
    Side,
    Size,
    Small,
)
from texsel.stimuli.geometry import DEFAULT_ITERATIONS

SAMPLE_UNITS = 1000


class Images(Section):
    """A folder, or a zip or tar archive, of images."""

    path: FilePath
    """Relative to the experiment file."""
    families: Literal["folders", "files"] = "folders"
    """What makes a texture family: each sub-folder, or each image."""


class NoisePairs(Section):
    """The null control: two independent spectrally matched images from each original."""

    use: Literal["noise_pairs"]
    images: Name
    """The name of a set under `images`."""
    size: Size = (128, 128)
    """Pixels on a side, or `[height, width]`."""
    fit: Literal["squash", "crop"] = "squash"
    """Resize the whole original, as the paper does, or its central part of the right shape."""
    per_family: Count | None = None
    """How many originals to draw from each family. Default: all."""
    samples: Count = 1
    """Pairs made from each original."""
    seed: Seed = 0
    """Chooses the originals, and seeds the noise."""


class TexturePairs(NoisePairs):
    """A synthesised texture (CM) and spectrally matched noise (SM) from each original."""

    use: Literal["texture_pairs"]  # type: ignore[assignment]
    scales: Small = 4
    """Scales of the steerable pyramid."""
    orientations: Small = 4
    """Orientations at each scale."""
    neighborhood: Small = 7
    """Side of the window of autocorrelations; odd."""
    iterations: Count = DEFAULT_ITERATIONS
    """Rounds of synthesis."""


class Photographs(Section):
    """Natural images, shown with each model's own preprocessing."""

    use: Literal["photographs"]
    images: Name
    """The name of a set under `images`."""
    count: Count | None = None
    """How many to draw. Default: all."""
    seed: Seed = 0
    """Chooses the photographs."""


class Network(Section):
    """A network from timm or torchvision."""

    use: Literal["timm", "torchvision"]
    name: Name
    """The library's name for it, such as `resnet18.a1_in1k` or `vgg19`."""
    weights: FilePath = "pretrained"
    """`pretrained`, `random`, or a safetensors or PyTorch file, relative to the experiment file."""
    seed: Seed = 0
    """Seeds random weights, and is otherwise ignored."""
    classes: Count | None = None
    """The classifier's width, for weights that were trained on other classes."""
    input_size: Side | None = None
    """Pixels on a side of the input. Default: the size that the network was trained at."""
    layers: Modules | Annotated[dict[LayerName, Modules], Field(min_length=1)] | None = None
    """Modules to read, or a mapping from a layer's name to the modules that it pools."""


class Sparseness(Section):
    """Lifetime, kurtosis, non-firing and population sparseness."""

    stimuli: Name
    """The name of a set of photographs under `stimuli`."""


class Modulation(Section):
    """The modulation index and its tests."""

    stimuli: Name
    """The name of a set of pairs under `stimuli`."""
    sample_units: Count = SAMPLE_UNITS
    """Units per sublayer that the randomization test and the bootstrap use."""
    shuffles: Count = 10_000
    """Label shuffles in the randomization test."""
    bootstrap_draws: Draws = 2000
    """Resamplings of the families behind each interval."""
    seed: Seed = 0
    """Seeds the sample of units and every test."""


class Measure(Section):
    """What to measure in every model. Give one or both."""

    modulation: Modulation | None = None
    sparseness: Sparseness | None = None


Stimuli = Annotated[TexturePairs | NoisePairs | Photographs, Field(discriminator="use")]


class Experiment(Section):
    """A texsel experiment."""

    name: Name
    """Submitting a changed file under the same name makes a new revision."""
    images: Annotated[dict[Name, Images], Field(min_length=1)]
    """Named sets of source images."""
    stimuli: Annotated[dict[Name, Stimuli], Field(min_length=1)]
    """Named sets of stimuli."""
    models: Annotated[dict[Name, Network], Field(min_length=1)]
    """Named models."""
    sweep: dict[str, Any] | None = None
    """Variables and their lists of values. `$variable` takes each in turn."""
    measure: Measure
    """What to measure in every model."""
