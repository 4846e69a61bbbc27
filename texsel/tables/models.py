"""Models, what they are to be trained on, and their layers."""

from typing import TYPE_CHECKING

from texsel.db.guards import Manual, Part
from texsel.tables.base import Row, schema
from texsel.tables.stimuli import StimulusSet  # noqa: F401

if TYPE_CHECKING:
    from texsel.models.networks import Network

MODEL_METHODS = "timm", "torchvision", "paper", "ladder_vae", "pixels", "recordings", "plugin"


@schema
class Model(Manual):
    definition = """
    # A request for a network with particular weights
    model_id             : varchar(32)
    ---
    model_method         : varchar(255)  # timm, torchvision or paper
    model_version        : int32
    model_parameters     : json
    architecture         : varchar(255)
    weights_origin       : varchar(32)   # trained, random, pretrained or file, as first submitted
    source_sha256 = null : varchar(64)   # the file of weights that was given, in the store
    """

    class Lesson(Part):
        definition = """
        # How the model is to be trained
        -> master
        ---
        -> StimulusSet.proj(training_set_id='stimulus_set_id')
        lesson_id         : varchar(32)
        lesson_method     : varchar(255)  # supervised or dictionary
        lesson_version    : int32
        lesson_parameters : json
        """

    class Base(Part):
        definition = """
        # Every lower stage that a stage of SHMAX stands on
        -> master
        -> Model.proj(base_id='model_id')
        ---
        base_depth : int32
        """


def network_of(model: Row) -> "Network":
    from texsel.models.networks import Network

    return Network.from_parameters(model["model_method"], model["model_parameters"])


@schema
class Readout(Manual):
    definition = """
    # One way of dividing a model into layers, at one input size
    -> Model
    readout_id : varchar(32)
    ---
    input_size : int32  # pixels on a side
    """


@schema
class Layer(Manual):
    definition = """
    # A layer: one or more sublayers, pooled by unit count
    -> Readout
    layer                  : varchar(120)
    ---
    depth                  : int32  # 1 for the readout's lowest layer
    layer_size             : int64  # elements of its sublayers, for one image
    receptive_field = null : int32  # the largest among them; known for the paper's networks
    """

    class Sublayer(Part):
        definition = """
        # One tensor from one call of one module
        -> master
        sublayer              : varchar(200)
        ---
        sublayer_order        : int32
        shape                 : varchar(64)  # height x width x channels, or tokens x width
        sublayer_field = null : int32        # receptive field, in input pixels on a side
        """
