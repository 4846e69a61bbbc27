"""Analyses that follow each layer along one variable of the sweep."""

import re
from collections.abc import Iterator
from dataclasses import replace

from texsel.errors import InputError
from texsel.spec.analysis_language import Series
from texsel.spec.language import TexturePairs
from texsel.spec.outcomes import Outcome
from texsel.spec.selections import Layer, Subject, select, swept_values
from texsel.spec.sweeps import as_number
from texsel.stimuli.geometry import name_groups


def _series(spec: Series, outcomes: list[Outcome]) -> Iterator[tuple[str, list[Layer]]]:
    """The arms that differ in nothing but the variable, once for each of their layers."""
    swept_values(outcomes, spec.over)
    grouped: dict[str, list[Layer]] = {}
    for chosen in select(outcomes, spec):
        arm = chosen.outcome.arm
        others = ", ".join(f"{k}={v}" for k, v in arm.factors.items() if k != spec.over)
        if spec.over in arm.factors:
            for name in [spec.layer] if spec.layer else chosen.outcome.layers:
                title = f"{arm.model} ({others}): {name}" if others else f"{arm.model}: {name}"
                grouped.setdefault(title, []).append(Layer(chosen.outcome, name))
    if not any(len(layers) > 1 for layers in grouped.values()):
        raise InputError(f"No layer is measured under two values of '{spec.over}'. Sweep it.")
    for title, layers in grouped.items():
        shown = [each.outcome.pairs for each in layers]
        if len({(*each.family_names, *each.sizes) for each in shown if each}) > 1:
            raise InputError(f"The arms of {title} saw different families, or numbers of pairs.")
        if len(layers) > 1:
            yield title, layers


def _in_order(title: str, layers: list[Layer], values: list[float]) -> Subject:
    if len(set(values)) < len(values):
        raise InputError(f"Two arms of {title} have the same value. Name another with 'over'.")
    ordered = [layer for _, layer in sorted(zip(values, layers, strict=True))]
    return Subject(title, ordered, parameters={"values": sorted(values)})


def _numbers(written: list[str]) -> list[float]:
    """Files count as the one number in which their paths differ, or as their epoch or step."""
    if None not in (plain := list(map(as_number, written))):
        return plain  # type: ignore[return-value]
    for pattern in r"[0-9]{1,15}", r"(?:epoch|step|iter)[a-z]*[-_= ]?([0-9]{1,15})":
        found = [list(map(float, re.findall(pattern, text, re.I))) for text in written]
        if len(set(map(len, found))) == 1:
            varying = [list(each) for each in zip(*found, strict=True) if len(set(each)) > 1]
            if len(varying) == 1 or (varying and "epoch" in pattern):
                return varying[0]
    raise InputError(
        f"It is unclear in which order '{written[0]}' and the others come. Sweep the number "
        "itself, as in 'weights: epoch${epoch}.pt'."
    )


def _pairs(layer: Layer) -> TexturePairs:
    experiment = layer.outcome.arm.experiment
    assert experiment.measure.modulation
    pairs = experiment.stimuli[experiment.measure.modulation.stimuli]
    if not isinstance(pairs, TexturePairs):
        raise InputError("This analysis needs stimuli with 'use: texture_pairs'.")
    if not pairs.matches_synthesis:
        raise InputError(
            "A synthesis differs a little from its original's spectrum, which would pass for an "
            "effect. Give the stimuli 'noise_from: synthesis'."
        )
    return pairs


def trends(spec: Series, outcomes: list[Outcome]) -> Iterator[Subject]:
    for title, layers in _series(spec, outcomes):
        values = _numbers([each.outcome.arm.factors[spec.over] for each in layers])
        subject = _in_order(title, layers, values)
        yield replace(subject, parameters=subject.parameters | {"over": spec.over})


def neurometrics(spec: Series, outcomes: list[Outcome]) -> Iterator[Subject]:
    for title, layers in _series(spec, outcomes):
        subject = _in_order(title, layers, [_pairs(each).naturalness for each in layers])
        yield replace(subject, pairs_id=subject.layers[-1].outcome.pairs_id)


def ablations(spec: Series, outcomes: list[Outcome]) -> Iterator[Subject]:
    for title, layers in _series(spec, outcomes):
        by_name = {name_groups(_pairs(each).left_out): each for each in layers}
        if len(by_name) < len(layers) or (whole := by_name.pop("", None)) is None:
            raise InputError(
                f"'{spec.over}' must give 'without' a different value in each arm, and [] in one."
            )
        parameters = {"without": list(by_name)}
        yield Subject(title, [whole, *by_name.values()], whole.outcome.pairs_id, parameters)
