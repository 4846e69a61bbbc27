"""Sublayers, and choosing layers among them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from texsel.errors import InputError, suggest


@dataclass(frozen=True)
class Sublayer:
    name: str
    module: str
    call: int  # 1 for the module's first call in a forward pass
    item: int  # its place in the module's output, 0 for a lone tensor
    shape: tuple[int, ...]  # for one image

    @property
    def units(self) -> int:
        return math.prod(self.shape)


def write_shape(shape: tuple[int, ...]) -> str:
    return "x".join(map(str, shape))


def read_shape(written: str) -> tuple[int, ...]:
    return tuple(map(int, filter(None, written.split("x"))))


Layers = dict[str, list[Sublayer]]


def choose_layers(
    traced: Sequence[Sublayer],
    wanted: Sequence[str] | Mapping[str, Sequence[str]],
    defaults: Layers | None = None,
) -> Layers:
    """The named layers, bottom to top. A module's bare name stands for all that it produces.

    A name may also be one of the `defaults`, such as LAYER4.
    """
    known = defaults or {}

    def find(name: str) -> list[Sublayer]:
        found = known.get(name) or [s for s in traced if name in (s.name, s.module)]
        if not found:
            outermost_first = sorted((each.name for each in traced), key=lambda n: n.count("."))
            raise InputError(
                f"The model has no layer '{name}'. {suggest(name, [*known, *outermost_first])}"
            )
        return found

    if isinstance(wanted, Mapping):
        groups = {
            group: {s for name in names for s in find(name)} for group, names in wanted.items()
        }
    else:
        groups = {s.name: {s} for name in wanted if name not in known for s in find(name)}
        groups |= {name: set(known[name]) for name in wanted if name in known}
    order = {each: position for position, each in enumerate(traced)}
    layers = {group: sorted(members, key=order.__getitem__) for group, members in groups.items()}
    return dict(sorted(layers.items(), key=lambda layer: (order[layer[1][-1]], layer[0])))
