"""A trained model as data: the one thing that evaluation, prediction and export consume."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import batched, zip_longest
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import polars as pl

from recolab.data.formulas.objects import Objects
from recolab.data.formulas.scope import Columns, Scope
from recolab.data.hit_lists import read_sets, summary_columns
from recolab.data.inputs import Inputs, list_names
from recolab.data.matrix import input_matrix
from recolab.data.sample_files import event_id_of
from recolab.data.seen import Seen
from recolab.data.splits import TEST
from recolab.data.table import Table
from recolab.io.frames import as_polars
from recolab.metrics.predictions import Predictions
from recolab.models.card import Card
from recolab.models.predictor import Predictor
from recolab.runtime.errors import InputError
from recolab.tasks.output import Output, linked

if TYPE_CHECKING:
    from recolab.models.flattening.table import Flattening

ROWS_PER_CALL = 200_000
LIST_TYPES = {"list": pl.List(pl.Float64), "lists": pl.List(pl.List(pl.Float64))}


class Head(NamedTuple):
    """What gives one target, one target's error, or the classes' probabilities.

    With a `flattening`, the output is a score, and the prediction is its local rank.
    """

    predictor: Predictor
    output: Output
    flattening: Flattening | None = None

    def __call__(self, inputs: Inputs) -> np.ndarray:
        values = self.output(self.predictor(inputs), inputs.matrix)
        if self.flattening is None:
            return values
        return linked(self.flattening(values[:, 0], inputs.context["flat_in"]), "sigmoid")[:, None]


@dataclass(frozen=True)
class Bundle:
    """`seen` is None for a model of format 1, which has no record of its rows."""

    predictors: list[Predictor]
    card: Card
    seen: Seen | None = None
    flattenings: Sequence[Flattening] = ()

    @classmethod
    def of(cls, heads: Sequence[Head], card: Card) -> Bundle:
        predictors, (first, *further), flattenings = zip(*heads, strict=True)
        card = card.model_copy(update={"output": first, "further_outputs": further})
        return cls(list(predictors), card, flattenings=list(filter(None, flattenings)))

    @property
    def features(self) -> list[str]:
        return self.card.features

    @property
    def output_names(self) -> list[str]:
        return self.card.output_names

    @cached_property
    def heads(self) -> list[Head]:
        parts = zip_longest(self.predictors, self.card.outputs, self.flattenings)
        return [Head(*own) for own in parts]

    @cached_property
    def members(self) -> list[tuple[Head, ...]]:
        """The heads of each fold and category."""
        size = len(self.heads) // self.card.context.n_members
        return list(batched(self.heads, size, strict=True))

    @property
    def working_point(self) -> float | None:
        """Scores at or above it keep the wanted share of the validation signal."""
        return self.card.working_point

    @cached_property
    def required(self) -> np.ndarray:
        """Inputs that the training data always had. The model has not learnt to do without them."""
        return ~np.isin(self.card.columns, self.card.may_be_missing)

    def described(self, **fields: Any) -> Bundle:
        return replace(self, card=self.card.model_copy(update=fields))

    def predict(self, frame: Any, where: str = "the frame") -> np.ndarray:
        """Predict for a polars or pandas frame, whose columns are found by name.

        The shape is (rows,), or with several outputs one column for each of `output_names`.
        With `dataset.per_object`, each element is an array over the event's objects.
        """
        inputs, objects = self.read(as_polars(frame, list(self.card.sources)), where)
        values = self.predict_inputs(inputs)
        return objects.as_arrays(values) if objects else values

    def read(
        self, frame: pl.DataFrame, where: str, first: int = 0
    ) -> tuple[Inputs, Objects | None]:
        """The inputs for a file's rows from `first` on, and their objects if those are the rows."""
        card = self.card
        is_plain = not (card.sets or card.dataset.per_object or card.context.formulas)
        is_plain &= card.dataset.derived.keys().isdisjoint(card.features)
        if is_plain and set(frame.columns) >= set(card.features):
            given = frame[card.features]
            if all(dtype.is_numeric() for dtype in given.dtypes):
                return Inputs(input_matrix(given, card.origins)), None
        columns = self._columns(frame, where, first)
        lists = {name: columns.numbers(name) for name in list_names(card.sets)}
        hits = read_sets(lists, card.sets, lambda row: columns.describe(columns.entries[row]))
        found = pl.DataFrame(
            [*map(columns.input, card.features), *summary_columns(card.sets, hits)]
        )
        matrix = input_matrix(found, card.origins)
        return Inputs(matrix, hits, card.context.values(columns)), columns.objects

    def predict_inputs(self, inputs: Inputs) -> np.ndarray:
        """For finished inputs, as `read` gives them."""
        matrix = inputs.matrix
        if matrix.ndim != 2 or matrix.shape[1] != len(self.required):
            raise InputError(f"The model takes {len(self.required)} inputs, not {matrix.shape}.")
        inputs = Inputs(np.ascontiguousarray(matrix, np.float32), inputs.sets, inputs.context)
        context = self.card.context
        if len(inputs) and not (context.folds or context.categories):
            values = _predicted(self.heads, inputs)
        else:
            values = np.full((len(inputs), len(self.card.output_names)), np.nan)
            for heads, rows in zip(self.members, self.rows_of_members(inputs), strict=True):
                if len(rows):
                    values[rows] = _predicted(heads, inputs[rows])
        if len(inputs) and np.isnan(matrix.min()):
            values[(np.isnan(matrix) & self.required).any(axis=1)] = np.nan
        return values if values.shape[1] > 1 else values[:, 0]

    def rows_of_members(self, inputs: Inputs) -> list[np.ndarray]:
        chosen = np.broadcast_to(self.card.context.members(inputs.context), len(inputs))
        order = np.argsort(chosen.astype(np.int16), kind="stable")
        return np.split(order, np.searchsorted(chosen[order], range(len(self.members))))[1:]

    def seen_in(self, inputs: Inputs, places: np.ndarray) -> np.ndarray:
        """TRAIN or VALIDATION for each row that its own model learnt from, and else TEST."""
        if self.seen is None:
            return np.full(len(inputs), TEST, np.int8)
        if self.card.context.folds:
            return self.seen.splits_in_other_folds(inputs.matrix, inputs.context["fold"])
        return self.seen.splits(inputs.matrix, places)

    def predict_rows(self, table: Table, rows: np.ndarray) -> np.ndarray:
        parts = np.array_split(rows, 1 + len(rows) // ROWS_PER_CALL)
        return np.concatenate([self.predict_inputs(table.inputs_of(part)) for part in parts])

    def judged_on(self, table: Table, rows: np.ndarray) -> Predictions:
        return Predictions.on_rows(table, rows, self.predict_rows(table, rows), self.card).usable()

    def _columns(self, frame: pl.DataFrame, where: str, first: int) -> Columns:
        dataset, sources = self.card.dataset, self.card.sources
        lists = [name for name, kind in sources.items() if kind in LIST_TYPES and name in frame]
        for column in map(frame.get_column, lists):
            # Lists that are all empty, as in one request to a server, come without a type.
            if column.dtype in (pl.Null, pl.List(pl.Null)):
                frame = frame.with_columns(column.cast(LIST_TYPES[sources[column.name]]))
            elif dataset.per_object and not column.dtype.is_nested():
                raise InputError(
                    f"The model needs a list in each row of {column.name!r} in {where}."
                )
        schema = pl.Schema({n: t for n, t in frame.schema.items() if n in sources})
        # A further column must not take the place of a constant or of quoted text.
        schema = schema if len(schema) == len(sources) else frame.schema
        ids = event_id_of(dataset, frame.schema) if lists else []  # for errors about lengths
        return Scope(schema, dataset.derived, where, dataset.per_object, ids).on(frame, first)


def _predicted(heads: Sequence[Head], inputs: Inputs) -> np.ndarray:
    """A row has all its outputs or none."""
    if len(each := [head(inputs) for head in heads]) == 1:
        return each[0]
    values = np.hstack(each)
    values[np.isnan(values).any(axis=1)] = np.nan
    return values
