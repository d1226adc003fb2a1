"""Several tables as one: after each other, or side by side."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import accumulate

import polars as pl

from recolab.io.location import Location
from recolab.io.source import Source, joined_ranges
from recolab.runtime.errors import InputError


class Chain(Source):
    """The trees that match a pattern, or the files in a folder."""

    def __init__(self, path: Location, tree: str | None, members: Sequence[Source]) -> None:
        self.path, self.tree = path, tree
        self.members = [member for member in members if member.n_rows] or members[:1]
        self._starts = [0, *accumulate(member.n_rows for member in self.members)]
        self.n_rows = self._starts[-1]
        blanks = (pl.DataFrame(schema=member.schema) for member in self.members)
        self.of_friends = {n: full for m in self.members for n, full in m.of_friends.items()}
        self.unreadable = {n: why for m in self.members for n, why in m.unreadable.items()}
        self.schema = (
            pl.concat(blanks, how="diagonal_relaxed").drop(self.unreadable, strict=False).schema
        )
        for name, dtype in self.schema.items():
            if dtype == pl.String and any(
                m.schema.get(name, dtype).is_numeric() for m in self.members
            ):
                raise InputError(f"The column {name!r} holds numbers in some parts of {self} only.")
        self.weights = [
            (start + row, weight)
            for start, member in self._placed()
            for row, weight in member.weights
        ]

    def metadata(self, key: str) -> str | None:
        return self.members[0].metadata(key)

    def state(self) -> list[object]:
        return [member.state() for member in self.members]

    def shards(self, rows: int) -> list[tuple[int, int]]:
        edges = [start + end for start, member in self._placed() for _, end in member.shards(rows)]
        return joined_ranges(edges, rows)

    def _placed(self) -> Iterator[tuple[int, Source]]:
        return zip(self._starts, self.members, strict=False)

    def _chunks(self, columns: list[str], start: int, stop: int) -> Iterator[pl.DataFrame]:
        for first, member in self._placed():
            if first < stop and first + member.n_rows > start:
                for chunk in member.chunks(columns, max(0, start - first), stop - first):
                    yield pl.DataFrame([column.cast(self.schema[column.name]) for column in chunk])


class Beside(Source):
    """A table with further columns. `added` maps each new name to its table and its name there."""

    def __init__(self, main: Source, added: Mapping[str, tuple[Source, str]]) -> None:
        self._main, self._origins = main, {name: (main, name) for name in main.schema} | dict(added)
        self.path, self.tree, self.n_rows = main.path, main.tree, main.n_rows
        self.weights, self.unreadable = main.weights, dict(main.unreadable)
        self.schema = pl.Schema({n: table.schema[own] for n, (table, own) in self._origins.items()})

    def metadata(self, key: str) -> str | None:
        return self._main.metadata(key)

    def state(self) -> list[object]:
        return [table.state() for table in self._by_table(self.schema)]

    def shards(self, rows: int) -> list[tuple[int, int]]:
        return self._main.shards(rows)

    def keep_padding(self, names: Iterable[str]) -> None:
        for name in self._origins.keys() & names:
            table, own = self._origins[name]
            table.keep_padding([own])
            self.schema[name] = table.schema[own]

    def _by_table(self, names: Iterable[str]) -> dict[Source, dict[str, str]]:
        tables: dict[Source, dict[str, str]] = {}
        for name in names:
            table, own = self._origins[name]
            tables.setdefault(table, {})[name] = own
        return tables

    def _chunks(self, columns: list[str], start: int, stop: int) -> Iterator[pl.DataFrame]:
        tables = self._by_table(columns)
        streams = {t: t.chunks(list(names.values()), start, stop) for t, names in tables.items()}
        held = dict.fromkeys(tables, pl.DataFrame())
        while start < stop:
            held = {t: chunk if len(chunk) else next(streams[t]) for t, chunk in held.items()}
            rows = min(map(len, held.values()))
            yield pl.DataFrame(
                {name: held[t][own][:rows] for t in tables for name, own in tables[t].items()}
            )
            held, start = {table: chunk[rows:] for table, chunk in held.items()}, start + rows
