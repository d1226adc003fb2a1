"""The numbers behind a classifier's checks: ranking, overtraining, and cuts."""

import math
from itertools import pairwise

import numpy as np
import polars as pl

from recolab.evaluation.predictions import Predictions
from recolab.evaluation.roc import auc, binomial_error, effective_count, roc
from recolab.models.bundle import Bundle

SHUFFLED_ROWS = 100_000


def rank_inputs(bundle: Bundle, inputs: np.ndarray, judged: Predictions) -> pl.DataFrame:
    """The AUC lost when an input is shuffled among the rows, and the AUC of that input alone."""
    rows = slice(
        None, None, 1 + len(inputs) // max(500, min(5000, SHUFFLED_ROWS // inputs.shape[1]))
    )
    inputs, target, weight = inputs[rows].copy(), judged.target[rows], judged.weight[rows]
    indices = list(judged.scores)

    def model_auc() -> float:
        scores = bundle.predict_matrix(inputs).reshape(len(inputs), -1).T
        return float(
            np.mean([auc(target == i, s, weight) for i, s in zip(indices, scores, strict=True)])
        )

    intact, order = model_auc(), np.random.default_rng(0).permutation(len(inputs))
    ranking = []
    for position, name in enumerate(bundle.features):
        column = inputs[:, position].copy()
        alone = max(
            abs(auc(target == i, np.nan_to_num(column, nan=-np.inf), weight) - 0.5) for i in indices
        )
        inputs[:, position] = column[order]
        ranking.append((name, intact - model_auc(), 0.5 + alone))
        inputs[:, position] = column
    frame = pl.DataFrame(ranking, schema=["input", "auc_lost", "auc_alone"], orient="row")
    return frame.sort("auc_lost", descending=True, maintain_order=True)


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


def own_scores(judged: Predictions, index: int) -> tuple[np.ndarray, np.ndarray]:
    """The scores and weights of one class's rows: the signal score, or that of their own class."""
    rows = judged.target == index
    return judged.scores[index if len(judged.classes) > 2 else 1][rows], judged.weight[rows]


def kolmogorov_smirnov(
    first: np.ndarray, first_weight: np.ndarray, second: np.ndarray, second_weight: np.ndarray
) -> float:
    """The probability of so large a distance between two samples of one distribution."""
    from scipy.special import kolmogorov

    is_first = np.arange(len(first) + len(second)) < len(first)
    curve = roc(is_first, np.r_[first, second], np.r_[first_weight, second_weight])
    count = 1 / (1 / curve.n_signal + 1 / curve.n_background)
    return float(kolmogorov(math.sqrt(count) * np.abs(curve.signal - curve.background).max()))


def cut_scan(judged: Predictions, signal_yield: float, background_yield: float) -> pl.DataFrame:
    """Efficiencies and S/√(S+B) against the cut, for these expected numbers of events."""
    curve = judged.rocs[judged.classes[1]]
    cuts = np.linspace(0, 1, 101)
    position = np.searchsorted(-curve.cut, -cuts, side="right") - 1
    signal, background = curve.signal[position], curve.background[position]
    kept = signal * signal_yield + background * background_yield
    significance = signal * signal_yield / np.sqrt(np.where(kept > 0, kept, np.inf))
    return pl.DataFrame(
        {"cut": cuts, "signal": signal, "background": background, "significance": significance}
    )


def efficiency_in_bins(judged: Predictions, values: np.ndarray, edges: list[float]) -> pl.DataFrame:
    """Signal efficiency and background rejection at the working point. No edges: quantiles."""
    if not edges:
        edges = np.unique(np.quantile(values[np.isfinite(values)], np.linspace(0, 1, 7))).tolist()
        edges.append(np.nextafter(edges.pop() if len(edges) > 1 else edges[0], np.inf))
    passes = judged.values >= (judged.card.working_point or 0)
    rows = []
    for low, high in pairwise(edges):
        row = {"low": low, "high": high}
        for name, index, good in ("efficiency", 1, passes), ("rejection", 0, ~passes):
            chosen = (values >= low) & (values < high) & (judged.target == index)
            weight = judged.weight[chosen]
            share = (weight * good[chosen]).sum() / weight.sum() if weight.sum() > 0 else math.nan
            row |= {name: share, f"{name}_error": binomial_error(share, effective_count(weight))}
        rows.append(row)
    return pl.DataFrame(rows)


def confusion(judged: Predictions) -> np.ndarray:
    """For each true class (row), the share that goes to each likeliest class (column)."""
    counts = np.zeros((len(judged.classes),) * 2)
    chosen = np.argmax(list(judged.scores.values()), axis=0)
    np.add.at(counts, (judged.target.astype(int), chosen), judged.weight)
    return counts / counts.sum(axis=1, keepdims=True)
