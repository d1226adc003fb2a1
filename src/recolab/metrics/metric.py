"""The contract of a metric. Ranking, searches, gates and the paired test all ask it."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from recolab.metrics.bootstrap import Scorer
from recolab.metrics.predictions import Predictions

Better = Literal["higher", "lower"]
SIGNS = {"lower": 1, "higher": -1}


@dataclass(frozen=True)
class Metric:
    """`measure` gives the value and its error, either of which may be None where there is none.

    `quick` gives the value under resampled weights, where that can skip most of the work.
    """

    name: str
    better: Better | None
    measure: Callable[[Predictions], tuple[float | None, float | None]]
    unit: str = ""
    is_headline: bool = False
    quick: Callable[[Predictions], Scorer] | None = None

    @property
    def sign(self) -> int:
        """Times this, a lower value is better."""
        return SIGNS[self.better or "lower"]

    def scorer(self, judged: Predictions) -> Scorer:
        if self.quick:
            return self.quick(judged)

        def score(draws: np.ndarray) -> float:
            value = self.measure(judged.reweighted(judged.weight * draws))[0]
            return math.nan if value is None else value

        return score

    def of_target(self, name: str) -> Metric:
        return replace(
            self,
            name=f"{self.name}_{name}",
            measure=lambda judged: self.measure(judged.by_target[name]),
            quick=lambda judged: self.scorer(judged.by_target[name]),
        )

    def in_category(self, name: str) -> Metric:
        def measure(judged: Predictions) -> tuple[float | None, float | None]:
            own = judged.by_category.get(name)
            return self.measure(own) if own else (None, None)

        def quick(judged: Predictions) -> Scorer:
            if not (own := judged.by_category.get(name)):
                return lambda draws: math.nan
            score, rows = self.scorer(own), (judged.frame["category"] == name).to_numpy()
            return lambda draws: score(draws[rows])

        return replace(self, name=f"category/{name}/{self.name}", measure=measure, quick=quick)


def measured(metrics: Iterable[Metric], judged: Predictions) -> dict[str, float]:
    """Each value under its name, and its error under NAME_error."""
    found = {}
    for metric in metrics:
        for suffix, value in zip(("", "_error"), metric.measure(judged), strict=True):
            if value is not None:
                found[metric.name + suffix] = float(value)
    return found
