"""A table with some of its columns replaced by formulas of them all."""

import re
from collections.abc import Iterator, Mapping

import numpy as np
import polars as pl

from recolab.data.formulas import lists
from recolab.data.formulas.objects import Objects
from recolab.data.formulas.operations import narrowed
from recolab.data.formulas.scope import Scope
from recolab.data.splits import mix, normal
from recolab.io.source import Source
from recolab.runtime.errors import InputError
from recolab.runtime.files import digest

GAUSS = re.compile(r"(?<![\w.])gauss\s*\((\s*\))?", re.IGNORECASE)
OF_NUMBERS = re.compile(r"gauss\s*\(\s*[-+\d.][-+\d.,\s]*\)", re.IGNORECASE)


class ChangedSource(Source):
    """`gauss()` has a number for each value of the changed column, by its place in the file.

    `gauss(x)` has one for each value that x takes, the same wherever the variation uses it.
    """

    def __init__(
        self, inner: Source, changes: Mapping[str, str], name: str, salt: int, title: str
    ) -> None:
        self._inner, self._changes, self._seed = inner, dict(changes), [name, salt]
        for text in filter(OF_NUMBERS.search, changes.values()):
            raise InputError(f"In {text!r}, write MEAN + WIDTH * gauss().")
        self.path, self.n_rows, self.weights = inner.path, inner.n_rows, inner.weights
        self.title, self.of_friends = title, inner.of_friends
        self.schema = self._changed(pl.DataFrame(schema=inner.schema), list(inner.schema), 0).schema

    def state(self) -> list[object]:
        return [*self._inner.state(), self._changes, self._seed]

    def shards(self, rows: int) -> list[tuple[int, int]]:
        return self._inner.shards(rows)

    def _chunks(self, columns: list[str], start: int, stop: int) -> Iterator[pl.DataFrame]:
        texts = [self._changes[name] for name in columns if name in self._changes]
        spelled = (name for name in self._inner.schema if any(name in text for text in texts))
        for chunk in self._inner.chunks([*columns, *spelled], start, stop):
            yield self._changed(chunk, columns, start)
            start += len(chunk)

    def _changed(self, chunk: pl.DataFrame, columns: list[str], first: int) -> pl.DataFrame:
        return pl.DataFrame(
            [self._column(chunk, n, first) if n in self._changes else chunk[n] for n in columns]
        )

    def _column(self, chunk: pl.DataFrame, name: str, first: int) -> pl.Series:
        plain, drawn = Scope(chunk.schema, {}, str(self)).on(chunk, first), list[pl.Series]()

        def draw(call: re.Match[str]) -> str:
            if not call[1]:
                return f"seeded_gauss({int(digest(self._seed[0])[:8], 16)}, "
            values = _gauss(plain.column(name), mix(plain.entries, 0), self._seed, name, len(drawn))
            drawn.append(values.alias(f"gauss#{len(drawn)}"))
            return drawn[-1].name

        text, frame = GAUSS.sub(draw, self._changes[name]), chunk.hstack(drawn)
        values = Scope(frame.schema, {}, str(self)).on(frame, first).result(text).values
        if chunk[name].dtype.is_nested() and not values.dtype.is_nested():
            values = lists.for_each_element(lambda _, one: one, plain.column(name), values)
        if values.dtype.is_nested() and not chunk[name].dtype.is_nested():
            raise InputError(f"{self._changes[name]!r} is a list, and {name!r} is none in {self}.")
        return narrowed(values).alias(name)


def _gauss(like: pl.Series, keys: np.ndarray, *purpose: object) -> pl.Series:
    if not lists.is_list(like):
        return pl.Series(normal(keys, *purpose))
    objects = Objects(like)
    inner = _gauss(lists.elements(like), objects.keys(keys[objects.events]), *purpose)
    return objects.by_event(inner)
