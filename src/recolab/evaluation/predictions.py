"""Predictions beside the truth: what every metric and plot is computed from."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from recolab.base.errors import InputError
from recolab.base.progress import note
from recolab.data.dataset import Dataset
from recolab.data.table import Table
from recolab.evaluation.resolution import Curve, ResolutionFit, fit_resolution, resolution_curve
from recolab.evaluation.roc import Roc, roc
from recolab.models.card import Card

KEYS = ["row", "event", "target", "weight"]


@dataclass(frozen=True)
class Predictions:
    """`frame` has KEYS, the card's output columns, and the spectators."""

    frame: pl.DataFrame
    card: Card

    @classmethod
    def of(
        cls, keys: pl.DataFrame, values: np.ndarray, spectators: pl.DataFrame, card: Card
    ) -> "Predictions":
        outputs = pl.from_numpy(
            values.reshape(len(keys), len(card.output_names)), card.output_names, orient="row"
        )
        frame = keys.select(KEYS).hstack(outputs)
        named = (c.alias(f"file_{c.name}") if c.name in frame else c for c in spectators)
        return cls(frame.with_columns(named), card)

    @classmethod
    def on_rows(
        cls, table: Table, rows: np.ndarray, values: np.ndarray, card: Card
    ) -> "Predictions":
        keys = pl.DataFrame({key: getattr(table, key)[rows] for key in KEYS})
        spectators = pl.DataFrame([column[rows] for column in table.spectators])
        return cls.of(keys, values, spectators, card)

    def usable(self) -> "Predictions":
        """Without the rows that lack an input which the model needs."""
        kept = self.frame.filter(self.frame[self.card.output_names[0]].is_finite())
        if kept.is_empty():
            raise InputError("No row could be predicted: each lacks an input that the model needs.")
        if lost := len(self.frame) - len(kept):
            note(
                f"{lost:,} of {len(self.frame):,} rows lack an input that the model needs. "
                "They have no prediction and are left out of the metrics."
            )
        return Predictions(kept, self.card)

    @property
    def dataset(self) -> Dataset:
        return self.card.dataset

    @property
    def classes(self) -> list[str]:
        return self.card.classes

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
        columns = [self.frame[name].to_numpy() for name in self.card.output_names]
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
        name = f"file_{name}" if name in [*KEYS, *self.card.output_names] else name
        return self.frame[name] if name and name in self.frame else None

    def curve_with(self, weight: np.ndarray) -> Curve:
        column = self.spectator(self.dataset.group)
        if column is not None and not column.dtype.is_numeric():
            column = column.rank("dense")
        group = None if column is None or column.null_count() else column.to_numpy()
        return resolution_curve(self.target, self.values, weight, group, self.card.target_range)

    @cached_property
    def curve(self) -> Curve:
        return self.curve_with(self.weight)

    @cached_property
    def terms(self) -> ResolutionFit | None:
        return fit_resolution(self.curve) if self.dataset.is_energy_in_mev else None
