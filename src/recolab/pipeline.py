"""One run from top to bottom: prepare, fit, evaluate, record."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import polars as pl

from recolab.base.report import Report, expendable
from recolab.config import Config
from recolab.data.dataset import Detector
from recolab.data.splits import SPLITS
from recolab.data.table import Table, prepare
from recolab.evaluation import judge, overtraining
from recolab.evaluation.predictions import Predictions
from recolab.folds import FoldResult, fold_statistics, out_of_fold, plain_split
from recolab.models.bundle import Bundle
from recolab.models.fitting import fit
from recolab.tracking.outbox import post
from recolab.tracking.provenance import config_yaml, describe, environment
from recolab.tracking.record import Record


class Tables:
    """Keeps the last table, so that the runs of a grid read their data once."""

    def __init__(self) -> None:
        self._last: tuple[object, Table] | None = None

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return Tables, ()  # a worker reads the files itself

    def of(self, config: Config) -> Table:
        key = (config.dataset, config.features)
        if self._last is None or self._last[0] != key:
            self._last = None
            self._last = key, prepare(config.dataset, **dict(config.features))
        return self._last[1]


def run(
    config: Config, tables: Tables, folds: Sequence[FoldResult] = (), parent: str | None = None
) -> Record:
    """Train one model and leave the finished run in the outbox, for `tracking` to upload."""
    started = time.time()
    table = tables.of(config)
    fitted = fit(config, plain_split(config, table).problem)

    validation = judge.predict_rows(fitted.bundle, table, table.rows("val"))
    bundle = judge.with_working_point(fitted.bundle, validation, config.signal_efficiency)
    bundle = replace(bundle, seen=table.seen)
    validation = Predictions(validation.frame, bundle.card)
    test = judge.predict_rows(bundle, table, table.rows("test"))
    report, failures = fitted.report | Report(tables={"cuts": table.cutflow}), list[str]()
    for name, make in _evaluations(bundle, table, validation, test, fitted.report).items():
        with expendable(name, failures):
            report |= _as_numbers(make())
    predictions = {"val": validation.frame, "test": test.frame}
    if folds:
        report |= Report(fold_statistics([fold.metrics for fold in folds])).under("cv")
        predictions["out_of_fold"] = out_of_fold(list(folds))

    record = describe(config, table, report, started=started, parent=parent)
    texts = {"config.yaml": config_yaml(config), "environment.json": environment()}
    post(record, report, texts, predictions, bundle, failures)
    return record


def _evaluations(
    bundle: Bundle, table: Table, validation: Predictions, test: Predictions, training: Report
) -> dict[str, Callable[[], Report]]:
    steps: dict[str, Callable[[], Report]] = {
        "the validation metrics": lambda: judge.summary(validation).under("val"),
        "the test metrics": lambda: judge.summary(test).under("test"),
        "the test plots": lambda: judge.standard_plots(test).under("test"),
        "the learning curves": partial(judge.learning_curves, training),
        "the timing": partial(judge.prediction_speed, bundle, table),
        # A test file may have another spectrum than the training rows.
        "the overtraining check": partial(
            overtraining.check, bundle, table, validation if table.has_test_files else test
        ),
    }
    if table.classes:
        steps["the input plots"] = partial(judge.classifier_checks, bundle, table, validation)
    if isinstance(table.dataset, Detector):
        steps["the study"] = partial(_study, table.dataset, bundle, table)
    return steps


def _study(detector: Detector, bundle: Bundle, table: Table) -> Report:
    frames = {}
    for split in SPLITS:
        rows = table.rows(split)
        values = judge.predicted(bundle, table, rows).reshape(len(rows), -1)
        outputs = pl.from_numpy(values, bundle.card.output_names, orient="row")
        frames[split] = table.frame(rows).with_columns(outputs)
    return detector.study(bundle, frames).under("study")


def _as_numbers(report: Report) -> Report:
    """A study's slip fails here, and not in the upload of the whole run."""
    return replace(
        report,
        metrics={name: float(value) for name, value in report.metrics.items()},
        series={n: [(int(s), float(v)) for s, v in points] for n, points in report.series.items()},
    )
