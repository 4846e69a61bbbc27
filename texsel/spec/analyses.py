"""Resolving each analysis to one request for each of its subjects."""

from collections.abc import Callable, Iterator
from itertools import combinations
from typing import Any

from texsel.errors import InputError
from texsel.spec import series
from texsel.spec.analysis_language import Analysis, AnyAnalysis, Macaque, SparsenessFit
from texsel.spec.contrasts import contrasts
from texsel.spec.graph import Graph, Row, blame
from texsel.spec.outcomes import Outcome
from texsel.spec.selections import Layer, Subject, distinct, select, select_every_layer

MAX_RANKED_ARMS = 32
_PARAMETERS = {"shuffles", "seed", "alternative"}


def resolve_analyses(graph: Graph, outcomes: list[Outcome]) -> list[Row]:
    """Add the requests to `graph`. Returns the name, subject and id of each."""
    first, named = outcomes[0].arm, []
    measures = [each.arm.experiment.measure for each in outcomes]
    for name, spec in (first.experiment.analyses or {}).items():
        with blame(first.document, "analyses", name):
            for needed in spec.measures():
                if not all(getattr(each, needed) for each in measures):
                    raise InputError(f"This analysis needs {needed}. Add it under 'measure'.")
            subjects = list(_SUBJECTS[spec.use](spec, outcomes))
        for subject in subjects:
            key = _request(graph, spec, subject)
            named.append(key | {"analysis": name, "subject": subject.title[:4000]})
    return named


def _request(graph: Graph, spec: AnyAnalysis, subject: Subject) -> Row:
    inputs = [layer.key for layer in subject.layers]
    parameters = spec.model_dump(include=_PARAMETERS) | subject.parameters
    row = graph.recipe("analysis", spec.use, parameters, inputs, subject.pairs_id)
    key = {"analysis_id": row["analysis_id"]}
    graph.add("Analysis", row["analysis_id"], row)
    for number, layer in enumerate(inputs, 1):
        graph.add("Analysis.Input", f"{key} {number}", key | {"input_number": number} | layer)
    if subject.pairs_id:
        graph.add("Analysis.Pairs", str(key), key | {"stimulus_set_id": subject.pairs_id})
    return key


def _rankings(spec: Analysis, outcomes: list[Outcome]) -> Iterator[Subject]:
    layers = distinct(select(outcomes, spec), spec)
    if not 2 <= len(layers) <= MAX_RANKED_ARMS:
        raise InputError(f"A ranking takes 2 to {MAX_RANKED_ARMS} arms, not {len(layers)}.")
    for a, b in combinations(layers, 2):
        if a.outcome.family_names.keys() != b.outcome.family_names.keys():
            raise InputError(f"{a.title} and {b.title} saw different families. Use 'where'.")
        yield Subject(f"{a.title} against {b.title}", [a, b])


def _regressions(spec: Analysis, outcomes: list[Outcome]) -> Iterator[Subject]:
    return (
        Subject(e.title, [e], e.outcome.pairs_id) for e in distinct(select(outcomes, spec), spec)
    )


def _tornadoes(spec: Analysis, outcomes: list[Outcome]) -> Iterator[Subject]:
    for each in distinct(select(outcomes, spec), spec):
        if each.outcome.readout.presentation is None:
            raise InputError(f"{each.title} is recorded, so it has no sparseness. Use 'models'.")
        yield Subject(each.title, [each])


def _embeddings(spec: Analysis, outcomes: list[Outcome]) -> Iterator[Subject]:
    return (Subject(each.title, [each]) for each in select_every_layer(outcomes, spec))


def _agreements(spec: Analysis, outcomes: list[Outcome]) -> Iterator[Subject]:
    sets = {each.outcome.pairs_id: each.outcome.arm for each in reversed(select(outcomes, spec))}
    for pairs_id, arm in reversed(sets.items()):
        assert arm.experiment.measure.modulation
        suffix = f" ({arm.label})" if len(sets) > 1 else ""
        yield Subject(arm.experiment.measure.modulation.stimuli + suffix, [], pairs_id)


def _fits(spec: AnyAnalysis, outcomes: list[Outcome]) -> Iterator[Subject]:
    layers = select(outcomes, spec)
    if isinstance(spec, SparsenessFit) and spec.across == "layers":
        for top in distinct(layers, spec):
            names = top.outcome.layers[: top.outcome.layers.index(top.name) + 1]
            if len(names) < 3:
                raise InputError(
                    f"A fit needs three layers, and {top.title} is layer {len(names)}."
                )
            yield Subject(top.title_as("layers"), [Layer(top.outcome, name) for name in names])
        return
    for model in dict.fromkeys(each.outcome.arm.model for each in layers):
        arms = distinct([each for each in layers if each.outcome.arm.model == model], spec)
        if len(arms) < 3:
            raise InputError(f"A fit needs three different arms, and {model} has {len(arms)}.")
        if spec.use == "accuracy" and not any(each.outcome.classifies for each in arms):
            raise InputError(f"{model} is not trained on labels here, so it has no accuracy.")
        yield Subject(f"{model} {arms[0].name}", arms)


def _samples(spec: Analysis, outcomes: list[Outcome]) -> Iterator[Subject]:
    for each in distinct(select(outcomes, spec), spec):
        coded, shown = each.outcome.coded, each.outcome.readout.presentation
        if each.outcome.arm.spec.use != "ladder_vae" or not (shown and coded and coded.pair_names):
            raise InputError(
                f"{each.title} is not a ladder VAE with 'coding' on pairs. Use 'models'."
            )
        parameters = {"presentation": shown.parameters()}
        yield Subject(each.title_as("samples"), [each], coded.stimulus_set_id, parameters)


def _macaques(spec: Macaque, outcomes: list[Outcome]) -> Iterator[Subject]:
    """A search has a subject for each layer of each model, and each is tested against them all."""
    from texsel.measures.macaque import profiles_for  # with scipy.stats, which no other plan needs

    numbered = {id(each): number for number, each in enumerate(outcomes, 1)}
    layers = select_every_layer(outcomes, spec)
    searches = [layers] if spec.search else [[each] for each in layers]
    for searched in searches:
        names = searched[0].outcome.family_names
        if any(each.outcome.family_names != names for each in searched):
            raise InputError("The arms of a search must see the same families. Use 'where'.")
        areas = profiles_for([names[family_id] for family_id in sorted(names)])
        arms = {"arms": [numbered[id(each.outcome)] for each in searched]} if spec.search else {}
        among: dict[str, list[int]] = {}
        for number, each in enumerate(searched):
            title = f"{each.outcome.arm.model} {each.name}, best arm" if spec.search else each.title
            among.setdefault(title, []).append(number)
        for title, numbers in among.items():
            yield Subject(title, searched, parameters={"areas": areas, "among": numbers} | arms)


_SUBJECTS: dict[str, Callable[[Any, list[Outcome]], Iterator[Subject]]] = {
    "ranking": _rankings,
    "regression": _regressions,
    "sparseness_fit": _fits,
    "tornado": _tornadoes,
    "accuracy": _fits,
    "agreement": _agreements,
    "contrast": contrasts,
    "embedding": _embeddings,
    "samples": _samples,
    "macaque": _macaques,
    "trend": series.trends,
    "ablation": series.ablations,
    "neurometric": series.neurometrics,
}
