"""The numbers behind a classifier's checks: correlations and cuts."""

import numpy as np
import polars as pl

from recolab.config.schema import Yields
from recolab.metrics.predictions import Predictions
from recolab.metrics.significance import Scan

SQUEEZED = 0.2


def correlations(inputs: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """Weighted linear correlations, each pair over the rows that have both."""
    present = np.isfinite(inputs).astype(float)
    values = np.nan_to_num(inputs.astype(float))
    values = (values - values.sum(axis=0) / np.maximum(present.sum(axis=0), 1)) * present
    with np.errstate(invalid="ignore", divide="ignore"):  # a constant input has none
        total = (present.T * weight) @ present
        mean = (values.T * weight) @ present / total
        variance = (values.T**2 * weight) @ present / total - mean**2
        return ((values.T * weight) @ values / total - mean * mean.T) / np.sqrt(
            variance * variance.T
        )


def score_steps(judged: Predictions, count: int) -> np.ndarray:
    """From 0 to 1 or over a wider range or, where weights have squeezed the scores, in log odds."""
    ends = np.quantile(list(judged.scores.values()), [0.001, 0.999])
    if ends[0] < 0 or ends[1] > 1:
        return np.linspace(ends[0], ends[1], count)
    if ends[1] > SQUEEZED and ends[0] < 1 - SQUEEZED:
        return np.linspace(0, 1, count)
    ends = ends.clip(1e-30, 1 - 1e-15)
    low, high = np.log(ends / (1 - ends))
    return 1 / (1 + np.exp(-np.linspace(low - 0.1, high + 0.1, count)))


def cut_scan(judged: Predictions, yields: Yields) -> pl.DataFrame:
    """Efficiencies, S/√(S+B) and the Asimov significance against the cut."""
    scan, cuts = Scan.of(judged, yields), score_steps(judged, 101)
    at = scan.positions(cuts)
    shares = {"signal": scan.signal.share[at], "background": scan.background.share[at]}
    figures = {"significance": scan.values("s_over_sqrt_s_plus_b", at)}
    return pl.DataFrame(
        {"cut": cuts, **shares, **figures, "asimov": scan.values("significance", at)}
    )


def confusion(judged: Predictions) -> np.ndarray:
    """For each true class (row), the share that goes to each likeliest class (column)."""
    counts = np.zeros((len(judged.classes),) * 2)
    chosen = np.argmax(list(judged.scores.values()), axis=0)
    np.add.at(counts, (judged.target.astype(int), chosen), judged.weight)
    return counts / counts.sum(axis=1, keepdims=True)
