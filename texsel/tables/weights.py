"""The weights that a model runs with, however they came about."""

from typing import TYPE_CHECKING, Any

from texsel.tables.base import Computation, Row, Run, at_our_version, schema, store  # noqa: F401
from texsel.tables.models import MODEL_METHODS, Model, Readout, network_of
from texsel.tables.training import Training

if TYPE_CHECKING:
    from torch import nn


def load_model(model: Row) -> "nn.Module":
    """The network of a row of `Model * Weights`, ready to run."""
    what = f"The file of weights for {model['architecture']}"
    published = model["source_sha256"] is not None
    with store().checked_file(model["weights_sha256"], what) as path:
        return network_of(model).load(path, published=published, shown=what)


@schema
class Weights(Computation):
    definition = """
    # A model's weights, as a file in the store
    -> Model
    ---
    -> Run.proj(weights_run='run_id')
    -> [nullable] Training.proj(trained_id='model_id')
    weights_sha256  : varchar(64)
    parameter_count : int64
    """
    run_column = "weights_run"

    def ready(self) -> Any:
        """A stage that only serves as a base has no readout, and needs no row."""
        ours = Model & at_our_version("model", *MODEL_METHODS) & Readout.proj()
        return ours - (Model.Lesson - Training.proj())

    def make_fetch(self, key: Row) -> tuple[Row, str | None]:
        model = (Model & key).fetch1()
        trained = (Training & key).to_dicts()
        return model, trained[0]["trained_sha256"] if trained else model["source_sha256"]

    def make_compute(self, key: Row, model: Row, sha256: str | None) -> tuple[Row, Row]:
        from texsel.models.weight_files import weights_bytes

        if model["model_method"] == "recordings":
            return {"weights_sha256": sha256, "parameter_count": 0}, {}
        if sha256:
            network = load_model(model | {"weights_sha256": sha256})
        else:
            network = network_of(model).random(model["model_parameters"]["seed"])
            sha256 = store().put_bytes(weights_bytes(network))
        count = sum(parameter.numel() for parameter in network.parameters())
        trained_id = key["model_id"] if model["weights_origin"] == "trained" else None
        return {"weights_sha256": sha256, "parameter_count": count, "trained_id": trained_id}, {}
