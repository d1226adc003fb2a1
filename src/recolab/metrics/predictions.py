"""Predictions beside the truth: what every metric and plot is computed from."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from recolab.data.dataset import Dataset
from recolab.data.sample_files import target_keys
from recolab.data.table import Table, check_weights
from recolab.metrics.question import Question
from recolab.metrics.resolution import Curve, ResolutionFit, fit_resolution, resolution_curve
from recolab.metrics.roc import Roc, roc
from recolab.runtime.errors import InputError
from recolab.runtime.progress import note

KEYS = ["row", "event", "target", "weight"]
MEMBER_KEYS = ["fold", "category"]


@dataclass(frozen=True)
class Predictions:
    """`frame` has KEYS, the question's outputs, any `fold` and `category`, and the spectators."""

    frame: pl.DataFrame
    question: Question

    @classmethod
    def of(
        cls, keys: pl.DataFrame, values: np.ndarray, spectators: pl.DataFrame, question: Question
    ) -> Predictions:
        outputs = pl.from_numpy(
            values.reshape(len(keys), len(question.output_names)),
            question.output_names,
            orient="row",
        )
        own = [*target_keys(question.dataset).values(), *(n for n in MEMBER_KEYS if n in keys)]
        frame = keys[[*KEYS, *own]].hstack(outputs)
        named = (c.alias(f"file_{c.name}") if c.name in frame else c for c in spectators)
        return cls(frame.with_columns(named), question)

    @classmethod
    def on_rows(
        cls, table: Table, rows: np.ndarray, values: np.ndarray, question: Question
    ) -> Predictions:
        keys = pl.DataFrame({key: getattr(table, key)[rows] for key in KEYS})
        keys = keys.hstack(
            [
                pl.Series(key, table.targets[n][rows])
                for n, key in target_keys(table.dataset).items()
            ]
        )
        keys = keys.hstack(table.context.labels(table.context_values, rows))
        spectators = pl.DataFrame([column[rows] for column in table.spectators])
        return cls.of(keys, values, spectators, question)

    def usable(self) -> Predictions:
        """Without the rows that lack an input which the model needs."""
        kept = self.frame.filter(np.isfinite(self.columns(self.question.output_names)).all(axis=1))
        if kept.is_empty():
            raise InputError("No row could be predicted: each lacks an input that the model needs.")
        if lost := len(self.frame) - len(kept):
            note(
                f"{lost:,} of {len(self.frame):,} rows lack an input that the model needs. "
                "They have no prediction and are left out of the metrics."
            )
        return Predictions(kept, self.question)

    def columns(self, names: Iterable[str]) -> np.ndarray:
        return np.column_stack([self.frame[name].to_numpy() for name in names])

    def reweighted(self, weight: np.ndarray) -> Predictions:
        return Predictions(self.frame.with_columns(weight=weight), self.question)

    def with_outputs(self, constants: dict[str, float]) -> Predictions:
        columns = (pl.lit(value).alias(name) for name, value in constants.items())
        return Predictions(self.frame.with_columns(columns), self.question)

    @cached_property
    def by_target(self) -> dict[str, Predictions]:
        """For each of several targets, as if it were the only one."""
        singles = {}
        for name, key in target_keys(self.dataset).items():
            question = self.question.about(name)
            own = {
                out: self.frame[out.replace("prediction", f"prediction_{name}")]
                for out in question.output_names
            }
            singles[name] = Predictions(
                self.frame.with_columns(target=self.frame[key], **own), question
            )
        return singles

    @cached_property
    def by_category(self) -> dict[str, Predictions]:
        """Those that have enough rows to be judged."""
        each = {}
        for name in self.dataset.categories if "category" in self.frame else ():
            own = Predictions(self.frame.filter(category=name), self.question)
            with suppress(InputError):
                check_weights(own.target, own.weight, own.classes, name)
                each[name] = own
        return each

    @property
    def pulls(self) -> np.ndarray:
        return (self.values - self.target) / self.frame["prediction_error"].to_numpy()

    @property
    def dataset(self) -> Dataset:
        return self.question.dataset

    @property
    def classes(self) -> list[str]:
        return self.question.classes

    @property
    def target(self) -> np.ndarray:
        return self.frame["target"].to_numpy()

    @property
    def weight(self) -> np.ndarray:
        return self.frame["weight"].to_numpy()

    @property
    def values(self) -> np.ndarray:
        """The regressed value or the signal score."""
        return self.frame["prediction"].to_numpy()

    @property
    def scores(self) -> dict[int, np.ndarray]:
        """Each judged class's score by its index: the signal's, or all with more than two."""
        columns = [self.frame[name].to_numpy() for name in self.question.output_names]
        return dict(enumerate(columns, start=int(len(columns) == 1)))

    def own_scores(self, index: int) -> tuple[np.ndarray, np.ndarray]:
        """The scores and weights of one class's rows: the signal score, or that of their class."""
        rows = self.target == index
        return self.scores[index if len(self.classes) > 2 else 1][rows], self.weight[rows]

    @cached_property
    def rocs(self) -> dict[str, Roc]:
        return {
            self.classes[index]: roc(self.target == index, score, self.weight)
            for index, score in self.scores.items()
        }

    def spectator(self, name: str | None) -> pl.Series | None:
        """One named like a column of ours is kept as `file_NAME`."""
        ours = [*KEYS, *self.question.output_names]
        ours += (key for key in MEMBER_KEYS if f"file_{key}" in self.frame)
        name = f"file_{name}" if name in ours else name
        return self.frame[name] if name and name in self.frame else None

    def curve_with(self, weight: np.ndarray) -> Curve:
        column = self.spectator(self.dataset.group)
        if column is not None and not column.dtype.is_numeric():
            column = column.rank("dense")
        group = None if column is None or column.null_count() else column.to_numpy()
        limits = self.question.target_range
        return resolution_curve(self.target, self.values, weight, group, limits)

    @cached_property
    def curve(self) -> Curve:
        return self.curve_with(self.weight)

    @cached_property
    def terms(self) -> ResolutionFit | None:
        return fit_resolution(self.curve) if self.dataset.is_energy_in_mev else None
