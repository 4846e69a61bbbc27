"""An architecture with pretrained, given or random weights. Only building one imports PyTorch."""

from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from texsel.errors import InputError, TexselError
from texsel.memos import remembered
from texsel.models.downloads import download
from texsel.models.ladder_shape import Ladder
from texsel.models.presentation import Presentation
from texsel.models.stacks import Variant
from texsel.plugins import Plugin

if TYPE_CHECKING:
    from torch import nn

    from texsel.models.building import Builder


@dataclass(frozen=True)
class Published:
    """What its library says of a network."""

    full_name: str
    presentation: Presentation
    weights_url: str | None


class DownloadError(TexselError):
    """Pretrained weights could not be fetched."""


@dataclass(frozen=True)
class Network:
    """An architecture: `Network("timm", "resnet18.a1_in1k")`, or `Network("paper", "smcnn")`."""

    library: str
    name: str
    classes: int | None = None  # the classifier's width, if not the published one
    variant: Variant | None = None  # of one of the paper's networks
    ladder: Ladder | None = None
    plugin: Plugin | None = None

    @classmethod
    def from_parameters(cls, library: str, parameters: dict[str, Any]) -> Self:
        def shape(name: str, kind: Any) -> Any:
            given = parameters.get(name, {}).items()
            return (
                kind(**{k: tuple(v) if isinstance(v, list) else v for k, v in given})
                if given
                else None
            )

        shapes = shape("variant", Variant), shape("ladder", Ladder), shape("plugin", Plugin)
        return cls(library, parameters["name"], parameters["classes"], *shapes)

    def parameters(self) -> dict[str, Any]:
        shapes = {"variant": self.variant, "ladder": self.ladder, "plugin": self.plugin}
        described = {name: asdict(shape) for name, shape in shapes.items() if shape}
        return {"name": self.full_name, "classes": self.classes} | described

    @property
    def _builder(self) -> "Builder":
        from texsel.models.building import Builder

        return Builder(self)

    @cached_property
    def _published(self) -> Published:
        if self.plugin:  # whose answer may depend on anything
            return self._builder.published()
        return remembered(Published, asdict(self), lambda: self._builder.published())

    @property
    def full_name(self) -> str:
        return self._published.full_name

    def presentation(self) -> Presentation:
        return self._published.presentation

    def pretrained_file(self) -> Path:
        url = self._published.weights_url
        if url is None:
            raise InputError(
                f"{self.full_name} has no published weights. Give 'weights' a file, or 'random'."
            )
        try:
            return download(url)
        except Exception as error:  # each library's HTTP stack has errors of its own
            raise DownloadError(
                f"The pretrained weights of {self.full_name} could not be downloaded "
                f"({type(error).__name__}). Fetch {url} on a machine that can, and give the "
                "file's path as 'weights'."
            ) from None

    def outline(self) -> "nn.Module":
        """The network with any weights, for finding its layers and their shapes."""
        return self._builder.outline()

    def random(self, seed: int) -> "nn.Module":
        """The network before training, by the library's own initialisation."""
        return self._builder.random(seed)

    def built_weights(self, seed: int) -> bytes:
        """Those that a plugin's function gives its module, as a safetensors file."""
        return self._builder.built_weights(seed)

    def load(self, path: Path, *, published: bool = True, shown: str | None = None) -> "nn.Module":
        """The network with the weights in a file, all of which must fit.

        Clear `published` for a file that `weights_bytes` wrote. Errors call the file `shown`.
        """
        return self._builder.load(path, published, shown or str(path))
