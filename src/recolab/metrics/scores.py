"""A regression's figures from plain arrays, each with its error. All honour weights."""

import math

import numpy as np

from recolab.metrics.roc import binomial_error, effective_count

ONE_SIGMA = 0.6827


def mape(target: np.ndarray, prediction: np.ndarray, weight: np.ndarray) -> tuple[float, float]:
    """In percent, with its error, over the rows whose target is not zero."""
    used = target != 0
    return weighted_mean(100 * np.abs(prediction[used] / target[used] - 1), weight[used])


def rmse(target: np.ndarray, prediction: np.ndarray, weight: np.ndarray) -> tuple[float, float]:
    mean, error = weighted_mean((prediction - target) ** 2, weight)
    return (math.sqrt(mean), error / (2 * math.sqrt(mean) or 1)) if mean >= 0 else (math.nan,) * 2


def weighted_mean(values: np.ndarray, weight: np.ndarray) -> tuple[float, float]:
    if not (total := float(weight.sum())) > 0:
        return math.nan, math.nan
    mean = float((values * weight).sum()) / total
    return mean, math.sqrt(((weight * (values - mean)) ** 2).sum()) / total


def weighted_quantile(values: np.ndarray, weight: np.ndarray, share: float) -> tuple[float, float]:
    order = np.argsort(values)
    below = np.cumsum(weight[order])
    if not (len(below) and below[-1] > 0):
        return math.nan, math.nan
    step = binomial_error(share, effective_count(weight))
    low, middle, high = (
        float(values[order[np.argmax(below >= min(share + shift, 1) * below[-1])]])
        for shift in (-step, 0, step)
    )
    return middle, (high - low) / 2


def weighted_spread(values: np.ndarray, weight: np.ndarray) -> tuple[float, float]:
    """The standard deviation."""
    return rmse(values, np.full(len(values), weighted_mean(values, weight)[0]), weight)
