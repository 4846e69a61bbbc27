"""Rows with all that they came from, found along the tables' own foreign keys."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from texsel import tables
from texsel.db.guards import dj
from texsel.db.roots import noted_root
from texsel.errors import TexselError
from texsel.lab.request_rows import restricted
from texsel.lab.scope import needed_by
from texsel.tables.base import Row, files_of, store

_KEYS_AT_ONCE = 200

Key = tuple[Any, ...]
Rows = dict[str, dict[Key, Row]]
"""By table, then by primary key. A table follows those that it refers to."""


@dataclass(frozen=True)
class Link:
    table: str
    columns: dict[str, str]  # ours, to that table's

    def target(self, row: Row) -> Key | None:
        values = tuple(row[column] for column in self.columns)
        return None if None in values else values


class Lineage:
    """The connected lab's tables, by names such as `Model.Base`, and how they refer to others."""

    def __init__(self) -> None:
        self.tables: dict[str, Any] = dict(_declared())
        named = {table.full_table_name: name for name, table in self.tables.items()}
        self.parents: dict[str, list[Link]] = {}
        for name, table in self.tables.items():
            self.parents[name] = []
            for parent, key in table.parents(foreign_key_info=True):
                ours = {theirs: own for own, theirs in key["attr_map"].items()}
                columns = {ours[each]: each for each in self.tables[named[parent]].primary_key}
                self.parents[name].append(Link(named[parent], columns))

    def key(self, name: str, row: Row) -> Key:
        return tuple(row[column] for column in self.tables[name].primary_key)

    def parts(self, name: str) -> list[str]:
        return [each for each in self.tables if each.startswith(f"{name}.")]

    def fetch(
        self, name: str, columns: Sequence[str], wanted: Iterable[Key], among: Any = None
    ) -> list[Row]:
        """The rows whose `columns` have any of these values, in the table or `among` some."""
        values = set(wanted)
        queries = _narrowed(self.tables[name] if among is None else among, columns, values)
        rows = (row for query in queries for row in query.to_dicts())
        return [row for row in rows if tuple(row[column] for column in columns) in values]

    def ancestry(self, seeds: Mapping[str, Iterable[Row]]) -> Rows:
        """Some whole rows, with their parts and all that any of those refers to."""
        found: Rows = {name: {} for name in self.tables}
        fresh = {name: list(rows) for name, rows in seeds.items()}
        while fresh:
            wanted: dict[tuple[str, tuple[str, ...]], set[Key]] = defaultdict(set)
            for name, rows in fresh.items():
                new = {key: row for row in rows if (key := self.key(name, row)) not in found[name]}
                found[name] |= new
                for link in self._links(name):
                    targets = filter(None, map(link.target, new.values()))
                    wanted[link.table, tuple(link.columns.values())].update(targets)
            fresh = defaultdict(list)
            for (name, columns), keys in wanted.items():
                if missing := keys - found[name].keys():
                    fresh[name] += self.fetch(name, columns, missing)
        return found

    def _links(self, name: str) -> list[Link]:
        key = {column: column for column in self.tables[name].primary_key}
        return [*self._upwards(name), *(Link(part, key) for part in self.parts(name))]

    def _upwards(self, name: str) -> list[Link]:
        # No foreign key can lead from a table into itself.
        stage = [Link("Training", {"base_id": "model_id"})] if name == "Model.Base" else []
        return [*self.parents[name], *stage]

    def of_experiments(self, revisions: Any) -> Rows:
        """The revisions that match a restriction, with their requests and their results so far."""
        return self.ancestry({name: rows.to_dicts() for name, rows in _asked(revisions).items()})

    def needed_elsewhere(self, own: Rows, others: Any) -> Rows:
        """Those of `own` that the revisions `others` need, or that any other row came from."""
        wanted: dict[str, set[Key]] = defaultdict(set)
        for name, rows in _asked(others).items():
            found = self.fetch(name, rows.primary_key, own[name], among=rows.proj())
            wanted[name].update(self.key(name, row) for row in found)
        for name, table in self.tables.items():
            for link in (each for each in self._upwards(name) if each.table != "Run"):
                inside = Counter(map(link.target, own[name].values()))
                for query in _narrowed(table, list(link.columns), own[link.table]):
                    for row in dj.U(*link.columns).aggr(query, n="count(*)").to_dicts():
                        if (key := link.target(row)) and row["n"] > inside[key]:
                            wanted[link.table].add(key)
        seeds = {name: [own[name][k] for k in wanted[name] & own[name].keys()] for name in own}
        return self.ancestry(seeds)

    def descendants(self, name: str, key: Key) -> dict[str, set[Key]]:
        """The keys of a result and of every result that came from it, table by table in order."""
        found = {table.__name__: set[Key]() for table in tables.COMPUTED}
        found[name].add(key)
        for master, keys in found.items():
            for each in master, *self.parts(master):
                for link in self.parents[each]:
                    if link.table != master and (sources := found.get(link.table)):
                        rows = self.fetch(each, list(link.columns), sources)
                        keys.update(self.key(master, row) for row in rows)
            if master == "Training" and keys:
                above = {(row["model_id"],) for row in self.fetch("Model.Base", ["base_id"], keys)}
                keys.update(
                    self.key(master, row) for row in self.fetch(master, ["model_id"], above)
                )
        return found

    def restriction(self, name: str, keys: Iterable[Key]) -> list[Row]:
        return [dict(zip(self.tables[name].primary_key, key, strict=True)) for key in keys]

    def remove(self, masters: Mapping[str, Iterable[Key]]) -> None:
        """These rows with their parts, and no others. Call it within a transaction."""
        for name in reversed(list(masters)):
            keys = self.restriction(name, masters[name])
            for each in *reversed(self.parts(name)), name:
                for start in range(0, len(keys), _KEYS_AT_ONCE):
                    try:
                        (self.tables[each] & keys[start : start + _KEYS_AT_ONCE]).delete_quick()
                    except dj.errors.IntegrityError as error:
                        cause = " ".join(str(error).split())[:300]
                        raise TexselError(
                            f"Another table refers to rows of {name}, so nothing was removed. "
                            f"Remove its own rows first ({cause})."
                        ) from None

    def holders_of_files(self) -> Iterator[tuple[str, Row]]:
        """Every row in the lab that names a stored file, and the manifest of each root."""
        for name, table in self.tables.items():
            if columns := list(files_of(dict.fromkeys(table.heading.names, "-"))):
                kept = [column for column in columns if column not in table.primary_key]
                if name == "Image" or kept:
                    yield from ((name, row) for row in table.proj(*kept).to_dicts())
        for key in tables.StimulusSet.keys():
            if root := noted_root(store(), **key):
                yield "StimulusSet", key | {"manifest_sha256": root["manifest"]}


