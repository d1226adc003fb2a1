"""The ROC curve and the figures read from it. Weights keep their sign, and ties count half."""

import math
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Roc:
    """The shares of signal and background with a score at or above each cut, from 0 to 1."""

    cut: np.ndarray
    signal: np.ndarray
    background: np.ndarray
    n_signal: float  # effective numbers of events
    n_background: float

    @property
    def auc(self) -> float:
        return float(np.trapezoid(self.signal, self.background))

    @property
    def auc_error(self) -> float:
        """DeLong's estimate, from the spread of each class's rank within the other.

        Each class gets the spread of one more event of unknown rank, since a few show too little.
        """
        variance = 0.0
        for own, other, count in [
            (self.signal, 1 - self.background, self.n_signal),
            (self.background, self.signal, self.n_background),
        ]:
            variance += 1 / (12 * count**2)
            rank = (other[1:] + other[:-1]) / 2
            variance += abs((np.diff(own) * (rank - self.auc) ** 2).sum()) / count
        return math.sqrt(variance)

    def background_at(self, efficiency: float) -> float:
        after = self._reaching(efficiency)
        around = slice(after - 1, after + 1)
        return float(np.interp(efficiency, self.signal[around], self.background[around]))

    def background_error_at(self, efficiency: float) -> float:
        """The background's own binomial error, and that of where the cut lies."""
        shift = binomial_error(efficiency, self.n_signal)
        low, high = (
            self.background_at(float(np.clip(efficiency + s, 0, 1))) for s in (-shift, shift)
        )
        own = binomial_error(self.background_at(efficiency), self.n_background)
        return math.hypot(own, (high - low) / 2)

    def cut_at(self, efficiency: float) -> float:
        return float(self.cut[self._reaching(efficiency)])

    def _reaching(self, efficiency: float) -> int:
        return max(1, int(np.argmax(self.signal >= efficiency - 1e-12)))


class Ranking:
    """Scores sorted once, for a curve under any number of weightings."""

    def __init__(self, is_signal: np.ndarray, score: np.ndarray) -> None:
        self.order = np.argsort(-score)
        self.is_signal = is_signal[self.order].astype(bool)
        ordered = score[self.order]
        self.last_of_ties = np.flatnonzero(np.r_[ordered[1:] != ordered[:-1], True])
        self.cut = np.r_[np.inf, ordered[self.last_of_ties]]

    def roc(self, weight: np.ndarray | None = None) -> Roc:
        weights = np.ones(len(self.order)) if weight is None else weight[self.order]
        sides = [weights * self.is_signal, weights * ~self.is_signal]
        with np.errstate(invalid="ignore", divide="ignore"):  # a resample may lack a class
            signal, background = (np.r_[0, w.cumsum()[self.last_of_ties] / w.sum()] for w in sides)
        return Roc(self.cut, signal, background, *map(effective_count, sides))


def roc(is_signal: np.ndarray, score: np.ndarray, weight: np.ndarray | None = None) -> Roc:
    return Ranking(is_signal, score).roc(weight)


def auc(is_signal: np.ndarray, score: np.ndarray, weight: np.ndarray | None = None) -> float:
    return roc(is_signal, score, weight).auc


def background_at(
    is_signal: np.ndarray,
    score: np.ndarray,
    weight: np.ndarray | None = None,
    efficiency: float = 0.85,
) -> float:
    return roc(is_signal, score, weight).background_at(efficiency)


def largest_gap(
    first: np.ndarray, first_weight: np.ndarray, second: np.ndarray, second_weight: np.ndarray
) -> float:
    """Between two samples' cumulative shares: the Kolmogorov-Smirnov distance."""
    is_first = np.arange(len(first) + len(second)) < len(first)
    curve = roc(is_first, np.r_[first, second], np.r_[first_weight, second_weight])
    return float(np.abs(curve.signal - curve.background).max())


def effective_count(weight: np.ndarray) -> float:
    """The number of unweighted events with the same statistical power."""
    squares = (weight**2).sum()
    return float(weight.sum() ** 2 / squares) if squares else math.nan


def weighted_share(passes: np.ndarray, weight: np.ndarray) -> tuple[float, float]:
    """With its error."""
    if not weight.sum() > 0:
        return math.nan, math.nan
    share = float((weight * passes).sum() / weight.sum())
    return share, binomial_error(share, effective_count(weight))


def binomial_error(share: float, count: float) -> float:
    """Laplace's estimate, which unlike √(p(1-p)/n) is not zero at 0 and 1."""
    centre = (min(max(share, 0), 1) * count + 1) / (count + 2)
    return math.sqrt(centre * (1 - centre) / (count + 3))
