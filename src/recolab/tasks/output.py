"""From a predictor's raw outputs to the prediction."""

from typing import Literal

import numpy as np
from pydantic import Field

from recolab.data.matrix import MAX_OFFSET
from recolab.runtime.settings import Settings

MAX_EXPONENT = 700.0


class Baseline(Settings):
    """An affine estimate of the target from one input. Only where it is positive is it used."""

    input: int
    slope: float
    intercept: float

    def __call__(self, column: np.ndarray) -> np.ndarray:
        estimate = self.slope * column.astype(np.float64) + self.intercept
        return np.where(estimate > 0, estimate, np.nan)


class Output(Settings):
    """link(raw * scale + offset + class_shifts), times the baseline, plus the calibration's shift.

    The shift is linear between `knots` and constant beyond them. Where the predictor has learnt the
    target's logarithm, the result is `exponential`. Where it gives `probabilities`, their
    logarithms take the place of the raw outputs.
    """

    link: Literal["identity", "sigmoid", "softmax"] = "identity"
    scale: float = 1.0
    offset: float = 0.0
    class_shifts: list[float] = Field(default_factory=list)
    probabilities: bool = False
    exponential: bool = False
    baseline: Baseline | None = None
    knots: list[float] = Field(default_factory=list)
    shifts: list[float] = Field(default_factory=list)

    def __call__(self, raw: np.ndarray, inputs: np.ndarray) -> np.ndarray:
        if self.probabilities:
            logarithm, complement = (np.log(np.maximum(p, 1e-300)) for p in (raw, 1 - raw))
            raw = logarithm if self.link == "softmax" else logarithm - complement
        values = linked(raw * self.scale + self.offsets, self.link)
        if self.baseline:
            values *= self.baseline(inputs[:, [self.baseline.input]])
        if self.knots:
            values += np.interp(values, self.knots, self.shifts)
        return np.exp(np.minimum(values, MAX_EXPONENT)) if self.exponential else values

    @property
    def offsets(self) -> np.ndarray:
        return np.add(self.class_shifts or 0.0, self.offset)

    @property
    def needs_doubles(self) -> bool:
        """Whether float32 would round different predictions to the same value."""
        if self.link != "identity":
            # A probability near 1 has few digits left; one near 0 has all.
            return max(self.class_shifts, default=0) > 5
        if self.exponential:
            return abs(self.offset) + 5 * self.scale > 80
        return abs(self.offset) > MAX_OFFSET * self.scale or not 1e-30 < self.scale < 1e30


def linked(values: np.ndarray, link: str) -> np.ndarray:
    if link == "sigmoid":
        return 1 / (1 + np.exp(np.minimum(-values, 80)))
    if link == "softmax":
        odds = np.exp(values - values.max(axis=1, keepdims=True))
        return odds / odds.sum(axis=1, keepdims=True)
    return values
