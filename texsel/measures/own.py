"""A user's own measure, on a layer's sample of units."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from texsel.arrays import to_numpy
from texsel.errors import InputError
from texsel.measures.populations import in_proportion
from texsel.measures.streams import defined_mean

MAX_FIGURES = 100


def pooled_sample(samples: Sequence[np.ndarray], units: Sequence[int], seed: int) -> np.ndarray:
    """Each sublayer's sampled responses, side by side, at that sublayer's share of the `units`."""
    chosen = in_proportion([each.shape[-1] for each in samples], units, seed)
    return np.concatenate([s[..., kept] for s, kept in zip(samples, chosen, strict=True)], axis=-1)


def own_figures(measure: Callable[..., Any], name: str, sample: np.ndarray) -> dict[str, float]:
    """`sample` is (photographs, units), or (pairs, 2, units). A figure per unit is averaged."""
    rates = sample.astype(np.float64)
    given = {"responses": rates} if rates.ndim == 2 else {"cm": rates[:, 0], "sm": rates[:, 1]}
    with np.errstate(all="ignore"):  # silent units divide by zero
        found = measure(**given)
    named = {name: found}
    if isinstance(found, Mapping):
        named = {f"{name}.{key}": value for key, value in found.items()}
    if not 0 < len(named) <= MAX_FIGURES:
        raise InputError(f"The measure '{name}' must give 1 to {MAX_FIGURES} figures.")
    return {figure: _figure(figure, value, rates.shape[-1]) for figure, value in named.items()}


def _figure(name: str, value: Any, units: int) -> float:
    if not re.fullmatch(r"[A-Za-z0-9_.-]{1,120}", name):
        raise InputError(f"{name!r} cannot name a figure. Use up to 120 letters, digits and _.-")
    values = to_numpy(value)
    if values.dtype.kind not in "buif" or values.shape not in ((), (units,)):
        raise InputError(
            f"The measure '{name}' gave {values.dtype} of shape {values.shape}. Return a number, "
            f"one for each of the {units} units, or a dict of those."
        )
    return defined_mean(np.where(np.isfinite(values), values, np.nan).astype(float).ravel())
