"""Whether a model treats its training rows otherwise than new ones."""

import math

import numpy as np

from recolab.metrics.roc import effective_count, largest_gap

METRIC = "overtraining_ks_probability"
SUSPICIOUS = 0.01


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

    count = 1 / (1 / effective_count(first_weight) + 1 / effective_count(second_weight))
    gap = largest_gap(first, first_weight, second, second_weight)
    return float(kolmogorov(math.sqrt(count) * gap))
