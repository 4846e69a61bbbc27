"""timm, torchvision, the papers' networks and plugins, behind one interface."""

import warnings
from dataclasses import replace
from typing import Any, Protocol
from unittest.mock import patch

import numpy as np
from torch import Tensor, nn

from texsel.errors import InputError, suggest
from texsel.models.downloads import HUB, matconvnet_url
from texsel.models.ladder import LadderVae, Pixels
from texsel.models.ladder_shape import Ladder
from texsel.models.presentation import Presentation
from texsel.models.stack_modules import Stack
from texsel.models.stacks import Variant
from texsel.plugins import Plugin
from texsel.seeding import seeded_torch
from texsel.stimuli.geometry import check_count

IMAGENET = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)  # its mean and SD


class Library(Protocol):
    def full_name(self, name: str) -> str:
        """`name` as "architecture.weights", with the library's default weights filled in."""

    def presentation(self, name: str) -> Presentation:
        """The preprocessing that the network was published with."""

    def weights_url(self, name: str) -> str | None: ...

    def initialise(self, name: str, classes: int | None) -> nn.Module: ...

    def restore(self, name: str, state: dict[str, Tensor]) -> nn.Module:
        """The network with published weights, which may predate the library's present names."""


def _class_count(classes: int | None) -> dict[str, Any]:
    return {} if classes is None else {"num_classes": classes}


def _from_timm(config: dict[str, Any]) -> Presentation:
    scale, crop = (tuple(config["mean"]), tuple(config["std"])), config["crop_pct"]
    return Presentation(config["input_size"][-1], *scale, crop, config["interpolation"])


class Timm:
    def __init__(self) -> None:
        import timm

        self._timm: Any = timm

    def _config(self, name: str) -> Any:
        return self._timm.get_pretrained_cfg(name)

    def full_name(self, name: str) -> str:
        name = name.removeprefix("timm/")
        architecture, _, tag = name.partition(".")
        if not self._timm.is_model(architecture):
            known = self._timm.list_models()
            raise InputError(f"timm has no model '{architecture}'. {suggest(architecture, known)}")
        tagged = self._timm.list_models(f"{architecture}.*", include_tags=True)
        if tag and name not in tagged:
            raise InputError(f"timm has no weights '{name}'. {suggest(name, tagged)}")
        tag = tag or self._config(architecture).tag
        return f"{architecture}.{tag}" if tag else architecture

    def presentation(self, name: str) -> Presentation:
        return _from_timm(vars(self._config(name)))

    def weights_url(self, name: str) -> str | None:
        config = self._config(name)
        if config.hf_hub_id:
            return f"{HUB}/{config.hf_hub_id}/resolve/main/{self._file(config)}"
        return config.url or None

    @staticmethod
    def _file(config: Any) -> str:
        name = config.hf_hub_filename or "model.safetensors"
        return name.replace("_pytorch_model.bin", "_model.safetensors")

    def initialise(self, name: str, classes: int | None) -> nn.Module:
        return self._timm.create_model(name, **_class_count(classes))

    def restore(self, name: str, state: dict[str, Tensor]) -> nn.Module:
        overlay = {"state_dict": state, "custom_load": False}
        return self._timm.create_model(name, pretrained=True, pretrained_cfg_overlay=overlay)


class Torchvision:
    def __init__(self) -> None:
        from torchvision import models

        self._models: Any = models

    def _weights(self, name: str) -> Any:
        architecture, _, tag = name.partition(".")
        return self._models.get_model_weights(architecture)[tag]

    def full_name(self, name: str) -> str:
        architecture, _, tag = name.partition(".")
        architecture, tag = architecture.lower(), tag.upper() or "DEFAULT"
        known = self._models.list_models(self._models)
        if architecture not in known:
            hint = suggest(architecture, known)
            raise InputError(f"torchvision has no classifier '{architecture}'. {hint}")
        tags = self._models.get_model_weights(architecture).__members__
        if tag not in tags:
            raise InputError(f"{architecture} has no weights '{tag}'. {suggest(tag, tags)}")
        return f"{architecture}.{tags[tag].name}"

    def presentation(self, name: str) -> Presentation:
        steps = self._weights(name).transforms()
        size, scale = steps.crop_size[0], (tuple(steps.mean), tuple(steps.std))
        return Presentation(size, *scale, size / steps.resize_size[0], steps.interpolation.value)

    def weights_url(self, name: str) -> str | None:
        return self._weights(name).url

    def initialise(self, name: str, classes: int | None) -> nn.Module:
        options = _class_count(classes)
        if name.startswith("vit_"):
            options["image_size"] = self.presentation(name).input_size
        with warnings.catch_warnings(action="ignore", category=FutureWarning):
            return self._models.get_model(name.partition(".")[0], **options)

    def restore(self, name: str, state: dict[str, Tensor]) -> nn.Module:
        # Builders set options and rename keys only for weights that they fetch themselves.
        weights = self._weights(name)
        with patch.object(weights, "get_state_dict", return_value=state):
            return self._models.get_model(name.partition(".")[0], weights=weights)


