"""Resolving each analysis to the layers that it reads, and to one request for each subject."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

from texsel.errors import InputError, suggest
from texsel.spec.analysis_language import AnyAnalysis, Contrast, Selection
from texsel.spec.graph import Graph, Row, blame
from texsel.spec.outcomes import Outcome
from texsel.spec.sweeps import meaning

MAX_RANKED_ARMS = 32
_PARAMETERS = {"shuffles", "seed", "alternative"}


@dataclass(frozen=True)
class _Layer:
    outcome: Outcome
    name: str

    @property
    def key(self) -> Row:
        return self.outcome.key | {"layer": self.name}

    @property
    def title(self) -> str:
        arm = self.outcome.arm
        return f"{arm.model} {self.name}" + (f" ({arm.label})" if arm.factors else "")


@dataclass(frozen=True)
class _Subject:
    title: str
    layers: Sequence[_Layer]
    pairs_id: str | None = None  # the stimuli, if the analysis reads them


def resolve_analyses(graph: Graph, outcomes: list[Outcome]) -> list[Row]:
    """Add the requests to `graph`. Returns the name, subject and id of each."""
    first, named = outcomes[0].arm, []
    for name, spec in (first.experiment.analyses or {}).items():
        with blame(first.document, "analyses", name):
            _check_measures(spec, first.experiment.measure.model_dump(exclude_none=True))
            subjects = list(_subjects(spec, outcomes))
        for subject in subjects:
            inputs = [layer.key for layer in subject.layers]
            parameters = spec.model_dump(include=_PARAMETERS)
            row = graph.recipe("analysis", spec.use, parameters, inputs, subject.pairs_id)
            key = {"analysis_id": row["analysis_id"]}
            graph.add("Analysis", row["analysis_id"], row)
            for number, layer in enumerate(inputs, 1):
                graph.add(
                    "Analysis.Input", f"{key} {number}", key | {"input_number": number} | layer
                )
            if subject.pairs_id:
                graph.add("Analysis.Pairs", str(key), key | {"stimulus_set_id": subject.pairs_id})
            named.append(key | {"analysis": name, "subject": subject.title[:4000]})
    return named


def _check_measures(spec: AnyAnalysis, measured: Row) -> None:
    needed = ["modulation", *["sparseness"] * (spec.use in ("sparseness_fit", "accuracy"))]
    for missing in (each for each in needed if each not in measured):
        raise InputError(f"This analysis needs {missing}. Add it under 'measure'.")


def _select(outcomes: Sequence[Outcome], *selections: Selection) -> list[_Layer]:
    kept, layer = list(outcomes), None
    for selection in selections:
        layer = selection.layer or layer
        known = dict.fromkeys(each.arm.model for each in outcomes)
        for unknown in (name for name in selection.models or () if name not in known):
            raise InputError(f"No model is named '{unknown}'. {suggest(unknown, known)}")
        kept = [each for each in kept if each.arm.model in (selection.models or known)]
        for variable, wanted in (selection.where or {}).items():
            values = _values(outcomes, variable)
            for unknown in (each for each in wanted if meaning(each) not in map(meaning, values)):
                raise InputError(f"'{variable}' is never {unknown}. {suggest(unknown, values)}")
            meant = [meaning(each) for each in wanted]
            kept = [o for o in kept if meaning(o.arm.factors.get(variable, wanted[0])) in meant]
    for each in kept:
        if layer and layer not in each.layers:
            raise InputError(
                f"{each.arm.model} has no layer '{layer}'. {suggest(layer, each.layers)}"
            )
    if not kept:
        raise InputError("No arm is left to analyse. Check 'models' and 'where'.")
    return [_Layer(each, layer or each.layers[-1]) for each in kept]


def _values(outcomes: Sequence[Outcome], variable: str) -> list[str]:
    if values := [each.arm.factors[variable] for each in outcomes if variable in each.arm.factors]:
        return list(dict.fromkeys(values))
    known = dict.fromkeys(name for each in outcomes for name in each.arm.factors)
    raise InputError(f"The sweep has no variable '{variable}'. {suggest(variable, known)}")


def _distinct(layers: Sequence[_Layer]) -> list[_Layer]:
    """Arms that share one result, as a pretrained model's seeds do, are no repeats."""
    by_key: dict[str, _Layer] = {}
    for layer in layers:
        by_key.setdefault(str(layer.key), layer)
    return list(by_key.values())


