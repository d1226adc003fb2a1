"""Scoring feature sets by cross-validation. Every score is kept on disk, so a selection resumes."""

import json
import math
from collections.abc import Callable
from enum import StrEnum
from functools import partial
from pathlib import Path

import numpy as np

from recolab.base.executor import in_process
from recolab.base.files import atomic, digest
from recolab.base.progress import progress
from recolab.config import Config, Network, Trees
from recolab.data.cache import cache_path
from recolab.evaluation.metrics import direction
from recolab.folds import Fold, fold_statistics, one_of_folds, run_fold
from recolab.models.problem import pose
from recolab.models.target_scale import scaled_target
from recolab.pipeline import Tables
from recolab.search.launch import Launch

SKETCH_ROWS = 5_000
SKETCH_SHARE = 20


class Effort(StrEnum):
    SKETCH = "sketch"  # one fold, part of its rows, and a model that learns quickly
    ONE_FOLD = "one fold"
    FULL = "full"


class Candidates:
    def __init__(self, config: Config, tables: Tables, metric: str, launch: Launch) -> None:
        self.config, self.tables, self.metric, self.launch = config, tables, metric, launch
        decisive = config.model_dump(include={"model", "target", "seed", "signal_efficiency"})
        key = [
            decisive,
            config.dataset.judging(),
            tables.of(config).fingerprint,
            config.selection.folds,
        ]
        self.folder = cache_path("selections", key, suffix="")

    def losses(self, sets: list[list[str]], effort: Effort) -> list[float]:
        """The metric of each set, signed so that lower is better."""
        means = [
            np.mean([fold.get(self.metric, math.nan) for fold in folds])
            for folds in self._metrics(sets, effort)
        ]
        return [
            direction(self.metric) * m if math.isfinite(m) else math.inf for m in map(float, means)
        ]

    def statistics(self, sets: list[list[str]]) -> list[dict[str, float]]:
        return [fold_statistics(folds) for folds in self._metrics(sets, Effort.FULL)]

    def _metrics(self, sets: list[list[str]], effort: Effort) -> list[list[dict[str, float]]]:
        folds = range(self.config.selection.folds if effort == Effort.FULL else 1)
        fits = [[(features, fold, effort == Effort.SKETCH) for fold in folds] for features in sets]
        missing = [
            fit for group in fits for fit in group if not (self.folder / digest(fit)).exists()
        ]
        workers = min(self.launch.workers, len(missing))
        with progress(f"Scoring candidates ({effort})", len(missing)) as advance:
            report = advance if self.launch.executor is in_process else None
            job = partial(_score, self.config, self.tables, self.folder, report)
            self.launch.executor([partial(job, missing[n::workers]) for n in range(workers)])
        return [
            [json.loads((self.folder / digest(fit)).read_text()) for fit in group] for group in fits
        ]


def _score(
    config: Config,
    tables: Tables,
    folder: Path,
    advance: Callable[[int], None] | None,
    fits: list[tuple[list[str], int, bool]],
) -> None:
    for fit in fits:
        features, number, is_sketch = fit
        table = tables.of(config).with_features(features)
        fold = one_of_folds(config, table, number, config.selection.folds)
        result = run_fold(*_sketched(config, fold)) if is_sketch else run_fold(config, fold)
        with atomic(folder / digest(fit)) as draft:
            draft.write_text(json.dumps(result.metrics))
        if advance:
            advance(1)


def _sketched(config: Config, fold: Fold) -> tuple[Config, Fold]:
    table, model = fold.problem.table, config.model

    def thinned(rows: np.ndarray) -> np.ndarray:
        step = min(SKETCH_SHARE, max(1, round(len(rows) / SKETCH_ROWS)))
        kinds = table.target[rows] if table.classes else np.zeros(len(rows))
        return np.concatenate([rows[kinds == kind][::step] for kind in np.unique(kinds)])

    if isinstance(model, Trees):
        quick = {
            "max_depth": min(model.max_depth or 5, 5),
            "learning_rate": 0.3,
            "n_estimators": 40,
            "patience": 3,
        }
        model = model.model_copy(update=quick)
    elif isinstance(model, Network):
        model = Network(depth=2, width=32, epochs=10, batch_size=256, learning_rate=0.03)
    problem = pose(
        table,
        scaled_target(config, table),
        thinned(fold.problem.train.index),
        thinned(fold.problem.holdout.index),
    )
    return config.model_copy(update={"model": model}), Fold(problem, thinned(fold.judged))
