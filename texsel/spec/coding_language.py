"""The part of the experiment language that declares the decoding of identity and family."""

from typing import Annotated

from pydantic import Field

from texsel.spec.fields import SAMPLE_UNITS, Count, Name, Rate, Section, Seed, whole


class Coding(Section):
    """Decoding of identity and family, clustering, and the physiologists' measures of tuning."""

    stimuli: Name
    """The name of a set of pairs, whose textures are used, or of labelled photographs."""
    population: Annotated[int, *whole(1, 2048)] = 100
    """The most units that a decoder reads."""
    ways: Annotated[int, *whole(2, 100)] = 4
    """How many stimuli or families a decoder tells apart."""
    comparisons: Annotated[int, *whole(1, 10_000)] = 50
    """Draws of the families, the stimuli and the units."""
    trials: Annotated[int, *whole(2, 1000)] = 20
    """For each stimulus. Recordings have their own."""
    spikes: Annotated[Rate, Field(ge=0.01, le=1e6)] = 5
    """A unit's mean count in a trial, which sets the noise of a model that has none."""
    patches: Annotated[int, *whole(1, 1000)] = 8
    """From each texture, for a model that takes patches."""
    sample_units: Count = SAMPLE_UNITS
    """Units per sublayer that all these measures draw from."""
    seed: Seed = 0
    """Seeds the units, the patches, the trials and the comparisons."""
