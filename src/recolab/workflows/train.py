"""One run from top to bottom: prepare, fit, evaluate, record."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import polars as pl

from recolab.config.schema import Config
from recolab.data.dataset import Detector
from recolab.data.seen import Seen
from recolab.data.splits import SPLITS
from recolab.data.table import Table
from recolab.metrics.metric import Metric, measured
from recolab.metrics.predictions import Predictions
from recolab.models import folds
from recolab.models.bundle import Bundle
from recolab.models.fitting import Fit, deployed, fit
from recolab.models.shap import shap_report
from recolab.runtime.progress import note
from recolab.runtime.report import Report, expendable
from recolab.search.tables import Tables
from recolab.tasks.choice import metrics_of, task_for, task_on
from recolab.tracking.outbox import post
from recolab.tracking.provenance import config_yaml, describe, environment
from recolab.tracking.record import Record
from recolab.workflows.variations import variation_report

OVERTRAINING_ROWS = 20_000
TIMED_HITS = 1_000_000


def run(
    config: Config,
    tables: Tables,
    results: Sequence[folds.FoldResult] = (),
    parent: str | None = None,
) -> Record:
    """Train one model and leave the finished run in the outbox, for `tracking` to upload.

    `results` are those of its folds, where a backend has made them already.
    """
    started = time.time()
    table = tables.of(config)
    metrics_of(task_on(config, table), config.metrics)  # a slip in one must cost no training
    if table.sets and not config.model.reads_hits:
        note("This model sees each list's sum, mean and spread. model=deep_sets reads the hits.")
    count = folds.fold_count(config, table)
    results = results or [
        folds.run_fold(config, folds.one_of_folds(config, table, n, count)) for n in range(count)
    ]
    fitted, seen = _model(config, table, results)
    bundle = replace(fitted.bundle, seen=seen)
    judged = {split: bundle.judged_on(table, table.rows(split)) for split in ("val", "test")}
    steps = _evaluations(config, bundle, table, judged["val"], judged["test"], fitted)
    report, failures = fitted.report | Report(tables={"cuts": table.cutflow}), list[str]()
    if results:
        report |= Report(folds.fold_statistics([fold.metrics for fold in results])).under("cv")
        judged["out_of_fold"] = Predictions(folds.out_of_fold(list(results)), bundle.card)
    if table.ranks_by_folds:
        note(f"The val figures are from {count} folds, which each leave values out.")
        judged["val"] = judged["out_of_fold"]
    for name, make in (_metrics(config, judged) | steps).items():
        with expendable(name, failures):
            report |= _as_numbers(make())

    record = describe(config, table, report, started=started, parent=parent)
    texts = {"config.yaml": config_yaml(config), "environment.json": environment()}
    post(record, report, texts, {name: one.frame for name, one in judged.items()}, bundle, failures)
    return record


def _model(config: Config, table: Table, results: Sequence[folds.FoldResult]) -> tuple[Fit, Seen]:
    if not config.cv.deploy:
        return fit(config, folds.plain_split(config, table)), table.seen
    note(f"Each row is scored by the model of its fold, {table.context.fold_of}.")
    keys, fold = table.input_keys[table.known], table.context_values["fold"][table.known]
    fits = [result.fit for result in results if result.fit]
    return deployed(config, table, fits), table.seen.with_folds(keys, fold)


def _metrics(config: Config, judged: dict[str, Predictions]) -> dict[str, Callable[[], Report]]:
    """One step for each, so that a user's function which fails costs no other metric."""
    task = task_for(judged["test"].question)
    steps: dict[str, Callable[[], Report]] = {}
    for split in ("val", "test"):

        def of(make: Callable[[Predictions], Report], split: str = split) -> Report:
            return make(judged[split]).under(split)

        steps[f"the {split} curves"] = partial(of, task.curves)
        for name, metric in metrics_of(task, config.metrics).items():
            steps[f"{split}/{name}"] = partial(of, partial(_measured, metric))
    return steps


def _measured(metric: Metric, judged: Predictions) -> Report:
    return Report(measured([metric], judged))


def _evaluations(
    config: Config,
    bundle: Bundle,
    table: Table,
    validation: Predictions,
    test: Predictions,
    fitted: Fit,
) -> dict[str, Callable[[], Report]]:
    task = task_for(bundle.card)
    rows = table.thinned(table.rows("train"), lambda size: 1 + size // OVERTRAINING_ROWS)
    # A test file may have another spectrum than the training rows.
    held_out = validation if table.has_test_files else test
    steps: dict[str, Callable[[], Report]] = {
        "the test plots": lambda: task.plots(test).under("test"),
        "the categories": lambda: task.categories(test, "test").under("test"),
        "the learning curves": partial(_learning_curves, fitted.report),
        "the timing": partial(_prediction_speed, bundle, table),
        "the input plots": partial(task.input_checks, bundle.predict_inputs, table, validation),
        "the SHAP values": partial(shap_report, fitted, table),
        "the unseen values": lambda: folds.on_unseen_values(config, table).under("unseen_values"),
    }
    if table.variations.names:
        metrics = list(metrics_of(task, config.metrics).values())
        steps["the variations"] = partial(variation_report, bundle, table, metrics, test)
    if not config.cv.deploy:  # which scores no row that it learnt from
        steps["the overtraining check"] = lambda: task.overtraining(
            bundle.judged_on(table, rows), held_out
        )
    if isinstance(table.dataset, Detector):
        steps["the study"] = partial(_study, table.dataset, bundle, table)
    return steps


def _learning_curves(training: Report) -> Report:
    from recolab.plots.runs import learning_curves

    series = training.series
    return Report(figures={"learning_curves": learning_curves(series)} if series else {})


def _prediction_speed(bundle: Bundle, table: Table) -> Report:
    inputs = table.inputs_of(slice(5000))
    inputs = inputs[inputs.pieces(TIMED_HITS)[0]]
    started = time.perf_counter()
    bundle.predict_inputs(inputs)
    return Report({"predict_rows_per_second": len(inputs) / (time.perf_counter() - started)})


def _study(detector: Detector, bundle: Bundle, table: Table) -> Report:
    frames = {}
    for split in SPLITS:
        rows = table.rows(split)
        values = bundle.predict_rows(table, rows).reshape(len(rows), -1)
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
