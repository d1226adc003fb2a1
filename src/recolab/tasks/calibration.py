"""Removing a regression's bias with a piecewise-linear shift."""

import numpy as np

from recolab.metrics.scores import ONE_SIGMA, rmse, weighted_quantile

MIN_ROWS_PER_KNOT = 30
KNOT_GROWTH = 3.0
EVEN_SEGMENTS = 4
ROWS_PER_LOG_KNOT = 300
MAX_LOG_KNOTS = 10
ROWS_PER_ERROR_KNOT = 600
MAX_WIDTH_RATIO = 2.0  # a few wild events must not inflate all other errors


def target_range(target: np.ndarray) -> tuple[float, float]:
    """Where the targets end, a few strays apart."""
    low, high = np.quantile(target, [0.002, 0.998])
    return float(low), float(high)


def fit_log_calibration(
    target: np.ndarray, logarithm: np.ndarray, weight: np.ndarray
) -> tuple[list[float], list[float]]:
    """Knots and shifts of a predicted logarithm, to the same end as `fit_calibration`.

    The mean of a logarithm lies below the logarithm of the mean, by more where the spread is wide.
    """
    if not (positive := np.flatnonzero(target > 0)).size:
        return [], []
    count = int(np.clip(len(positive) // ROWS_PER_LOG_KNOT, 1, MAX_LOG_KNOTS))
    shifts = {}
    for rows in np.array_split(positive[np.argsort(logarithm[positive], kind="stable")], count):
        residual = np.log(target[rows]) - logarithm[rows]
        low, centre, high = np.quantile(residual, [0.1, 0.5, 0.9])
        # A few wild events must not shift all others.
        ratio = np.exp(residual.clip(max=centre + 2 * (high - low)))
        mean = (ratio @ weight[rows]) / total if (total := weight[rows].sum()) > 0 else 0
        shifts[float(np.median(logarithm[rows]))] = float(np.log(mean)) if mean > 0 else 0.0
    return list(shifts), list(shifts.values())


def fit_error_calibration(
    miss: np.ndarray, logarithm: np.ndarray, weight: np.ndarray
) -> tuple[list[float], list[float]]:
    """Knots and shifts of an error's logarithm, which make the pulls a unit Gaussian at every size.

    With tails, a width of 1 and a coverage of 68% ask for different scales. This takes the middle.
    """
    count = int(np.clip(len(miss) // ROWS_PER_ERROR_KNOT, 1, MAX_LOG_KNOTS))
    shifts = {}
    for rows in np.array_split(np.argsort(logarithm, kind="stable"), count):
        pulls, sizes = np.abs(miss[rows]) / np.exp(logarithm[rows]), np.abs(weight[rows])
        core, width = (
            weighted_quantile(pulls, sizes, ONE_SIGMA)[0],
            rmse(pulls, np.zeros(1), sizes)[0],
        )
        scale = np.sqrt(core * min(width, MAX_WIDTH_RATIO * core))
        shifts[float(np.median(logarithm[rows]))] = float(np.log(scale)) if scale > 0 else 0.0
    return list(shifts), list(shifts.values())


def fit_calibration(
    target: np.ndarray, prediction: np.ndarray, weight: np.ndarray
) -> tuple[list[float], list[float]]:
    """Knots and shifts that make the mean target equal the prediction, at every prediction.

    A smooth model blurs the low end of the range over a few resolutions, where a shift is also
    the largest relative one. So the knots start one resolution apart there, and spread out.
    """
    residual = target - prediction
    low, high = target_range(target)
    resolution = residual[np.argsort(target)[: max(5, len(target) // 25)]].std()
    distances = max(resolution, (high - low) / 1000) * (KNOT_GROWTH ** np.arange(1, 8) - 1)
    knots = [low]
    even = np.linspace(low, high, EVEN_SEGMENTS + 1)[1:-1]
    for knot in [*(low + distances[low + 1.5 * distances < even[0]]), *even]:
        if ((prediction > knots[-1]) & (prediction <= knot)).sum() >= MIN_ROWS_PER_KNOT:
            knots.append(float(knot))
    knots += [high] if high > low else []
    hats = np.array([np.interp(prediction, knots, row) for row in np.eye(len(knots))])
    precision = weight / (prediction.clip(low) if low > 0 else 1)
    shifts = np.linalg.lstsq((hats * precision) @ hats.T, (hats * precision) @ residual)[0]
    return knots, shifts.tolist()
