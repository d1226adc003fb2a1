"""From a fitted form's raw outputs to the prediction."""

from typing import Literal

import numpy as np
from pydantic import Field

from recolab.base.settings import Settings


class Baseline(Settings):
    """An affine estimate of the target from one input. Only where it is positive is it used."""

    input: int
    slope: float
    intercept: float

    def __call__(self, column: np.ndarray) -> np.ndarray:
        estimate = self.slope * column.astype(np.float64) + self.intercept
        return np.where(estimate > 0, estimate, np.nan)


class Output(Settings):
    """link(raw * scale + offset), times the baseline, plus the calibration's shift.

    The shift is linear between `knots` and constant beyond them.
    """

    link: Literal["identity", "sigmoid", "softmax"] = "identity"
    scale: float = 1.0
    offset: float = 0.0
    baseline: Baseline | None = None
    knots: list[float] = Field(default_factory=list)
    shifts: list[float] = Field(default_factory=list)

    def __call__(self, raw: np.ndarray, inputs: np.ndarray) -> np.ndarray:
        values = linked(raw * self.scale + self.offset, self.link)
        if self.baseline:
            values *= self.baseline(inputs[:, [self.baseline.input]])
        if self.knots:
            values += np.interp(values, self.knots, self.shifts)
        return values


def linked(values: np.ndarray, link: str) -> np.ndarray:
    if link == "sigmoid":
        return 1 / (1 + np.exp(np.minimum(-values, 80)))
    if link == "softmax":
        odds = np.exp(values - values.max(axis=1, keepdims=True))
        return odds / odds.sum(axis=1, keepdims=True)
    return values
