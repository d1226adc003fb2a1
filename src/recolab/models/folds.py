"""k-fold cross-validation, with early stopping on a hold-out that no fold is judged on."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from recolab.config.schema import Config
from recolab.data.splits import TEST, TRAIN, VALIDATION, uniform
from recolab.data.table import Table, check_weights
from recolab.metrics.metric import measured
from recolab.metrics.predictions import Predictions
from recolab.models.fitting import Fit, Fold, fit
from recolab.runtime.errors import InputError
from recolab.runtime.report import Report
from recolab.tasks.choice import metrics_of, task_for, task_on
from recolab.tasks.problem import Reporter

DEALT_FOLDS = 5
UNSEEN_VALUES_ROWS = 100_000


@dataclass(frozen=True)
class FoldResult:
    """`training` describes the fit, and `scores` the predictions. `fit` is kept to deploy it."""

    predictions: Predictions
    training: Report
    scores: Report
    fit: Fit | None = None

    @property
    def metrics(self) -> dict[str, float]:
        return self.scores.metrics | self.training.metrics


def plain_split(config: Config, table: Table) -> Fold:
    return Fold.of(config, table, table.rows("train"), table.rows("val"), table.rows("val"))


def fold_count(config: Config, table: Table) -> int:
    if config.cv.folds or not table.ranks_by_folds:
        return config.cv.folds or 0
    return min(DEALT_FOLDS, len(np.unique(table.block[table.known])))


def one_of_folds(config: Config, table: Table, number: int, count: int) -> Fold:
    """The folds share out all blocks but the test set. Validation blocks outside a fold stop it."""
    if table.context.folds == count:
        inside = table.context_values["fold"] == number
    elif table.is_dealt:
        inside = np.searchsorted(np.unique(table.block[table.known]), table.block) % count == number
    else:
        inside = (uniform(table.block, "fold", table.dataset.split_seed) * count).astype(
            int
        ) == number
    # A formula may part a row from its copy, or from the rest of its event.
    outside = ~np.isin(table.block, table.block[inside]) if table.context.folds else ~inside
    train, holdout = (np.flatnonzero(outside & (table.split == s)) for s in (TRAIN, VALIDATION))
    if table.context.folds and 2 * (outside.sum()) < (~inside).sum():
        raise InputError(
            f"cv.fold_of={table.context.fold_of!r} parts rows that belong together, by "
            f"{table.dataset.split_by or 'their event id or as copies'}. Give each one fold."
        )
    if table.is_dealt and not len(holdout) and len(blocks := np.unique(table.block[train])) > 1:
        stops = table.block[train] == blocks[len(blocks) // 2]
        train, holdout = train[~stops], train[stops]
    judged = np.flatnonzero(inside & (table.split != TEST))
    for rows in train, holdout, judged:
        if len(rows) < 2:
            kind = f"values of {table.dataset.split_by}" if table.is_dealt else "events"
            raise InputError(f"The data has too few {kind} for {count} folds.")
        check_weights(table.target[rows], table.weight[rows], table.classes, f"fold {number + 1}")
    return Fold.of(config, table, train, holdout, judged)


def run_fold(config: Config, fold: Fold, report: Reporter | None = None) -> FoldResult:
    fitted = fit(config, fold, report)
    predictions = fitted.bundle.judged_on(fold.table, fold.judged)
    kept = fitted if config.cv.deploy else None
    return FoldResult(predictions, fitted.report, summary(config, predictions), kept)


def summary(config: Config, judged: Predictions) -> Report:
    task = task_for(judged.question)
    return Report(measured(metrics_of(task, config.metrics).values(), judged)) | task.curves(judged)


def on_unseen_values(config: Config, table: Table) -> Report:
    """The same model trained without some of the target's few values, and judged on those."""
    if (held := task_on(config, table).unseen_values(table)) is None:
        return Report()
    train, holdout = (table.rows(split)[~held[table.rows(split)]] for split in ("train", "val"))
    thinned = train[:: 1 + len(train) // UNSEEN_VALUES_ROWS]
    fold = Fold.of(config, table, thinned, holdout, table.known[held[table.known]])
    return Report(run_fold(config, fold).scores.metrics)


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
