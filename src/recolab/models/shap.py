"""How each input moves single predictions, for the families that can tell."""

from collections import defaultdict
from itertools import batched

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
    """On validation rows, for each class or target. Each row's are from its own model."""
    from recolab.plots.importance import shap_summary

    bundle = fitted.bundle
    card, rows, report = bundle.card, table.rows("val"), Report()
    rows = rows[np.argsort(uniform(table.row[rows], "shap"))]
    rows = rows[: min(MAX_ROWS, MAX_VALUES // len(table.columns))]
    found: defaultdict[str, list[tuple[np.ndarray, np.ndarray]]] = defaultdict(list)
    shaps = batched(fitted.shaps, len(bundle.members[0]), strict=True)
    shares = bundle.rows_of_members(table.inputs_of(rows))
    for heads, own_shaps, own in zip(bundle.members, shaps, shares, strict=True):
        each = (
            values[:, :-1] * np.float64(head.output.scale)
            for shap, head in zip(own_shaps, heads, strict=True)
            if shap and len(own)
            for values in shap(table.inputs[rows[own]]).transpose(1, 0, 2)
        )
        for name, values in zip(card.value_names, each, strict=False):
            found[name.replace("prediction", "shap", 1)].append((values, rows[own][: len(values)]))
    for number, (key, parts) in enumerate(found.items()):
        values, own = map(np.concatenate, zip(*parts, strict=True))
        report.tables[key] = pl.from_numpy(values, table.columns, orient="row")
        if number < MAX_PLOTS:
            unit = (
                "the log odds" if card.classes else _learnt(card.outputs[number], card.dataset.unit)
            )
            report.figures[key] = shap_summary(values, table.inputs[own], table.columns, unit)
    return report


def _learnt(output: Output, unit: str) -> str:
    if output.exponential or output.baseline:
        return "the prediction's logarithm" if output.exponential else "the ratio to the line"
    return f"the prediction, {unit}" if unit else "the prediction"
