"""A regression's metrics."""

import math
from functools import partial

import numpy as np

from recolab.metrics.bootstrap import Scorer
from recolab.metrics.metric import Metric
from recolab.metrics.predictions import Predictions
from recolab.metrics.resolution import fit_resolution
from recolab.metrics.roc import weighted_share
from recolab.metrics.scores import mape, rmse, weighted_quantile, weighted_spread


def _max_bias(judged: Predictions) -> tuple[float | None, None]:
    biases = np.abs(judged.curve.inner["bias"].to_numpy())
    largest = float(biases.max()) if len(biases) else math.nan
    return largest if judged.curve.relative else None, None


def _term(name: str, judged: Predictions) -> tuple[float | None, float | None]:
    return getattr(judged.terms, name, None), getattr(judged.terms, f"{name}_error", None)


def _quick_a_tilde(judged: Predictions) -> Scorer:
    return lambda draws: fit_resolution(judged.curve_with(judged.weight * draws)).a_tilde


def _distances(judged: Predictions) -> np.ndarray:
    return np.sqrt(sum((one.values - one.target) ** 2 for one in judged.by_target.values()))


def _pulls(judged: Predictions) -> tuple[np.ndarray, np.ndarray]:
    """With their weights; of all targets together."""
    singles = list(judged.by_target.values()) or [judged]
    return np.concatenate([one.pulls for one in singles]), np.tile(judged.weight, len(singles))


def _coverage(judged: Predictions) -> tuple[float, float]:
    pulls, weight = _pulls(judged)
    return weighted_share(np.abs(pulls) < 1, weight)


MAPE = Metric("mape", "lower", lambda j: mape(j.target, j.values, j.weight), "%", True)
RMSE = Metric("rmse", "lower", lambda j: rmse(j.target, j.values, j.weight), is_headline=True)
MAX_BIAS = Metric("max_bias", "lower", _max_bias, "%", True)
OF_ENERGY = [
    Metric("a_tilde", "lower", partial(_term, "a_tilde"), "%", True, _quick_a_tilde),
    *(Metric(name, "lower", partial(_term, name), "%") for name in "abc"),
    Metric("fit_chi2", "lower", partial(_term, "chi2")),
    Metric("fit_ndf", None, partial(_term, "ndf")),
    Metric("fit_valid", "higher", partial(_term, "valid")),
]
OF_ERRORS = [
    Metric("pull_width", None, lambda j: weighted_spread(*_pulls(j)), is_headline=True),
    Metric("coverage_68", None, _coverage, is_headline=True),
]
OF_DISTANCES = [
    Metric(
        "distance_68",
        "lower",
        lambda j: weighted_quantile(_distances(j), j.weight, 0.68),
        is_headline=True,
    ),
    Metric("rmse", "lower", lambda j: rmse(_distances(j), np.zeros(1), j.weight)),
]
ALL = [MAPE, RMSE, MAX_BIAS, *OF_ENERGY, *OF_ERRORS, OF_DISTANCES[0]]
