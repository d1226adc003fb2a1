"""How a cut on the score changes the background's shape in a variable, such as a mass."""

import math
from functools import partial

import numpy as np

from recolab.metrics.metric import Metric
from recolab.metrics.predictions import Predictions
from recolab.metrics.roc import effective_count, largest_gap

MEAN_DISTANCE = math.sqrt(math.pi / 2) * math.log(2)  # of Kolmogorov's distribution


def sculpting_of(column: str) -> Metric:
    return Metric(f"sculpting_{column}", "lower", partial(_measure, column))


def background_in(judged: Predictions, column: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The values, scores and weights of the background rows that have a value."""
    found = judged.spectator(column)
    values = np.full(len(judged.frame), np.nan) if found is None else found.to_numpy()
    rows = (judged.target == 0) & np.isfinite(values)
    return values[rows], judged.values[rows], judged.weight[rows]


def _measure(column: str, judged: Predictions) -> tuple[float | None, float | None]:
    """The largest gap between the cumulative shares before and after the cut.

    The error is the gap that a cut which ignores the variable would give on average.
    """
    values, score, weight = background_in(judged, column)
    if (cut := judged.question.working_point) is None:
        return None, None
    passes = score >= cut
    if min(weight[passes].sum(), weight.sum()) <= 0:
        return None, None
    gap = largest_gap(values[passes], weight[passes], values, weight)
    variance = 1 / effective_count(weight[passes]) - 1 / effective_count(weight)
    return gap, MEAN_DISTANCE * abs(variance) ** 0.5
