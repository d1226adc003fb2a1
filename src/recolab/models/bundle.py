"""A trained model as data: the one thing that evaluation, prediction and export consume."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from recolab.data.formulas.scope import Scope
from recolab.data.matrix import input_matrix
from recolab.data.seen import Seen
from recolab.data.table import Table
from recolab.io.frames import as_polars
from recolab.metrics.predictions import Predictions
from recolab.models.card import Card
from recolab.models.predictor import Predictor
from recolab.runtime.errors import InputError
from recolab.tasks.output import Output

ROWS_PER_CALL = 200_000


class Head(NamedTuple):
    """What gives one target, one target's error, or the classes' probabilities."""

    predictor: Predictor
    output: Output

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        return self.output(self.predictor(inputs), inputs)


@dataclass(frozen=True)
class Bundle:
    """`seen` is None for a model of format 1, which has no record of its rows."""

    predictors: list[Predictor]
    card: Card
    seen: Seen | None = None

    @property
    def features(self) -> list[str]:
        return self.card.features

    @property
    def output_names(self) -> list[str]:
        return self.card.output_names

    @cached_property
    def heads(self) -> list[Head]:
        return list(map(Head, self.predictors, self.card.outputs))

    @property
    def working_point(self) -> float | None:
        """Scores at or above it keep the wanted share of the validation signal."""
        return self.card.working_point

    @cached_property
    def required(self) -> np.ndarray:
        """Inputs that the training data always had. The model has not learnt to do without them."""
        return ~np.isin(self.features, self.card.may_be_missing)

    def described(self, **fields: Any) -> "Bundle":
        return replace(self, card=self.card.model_copy(update=fields))

    def predict(self, frame: Any, where: str = "the frame") -> np.ndarray:
        """Predict for a polars or pandas frame, whose columns are found by name.

        The shape is (rows,), or with several outputs one column for each of `output_names`.
        """
        return self.predict_matrix(self.matrix(as_polars(frame, list(self.card.sources)), where))

    def matrix(self, frame: pl.DataFrame, where: str) -> np.ndarray:
        return input_matrix(self._inputs(frame, where), self.card.origins)

    def predict_matrix(self, inputs: np.ndarray) -> np.ndarray:
        """The same for finished inputs, as `matrix` gives them."""
        if inputs.ndim != 2 or inputs.shape[1] != len(self.features):
            raise InputError(f"The model takes {len(self.features)} inputs, not {inputs.shape}.")
        if not len(inputs):
            values = np.empty((0, len(self.card.output_names)))
        else:
            inputs = np.ascontiguousarray(inputs, np.float32)
            each = [head(inputs) for head in self.heads]
            values = np.hstack(each) if each[1:] else each[0]
            if each[1:]:
                values[np.isnan(values).any(axis=1)] = np.nan
            if np.isnan(inputs.min()):
                values[(np.isnan(inputs) & self.required).any(axis=1)] = np.nan
        return values if values.shape[1] > 1 else values[:, 0]

    def predict_rows(self, table: Table, rows: np.ndarray) -> np.ndarray:
        parts = np.array_split(rows, 1 + len(rows) // ROWS_PER_CALL)
        return np.concatenate([self.predict_matrix(table.inputs[part]) for part in parts])

    def judged_on(self, table: Table, rows: np.ndarray) -> Predictions:
        return Predictions.on_rows(table, rows, self.predict_rows(table, rows), self.card).usable()

    def _inputs(self, frame: pl.DataFrame, where: str) -> pl.DataFrame:
        derived = self.card.dataset.derived
        if derived.keys().isdisjoint(self.features) and set(frame.columns) >= set(self.features):
            columns = frame[self.features]
            if all(dtype.is_numeric() for dtype in columns.dtypes):
                return columns
        schema = pl.Schema({n: t for n, t in frame.schema.items() if n in self.card.sources})
        is_complete = len(schema) == len(self.card.sources)
        # A further column must not take the place of a constant or of quoted text.
        values = Scope(schema if is_complete else frame.schema, derived, where).on(frame)
        return pl.DataFrame({name: values.input(name) for name in self.features})
