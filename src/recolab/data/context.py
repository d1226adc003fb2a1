"""What a model needs of a row besides inputs: its fold, its category and what to be flat in."""

from collections.abc import Iterable, Mapping
from typing import Literal

import numpy as np
import polars as pl
from pydantic import Field

from recolab.data.formulas.scope import Columns
from recolab.runtime.errors import InputError
from recolab.runtime.settings import Settings

NONE = -1
ContextValues = Mapping[str, np.ndarray]
"""Those that a model has of `fold` and `category`, as numbers or NONE, and `flat_in`, a matrix."""


class Context(Settings):
    """`fold_of` gives a number below `folds`. Where `folds` is 0, no fold is needed."""

    folds: int = 0
    fold_of: str | None = None
    categories: dict[str, str] = Field(default_factory=dict)
    flat_in: list[str] = Field(default_factory=list)
    flat_for: Literal["background", "signal"] = "background"

    @property
    def formulas(self) -> list[str]:
        return [*filter(None, [self.fold_of]), *self.categories.values(), *self.flat_in]

    @property
    def n_categories(self) -> int:
        return len(self.categories) or 1

    @property
    def n_members(self) -> int:
        return (self.folds or 1) * self.n_categories

    def values(self, columns: Columns) -> dict[str, np.ndarray]:
        found = {}
        if self.fold_of:
            fold = columns.number(self.fold_of).to_numpy()
            found["fold"] = np.where(np.isin(fold, range(self.folds)), fold, NONE).astype(np.int8)
        if self.categories:
            found["category"] = category_of(self.categories, columns)
        if self.flat_in:
            found["flat_in"] = np.column_stack([columns.number(name) for name in self.flat_in])
        return found

    def members(self, values: ContextValues) -> np.ndarray:
        """Each row's model, or NONE. The first fold's come first, one for each category."""
        fold = values["fold"].astype(int) if self.folds else np.zeros(1, int)
        category = values["category"] if self.categories else np.zeros(1, int)
        return np.where((fold < 0) | (category < 0), NONE, fold * self.n_categories + category)

    def labels(self, values: ContextValues, rows: np.ndarray | slice) -> list[pl.Series]:
        """The columns `fold` and `category`, where the model has them."""
        found = [pl.Series("fold", values["fold"][rows], pl.Int32)] if self.folds else []
        if self.categories:
            names = pl.Series("category", [*self.categories, None])
            found.append(names.gather(values["category"][rows]))
        return found


def memberships(categories: Iterable[str], columns: Columns) -> np.ndarray:
    """For each category's formula, whether each row is in it."""
    return np.array([columns.condition(text).fill_null(False) for text in categories], bool)


def category_of(categories: Mapping[str, str], columns: Columns) -> np.ndarray:
    inside = memberships(categories.values(), columns)
    for row in np.flatnonzero(inside.sum(axis=0) > 1)[:1]:
        first, second, *_ = np.array(list(categories))[inside[:, row]].tolist()
        raise InputError(
            f"The categories {first!r} and {second!r} overlap, as in "
            f"{columns.describe(columns.entries[row])}. A row may be in one at most."
        )
    return np.where(inside.any(axis=0), inside.argmax(axis=0), NONE).astype(np.int8)
