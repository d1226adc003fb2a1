"""One model's predictions against another's on the same rows, or against a constant."""

from dataclasses import replace

import numpy as np
import polars as pl

from recolab.evaluation.bootstrap import Difference, paired_difference
from recolab.evaluation.metrics import metrics, scorer
from recolab.evaluation.predictions import Predictions

FEW_ROWS = 10


def common_rows(first: Predictions, second: Predictions) -> tuple[Predictions, Predictions]:
    """Both in the same order, without the rows that either could not predict."""
    one, other = (
        judged.frame.filter(pl.col("row").is_in(rival.frame["row"].implode())).sort(
            "row", "target", "weight", maintain_order=True
        )
        for judged, rival in [(first, second), (second, first)]
    )
    return replace(first, frame=one), replace(second, frame=other)


def paired(name: str, first: Predictions, second: Predictions) -> Difference:
    events = first.frame["event"].to_numpy()
    difference = paired_difference(scorer(name, first), scorer(name, second), events)
    # Resampling a handful of rows cannot show how much others would differ.
    if first.classes and np.bincount(first.target.astype(int)).min() < FEW_ROWS:
        own = max(metrics(judged).get(f"{name}_error", 0) for judged in (first, second))
        return replace(difference, error=max(difference.error, own))
    return difference


def against_constant(name: str, judged: Predictions) -> Difference:
    """For auc, rmse or mape. The constant is the best one for these very rows."""
    target, weight, constant = judged.target, judged.weight, 0.5
    if name == "rmse":
        constant = float(np.average(target, weights=weight))
    elif name == "mape":
        order = np.flatnonzero(target)[np.argsort(target[target != 0])]
        shares = np.cumsum(weight[order] / np.abs(target[order]))
        constant = float(target[order][np.argmax(shares >= shares[-1] / 2)])
    frame = judged.frame.with_columns(pl.lit(constant).alias(n) for n in judged.card.output_names)
    return paired(name, judged, replace(judged, frame=frame))
