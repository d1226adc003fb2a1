"""A chunk of events, seen as one row for each jet, track or cluster."""

from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise

import numpy as np
import polars as pl

from recolab.data.formulas import lists
from recolab.data.splits import mix
from recolab.io.column_names import matches
from recolab.runtime.errors import unknown


def object_columns(schema: pl.Schema, patterns: Sequence[str], where: str) -> list[str]:
    nested = [name for name, dtype in schema.items() if dtype in (pl.List, pl.Array)]
    found = [name for name in nested if matches(name, patterns)]
    if patterns and not found:
        raise unknown("list column", patterns[0], nested, f"{where}, for dataset.per_object")
    return found


class Objects:
    """The elements of `anchor`, which is any one of their columns."""

    def __init__(self, anchor: pl.Series) -> None:
        self._anchor = anchor
        self.counts = lists.common_lengths([anchor])

    @cached_property
    def events(self) -> np.ndarray:
        """Each object's row in the chunk."""
        return np.repeat(np.arange(len(self.counts)), self.counts)

    @property
    def positions(self) -> np.ndarray:
        """Each object's place in its event."""
        return np.arange(len(self.events)) - (np.cumsum(self.counts) - self.counts)[self.events]

    def keys(self, of_events: np.ndarray, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        """For these objects, their events' keys made to tell them apart."""
        return mix(self.positions[rows], of_events)

    def own(self, column: pl.Series) -> pl.Series:
        lists.common_lengths([self._anchor, column])
        return lists.elements(column)

    def repeated(self, column: pl.Series) -> pl.Series:
        return column.gather(self.events)

    def by_event(self, values: pl.Series) -> pl.Series:
        return lists.regrouped(values, self.counts)

    def as_arrays(self, values: np.ndarray) -> np.ndarray:
        """The same shape with a line for each event, whose elements are arrays."""
        edges = list(pairwise([0, *np.cumsum(self.counts).tolist()]))
        columns = [
            np.fromiter((column[start:stop] for start, stop in edges), object, len(edges))
            for column in np.atleast_2d(values.T)
        ]
        return np.column_stack(columns) if values.ndim > 1 else columns[0]
