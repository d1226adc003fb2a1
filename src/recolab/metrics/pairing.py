"""One model's predictions against another's on the same rows."""

from dataclasses import replace

import numpy as np
import polars as pl

from recolab.data.table import strata
from recolab.metrics.bootstrap import Difference, paired_difference
from recolab.metrics.metric import Metric
from recolab.metrics.predictions import Predictions

FEW_ROWS = 10


def common_rows(first: Predictions, second: Predictions) -> tuple[Predictions, Predictions]:
    """Both in the same order, without the rows that either could not predict."""
    one, other = (
        judged.frame.filter(pl.col("row").is_in(rival.frame["row"].implode())).sort(
            "row", "target", "weight", maintain_order=True
        )
        for judged, rival in [(first, second), (second, first)]
    )
    if categories := first.dataset.categories:  # the first's divide the rows for both
        dataset = second.dataset.model_copy(update={"categories": categories})
        question = second.question.model_copy(update={"dataset": dataset})
        return replace(first, frame=one), Predictions(other.with_columns(one["category"]), question)
    return replace(first, frame=one), replace(second, frame=other)


def paired(
    metric: Metric, first: Predictions, second: Predictions, replicas: int | None = None
) -> Difference:
    events = first.frame["event"].to_numpy()
    difference = paired_difference(metric.scorer(first), metric.scorer(second), events, replicas)
    # Resampling a handful of rows cannot show how much others would differ.
    if np.unique(strata(first.target, first.classes), return_counts=True)[1].min() < FEW_ROWS:
        own = max(metric.measure(judged)[1] or 0 for judged in (first, second))
        return replace(difference, error=max(difference.error, own))
    return difference
