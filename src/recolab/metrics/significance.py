"""What a cut on the score is worth for the events that an analysis expects, and the best one."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from recolab.config.schema import Yields
from recolab.metrics.bootstrap import Scorer
from recolab.metrics.metric import Metric
from recolab.metrics.predictions import Predictions
from recolab.metrics.roc import Ranking

MIN_BACKGROUND_ROWS = 10
PUNZI_SIGMAS = 3.0

Figure = Callable[[np.ndarray, np.ndarray, Yields], np.ndarray]
"""From the signal and background events that pass."""


def asimov(s: np.ndarray, b: np.ndarray, yields: Yields) -> np.ndarray:
    """The median significance of a discovery, after Cowan, Cranmer, Gross and Vitells.

    >>> round(float(asimov(np.array(10.0), np.array(5.0), Yields())), 3)
    3.6
    """
    variance = (yields.background_uncertainty * b) ** 2
    if not yields.background_uncertainty:
        return np.sqrt(np.abs(2 * ((s + b) * np.log1p(s / b) - s)))
    excess = (s + b) * np.log1p(s * b / (b**2 + (s + b) * variance))
    return np.sqrt(
        np.abs(2 * (excess - b**2 / variance * np.log1p(variance * s / (b * (b + variance)))))
    )


def simple(s: np.ndarray, b: np.ndarray, yields: Yields) -> np.ndarray:
    return s / np.sqrt(s + b + (yields.background_uncertainty * b) ** 2)


def punzi(s: np.ndarray, b: np.ndarray, yields: Yields) -> np.ndarray:
    spread = np.sqrt(b + (yields.background_uncertainty * b) ** 2)
    return s / (yields.signal or math.nan) / (PUNZI_SIGMAS / 2 + spread)


FIGURES: dict[str, Figure] = {
    "significance": asimov,
    "s_over_sqrt_s_plus_b": simple,
    "punzi": punzi,
    "purity": lambda s, b, _: s / (s + b),
    "signal_events": lambda s, b, _: s,
    "background_events": lambda s, b, _: b,
}


@dataclass(frozen=True)
class Kept:
    """The share of one class that each cut keeps.

    `squares` is the same for the squared weights, and `one_row` the share of a typical row.
    """

    share: np.ndarray
    squares: np.ndarray
    one_row: float

    @classmethod
    def of(cls, weight: np.ndarray, counts: np.ndarray) -> Kept:
        """`weight` is in the order of falling scores, and each cut keeps `counts` of its rows."""
        weight = weight / weight.sum() if weight.sum() > 0 else np.full(len(weight), np.nan)
        share, squares = (np.r_[0, np.cumsum(weight**power)][counts] for power in (1, 2))
        return cls(share, squares, float(weight @ weight / np.abs(weight).sum()))

    @property
    def rows(self) -> np.ndarray:
        """Effective ones. A heavy row that has just failed the cut might as well have passed."""
        return self.share.clip(0) ** 2 / (self.squares + self.one_row**2)

    @property
    def error(self) -> np.ndarray:
        variance = (1 - 2 * self.share) * self.squares + self.share**2 * self.squares[-1]
        return np.sqrt(variance.clip(0) + self.one_row**2)


@dataclass(frozen=True)
class Scan:
    """Every cut that these rows tell apart, from one that keeps none to one that keeps all."""

    cuts: np.ndarray
    signal: Kept
    background: Kept
    yields: Yields

    @classmethod
    def of(cls, judged: Predictions, yields: Yields) -> Scan:
        return cls.ranked(Ranking(judged.target == 1, judged.values), judged.weight, yields)

    @classmethod
    def ranked(cls, ranking: Ranking, weight: np.ndarray, yields: Yields) -> Scan:
        weight, counts = weight[ranking.order], np.r_[0, ranking.last_of_ties + 1]
        signal, background = (
            Kept.of(weight * rows, counts) for rows in (ranking.is_signal, ~ranking.is_signal)
        )
        return cls(ranking.cut, signal, background, yields)

    @property
    def is_solid(self) -> np.ndarray:
        return self.background.rows >= MIN_BACKGROUND_ROWS

    @property
    def is_allowed(self) -> np.ndarray:
        """Also one step tighter: trees may give nearly all background the very same score."""
        return self.is_solid | np.r_[self.is_solid[1:], False]

    def cautious(self, name: str) -> np.ndarray:
        """For choosing: with no less background than a solid cut keeps, and -inf if not allowed."""
        background = self.background.share.clip(MIN_BACKGROUND_ROWS * self.background.one_row)
        return np.where(self.is_allowed, self._figure(name, self.signal.share, background), -np.inf)

    def positions(self, cuts: np.ndarray | float) -> np.ndarray:
        return np.searchsorted(-self.cuts, -np.asarray(cuts), side="right") - 1

    def values(self, name: str, at: np.ndarray | slice = slice(None)) -> np.ndarray:
        return self._figure(name, self.signal.share[at], self.background.share[at])

    def best(self, name: str) -> int | None:
        return int(self.cautious(name).argmax()) if self.is_solid.any() else None

    def cut_at(self, position: int) -> float:
        """With few digits, and clear of the scores on either side of it."""
        high = self.cuts[position := max(position, 1)]
        low = self.cuts[position + 1] if position + 1 < len(self.cuts) else high - abs(high) - 1e-3
        middle, quarter = float(high + low) / 2, float(high - low) / 4
        short = (float(f"{middle:.{digits}g}") for digits in range(1, 18))
        return next(cut for cut in short if abs(cut - middle) <= quarter) if low < middle else high

    def measured(self, name: str, cut: float) -> tuple[float, float]:
        """With the error that the finite samples give it."""
        at = self.positions(cut)
        (s, ds), (b, db) = ((k.share[at], k.error[at]) for k in (self.signal, self.background))
        shares = {"efficiency": (s, ds), "background": (b, db)}
        if name in shares:
            return float(shares[name][0]), float(shares[name][1])
        b = max(b, self.background.one_row)
        value, *shifted = self._figure(name, np.array([s, s + ds, s]), np.array([b, b, b + db]))
        return float(value), math.dist(shifted, [value, value])

    def _figure(self, name: str, signal: np.ndarray, background: np.ndarray) -> np.ndarray:
        """A cut beyond the sample's last background row is not free of background."""
        s = signal.clip(0) * (self.yields.signal or math.nan)
        b = np.maximum(background, self.background.one_row) * (self.yields.background or math.nan)
        return FIGURES[name](s, b, self.yields)


def significance_for(yields: Yields) -> Metric:
    """At the cut that the validation rows chose."""
    return Metric(
        "significance", "higher", partial(_measure, yields), quick=partial(_quick, yields)
    )


def _measure(yields: Yields, judged: Predictions) -> tuple[float | None, float | None]:
    if (cut := judged.question.best_cut) is None:
        return None, None
    return Scan.of(judged, yields).measured("significance", cut)


def _quick(yields: Yields, judged: Predictions) -> Scorer:
    if (cut := judged.question.best_cut) is None:
        return lambda draws: math.nan
    ranking = Ranking(judged.target == 1, 1.0 * (judged.values >= cut))
    return lambda draws: Scan.ranked(ranking, judged.weight * draws, yields).measured(
        "significance", 1
    )[0]
