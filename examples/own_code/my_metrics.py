"""A metric of your own: metrics.tails._target_=my_metrics.tails metrics.tails.better=lower"""

import numpy as np


def tails(
    target: np.ndarray, prediction: np.ndarray, weight: np.ndarray, beyond: float = 0.03
) -> float:
    """The share of events whose prediction misses by more than 3%."""
    return float(np.average(np.abs(prediction / target - 1) > beyond, weights=weight))
