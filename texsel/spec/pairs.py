"""Resolving a set of pairs to one synthesis request for each family."""

from dataclasses import asdict
from functools import cached_property

from texsel.digests import content_id
from texsel.errors import InputError
from texsel.spec.draws import draw
from texsel.spec.graph import Graph, Resolved, Row, blame
from texsel.spec.language import NoisePairs, PluginPairs, TexturePairs
from texsel.spec.plugin_language import choose
from texsel.spec.sweeps import Arm
from texsel.stimuli.geometry import check_geometry
from texsel.stimuli.images import read_texture
from texsel.stimuli.sources import ImageFile, ImageSet, pair_name

MAX_FAMILY_PIXELS = 2**29  # a family's CM images are made, and read, in one piece
MAX_PAIRS = 100_000


class PairResolver:
    def __init__(self, graph: Graph, arm: Arm, name: str, spec: NoisePairs) -> None:
        self._graph, self._arm, self._name, self._spec = graph, arm, name, spec
        self._chosen: list[ImageFile] = []  # the originals, in the order shown

    def resolve(self, images: ImageSet) -> Resolved:
        arm, name, spec = self._arm, self._name, self._spec
        if isinstance(spec, TexturePairs):
            culprit = "size" if spec.neighborhood % 2 else "neighborhood"
            with blame(arm.document, "stimuli", name, culprit):
                check_geometry(*spec.size, spec.scales, spec.orientations, spec.neighborhood)
        names: dict[str, str] = {}
        with blame(arm.document, "images", spec.images, "path"):
            by_file = arm.experiment.images[spec.images].families == "files"
            families = images.by_file() if by_file else images.by_folder()
            for family, files in families.items():
                family_id = self._family(family, files)
                if names.setdefault(family_id, family) != family:
                    raise InputError(
                        f"The families '{names[family_id]}' and '{family}' hold the same images. "
                        "Remove one."
                    )
        with blame(arm.document, "stimuli", name, "per_family"):
            members = [
                self._request(family_id, family, families[family])
                for family_id, family in sorted(names.items())
            ]
            if (pairs := len(self._chosen) * spec.samples) > MAX_PAIRS:
                raise InputError(f"That is {pairs:,} pairs; the limit is {MAX_PAIRS:,}. Use fewer.")
        shown = [pair_name(f.name, spec.seed, k) for f in self._chosen for k in range(spec.samples)]
        sizes = [self._graph.rows["StimulusRequest"][each]["pairs"] for each in members]
        row = self._graph.recipe("stimulus_set", *self._recipe, members)
        set_id = row["stimulus_set_id"]
        self._graph.add("StimulusSet", set_id, row | {"set_size": pairs})
        for family_id, stimulus_id in zip(sorted(names), members, strict=True):
            part = {"stimulus_set_id": set_id, "family_id": family_id, "stimulus_id": stimulus_id}
            self._graph.add("StimulusSet.Family", set_id + stimulus_id, part)
        return Resolved(set_id, {i: family[-255:] for i, family in names.items()}, sizes, shown)

    def _family(self, name: str, files: list[ImageFile]) -> str:
        self._graph.add_images(files)
        members = sorted({file.sha256 for file in files})
        family_id = content_id("texture_family", members)
        row = {"family_id": family_id, "family": name[-255:], "family_size": len(members)}
        self._graph.add("TextureFamily", family_id, row)
        for image_id in members:
            part = {"family_id": family_id, "image_id": image_id}
            self._graph.add("TextureFamily.Member", family_id + image_id, part)
        return family_id

    def _request(self, family_id: str, family: str, files: list[ImageFile]) -> str:
        arm, spec = self._arm, self._spec
        chosen = draw(files, spec.per_family, spec.seed, f"The family '{family}'", "per_family")
        pairs = len(chosen) * spec.samples
        if pairs * spec.size[0] * spec.size[1] > MAX_FAMILY_PIXELS:
            raise InputError(
                f"{pairs:,} pairs of this size in the family '{family}' pass the limit of "
                f"{MAX_FAMILY_PIXELS:,} pixels. Use fewer, or a smaller size."
            )
        self._chosen += chosen
        originals = [file.sha256 for file in chosen]
        row = self._graph.recipe("stimulus", *self._recipe, family_id, originals)
        key = {"family_id": family_id, "stimulus_id": row["stimulus_id"]}
        self._graph.add("StimulusRequest", row["stimulus_id"], row | key | {"pairs": pairs})
        for image_id in originals:
            part = key | {"image_id": image_id}
            self._graph.add("StimulusRequest.Original", row["stimulus_id"] + image_id, part)

        def check() -> None:
            with blame(arm.document, "images", spec.images, "path"):
                for file in files:
                    read_texture(file.path, file.shown, spec.size, spec.fit)

        self._graph.checks["StimulusRequest", row["stimulus_id"]] = check
        return row["stimulus_id"]

    @cached_property
    def _recipe(self) -> tuple[str, Row]:
        """The method, and the parameters that shape a pair. The others only choose originals."""
        spec = self._spec
        shaping = spec.model_dump(include={"size", "fit", "samples", "seed"})
        if isinstance(spec, PluginPairs):
            here = self._arm.document, "stimuli", self._name
            plugin = choose("stimuli", spec.function, spec.options, ["original", "rng"], *here)
            return "plugin_pairs", shaping | {"plugin": asdict(plugin)}
        if isinstance(spec, TexturePairs):
            model = {"scales", "orientations", "neighborhood", "iterations"}
            shaping |= spec.model_dump(include=model)
            shaping |= {"without": spec.left_out} if spec.without else {}
            shaping |= {"naturalness": spec.naturalness} if spec.naturalness < 1 else {}
            shaping |= {"noise_from": "synthesis"} if spec.matches_synthesis else {}
        return spec.use, shaping
