"""Training: supervised, variational, or one stage of SHMAX."""

from collections.abc import Callable, Iterator
from functools import partial
from operator import itemgetter
from typing import TYPE_CHECKING, Any

import numpy as np

from texsel import progress
from texsel.db.guards import Part
from texsel.db.roots import Root
from texsel.db.store import Note
from texsel.spec.schedules import by_schedule, last_epoch, milestone_id
from texsel.tables.base import Computation, Row, Run, at_our_version, schema, store  # noqa: F401
from texsel.tables.models import MODEL_METHODS, Model, network_of
from texsel.tables.stimuli import (
    Image,
    Stimulus,
    StimulusSet,
    families_of,
    read_image,
    stimulus_keys,
)

if TYPE_CHECKING:
    from texsel.models.examples import Examples


def training_sets(models: Any) -> Any:
    """The stimulus sets that some models learn from."""
    return StimulusSet & (Model.Lesson & models).proj(stimulus_set_id="training_set_id")


def _examples(lesson: Row, families: list[Row]) -> "Examples":
    from texsel.models.examples import noise_examples, patch_examples, photograph_examples
    from texsel.models.presentation import Presentation
    from texsel.stimuli.whitening import whitened_patches

    shown = Presentation(**lesson["lesson_parameters"]["presentation"])
    taught = (StimulusSet & {"stimulus_set_id": lesson["training_set_id"]}).fetch1()
    if taught["stimulus_set_method"] == "whitened_patches":
        cuts = (
            taught["set_size"],
            *map(taught["stimulus_set_parameters"].get, ("size", "count", "seed")),
        )
        return patch_examples(*whitened_patches(patch_sources(taught), *cuts))
    if families:
        loaded = (family["stimulus_arrays"].load() for family in families)
        return noise_examples(shown, [(each["sm"], each["source"]) for each in loaded])
    images, read = _photographs(taught)
    labels = [image.get("label", 0) for image in images]
    held_out = [image.get("held_out", False) for image in images]
    return photograph_examples(shown, lambda i: read(images[i]), labels, held_out)


def patch_sources(taught: Row) -> Iterator[np.ndarray]:
    """The images that a set of whitened patches is cut from."""
    from texsel.stimuli.images import read_grey
    from texsel.stimuli.whitening import log_luminance

    for family in families_of({"stimulus_set_id": taught["stimulus_set_id"]}):
        yield from family["stimulus_arrays"].load()["cm"]
    photographs, read = _photographs(taught)
    yield from (log_luminance(read_grey(*read(each))) for each in photographs)


def _photographs(taught: Row) -> tuple[list[Row], Callable[[Row], tuple[bytes, str]]]:
    """A set's members and their reader, from the store or from the set's own root."""
    key = {"stimulus_set_id": taught["stimulus_set_id"]}
    labelled = taught["stimulus_set_method"] == "labelled_photographs"
    part = (StimulusSet.Example if labelled else StimulusSet.Photograph) & key
    if labelled and not part:
        root = Root.open(store(), **key)
        return sorted(root.members, key=itemgetter("image_id", "label")), root.read
    return (Image * part).to_dicts(order_by="KEY"), read_image


def _milestone(lesson: Row, inputs: list[str], epoch: int) -> Note:
    return store().checkpoint(milestone_id(lesson, epoch), *inputs)


