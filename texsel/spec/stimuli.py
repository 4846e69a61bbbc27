"""Resolving a set of stimuli to its images, by checksum."""

from pathlib import Path

from texsel.digests import canonical_json
from texsel.errors import InputError
from texsel.spec.draws import draw, split_classes
from texsel.spec.graph import Graph, Resolved, Row, blame
from texsel.spec.image_sets import ImageSets
from texsel.spec.language import (
    LabelledPhotographs,
    Photographs,
    WhitenedPatches,
)
from texsel.spec.pairs import PairResolver
from texsel.spec.sweeps import Arm
from texsel.stimuli.images import read_pixels
from texsel.stimuli.sources import ImageFile, ImageSet

MAX_PATCH_PIXELS = 2**30

_OfImages = Photographs | LabelledPhotographs | WhitenedPatches
_Members = list[tuple[ImageFile, Row]]


class StimulusResolver:
    def __init__(self, graph: Graph, images: ImageSets) -> None:
        self._graph, self._images = graph, images
        self._resolved: dict[object, Resolved] = {}

    def resolve(self, arm: Arm, name: str) -> Resolved:
        stimuli = arm.experiment.stimuli[name]
        if isinstance(stimuli, WhitenedPatches) and stimuli.pairs:
            return self._texture_patches(arm, name, stimuli, self.resolve(arm, stimuli.pairs))
        assert stimuli.images
        key = stimuli.model_dump_json(), arm.experiment.images[stimuli.images]
        if key not in self._resolved:
            images = self._images.open(arm, stimuli.images)
            if isinstance(stimuli, Photographs):
                self._resolved[key] = self._photographs(arm, name, stimuli, images)
            elif isinstance(stimuli, LabelledPhotographs):
                self._resolved[key] = self._labelled(arm, stimuli, images)
            elif isinstance(stimuli, WhitenedPatches):
                self._resolved[key] = self._patches(arm, name, stimuli, images)
            else:
                self._resolved[key] = PairResolver(self._graph, arm, name, stimuli).resolve(images)
        return self._resolved[key]

    def _patches(self, arm: Arm, name: str, spec: WhitenedPatches, images: ImageSet) -> Resolved:
        with blame(arm.document, "stimuli", name, "photographs"):
            chosen = draw(
                images.files, spec.photographs, spec.seed, str(images.origin), "photographs"
            )
        members: _Members = [(file, {}) for file in chosen]
        return Resolved(
            self._image_set(arm, spec, "Photograph", members, _cuts(arm, name, spec)), {}
        )

    def _texture_patches(
        self, arm: Arm, name: str, spec: WhitenedPatches, pairs: Resolved
    ) -> Resolved:
        source = self._graph.rows["StimulusSet"][pairs.stimulus_set_id]
        if min(source["stimulus_set_parameters"]["size"]) < spec.size:
            raise arm.document.error(
                ("stimuli", name, "size"), "The textures are smaller than that."
            )
        row = self._graph.recipe(
            "stimulus_set", spec.use, _cuts(arm, name, spec), pairs.stimulus_set_id
        )
        set_id = row["stimulus_set_id"]
        self._graph.add("StimulusSet", set_id, row | {"set_size": source["set_size"]})
        for part in list(self._graph.rows["StimulusSet.Family"].values()):
            if part["stimulus_set_id"] == pairs.stimulus_set_id:
                own = part | {"stimulus_set_id": set_id}
                self._graph.add("StimulusSet.Family", set_id + part["stimulus_id"], own)
        return Resolved(set_id, {})

    def _photographs(self, arm: Arm, name: str, spec: Photographs, images: ImageSet) -> Resolved:
        with blame(arm.document, "stimuli", name, "count"):
            chosen = draw(images.files, spec.count, spec.seed, str(images.origin), "count")
        return Resolved(self._image_set(arm, spec, "Photograph", [(f, {}) for f in chosen], {}), {})

    def _labelled(self, arm: Arm, spec: LabelledPhotographs, images: ImageSet) -> Resolved:
        with blame(arm.document, "images", spec.images, "path"):
            classes = split_classes(images, spec.per_class, spec.held_out, spec.seed)
        members = [
            (file, {"label": label, "held_out": held_out})
            for label, examples in enumerate(classes)
            for file, held_out in examples
        ]
        if root := arm.experiment.images[spec.images].root:
            set_id = self._in_place(arm, spec, root, images.origin, members)
        else:
            set_id = self._image_set(arm, spec, "Example", members, {})
        return Resolved(set_id, {}, [len(examples) for examples in classes])

    def _in_place(
        self, arm: Arm, spec: LabelledPhotographs, root: str, folder: Path, members: _Members
    ) -> str:
        listed = [
            {"image_id": file.sha256, "file_name": str(file.path.relative_to(folder))} | columns
            for file, columns in members
        ]
        manifest = self._graph.keep(canonical_json(listed).encode())
        set_id = self._add_set(arm, spec, members, {})
        self._graph.roots[set_id] = {
            "name": root,
            "folder": str(folder.absolute()),
            "manifest": manifest,
        }
        return set_id

    def _image_set(
        self, arm: Arm, spec: _OfImages, part: str, members: _Members, parameters: Row
    ) -> str:
        self._graph.add_images(file for file, _ in members)
        set_id = self._add_set(arm, spec, members, parameters)
        for number, member in enumerate(_rows(members)):
            self._graph.add(
                f"StimulusSet.{part}", f"{set_id} {number}", member | {"stimulus_set_id": set_id}
            )
        return set_id

    def _add_set(
        self,
        arm: Arm,
        spec: _OfImages,
        members: _Members,
        parameters: Row,
    ) -> str:
        row = self._graph.recipe("stimulus_set", spec.use, parameters, _rows(members))
        set_id = row["stimulus_set_id"]
        self._graph.add("StimulusSet", set_id, row | {"set_size": len(members)})

        def check() -> None:
            least = spec.size if isinstance(spec, WhitenedPatches) else 0
            with blame(arm.document, "images", str(spec.images), "path"):
                for file, _ in members:
                    if min(read_pixels(file.path, file.shown).shape[:2]) < least:
                        raise InputError(f"{file.shown} is smaller than a patch. Remove it.")

        self._graph.checks["StimulusSet", set_id] = check
        return set_id


def _rows(members: _Members) -> list[Row]:
    return [{"image_id": file.sha256} | columns for file, columns in members]


def _cuts(arm: Arm, name: str, spec: WhitenedPatches) -> Row:
    if spec.count * spec.size**2 > MAX_PATCH_PIXELS:
        message = f"The patches pass the limit of {MAX_PATCH_PIXELS:,} pixels. Use fewer."
        raise arm.document.error(("stimuli", name, "count"), message)
    return spec.model_dump(include={"size", "count", "seed"})
