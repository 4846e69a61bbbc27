"""Finding an experiment, and the jobs that it needs."""

from typing import Any

from texsel import tables
from texsel.db.guards import dj
from texsel.digests import content_id
from texsel.errors import InputError, suggest
from texsel.tables import (
    Arm,
    Experiment,
    Layer,
    Measurement,
    Model,
    Probe,
    StatsRequest,
    StimulusSet,
)
from texsel.tables.base import Row, user
from texsel.tables.training import training_sets


def latest_revisions() -> Any:
    newest = dj.U("experiment_id").aggr(Experiment, newest="max(revision)")
    return Experiment & (Experiment.proj() * newest & "revision = newest").proj()


def find_experiment(name: str | None, owner: str | None = None, revision: int | None = None) -> Row:
    """The key of a revision, by default the latest of your own experiment of that name.

    With no name, your only experiment. A colleague's is found too if nobody else has the name.
    """
    latest = latest_revisions().proj("owner", "experiment").to_dicts(order_by="experiment")
    named = [row for row in latest if name in (None, row["experiment"])]
    owned = [row for row in named if row["owner"] == (owner or user())]
    found = owned if owned or owner else named
    if not latest:
        raise InputError("This lab has no experiments yet. Start one with 'texsel run FILE'.")
    if not found:
        whose = f" of {owner}" if owner else ""
        hint = suggest(name or "", {row["experiment"]: row for row in latest})
        raise InputError(f"There is no experiment '{name or ''}'{whose}. {hint}")
    if len(found) > 1:
        choices = ", ".join(f"{row['experiment']} (--owner {row['owner']})" for row in found[:12])
        raise InputError(f"Say which experiment: {choices}.")
    row = found[0]
    if revision is not None and not 1 <= revision <= row["revision"]:
        raise InputError(f"'{row['experiment']}' has revisions 1 to {row['revision']}.")
    return {"experiment_id": row["experiment_id"], "revision": revision or row["revision"]}


def is_experiment(name: str) -> bool:
    return name in Experiment.to_arrays("experiment")


def own_revision(name: str, owner: str | None = None) -> Row | None:
    """The key of the latest revision of your experiment, or of `owner`'s, if there is one."""
    named = Experiment & {"experiment_id": content_id(owner or user(), name)}
    return next(iter(named.keys(order_by="revision DESC", limit=1)), None)


def revision_for(name: str, content: str) -> Row:
    """The key of your latest revision of `name` if it has this content id, or else of the next."""
    if (latest := own_revision(name)) is None:
        return {"experiment_id": content_id(user(), name), "revision": 1}
    changed = (Experiment & latest).fetch1("content_id") != content
    return latest | {"revision": latest["revision"] + changed}


def needed_by(experiments: Any) -> dict[Any, Any]:
    """For each computed table, the keys that the experiments matching a restriction need."""
    # By whole keys and in few steps, or MySQL finds no index, and takes a minute in a large lab.
    arms = (Arm & experiments).proj("model_id", "readout_id", "stats_id")
    requests, inputs = (StatsRequest & arms).proj(), StatsRequest.Input & arms
    measurements, probes, models = Measurement & inputs, Probe & inputs, (Model & arms).proj()
    bases = (Model.Base & models).proj(stage_id="model_id", model_id="base_id")
    stages = Model & [models, bases]
    families = StimulusSet.Family & [probes, training_sets(models).proj()]
    return {
        tables.Stimulus: (tables.StimulusRequest & families).proj(),
        tables.Training: (stages & Model.Lesson.proj()).proj(),
        tables.Weights: models,
        tables.UnitResponse: probes.proj(),
        tables.ModulationIndex: (measurements & {"measurement_method": "modulation"}).proj(),
        tables.Sparseness: (measurements & {"measurement_method": "sparseness"}).proj(),
        tables.LayerStats: requests * Layer.proj(),
        tables.Finding: (tables.Analysis & (Experiment.Subject & experiments)).proj(),
    }
