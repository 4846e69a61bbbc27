"""Counting what an experiment needs computed, and what the lab already has."""

from collections import Counter
from dataclasses import dataclass
from typing import TYPE_CHECKING

from texsel import tables
from texsel.arrays import thread_count
from texsel.digests import content_id
from texsel.lab.request_rows import rows_with
from texsel.lab.scope import revision_for
from texsel.tables.base import Row

if TYPE_CHECKING:
    from texsel.spec.requests import Requests

_NAMED_BY = {
    "Stimulus": "stimulus_id",
    "Training": "model_id",
    "Weights": "model_id",
    "UnitResponse": "probe_id",
    "ModulationIndex": "measurement_id",
    "Sparseness": "measurement_id",
    "LayerStats": "stats_id",
    "Finding": "analysis_id",
}


@dataclass(frozen=True)
class Jobs:
    new: int
    reused: int


@dataclass(frozen=True)
class Plan:
    """What an experiment still needs computed, and what the lab already has."""

    experiment: str
    revision: int
    arms: int
    tables: dict[str, Jobs]
    key: Row  # of the experiment's revision
    seconds: float  # a rough estimate for the new jobs, on this machine's cores
    bytes: int  # and for what they add to the store

    @property
    def new(self) -> int:
        return sum(jobs.new for jobs in self.tables.values())

    @property
    def reused(self) -> int:
        return sum(jobs.reused for jobs in self.tables.values())


def plans(study: list["Requests"]) -> list[Plan]:
    earlier: set[tuple[str, str]] = set()
    return [_plan(requests, earlier) for requests in study]


def _plan(requests: "Requests", earlier: set[tuple[str, str]]) -> Plan:
    """`earlier` holds the jobs of the experiments before this one, and gains this one's."""
    from texsel.spec.costs import job_costs

    rows, costs, counts, seconds, size = (
        requests.graph.rows,
        job_costs(requests.graph),
        {},
        0.0,
        0.0,
    )
    depths = {layer["readout_id"]: layer["depth"] for layer in rows["Layer"].values()}
    layers = {i: depths[row["readout_id"]] for i, row in rows["StatsRequest"].items()}
    for table in tables.COMPUTED:
        column = _NAMED_BY[name := table.__name__]
        jobs = Counter(layers if table is tables.LayerStats else list(costs[name]))
        own = Counter({each: n for each, n in jobs.items() if (name, each) not in earlier})
        new = own - Counter(key[column] for key in rows_with(table, column, own))
        counts[name] = Jobs(new.total(), jobs.total() - new.total())
        seconds += sum(n * costs[name][each].seconds for each, n in new.items())
        size += sum(n * costs[name][each].bytes for each, n in new.items())
        earlier.update((name, each) for each in own)
    key = revision_for(requests.name, revision_id(requests))
    estimates = round(seconds / thread_count() ** 0.8, 1), round(size)
    return Plan(requests.name, key["revision"], len(requests.outcomes), counts, key, *estimates)


def revision_id(requests: "Requests") -> str:
    return content_id(
        requests.text,
        requests.analyses,
        [[each.key, each.family_names] for each in requests.outcomes],
    )
