"""From an experiment file to every request row that it needs."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from texsel.spec import models, stimuli
from texsel.spec.analyses import resolve_analyses
from texsel.spec.document import read_document
from texsel.spec.graph import Graph, Row
from texsel.spec.outcomes import Outcome, request_outcome
from texsel.spec.sweeps import expand


@dataclass(frozen=True)
class Requests:
    name: str
    text: str
    graph: Graph
    outcomes: list[Outcome]
    analyses: list[Row]  # the name, subject and id of each


@contextmanager
def resolve(path: Path) -> Iterator[Requests]:
    """Read, expand and hash an experiment. The files in its graph last until exit."""
    document = read_document(path)
    arms = expand(document)
    graph = Graph()
    with ExitStack() as cleanup:
        stimulus_sets = stimuli.StimulusResolver(graph, cleanup)
        networks = models.ModelResolver(graph, stimulus_sets)
        outcomes = [request_outcome(graph, arm, stimulus_sets, networks) for arm in arms]
        analyses = resolve_analyses(graph, outcomes)
        yield Requests(arms[0].experiment.name, document.text, graph, outcomes, analyses)
