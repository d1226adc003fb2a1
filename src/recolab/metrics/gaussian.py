"""The Gaussian fit of a residual distribution's core."""

import math
from dataclasses import dataclass

import numpy as np

WINDOW = 3.0
MIN_EVENTS = 20

# Moments of a unit Gaussian inside the window.
_EDGE = 2 * WINDOW * math.exp(-(WINDOW**2) / 2) / math.sqrt(2 * math.pi)
_SHARE = math.erf(WINDOW / math.sqrt(2))
_VARIANCE = 1 - _EDGE / _SHARE
_FOURTH = 3 * _VARIANCE - WINDOW**2 * _EDGE / _SHARE
MEAN_ERROR = 1 / math.sqrt(_VARIANCE)
SIGMA_ERROR = 1 / math.sqrt(_FOURTH - _VARIANCE**2)


@dataclass(frozen=True)
class GaussianFit:
    mean: float
    sigma: float
    mean_error: float
    sigma_error: float

    @property
    def valid(self) -> bool:
        return math.isfinite(self.sigma_error) and self.sigma > 0


FAILED = GaussianFit(math.nan, math.nan, math.nan, math.nan)


def fit_gaussian(values: np.ndarray, weight: np.ndarray) -> GaussianFit:
    """The unbinned likelihood fit within 3σ of the mean, repeated until the window settles.

    In a symmetric window the likelihood peaks at the moments there, corrected for the cut.
    """
    if len(values) < MIN_EVENTS:
        return FAILED
    low, mean, high = np.quantile(
        values, [0.1587, 0.5, 0.8413], weights=np.abs(weight) + 1e-300, method="inverted_cdf"
    )
    sigma = (high - low) / 2
    for _ in range(30):
        inside = weight * (np.abs(values - mean) <= WINDOW * sigma)
        if (total := inside.sum()) <= 0:
            return FAILED
        mean = (inside * values).sum() / total
        variance = (inside * (values - mean) ** 2).sum() / total / _VARIANCE
        if variance <= 0:
            return FAILED
        previous, sigma = sigma, math.sqrt(variance)
        if abs(sigma - previous) < 1e-5 * sigma:
            break
    error = sigma * math.sqrt((inside**2).sum()) / total
    return GaussianFit(float(mean), sigma, MEAN_ERROR * error, SIGMA_ERROR * error)
