"""The contract of a task: all that differs between a regression and a classification."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl

from recolab.config.schema import Target
from recolab.data.inputs import Inputs
from recolab.data.table import Table
from recolab.metrics import importance
from recolab.metrics.metric import Metric
from recolab.metrics.predictions import Predictions
from recolab.metrics.question import Question
from recolab.runtime.report import Report
from recolab.tasks.output import Output
from recolab.tasks.problem import Problem

Predict = Callable[[Inputs], np.ndarray]
Figures = dict[str, tuple[float, float]]


@dataclass(frozen=True)
class Task(ABC):
    question: Question

    @abstractmethod
    def problem(
        self, table: Table, settings: Target, train: np.ndarray, holdout: np.ndarray
    ) -> Problem:
        """The encoding of one of the table's `single_targets`, and its inverse."""

    def calibrated(
        self, problem: Problem, output: Output, predictor: Predict, settings: Target
    ) -> Output:
        """With what is fitted after the model, on the hold-out."""
        return output

    def described(
        self,
        table: Table,
        train: np.ndarray,
        validation: Callable[[], Predictions],
        efficiency: float,
    ) -> dict[str, Any]:
        """The fields of the question that a trained model settles."""
        return {}

    @abstractmethod
    def metrics(self) -> list[Metric]: ...

    @abstractmethod
    def ranking_metric(self, table: Table) -> str: ...

    @abstractmethod
    def constant(self, metric: str, judged: Predictions) -> dict[str, float]:
        """By output, the best constant for these very rows."""

    @abstractmethod
    def curves(self, judged: Predictions) -> Report:
        """Series, which MLflow's UI overlays across runs."""

    @abstractmethod
    def plots(self, judged: Predictions) -> Report:
        """What can be drawn from the predictions alone."""

    @abstractmethod
    def overlay(self, runs: dict[str, Predictions], split: str) -> Any:
        """A figure with several runs' curves."""

    def categories(self, judged: Predictions, split: str) -> Report:
        each = judged.by_category
        return Report(figures={"categories": self.overlay(each, split)} if each else {})

    @abstractmethod
    def overtraining(self, training: Predictions, held_out: Predictions) -> Report: ...

    def input_checks(self, predict: Predict, table: Table, validation: Predictions) -> Report:
        """They guide choices, so they use validation rows."""
        rows = importance.sampled(table, judged_rows(table, validation))
        return self._ranking(predict, table, rows, validation)

    def _ranking(
        self, predict: Predict, table: Table, rows: np.ndarray, validation: Predictions
    ) -> Report:
        from recolab.plots.importance import ranking

        (metric,) = (one for one in self.metrics() if one.name == self.ranking_metric(table))
        ranked = importance.rank_inputs(predict, table, rows, validation, metric)
        return Report(tables={"ranking": ranked}, figures={"ranking": ranking(ranked)})

    def may_suit_logarithm(self, target: np.ndarray) -> bool:
        return False

    def unseen_values(self, table: Table) -> np.ndarray | None:
        """Rows to hold out whole, where a model could get by on knowing the few targets."""
        return None


def judged_rows(table: Table, validation: Predictions) -> np.ndarray:
    """The validation rows that have a prediction."""
    rows = table.rows("val")
    return rows[np.isin(table.row[rows], validation.frame["row"])]


def in_spectator_bins(
    judged: Predictions, measure: Callable[[np.ndarray], Figures]
) -> dict[str, pl.DataFrame]:
    """A table for each column of `spectator_bins`. `measure` gets a mask of the rows in a bin."""
    tables = {}
    for column, edges in judged.dataset.spectator_bins.items():
        if (found := judged.spectator(column)) is None or not found.is_finite().any():
            continue
        values, rows = found.to_numpy(), []
        if not edges:
            edges = np.unique(
                np.quantile(values[np.isfinite(values)], np.linspace(0, 1, 7))
            ).tolist()
            edges.append(np.nextafter(edges.pop() if len(edges) > 1 else edges[0], np.inf))
        for low, high in pairwise(edges):
            rows.append({"low": low, "high": high})
            for name, (value, error) in measure((values >= low) & (values < high)).items():
                rows[-1] |= {name: value, f"{name}_error": error}
        tables[column] = pl.DataFrame(rows)
    return tables