def _asked(revisions: Any) -> dict[str, Any]:
    """What some revisions name, and their results so far. The rest follows from foreign keys."""
    arms = tables.Arm & revisions
    return {
        "Experiment": tables.Experiment & revisions,
        "Arm": arms,
        "Layer": tables.Layer & arms.proj("model_id", "readout_id"),
    } | {table.__name__: table & keys for table, keys in needed_by(revisions).items()}


def _narrowed(rows: Any, columns: Sequence[str], values: Collection[Key]) -> Iterator[Any]:
    """Queries that together cover the rows with these values, and few others."""
    widest = max(range(len(columns)), key=lambda i: _spread(columns[i], values, i))
    return restricted(rows, columns[widest], {each[widest] for each in values})


def _spread(column: str, values: Collection[Key], place: int) -> int:
    """Ids alone are safe to quote, and the one that varies most narrows a query best."""
    return len({each[place] for each in values}) if column.endswith("_id") else -1


def _declared() -> Iterator[tuple[str, Any]]:
    for master, _ in tables.schema.declare_list:
        if master is not tables.Lab:
            yield master.__name__, master()
            for name, part in vars(master).items():
                if isinstance(part, type) and issubclass(part, dj.Part):
                    yield f"{master.__name__}.{name}", part()


def plain(row: Row) -> Row:
    """The row as JSON can hold it. Arrays become their checksums, and times ISO 8601."""
    times = {name: value.isoformat() for name, value in row.items() if hasattr(value, "isoformat")}
    return row | files_of(row) | times
