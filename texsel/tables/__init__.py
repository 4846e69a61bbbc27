"""The DataJoint tables. Call `texsel.connect()` before using them."""

from texsel.tables.analyses import Analysis, Finding
from texsel.tables.base import Lab, Run, schema
from texsel.tables.experiments import Arm, Experiment
from texsel.tables.layer_stats import LayerStats, StatsRequest
from texsel.tables.measures import Measurement, ModulationIndex, Sparseness
from texsel.tables.models import Layer, Model, Readout
from texsel.tables.responses import Probe, UnitResponse
from texsel.tables.stimuli import Image, Stimulus, StimulusRequest, StimulusSet, TextureFamily
from texsel.tables.training import Training
from texsel.tables.weights import Weights

COMPUTED = (
    Stimulus,
    Training,
    Weights,
    UnitResponse,
    ModulationIndex,
    Sparseness,
    LayerStats,
    Finding,
)
"""The tables that `populate()` fills, each after those that it needs."""

__all__ = [
    "COMPUTED",
    "Analysis",
    "Arm",
    "Experiment",
    "Finding",
    "Image",
    "Lab",
    "Layer",
    "LayerStats",
    "Measurement",
    "Model",
    "ModulationIndex",
    "Probe",
    "Readout",
    "Run",
    "Sparseness",
    "StatsRequest",
    "Stimulus",
    "StimulusRequest",
    "StimulusSet",
    "TextureFamily",
    "Training",
    "UnitResponse",
    "Weights",
    "schema",
]
