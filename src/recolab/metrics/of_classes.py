"""A classifier's metrics. With more than two classes, means over each against the rest."""

from collections.abc import Callable
from functools import partial

import numpy as np

from recolab.metrics.bootstrap import Scorer
from recolab.metrics.metric import Better, Metric
from recolab.metrics.predictions import Predictions
from recolab.metrics.roc import Ranking, Roc, weighted_share

REFERENCE_EFFICIENCY = 0.85


def _of_curves(
    name: str, better: Better, value: Callable[[Roc], float], error: Callable[[Roc], float]
) -> Metric:
    def measure(judged: Predictions) -> tuple[float, float]:
        means = np.mean([(value(curve), error(curve)) for curve in judged.rocs.values()], axis=0)
        return means[0], means[1]

    def quick(judged: Predictions) -> Scorer:
        rankings = [
            Ranking(judged.target == index, score) for index, score in judged.scores.items()
        ]
        return lambda draws: float(np.mean([value(r.roc(judged.weight * draws)) for r in rankings]))

    return Metric(name, better, measure, is_headline=True, quick=quick)


def _kept(index: int, judged: Predictions) -> tuple[float | None, float | None]:
    if (cut := judged.question.working_point) is None:
        return None, None
    rows = judged.target == index
    return weighted_share(judged.values[rows] >= cut, judged.weight[rows])


def _accuracy(judged: Predictions) -> tuple[float, float]:
    chosen = np.argmax(list(judged.scores.values()), axis=0)
    return weighted_share(chosen == judged.target, judged.weight)


def auc_of_class(name: str) -> Metric:
    return Metric(f"auc_class_{name}", "higher", lambda judged: (judged.rocs[name].auc, None))


OF_CURVES = [
    _of_curves("auc", "higher", lambda curve: curve.auc, lambda curve: curve.auc_error),
    _of_curves(
        "background_at_85",
        "lower",
        lambda curve: curve.background_at(REFERENCE_EFFICIENCY),
        lambda curve: curve.background_error_at(REFERENCE_EFFICIENCY),
    ),
]
AT_WORKING_POINT = [
    Metric("efficiency", "higher", partial(_kept, 1)),
    Metric("background", "lower", partial(_kept, 0)),
]
ACCURACY = Metric("accuracy", "higher", _accuracy, is_headline=True)
ALL = [*OF_CURVES, *AT_WORKING_POINT, ACCURACY]
