"""Reading what a module's parts produce, at the moment that they produce it.

A sublayer is one tensor from one call of one module. Its name is the module's, with `#2` for
the second of several calls and `:1` for an item of a tuple. Feature maps are laid out
(height, width, channels), and a unit is one element.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from texsel.devices import for_kernels
from texsel.errors import InputError
from texsel.models.layers import Sublayer

_Listener = Callable[[str, int, int, Tensor], None]


class _AllRead(Exception):
    """Ends a forward pass once nothing above is wanted."""


def _channels_last(tensor: Tensor) -> Tensor:
    """Inputs are square, so a map whose first two sides alone are equal is already (H, W, C)."""
    if tensor.ndim != 4 or tensor.shape[1] == tensor.shape[2] != tensor.shape[3]:
        return tensor
    return tensor.movedim(1, -1)


@contextmanager
def hooked(model: nn.Module, modules: Iterable[str], listener: _Listener) -> Iterator[None]:
    """Tell `listener` the module, call, item and tensor of each output, in one forward pass."""
    calls: Counter[str] = Counter()

    def hook(name: str, _module: nn.Module, _inputs: Any, output: Any) -> None:
        calls[name] += 1
        items = list(output.values()) if isinstance(output, dict) else output
        for item, tensor in enumerate(items if isinstance(items, tuple | list) else [items]):
            if isinstance(tensor, Tensor) and tensor.is_floating_point() and tensor.ndim:
                listener(name, calls[name], item, _channels_last(tensor))

    handles = [model.get_submodule(n).register_forward_hook(partial(hook, n)) for n in modules]
    try:
        yield
    finally:
        for handle in handles:
            handle.remove()


@contextmanager
def _listening(model: nn.Module, modules: Iterable[str], listener: _Listener) -> Iterator[None]:
    training = [module for module in model.modules() if module.training]
    model.eval()  # dropout and batch statistics would tie a response to chance and to its batch
    try:
        with hooked(model, modules, listener), torch.inference_mode(), suppress(_AllRead):
            yield
    finally:
        for module in training:
            module.training = True


def trace(model: nn.Module, input_shape: tuple[int, ...]) -> list[Sublayer]:
    """Every sublayer that has one row per image, in the order in which they are produced."""
    modules = [name for name, _ in model.named_modules() if name]

    def shapes(images: int) -> dict[tuple[str, int, int], torch.Size]:
        seen = {}

        def note(module: str, call: int, item: int, tensor: Tensor) -> None:
            seen[module, call, item] = tensor.shape

        with _listening(model, modules, note):
            model(torch.zeros(images, *input_shape))
        return seen

    one, two = shapes(1), shapes(2)
    calls = {module: call for module, call, _ in one}
    items = Counter((module, call) for module, call, _ in one)
    sublayers = []
    for (module, call, item), shape in one.items():
        if shape[0] == 1 and two.get((module, call, item)) == (2, *shape[1:]):
            name = module + (f"#{call}" if calls[module] > 1 else "")
            name += f":{item}" if items[module, call] > 1 else ""
            sublayers.append(Sublayer(name, module, call, item, tuple(shape[1:])))
    return sublayers


def _middle(maps: Tensor, shape: tuple[int, ...]) -> Tensor:
    """A sublayer that is smaller than its module's output stands for the central units."""
    for axis, (whole, kept) in enumerate(zip(maps.shape[1:], shape, strict=True), 1):
        maps = maps.narrow(axis, (whole - kept) // 2, kept)
    return maps


def read(
    model: nn.Module,
    images: Tensor,
    sublayers: Sequence[Sublayer],
    consume: Callable[[Sublayer, np.ndarray], None],
    thresholds: Mapping[Sublayer, Tensor] | None = None,
) -> None:
    """Run `images` through `model`, and hand each sublayer's (images, units) to `consume`.

    The array is the network's own buffer, which a later in-place step may overwrite. Reduce or
    copy it before returning. On a GPU it is a tensor. A sublayer with `thresholds`, one for each
    channel, passes on only what exceeds them, in either direction.
    """
    waiting = {(each.module, each.call, each.item): each for each in sublayers}
    raised = {(s.module, s.call, s.item): levels for s, levels in (thresholds or {}).items()}

    def deliver(module: str, call: int, item: int, tensor: Tensor) -> None:
        if (module, call, item) in raised:
            levels = raised[module, call, item].to(tensor.dtype)
            tensor.sub_(tensor.clamp(-levels, levels))
        if sublayer := waiting.pop((module, call, item), None):
            responses = _middle(tensor, sublayer.shape).reshape(len(images), sublayer.units)
            consume(sublayer, for_kernels(responses.float().contiguous()))
            if not waiting:
                raise _AllRead

    with _listening(model, {module for module, *_ in (*waiting, *raised)}, deliver):
        model(images)
    if waiting:
        names = ", ".join(each.name for each in waiting.values())
        raise InputError(f"The model did not run {names}. Choose layers that every image reaches.")
