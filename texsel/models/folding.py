"""Taking steps out of a network that is only to be read, without changing what is read."""

from collections import Counter
from collections.abc import Collection, Iterator
from typing import Any

import torch
from torch import fx, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval


def fold_norms(model: nn.Module, read: Collection[str]) -> None:
    """Merge each batch normalisation into the convolution that feeds it and nothing else."""
    for convolution, norm in list(_pairs(model)):
        around = [each for each in read if f"{convolution}.".startswith(f"{each}.")]
        if all(norm.startswith(f"{each}.") for each in around):  # none is read between the two
            both: Any = model.get_submodule(convolution), model.get_submodule(norm)
            model.set_submodule(convolution, fuse_conv_bn_eval(*both))
            model.set_submodule(norm, nn.Identity())


def _pairs(model: nn.Module) -> Iterator[tuple[str, str]]:
    if not any(type(each) is nn.BatchNorm2d for each in model.modules()):
        return
    try:
        steps = [step for step in fx.Tracer().trace(model).nodes if step.op == "call_module"]
    except Exception:  # its path depends on its input, so it runs as it is
        return
    names = Counter(id(each) for _, each in model.named_modules(remove_duplicate=False))
    calls, buffers = Counter(step.target for step in steps), dict(model.named_buffers())

    def is_plain(step: fx.Node, kind: type) -> bool:
        module = model.get_submodule(str(step.target)) if step.op == "call_module" else None
        hooked = module and (module._forward_hooks or module._forward_pre_hooks)
        once = names[id(module)] == calls[step.target] == 1
        return type(module) is kind and once and not hooked

    for step in steps:
        if is_plain(step, nn.Conv2d) and len(step.users) == 1:
            (user,) = step.users
            if is_plain(user, nn.BatchNorm2d) and f"{user.target}.running_mean" in buffers:
                yield str(step.target), str(user.target)


def reduce_precision(model: nn.Module) -> None:
    """Autocast would convert these weights again for every batch."""
    for module in model.modules():
        if isinstance(module, nn.Conv2d | nn.Linear):
            module.to(torch.bfloat16)
