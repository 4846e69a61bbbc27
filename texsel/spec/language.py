"""The experiment language. These classes give validation, defaults, the JSON Schema and docs."""

from typing import Annotated, Any, Literal

from pydantic import Field

from texsel.spec.analysis_language import AnyAnalysis, Claim
from texsel.spec.coding_language import Coding
from texsel.spec.fields import (
    SAMPLE_UNITS,
    SHUFFLES,
    Count,
    Draws,
    FilePath,
    Groups,
    Iterations,
    Name,
    Rate,
    RootName,
    Section,
    Seed,
    Side,
    Size,
    Small,
    whole,
)
from texsel.spec.model_language import AnyModel
from texsel.spec.plugin_language import Plugged, or_plugin
from texsel.stimuli.geometry import DEFAULT_ITERATIONS, expand_groups, usual_noise
from texsel.stimuli.public_sets import PublicSet


class Images(Section):
    """A folder, a zip, tar or `.npz` archive, or a public set of images. Give `path` or `use`."""

    path: FilePath | None = None
    """Relative to the experiment file."""
    use: PublicSet | None = None
    """A set to download once: `uiuc`, `van_hateren`, or `imagenette` (also `_320`, `_160`)."""
    root: RootName | None = None
    """Leave its labelled photographs where they are. Workers elsewhere set `TEXSEL_ROOT_NAME`."""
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
    iterations: Iterations = DEFAULT_ITERATIONS
    """Rounds of synthesis. `precise` is 300."""
    without: Groups = []  # noqa: RUF012
    """Groups of statistics to leave out. `energy` and `linear` stand for all of their kind."""
    naturalness: Annotated[Rate, Field(le=1)] = 1
    """How far the statistics lie from those of the noise (0) towards the texture's (1)."""
    noise_from: Literal["original", "synthesis"] | None = None
    """Whose spectrum the noise has. Default: the original's, unless those two keys alter it."""

    @property
    def matches_synthesis(self) -> bool:
        return (self.noise_from or usual_noise(self.without, self.naturalness)) == "synthesis"

    @property
    def left_out(self) -> list[str]:
        return expand_groups(self.without)


class PluginPairs(NoisePairs, Plugged):
    """Pairs from a function of yours, which gets each original."""

    use: Literal["plugin"]  # type: ignore[assignment]


class Photographs(Section):
    """Natural images, shown with each model's own preprocessing."""

    use: Literal["photographs"]
    images: Name
    """The name of a set under `images`."""
    count: Count | None = None
    """How many to draw. Default: all."""
    seed: Seed = 0
    """Chooses the photographs."""


class LabelledPhotographs(Section):
    """Training images. A sub-folder is a class, and `train/` and `val/` are kept apart."""

    use: Literal["labelled_photographs"]
    images: Name
    """The name of a set under `images`."""
    per_class: Count | None = None
    """The most images to draw from each class. Default: all."""
    held_out: Annotated[float, Field(ge=0, le=0.9)] = 0.1
    """The share of each class that tests the model, unless there is a `val/` folder."""
    seed: Seed = 0
    """Chooses the images, and those that are held out."""


class WhitenedPatches(Section):
    """Training patches for a ladder VAE. Give `images` or `pairs`."""

    use: Literal["whitened_patches"]
    images: Name | None = None
    """The name of a set under `images`, whose log luminance is used."""
    pairs: Name | None = None
    """The name of a set of pairs, whose textures are used."""
    size: Annotated[Side, Field(le=128)] = 16
    """Pixels on a side."""
    count: Annotated[int, *whole(16, 2**22)] = 100_000
    """How many patches, with those that are held out."""
    photographs: Count | None = None
    """How many of the images to draw. Default: all."""
    seed: Seed = 0
    """Chooses the images and the places."""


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
    shuffles: Count = SHUFFLES
    """Label shuffles in the randomization test."""
    bootstrap_draws: Draws = 2000
    """Resamplings of the families behind each interval."""
    seed: Seed = 0
    """Seeds the sample of units and every test."""


class OwnMeasure(Section):
    """A function of yours, which gets the responses of each layer's sample of units."""

    use: Name
    """`module:function`, or the short name of an installed plugin."""
    stimuli: Name
    """The name of photographs, or of pairs, under `stimuli`."""
    options: dict[Name, Any] | None = None
    """The function's own arguments."""


class Measure(Section):
    """What to measure in every model. Give one or more."""

    modulation: Modulation | None = None
    sparseness: Sparseness | None = None
    coding: Coding | None = None
    own: dict[RootName, OwnMeasure] | None = None


_Pairs = TexturePairs | NoisePairs | PluginPairs
_Stimuli = _Pairs | Photographs | LabelledPhotographs | WhitenedPatches
Stimuli = Annotated[_Stimuli, Field(discriminator="use"), or_plugin("stimuli", _Stimuli)]


class Experiment(Section):
    """A texsel experiment."""

    name: Name
    """Submitting a changed file under the same name makes a new revision."""
    presets: FilePath | dict[str, Any] | None = None
    """Named sets of values for `$variables`, or a file of them. `--preset` picks one."""
    images: Annotated[dict[Name, Images], Field(min_length=1)]
    """Named sets of source images."""
    stimuli: Annotated[dict[Name, Stimuli], Field(min_length=1)]
    """Named sets of stimuli."""
    models: Annotated[dict[Name, AnyModel], Field(min_length=1)]
    """Named models."""
    sweep: dict[str, Any] | None = None
    """Variables and their lists of values. `$variable` takes each in turn."""
    measure: Measure
    """What to measure in every model."""
    analyses: dict[Name, AnyAnalysis] | None = None
    """Named analyses, across the arms."""
    claims: Annotated[list[Claim], Field(max_length=1000)] | None = None
    """Statements to judge by the analyses."""
