"""Building the modules that a `Network` describes."""

from pathlib import Path

import torch
from torch import nn

from texsel.errors import InputError
from texsel.models import libraries, matconvnet
from texsel.models.downloads import is_matlab_file
from texsel.models.networks import Network, Published
from texsel.models.presentation import Presentation
from texsel.models.stacks import Variant
from texsel.models.weight_files import read_state, weights_bytes

_NORMS = nn.BatchNorm2d, nn.GroupNorm, nn.LayerNorm


def _library(network: Network) -> libraries.Library:
    if network.plugin:
        return libraries.Plugged(network.plugin)
    if network.library in libraries.LIBRARIES:
        return libraries.LIBRARIES[network.library]()
    if network.library == "paper":
        return libraries.Paper(network.variant or Variant())
    return libraries.Small(network.ladder)


class Builder:
    def __init__(self, network: Network) -> None:
        self._network, self._source = network, _library(network)
        self._name = self._source.full_name(network.name)

    def published(self) -> Published:
        name = self._name
        return Published(name, self._source.presentation(name), self._source.weights_url(name))

    def _initialise(self) -> nn.Module:
        return self._source.initialise(self._name, self._network.classes)

    def _ready(self, model: nn.Module) -> nn.Module:
        return ready(model, libraries.presentation_of(model) if self._network.plugin else None)

    def outline(self) -> nn.Module:
        with torch.random.fork_rng(devices=[]):
            return self._initialise()

    def random(self, seed: int) -> nn.Module:
        """One step is undone: residual branches that start with a gain of zero get a gain of one.

        They would otherwise do nothing, and the control would be a shallow network.
        """
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            model = self._initialise()
        for module in model.modules():
            if isinstance(module, _NORMS) and module.weight is not None and not module.weight.any():
                nn.init.ones_(module.weight)
        return self._ready(model)

    def built_weights(self, seed: int) -> bytes:
        assert isinstance(self._source, libraries.Plugged)
        return weights_bytes(self._source.built(seed, self._network.classes))

    def load(self, path: Path, published: bool, shown: str) -> nn.Module:
        if is_matlab_file(path):
            if self._network.library != "paper":
                raise InputError(
                    f"{shown} is a MatConvNet file. Use alexnet, vgg16 or vgg19 for it."
                )
            with torch.device("meta"):
                outline = self.outline()
            state = matconvnet.read_state(path, outline, shown)
        else:
            state = read_state(path, shown)
        try:
            if published and self._network.classes is None:
                return self._ready(self._source.restore(self._name, state))
            model = self._initialise()
            model.load_state_dict(state)
        except (RuntimeError, KeyError, ValueError) as error:
            detail = " ".join(str(error).split()).partition("state_dict for ")[2] or repr(error)
            raise InputError(
                f"{shown} does not fit {self._name} ({detail[:240]}). Check the model's "
                "name; if only the classifier differs, give its width as 'classes'."
            ) from None
        return self._ready(model)


def ready(model: nn.Module, foreign: Presentation | None = None) -> nn.Module:
    """In eval mode, and channels last. `foreign` code gets that only if it survives a trial."""
    _lay_out(model.eval(), torch.channels_last)
    if foreign:
        images = torch.zeros(2, *foreign.input_shape).contiguous(memory_format=torch.channels_last)
        try:
            with torch.no_grad():
                model(images)
        except Exception:  # as `x.view(len(x), -1)` does
            _lay_out(model, plain := torch.contiguous_format)
            model.register_forward_pre_hook(lambda _, given: given[0].clone(memory_format=plain))
    return model


def _lay_out(model: nn.Module, layout: torch.memory_format) -> None:
    for module in model.modules():
        if isinstance(module, nn.Conv2d):
            module.weight.data = module.weight.data.clone(memory_format=layout)