@schema
class Training(Computation):
    definition = """
    # A finished training run. One that diverges leaves no row
    -> Model
    ---
    -> Run.proj(training_run='run_id')
    trained_sha256  : varchar(64)  # the weights, in the store
    training_images : int32
    held_out_images : int32
    top1 = null     : float64      # accuracy on the held-out images, after the last epoch
    top5 = null     : float64
    """
    run_column = "training_run"

    class Shown(Part):
        definition = """
        -> master
        -> Stimulus
        """

    class Epoch(Part):
        definition = """
        # The learning curve
        -> master
        epoch                : int32
        ---
        loss                 : float64  # mean cross-entropy, or for SHMAX Eq. 1 per patch
        penalty_loss = null  : float64  # the activity term of Eq. 4
        held_out_loss = null : float64
        held_out_top1 = null : float64
        held_out_top5 = null : float64
        """

    class Bound(Part):
        definition = """
        # Of a ladder VAE, on the held-out patches
        -> master
        ---
        elbo : float64  # nats per patch
        """

    class Latent(Part):
        definition = """
        -> master
        latent_layer : varchar(16)
        latent_unit  : int32
        ---
        kl           : float64  # its mean share of the ELBO's KL term, in nats
        """

    def ready(self) -> Any:
        lessons = Model.Lesson & at_our_version("lesson", "supervised", "variational", "dictionary")
        unmade = (StimulusSet.Family - Stimulus.proj()).proj(training_set_id="stimulus_set_id")
        untrained = Model.Base - self.proj(base_id="model_id")
        return (Model & at_our_version("model", *MODEL_METHODS) & (lessons - unmade)) - untrained

    def due(self, keys: list[Row]) -> list[Row]:
        """A training waits for a shorter one of its schedule, from which it can go on."""
        ready = {key["model_id"] for key in keys}
        lessons = (Model * Model.Lesson - self.proj()).to_dicts()
        schedules = by_schedule(each for each in lessons if each["model_id"] in ready)
        return [{"model_id": shortest["model_id"]} for shortest, *_ in schedules]

    def populate(self, *restrictions: Any, **options: Any) -> dict[str, Any]:
        """A finished stage makes the one above it ready, so go on until none is."""

        def one_round() -> dict[str, Any]:
            missing = self._jobs_to_do(restrictions) - self.proj() - self.jobs.ignored.keys()
            return super(Training, self).populate(
                *restrictions, self.due(missing.keys()), **options
            )

        total = last = one_round()
        while last["success_count"] and not last["error_list"] and "max_calls" not in options:
            last = one_round()
            total = {name: total[name] + last[name] for name in total}
        return total

    def delete(self, *arguments: Any, **options: Any) -> Any:
        """Takes along the stages above. DataJoint cannot cascade from a table into itself."""
        above = (Model.Base & self.proj(base_id="model_id")).to_arrays("model_id")
        doomed = Training() & [*self.keys(), *({"model_id": each} for each in above)]
        return super(Training, doomed).delete(*arguments, **options)

    def make_fetch(self, key: Row) -> tuple[Row, str | None]:
        below = (Training.proj("trained_sha256", base_id="model_id") * Model.Base & key).to_dicts(
            order_by="base_depth"
        )
        lesson = (Model * Model.Lesson & key).fetch1()
        return lesson, below[-1]["trained_sha256"] if below else None

    def make_compute(self, key: Row, lesson: Row, base: str | None) -> tuple[Row, Row]:
        from texsel.models.ladder import LadderVae
        from texsel.models.ladder_training import held_out_bound
        from texsel.models.learning import train_by_epochs, train_stage
        from texsel.models.weight_files import weights_bytes

        families = families_of({"stimulus_set_id": lesson["training_set_id"]})
        examples = _examples(lesson, families)
        settings, taught = lesson["lesson_parameters"]["settings"], len(examples.for_training)
        model = network_of(lesson).random(settings["seed"])
        images = last_epoch(lesson) * taught
        with progress.bar(f"Training {lesson['architecture']}", images, "image") as bar:
            if lesson["lesson_method"] != "dictionary":
                inputs = [family["stimulus_arrays"].sha256 for family in families]
                checkpoint = store().checkpoint(key["model_id"], *inputs)
                milestone = partial(_milestone, lesson, inputs)
                steps = checkpoint, bar.update, milestone
                curve = train_by_epochs(model, examples, settings, *steps)
            else:
                below = store().read_bytes(base, "The stage below") if base else None
                curve = train_stage(model, examples, settings, below, bar.update)
        master = {
            "trained_sha256": store().put_bytes(weights_bytes(model)),
            "training_images": taught,
            "held_out_images": len(examples.labels) - taught,
            "top1": curve[-1].get("held_out_top1") if curve else None,
            "top5": curve[-1].get("held_out_top5") if curve else None,
        }
        epochs = [{"epoch": number} | row for number, row in enumerate(curve, 1)]
        parts = {"Epoch": epochs, "Shown": stimulus_keys(families)}
        if isinstance(model, LadderVae):
            elbo, units = held_out_bound(model, examples, settings["seed"])
            parts |= {"Bound": [{"elbo": elbo}], "Latent": units}
        return master, parts

    def make_insert(self, key: Row, master: Row, parts: dict[str, list[Row]]) -> None:
        super().make_insert(key, master, parts)
        store().checkpoint(key["model_id"]).remove()

    def uses_gpu(self, key: Row) -> bool:
        return True
