"""A run's metrics under each variation of its test set."""

import numpy as np
import polars as pl

from recolab.data.inputs import Inputs
from recolab.data.labels import target_values
from recolab.data.loading import Collected
from recolab.data.matrix import input_matrix
from recolab.data.table import Table
from recolab.metrics.metric import Metric, measured
from recolab.metrics.predictions import Predictions
from recolab.models.bundle import Bundle
from recolab.runtime.errors import InputError
from recolab.runtime.report import Report, expendable

PLOTTED = ("efficiency", "background")


def variation_report(
    bundle: Bundle, table: Table, metrics: list[Metric], test: Predictions
) -> Report:
    """Beside each value, its `_shift` from the test set's own and its `_ratio` to that."""
    from recolab.plots.runs import variations

    nominal, report, rows = measured(metrics, test), Report(), []
    for name in table.variations.names:
        found = {"lost": 1.0}  # so that a gate on all variations sees one that failed
        with expendable(f"the variation {name}"):
            judged, found["lost"] = varied_test(bundle, table, name)
            found |= measured(metrics, judged)
        values = {m.name: found[m.name] for m in metrics if m.name in found and m.name in nominal}
        found |= {f"{n}_shift": value - nominal[n] for n, value in values.items()}
        found |= {f"{n}_ratio": value / nominal[n] for n, value in values.items() if nominal[n]}
        report |= Report(found).under(f"variation/{name}")
        rows.append({"variation": name} | values)
    shifts = pl.DataFrame(rows)
    shown = [m.name for m in metrics if (m.is_headline or m.name in PLOTTED) and m.name in shifts]
    figures = {"variations": variations(shifts["variation", *shown], nominal)} if shown else {}
    return report | Report(tables={"variations": shifts}, figures=figures)


def varied_test(bundle: Bundle, table: Table, name: str) -> tuple[Predictions, float]:
    """With the share of the rows that get no prediction. The cuts apply to the changed values."""
    card, collected, values = bundle.card, Collected(), []
    for file in table.variations.for_testing(name, table):
        for rows in file.rows(card.features, card.sets, card.context):
            collected.add(rows)
            matrix = input_matrix(rows.inputs, card.origins)
            values.append(bundle.predict_inputs(Inputs(matrix, rows.sets, rows.context)))
    keys = collected.keys().with_columns(card.context.labels(collected.context(), slice(None)))
    if keys.is_empty():
        raise InputError("No test row passes the cuts.")
    keys = keys.with_columns(target=target_values(keys["target"], card.classes, table.dataset))
    judged = Predictions.of(keys, np.concatenate(values), collected.spectators(), card).usable()
    return judged, 1 - len(judged.frame) / len(keys)