def _subjects(spec: AnyAnalysis, outcomes: list[Outcome]) -> Iterator[_Subject]:
    if isinstance(spec, Contrast):
        yield from _contrasts(spec, outcomes)
        return
    layers = _select(outcomes, spec)
    if spec.use == "ranking":
        layers = _distinct(layers)
        if not 2 <= len(layers) <= MAX_RANKED_ARMS:
            raise InputError(f"A ranking takes 2 to {MAX_RANKED_ARMS} arms, not {len(layers)}.")
        for a, b in combinations(layers, 2):
            if a.outcome.family_names.keys() != b.outcome.family_names.keys():
                raise InputError(f"{a.title} and {b.title} saw different families. Use 'where'.")
            yield _Subject(f"{a.title} against {b.title}", [a, b])
    elif spec.use == "regression":
        yield from (
            _Subject(each.title, [each], each.outcome.pairs_id) for each in _distinct(layers)
        )
    elif spec.use == "agreement":
        sets = {each.outcome.pairs_id: each.outcome.arm for each in reversed(layers)}
        for pairs_id, arm in reversed(sets.items()):
            assert arm.experiment.measure.modulation
            suffix = f" ({arm.label})" if len(sets) > 1 else ""
            yield _Subject(arm.experiment.measure.modulation.stimuli + suffix, [], pairs_id)
    else:
        for model in dict.fromkeys(each.outcome.arm.model for each in layers):
            arms = _distinct([each for each in layers if each.outcome.arm.model == model])
            if len(arms) < 3:
                raise InputError(f"A fit needs three different arms, and {model} has {len(arms)}.")
            if spec.use == "accuracy" and not any(each.outcome.classifies for each in arms):
                raise InputError(f"{model} is not trained on labels here, so it has no accuracy.")
            yield _Subject(f"{model} {arms[0].name}", arms)


def _contrasts(spec: Contrast, outcomes: list[Outcome]) -> Iterator[_Subject]:
    """One test for each model and combination of the variables that the sides leave open."""
    _values(outcomes, spec.over)
    fixed = {spec.over, *(spec.first.where or ()), *(spec.second.where or ())}
    by_model = not (spec.first.models or spec.second.models)
    sides: list[dict[str, dict[str, _Layer]]] = []
    for selection in spec.first, spec.second:
        sides.append({})
        for layer in _select(outcomes, spec, selection):
            arm = layer.outcome.arm
            rest = [f"{name}={value}" for name, value in arm.factors.items() if name not in fixed]
            repeats = sides[-1].setdefault(", ".join([arm.model] * by_model + rest), {})
            if repeats.setdefault(arm.factors.get(spec.over, ""), layer) is not layer:
                raise InputError(f"One side has two arms for one {spec.over}. Narrow it down.")
    if sides[0].keys() != sides[1].keys():
        raise InputError("The two sides are swept over different variables. Fix those in 'where'.")
    for context, firsts in sides[0].items():
        seconds = sides[1][context]
        shared = [(firsts[value], seconds[value]) for value in firsts if value in seconds]
        pairs = list({str([a.key, b.key]): (a, b) for a, b in shared}.values())
        if len(pairs) < 2:
            raise InputError(
                f"A paired test needs two values of '{spec.over}' that change the result."
            )
        title = " - ".join(
            _side(s, layer) for s, layer in zip((spec.first, spec.second), pairs[0], strict=True)
        )
        yield _Subject(
            f"{context}: {title}" if context else title, [each for pair in pairs for each in pair]
        )


def _side(selection: Selection, layer: _Layer) -> str:
    where = [f"{name}={'/'.join(values)}" for name, values in (selection.where or {}).items()]
    return " ".join([*(selection.models or ()), layer.name, *where])
