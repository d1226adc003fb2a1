"""Scoring feature sets by cross-validation. Every score is kept on disk, so a selection resumes."""

import json
import math
from collections.abc import Callable
from enum import StrEnum
from functools import partial
from pathlib import Path

import numpy as np

from recolab.backends.backend import in_process
from recolab.config.schema import Config
from recolab.io.cache import cache_path
from recolab.metrics.metric import Metric
from recolab.models.fitting import Fold
from recolab.models.folds import fold_statistics, one_of_folds, run_fold
from recolab.runtime.files import atomic, digest
from recolab.runtime.progress import progress
from recolab.search.launch import Launch
from recolab.search.tables import Tables

SKETCH_ROWS = 5_000
SKETCH_SHARE = 20


class Effort(StrEnum):
    SKETCH = "sketch"  # one fold, part of its rows, and a model that learns quickly
    ONE_FOLD = "one fold"
    FULL = "full"


class Candidates:
    def __init__(self, config: Config, tables: Tables, metric: Metric, launch: Launch) -> None:
        self.config, self.tables, self.metric, self.launch = config, tables, metric.name, launch
        self.sign = metric.sign
        decisive = config.model_dump(
            include={"model", "metrics", "target", "cv", "yields", "seed", "signal_efficiency"}
        )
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
        return [self.sign * m if math.isfinite(m) else math.inf for m in map(float, means)]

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
            report = advance if self.launch.backend is in_process else None
            job = partial(_score, self.config, self.tables, self.folder, report)
            self.launch.backend([partial(job, missing[n::workers]) for n in range(workers)])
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
    def thinned(rows: np.ndarray) -> np.ndarray:
        step = min(SKETCH_SHARE, max(1, round(len(rows) / SKETCH_ROWS)))
        return fold.table.thinned(rows, lambda _: step)

    quick = config.model_copy(update={"model": config.model.sketch()})
    return quick, Fold.of(
        config, fold.table, *map(thinned, (fold.train, fold.holdout, fold.judged))
    )
