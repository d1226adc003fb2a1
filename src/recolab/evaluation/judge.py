"""Judging a bundle on a table: the standard metrics, curves and plots of every run."""

import time
from dataclasses import asdict

import numpy as np
import polars as pl

from recolab.base.report import Report
from recolab.data.table import Table
from recolab.evaluation import diagnostics, profiles
from recolab.evaluation.metrics import metrics
from recolab.evaluation.predictions import Predictions
from recolab.models.bundle import Bundle

ROWS_PER_CALL = 200_000


def predicted(bundle: Bundle, table: Table, rows: np.ndarray) -> np.ndarray:
    parts = np.array_split(rows, 1 + len(rows) // ROWS_PER_CALL)
    return np.concatenate([bundle.predict_matrix(table.inputs[part]) for part in parts])


def predict_rows(bundle: Bundle, table: Table, rows: np.ndarray) -> Predictions:
    return Predictions.on_rows(table, rows, predicted(bundle, table, rows), bundle.card).usable()


def with_working_point(bundle: Bundle, validation: Predictions, efficiency: float) -> Bundle:
    if len(validation.classes) != 2:
        return bundle
    cut = validation.rocs[validation.classes[1]].cut_at(efficiency)
    return bundle.described(working_point=cut, signal_efficiency=efficiency)


def summary(judged: Predictions) -> Report:
    """The metrics, and the curves as series, which MLflow's UI overlays across runs.

    A step is the signal efficiency in percent, or the target in thousandths of its unit.
    """
    if judged.classes:
        curves = judged.rocs.values()
        rejection = [
            (e, 1 - float(np.mean([c.background_at(e / 100) for c in curves])))
            for e in range(0, 101, 2)
        ]
        return Report(metrics(judged), {"roc_curve": rejection})
    points = judged.curve.inner
    steps = [round(1000 * target) for target in points["target"]]
    if len(set(steps)) < len(steps) or any(abs(step) > 2**53 for step in steps):
        steps = list(range(len(steps)))
    series = {
        f"{n}_curve": list(zip(steps, points[n], strict=True)) for n in ("resolution", "bias")
    }
    return Report(metrics(judged), series)


def learning_curves(training: Report) -> Report:
    from recolab.evaluation.run_plots import learning_curves

    series = training.series
    return Report(figures={"learning_curves": learning_curves(series)} if series else {})


def prediction_speed(bundle: Bundle, table: Table) -> Report:
    inputs = table.inputs[:5000]
    started = time.perf_counter()
    bundle.predict_matrix(inputs)
    return Report({"predict_rows_per_second": len(inputs) / (time.perf_counter() - started)})


def standard_plots(judged: Predictions) -> Report:
    """What can be drawn from the predictions alone."""
    report = _classification(judged) if judged.classes else _regression(judged)
    for column, edges in judged.dataset.spectator_bins.items():
        if (values := judged.spectator(column)) is not None and values.is_finite().any():
            report |= profiles.against(judged, column, values.to_numpy(), edges)
    return report


def _regression(judged: Predictions) -> Report:
    from recolab.evaluation import regression_plots as plots

    figures = {"prediction": plots.prediction_against_target(judged)}
    tables = {"resolution": judged.curve.points}
    if judged.curve.rows:
        figures |= {
            "resolution": plots.resolution(judged),
            "residuals": plots.gaussian_fits(judged),
        }
    if judged.terms:
        tables["resolution_terms"] = pl.DataFrame([asdict(judged.terms)])
    return Report(tables=tables, figures=figures)


def _classification(judged: Predictions) -> Report:
    from recolab.evaluation import classification_plots as plots

    figures, tables = {"roc": plots.roc_curves(judged)}, {}
    if len(judged.classes) > 2:
        shares = diagnostics.confusion(judged)
        figures["confusion"] = plots.confusion_matrix(shares, judged.classes)
        columns = {f"as {name}": shares[:, index] for index, name in enumerate(judged.classes)}
        tables["confusion"] = pl.DataFrame({"class": judged.classes} | columns)
    return Report(tables=tables, figures=figures)


def classifier_checks(bundle: Bundle, table: Table, validation: Predictions) -> Report:
    """Inputs, ranking and the cut scan guide choices, so they use validation rows."""
    from recolab.evaluation import classification_plots as plots

    inputs = table.inputs[table.rows("val")]
    ranked = diagnostics.rank_inputs(bundle, inputs, validation)
    leading = set(ranked["input"].head(plots.MAX_INPUTS))
    names = [name for name in table.features if name in leading]
    inputs = np.column_stack([table.values(name, table.rows("val")) for name in names])
    tables = {"ranking": ranked}
    figures = {
        "ranking": plots.ranking(ranked),
        "inputs": plots.input_distributions(inputs, names, validation),
        "correlations": plots.correlation_matrices(inputs, names, validation),
    }
    if len(table.classes) == 2:
        background, signal = np.bincount(table.target.astype(int), table.weight)
        tables["cut_scan"] = diagnostics.cut_scan(validation, signal, background)
        figures["cut_scan"] = plots.cut_scan(tables["cut_scan"], bundle.working_point)
    return Report(tables=tables, figures=figures)
