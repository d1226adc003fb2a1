"""k-fold cross-validation, with early stopping on a hold-out that no fold is judged on."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from recolab.base.errors import InputError
from recolab.base.report import Report
from recolab.config import Config
from recolab.data.splits import TEST, TRAIN, VALIDATION, uniform
from recolab.data.table import Table, check_weights
from recolab.evaluation.judge import predict_rows, summary, with_working_point
from recolab.evaluation.predictions import Predictions
from recolab.models.fitting import fit
from recolab.models.problem import Problem, Reporter, pose
from recolab.models.target_scale import scaled_target


@dataclass(frozen=True)
class Fold:
    """A problem, and the rows that its model is judged on."""

    problem: Problem
    judged: np.ndarray


@dataclass(frozen=True)
class FoldResult:
    """`training` describes the fit, and `scores` the predictions."""

    predictions: Predictions
    training: Report
    scores: Report

    @property
    def metrics(self) -> dict[str, float]:
        return self.scores.metrics | self.training.metrics


def plain_split(config: Config, table: Table) -> Fold:
    validation = table.rows("val")
    return Fold(
        pose(table, scaled_target(config, table), table.rows("train"), validation), validation
    )


def one_of_folds(config: Config, table: Table, number: int, count: int) -> Fold:
    """The folds share out all events but the test set. Validation events outside a fold stop it."""
    inside = (uniform(table.event, "fold", table.dataset.split_seed) * count).astype(int) == number
    train, holdout = (np.flatnonzero(~inside & (table.split == s)) for s in (TRAIN, VALIDATION))
    judged = np.flatnonzero(inside & (table.split != TEST))
    for rows in train, holdout, judged:
        if len(rows) < 2:
            raise InputError(f"The data has too few events for {count} folds.")
        check_weights(table.target[rows], table.weight[rows], table.classes, f"fold {number + 1}")
    return Fold(pose(table, scaled_target(config, table), train, holdout), judged)


def run_fold(config: Config, fold: Fold, report: Reporter | None = None) -> FoldResult:
    fitted, table = fit(config, fold.problem, report), fold.problem.table
    bundle = fitted.bundle
    if len(table.classes) == 2:
        holdout = predict_rows(bundle, table, fold.problem.holdout.index)
        bundle = with_working_point(bundle, holdout, config.signal_efficiency)
    predictions = predict_rows(bundle, table, fold.judged)
    return FoldResult(predictions, fitted.report, summary(predictions))


def fold_statistics(per_fold: list[dict[str, float]]) -> dict[str, float]:
    """Each metric's mean and sample standard deviation over the folds."""
    statistics = {}
    for name in per_fold[0]:
        if not name.endswith("_error"):
            values = [metrics.get(name, np.nan) for metrics in per_fold]
            statistics[f"{name}_mean"] = float(np.mean(values))
            statistics[f"{name}_std"] = float(np.std(values, ddof=1))
    return statistics


def out_of_fold(results: list[FoldResult]) -> pl.DataFrame:
    frames = (result.predictions.frame.with_columns(fold=n) for n, result in enumerate(results))
    return pl.concat(frames)
