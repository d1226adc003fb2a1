"""Whether two models differ by more than noise on the same events."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

Scorer = Callable[[np.ndarray], float]
"""A metric, as a function of how many times each row is drawn."""

SIGNIFICANT = 2.0


@dataclass(frozen=True)
class Difference:
    value: float
    error: float

    @property
    def beyond_noise(self) -> bool:
        return abs(self.value) > SIGNIFICANT * self.error


def paired_difference(
    first: Scorer, second: Scorer, events: np.ndarray, replicas: int | None = None
) -> Difference:
    """first - second, with its spread over resamples that draw whole events, the same for both."""

    def difference(draws: np.ndarray) -> float:
        return first(draws) - second(draws)

    return Difference(
        difference(np.ones(len(events))), resampled_error(difference, events, replicas)
    )


def resampled_error(score: Scorer, events: np.ndarray, replicas: int | None = None) -> float:
    distinct, event_of_row = np.unique(events, return_inverse=True)
    random = np.random.default_rng(0)
    resampled = [
        score(random.poisson(1.0, len(distinct)).astype(float)[event_of_row])
        for _ in range(replicas or int(np.clip(5e6 / len(events), 50, 200)))
    ]
    finite = [value for value in resampled if math.isfinite(value)]
    return float(np.std(finite, ddof=1)) if 2 * len(finite) > len(resampled) else math.nan
