"""Whether a model treats its training rows otherwise than new ones."""

import math

import numpy as np

from recolab.base.report import Report
from recolab.data.table import Table
from recolab.evaluation.judge import predict_rows
from recolab.evaluation.predictions import Predictions
from recolab.evaluation.resolution import residuals
from recolab.evaluation.roc import roc
from recolab.models.bundle import Bundle

METRIC = "overtraining_ks_probability"
MAX_ROWS = 20_000
SUSPICIOUS = 0.01


def check(bundle: Bundle, table: Table, test: Predictions) -> Report:
    """Each class's scores, or the sizes of a regression's residuals, in training and test."""
    rows = table.rows("train")
    kinds = table.target[rows] if table.classes else np.zeros(len(rows))
    groups = (rows[kinds == kind] for kind in np.unique(kinds))
    training = predict_rows(
        bundle, table, np.concatenate([g[:: 1 + len(g) // MAX_ROWS] for g in groups])
    )
    if not table.classes:
        return Report({METRIC: kolmogorov_smirnov(*_misses(training, test), *_misses(test, test))})
    from recolab.evaluation.classification_plots import overtraining

    probabilities = {
        name: kolmogorov_smirnov(*training.own_scores(index), *test.own_scores(index))
        for index, name in enumerate(table.classes)
    }
    figures = {"overtraining": overtraining(training, test, probabilities)}
    return Report({METRIC: min(probabilities.values())}, figures=figures)


def verdict(probability: float) -> str:
    found = f"Kolmogorov-Smirnov probability {probability:.2g}"
    if probability >= SUSPICIOUS:
        return f"Overtraining: none seen ({found})."
    return (
        f"Overtraining: the model treats its training rows otherwise than new ones ({found}). "
        "The test figures hold; do not use its predictions for the training rows."
    )


def kolmogorov_smirnov(
    first: np.ndarray, first_weight: np.ndarray, second: np.ndarray, second_weight: np.ndarray
) -> float:
    """The probability of so large a distance between two samples of one distribution."""
    from scipy.special import kolmogorov

    is_first = np.arange(len(first) + len(second)) < len(first)
    curve = roc(is_first, np.r_[first, second], np.r_[first_weight, second_weight])
    count = 1 / (1 / curve.n_signal + 1 / curve.n_background)
    return float(kolmogorov(math.sqrt(count) * np.abs(curve.signal - curve.background).max()))


def _misses(judged: Predictions, like: Predictions) -> tuple[np.ndarray, np.ndarray]:
    rows = judged.target > (0 if like.curve.relative else -math.inf)
    sizes = np.abs(residuals(judged.target[rows], judged.values[rows], like.curve.relative))
    return sizes, judged.weight[rows]
