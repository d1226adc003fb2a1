"""One run from top to bottom: prepare, fit, evaluate, record."""

import time
from collections.abc import Sequence

import polars as pl

from recolab.base.progress import note
from recolab.base.report import Report
from recolab.config import Config
from recolab.data.dataset import Detector
from recolab.data.table import Table, prepare
from recolab.evaluation import judge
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
            table = prepare(config.dataset, config.features.columns, config.features.exclude)
            if len(table.cutflow) > 1:
                note(
                    "Cuts: " + "; ".join(f"{cut} {rows:,}" for cut, rows, _ in table.cutflow.rows())
                )
            self._last = key, table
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
    validation = Predictions(validation.frame, bundle.card)
    test = judge.predict_rows(bundle, table, table.rows("test"))
    report = fitted.report | _evaluate(bundle, table, validation, test)
    if fitted.report.series:
        from recolab.evaluation.run_plots import learning_curves

        report.figures["learning_curves"] = learning_curves(fitted.report.series)
    predictions = {"val": validation.frame, "test": test.frame}
    if folds:
        report |= Report(fold_statistics([fold.metrics for fold in folds])).under("cv")
        predictions["out_of_fold"] = out_of_fold(list(folds))

    record = describe(config, table, report, started=started, parent=parent)
    texts = {"config.yaml": config_yaml(config), "environment.json": environment()}
    post(record, report, texts, predictions, bundle)
    return record


def _evaluate(bundle: Bundle, table: Table, validation: Predictions, test: Predictions) -> Report:
    report = judge.summary(validation).under("val")
    report |= (judge.summary(test) | judge.standard_plots(test)).under("test")
    report |= judge.prediction_speed(bundle, table) | Report(tables={"cuts": table.cutflow})
    if table.classes:
        report |= judge.classifier_checks(bundle, table, validation, test)
    if isinstance(table.dataset, Detector):
        training = judge.predict_rows(bundle, table, table.rows("train"))
        splits = {"train": training, "val": validation, "test": test}
        frames: dict[str, pl.DataFrame] = {
            name: table.frame(table.rows(name)).with_columns(judged.frame[bundle.card.output_names])
            for name, judged in splits.items()
        }
        report |= table.dataset.study(bundle, frames).under("study")
    return report
