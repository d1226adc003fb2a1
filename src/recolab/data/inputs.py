"""What a model sees: a matrix with a line for each row, and named sets of hits."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import numpy as np

SetColumns = Mapping[str, list[str]]
"""For each set, the names or formulas of its lists."""

SUMMARIES = ("sum", "mean", "std")


@dataclass(frozen=True)
class Hits:
    """Row `r` has the lines `values[starts[r]:][:counts[r]]`. Choosing rows copies no hit."""

    values: np.ndarray
    starts: np.ndarray
    counts: np.ndarray

    @classmethod
    def in_order(cls, values: np.ndarray, counts: np.ndarray) -> Hits:
        values, counts = values.view(np.ndarray), counts.astype(np.int64)
        values.flags.writeable = False  # as a mapped file is, so that kernels compile once
        return cls(values, np.cumsum(counts) - counts, counts)

    def __getitem__(self, rows: Any) -> Hits:
        return Hits(
            self.values, *(np.ascontiguousarray(x[rows]) for x in (self.starts, self.counts))
        )

    def gathered(self) -> np.ndarray:
        """A copy of these rows' hits, one row after another."""
        shifts = self.starts - (np.cumsum(self.counts) - self.counts)
        return self.values[np.repeat(shifts, self.counts) + np.arange(self.counts.sum())]


@dataclass(frozen=True)
class Inputs:
    """The matrix holds the flat inputs, and then the sets' `summary_names`.

    No predictor sees the `context`: it picks one, and flattens its score.
    """

    matrix: np.ndarray
    sets: Mapping[str, Hits] = field(default_factory=dict)
    context: Mapping[str, np.ndarray] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.matrix)

    def __getitem__(self, rows: Any) -> Inputs:
        return Inputs(
            self.matrix[rows],
            {name: hits[rows] for name, hits in self.sets.items()},
            {name: values[rows] for name, values in self.context.items()},
        )

    @property
    def sizes(self) -> np.ndarray:
        """Each row's hits in all sets, and one for itself."""
        return sum((hits.counts for hits in self.sets.values()), np.ones(len(self), np.int64))

    def pieces(self, size: int) -> list[slice]:
        return even_runs(self.sizes, size)


def even_runs(sizes: np.ndarray, most: int) -> list[slice]:
    """Runs of whole rows, whose sizes, all above zero, add up to about `most` or less.

    >>> even_runs(np.array([1, 1, 9, 2, 2]), 5)
    [slice(0, 2, None), slice(2, 5, None)]
    """
    if (total := int(sizes.sum())) <= most:
        return [slice(0, len(sizes))] if total else []
    parts = -(-total // most)
    edges = np.searchsorted(np.cumsum(sizes), np.arange(parts + 1) * total // parts, side="right")
    return [slice(start, stop) for start, stop in pairwise(edges.tolist()) if start < stop]


def summary_names(sets: SetColumns) -> list[str]:
    """They stand for the hits wherever rows are compared, plotted, or given to another model.

    >>> summary_names({"hits": ["x", "q"]})
    ['length(hits)', 'sum(x)', 'sum(q)', 'mean(x)', 'mean(q)', 'std(x)', 'std(q)']
    """
    return [
        name
        for key, lists in sets.items()
        for name in [f"length({key})", *(f"{kind}({n})" for kind in SUMMARIES for n in lists)]
    ]


def list_names(sets: SetColumns) -> list[str]:
    return [name for lists in sets.values() for name in lists]
