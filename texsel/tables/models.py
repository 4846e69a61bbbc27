"""Models, their weights, and their layers."""

from typing import TYPE_CHECKING, Any

from texsel.db.guards import dj
from texsel.tables.base import Computation, Row, Run, at_our_version, schema, store  # noqa: F401

if TYPE_CHECKING:
    from torch import nn

    from texsel.models.networks import Network


@schema
class Model(dj.Manual):
    definition = """
    # A request for a network with particular weights
    model_id             : varchar(32)
    ---
    model_method         : varchar(255)  # timm or torchvision
    model_version        : int32
    model_parameters     : json
    architecture         : varchar(255)
    weights_origin       : varchar(32)   # pretrained, file or random, as first submitted
    source_sha256 = null : varchar(64)   # the file of weights in the store, unless random
    """


def _network(model: Row) -> "Network":
    from texsel.models.networks import Network

    parameters = model["model_parameters"]
    return Network(model["model_method"], parameters["name"], parameters["classes"])


def load_model(model: Row) -> "nn.Module":
    """The network of a row of `Model * Weights`, ready to run."""
    what = f"The weights of {model['architecture']}"
    path = store().checked_path(model["weights_sha256"], what)
    return _network(model).load(path, published=model["source_sha256"] is not None, shown=what)


@schema
class Weights(Computation):
    definition = """
    # A model's weights, as a file in the store
    -> Model
    ---
    -> Run.proj(weights_run='run_id')
    weights_sha256  : varchar(64)
    parameter_count : int64
    """
    run_column = "weights_run"

    @property
    def key_source(self) -> Any:
        return Model & at_our_version("model", "timm", "torchvision")

    def make_fetch(self, key: Row) -> tuple[Row]:
        return ((Model & key).fetch1(),)

    def make_compute(self, key: Row, model: Row) -> tuple[Row, Row]:
        from texsel.models.networks import weights_bytes

        if sha256 := model["source_sha256"]:
            network = load_model(model | {"weights_sha256": sha256})
        else:
            network = _network(model).random(model["model_parameters"]["seed"])
            sha256 = store().put_bytes(weights_bytes(network))
        count = sum(parameter.numel() for parameter in network.parameters())
        return {"weights_sha256": sha256, "parameter_count": count}, {}


@schema
class Readout(dj.Manual):
    definition = """
    # One way of dividing a model into layers, at one input size
    -> Model
    readout_id : varchar(32)
    ---
    input_size : int32  # pixels on a side
    """


@schema
class Layer(dj.Manual):
    definition = """
    # A layer: one or more sublayers, pooled by unit count
    -> Readout
    layer      : varchar(120)
    ---
    depth      : int32  # 1 for the readout's lowest layer
    layer_size : int64  # elements of its sublayers, for one image
    """

    class Sublayer(dj.Part):
        definition = """
        # One tensor from one call of one module
        -> master
        sublayer       : varchar(200)
        ---
        sublayer_order : int32
        shape          : varchar(64)  # height x width x channels, or tokens x width
        """
