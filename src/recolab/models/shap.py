"""How each input moves single predictions, for the families that can tell."""

import numpy as np
import polars as pl

from recolab.data.splits import uniform
from recolab.data.table import Table
from recolab.models.fitting import Fit
from recolab.runtime.report import Report
from recolab.tasks.output import Output

MAX_ROWS, MAX_VALUES = 1000, 200_000
MAX_PLOTS = 4


def shap_report(fitted: Fit, table: Table) -> Report:
    """On validation rows, for each class or target."""
    from recolab.plots.importance import shap_summary

    card, rows, report = fitted.bundle.card, table.rows("val"), Report()
    rows = rows[np.argsort(uniform(table.row[rows], "shap"))]
    rows = rows[: min(MAX_ROWS, MAX_VALUES // len(table.columns))]
    each = (
        (output, values)
        for shap, output in zip(fitted.shaps, card.outputs, strict=False)
        for values in shap(table.inputs[rows]).transpose(1, 0, 2)
    )
    for number, (name, (output, values)) in enumerate(zip(card.value_names, each, strict=False)):
        shares, own = values[:, :-1] * np.float64(output.scale), rows[: len(values)]
        key = name.replace("prediction", "shap", 1)
        report.tables[key] = pl.from_numpy(shares, table.columns, orient="row")
        if number < MAX_PLOTS:
            unit = _learnt(output, card.dataset.unit)
            report.figures[key] = shap_summary(shares, table.inputs[own], table.columns, unit)
    return report


def _learnt(output: Output, unit: str) -> str:
    if output.link != "identity":
        return "the log odds"
    if output.exponential or output.baseline:
        return "the prediction's logarithm" if output.exponential else "the ratio to the line"
    return f"the prediction, {unit}" if unit else "the prediction"
