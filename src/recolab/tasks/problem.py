"""What a trainer is given: rows, an encoded target, weights and the loss."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from recolab.data.table import Table
from recolab.runtime.errors import InputError
from recolab.tasks.output import Output, linked

Reporter = Callable[[int, float], None]
"""Gets each step's hold-out loss, and may raise to stop the training."""


@dataclass(frozen=True)
class Rows:
    """`target` is a class index, or the regression target as the predictor should output it."""

    index: np.ndarray
    target: np.ndarray
    weight: np.ndarray


@dataclass(frozen=True)
class Problem:
    table: Table
    train: Rows
    holdout: Rows
    output: Output
    prepared: dict[Any, Any] = field(default_factory=dict)
    """Binned or scaled inputs, which a trainer keeps here for its next fit."""

    @property
    def n_outputs(self) -> int:
        return len(self.table.classes) if self.output.link == "softmax" else 1

    @property
    def has_negative_weights(self) -> bool:
        return bool((self.train.weight < 0).any())

    def gradient(self, raw: np.ndarray, target: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """First and second derivatives by each raw output, of cross-entropy or half a square."""
        link, value = self.output.link, linked(raw, self.output.link)
        aim = target[:, None] == np.arange(self.n_outputs) if link == "softmax" else target[:, None]
        return value - aim, np.ones_like(value) if link == "identity" else value * (1 - value)

    def losses(self, raw: np.ndarray, target: np.ndarray) -> np.ndarray:
        """The loss that `gradient` belongs to."""
        return _losses(raw, target, self.output.link) / (2 if self.output.link == "identity" else 1)

    def prepare(self, key: object, make: Callable[[], Any]) -> Any:
        if key not in self.prepared:
            self.prepared.clear()  # one copy of the inputs is enough
            self.prepared[key] = make()
        return self.prepared[key]

    def relative_weights(self, rows: Rows) -> np.ndarray:
        """Weights under which the absolute error of the raw output is the MAPE, in percent."""
        if self.table.classes:
            raise InputError("MAPE needs a regression; this is a classification.")
        size = np.abs(self.table.target[rows.index])
        if self.output.exponential:  # a step in the logarithm is a relative one
            size = np.sign(size)
        unit = self.output.scale * np.ones(len(size))
        if baseline := self.output.baseline:
            unit *= baseline(self.table.inputs[rows.index, baseline.input])
        weight = self.table.training_weight[rows.index] * (size > 0)
        return (100 * weight / weight.mean() * unit / np.where(size > 0, size, 1)).astype(
            np.float32
        )

    def scorer(self, use_mape: bool) -> Callable[[np.ndarray], float]:
        """The hold-out loss, from the raw outputs there."""
        target, weight = self.holdout.target, self.holdout.weight / self.holdout.weight.mean()
        if use_mape:
            relative = self.relative_weights(self.holdout)
            return lambda raw: float(np.mean(relative * np.abs(raw[:, 0] - target), dtype=float))
        link = self.output.link
        return lambda raw: float(np.mean(weight * _losses(raw, target, link), dtype=float))

    def noise_of_cancelling(self, raw: np.ndarray, other: np.ndarray) -> float:
        """The error that cancelling weights give the difference between two hold-out losses."""
        rows, link = np.flatnonzero(self.holdout.weight < 0), self.output.link
        target, weight = self.holdout.target[rows], self.holdout.weight[rows]
        steps = weight * (_losses(raw[rows], target, link) - _losses(other[rows], target, link))
        return float(np.sqrt(2 * steps @ steps) / self.holdout.weight.sum())


def _losses(raw: np.ndarray, target: np.ndarray, link: str) -> np.ndarray:
    if link == "identity":
        return (raw[:, 0] - target) ** 2
    if link == "sigmoid":
        margin = raw[:, 0]
        return np.maximum(margin, 0) - margin * target + np.log(1 + np.exp(-np.abs(margin)))
    shifted = raw - raw.max(axis=1, keepdims=True)
    return np.log(np.exp(shifted).sum(axis=1)) - shifted[np.arange(len(raw)), target.astype(int)]


def make_problem(
    table: Table,
    target: np.ndarray,
    weight: np.ndarray,
    output: Output,
    train: np.ndarray,
    holdout: np.ndarray,
) -> Problem:
    """Learn from the `train` rows and stop on the `holdout` rows."""
    unit = np.abs(weight[train]).mean()

    def rows(index: np.ndarray) -> Rows:
        return Rows(
            index, target[index].astype(np.float32), (weight[index] / unit).astype(np.float32)
        )

    return Problem(table, rows(train), rows(holdout), output)