class _Own:
    """The networks that texsel builds itself."""

    def full_name(self, name: str) -> str:
        return name

    def weights_url(self, name: str) -> str | None:
        return matconvnet_url(name)

    def initialise(self, name: str, classes: int | None) -> nn.Module:
        raise NotImplementedError

    def restore(self, name: str, state: dict[str, Tensor]) -> nn.Module:
        model = self.initialise(name, None)
        model.load_state_dict(state)
        return model


class Paper(_Own):
    """The networks that `stacks` describes. Their published weights are MatConvNet files."""

    def __init__(self, variant: Variant) -> None:
        self._variant = variant

    def presentation(self, name: str) -> Presentation:
        mean, sd = IMAGENET if self._variant.channels == 3 else ((0.449,), (0.226,))
        return Presentation(self._variant.size, mean, sd, 0.875, "bicubic")

    def initialise(self, name: str, classes: int | None) -> nn.Module:
        return Stack(name, self._variant, classes or 1000)


class Small(_Own):
    """A ladder VAE, or with no ladder the pixels themselves."""

    def __init__(self, ladder: Ladder | None) -> None:
        self._ladder = ladder

    def presentation(self, name: str) -> Presentation:
        side = self._ladder.side if self._ladder else 32
        return Presentation(side, (0.5,), (0.25,), 1, "bicubic", patches=bool(self._ladder))

    def initialise(self, name: str, classes: int | None) -> nn.Module:
        return LadderVae(self._ladder) if self._ladder else Pixels()


def presentation_of(model: nn.Module) -> Presentation:
    """timm's or else ImageNet's, but for what the module's own `presentation` says."""
    usual = Presentation(224, *IMAGENET, 0.875, "bicubic")
    if config := getattr(model, "pretrained_cfg", None):
        usual = _from_timm(config)
    own, known = getattr(model, "presentation", {}), list(vars(usual))[:5]
    for unknown in (name for name in own if name not in known):
        raise InputError(f"A model's presentation has no '{unknown}'. {suggest(unknown, known)}")
    shown = replace(usual, **own)
    check_count("A model's input_size", shown.input_size, 1)
    given = [np.ravel(own[name]) for name in ("mean", "sd") if name in own]
    channels = max(map(len, given), default=len(usual.mean))
    if channels not in (1, 3) or any(len(each) not in (1, channels) for each in given):
        raise InputError("A model's presentation needs a mean and an sd for 1 or 3 channels.")
    mean, sd = (tuple(np.resize(each, channels).tolist()) for each in (shown.mean, shown.sd))
    return replace(shown, mean=mean, sd=sd)


class Plugged(_Own):
    """A user's function that returns a module."""

    def __init__(self, plugin: Plugin) -> None:
        self._plugin = plugin

    def built(self, seed: int = 0, classes: int | None = None) -> nn.Module:
        """With whatever weights the function gives it."""
        with seeded_torch(seed, "plugin"):
            model = self._plugin.bound()(**{"classes": classes} if classes else {})
        if not isinstance(model, nn.Module):
            kind = type(model).__name__
            raise InputError(f"{self._plugin.function} returned a {kind}. Return an nn.Module.")
        return model

    def presentation(self, name: str) -> Presentation:
        return presentation_of(self.built())

    def weights_url(self, name: str) -> None:
        return None

    def restore(self, name: str, state: dict[str, Tensor]) -> nn.Module:
        (model := self.built()).load_state_dict(state)
        return model

    def initialise(self, name: str, classes: int | None) -> nn.Module:
        """The function may have loaded trained weights, so each module draws its own anew."""
        model = self.built(0, classes)
        for module in model.modules():
            if hasattr(module, "reset_parameters"):
                module.reset_parameters()  # type: ignore[operator]
            else:  # such as a transformer's positions, gains and biases
                for name, values in module.named_parameters(recurse=False):
                    nn.init.normal_(values, float(values.ndim < 2 and "bias" not in name), 0.02)
        return model


LIBRARIES: dict[str, type[Library]] = {"timm": Timm, "torchvision": Torchvision}
