"""Removing a regression's bias with a piecewise-linear shift."""

import numpy as np

ROWS_PER_KNOT = 2_000
MAX_KNOTS = 12
EDGE_SIGMAS = 2.5


def target_range(target: np.ndarray) -> tuple[float, float]:
    """Where the targets end, a few strays apart."""
    low, high = np.quantile(target, [0.002, 0.998])
    return float(low), float(high)


def fit_calibration(
    target: np.ndarray, prediction: np.ndarray, weight: np.ndarray
) -> tuple[list[float], list[float]]:
    """Knots and shifts that make the mean prediction equal the target, at every target.

    Rows near the ends of the range are left out: a model never predicts beyond them, which
    pulls the mean inwards and is no error of scale.
    """
    residual = target - prediction
    order = np.argsort(target)
    end = max(5, len(order) // 25)
    low, high = target_range(target)
    low += EDGE_SIGMAS * residual[order[:end]].std()
    high -= EDGE_SIGMAS * residual[order[-end:]].std()
    inner = (target > low) & (target < high)
    if inner.sum() >= len(target) / 2:
        target, residual, weight = target[inner], residual[inner], weight[inner]
    count = int(np.clip(len(target) // ROWS_PER_KNOT, 2, MAX_KNOTS))
    # Closer together at the low end, where the same shift is a larger relative one.
    knots = np.unique(np.quantile(target, np.linspace(0, 1, count) ** 1.5))
    hats = np.array([np.interp(target, knots, row) for row in np.eye(len(knots))])
    precision = weight / (target if target.min() > 0 else 1)
    shifts = np.linalg.lstsq((hats * precision) @ hats.T, (hats * precision) @ residual)[0]
    predicted_at = knots - shifts
    keep = predicted_at > np.maximum.accumulate(np.r_[-np.inf, predicted_at[:-1]])
    return predicted_at[keep].tolist(), shifts[keep].tolist()
