"""What a trainer is given, and what it gives back."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from recolab.base.errors import InputError, unknown
from recolab.base.report import Series
from recolab.config import Target
from recolab.data.matrix import Origin
from recolab.data.table import Table, check_weights
from recolab.data.targets import is_wide
from recolab.models.bundle import Form
from recolab.models.output import Baseline, Output
from recolab.models.scaling import Scaling, fit_scaling

MAX_CLASS_SHIFT = 30.0  # beyond it, a double would round probabilities to 1

Reporter = Callable[[int, float], None]
"""Gets each step's hold-out loss, and may raise to stop the training."""


@dataclass(frozen=True)
class Rows:
    """`target` is a class index, or the regression target as the form should output it."""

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

    def scaling(self, method: str) -> Scaling:
        logarithm = self.train.target if self.output.exponential else None
        return fit_scaling(self.table.inputs, self.train.index, method, logarithm)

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


@dataclass(frozen=True)
class Fitted:
    """`reference` is the training library's own raw output, to check the form against."""

    form: Form
    reference: Callable[[np.ndarray], np.ndarray]
    series: dict[str, Series] = field(default_factory=dict)
    metrics: dict[str, float] = field(default_factory=dict)


def _losses(raw: np.ndarray, target: np.ndarray, link: str) -> np.ndarray:
    if link == "identity":
        return (raw[:, 0] - target) ** 2
    if link == "sigmoid":
        margin = raw[:, 0]
        return np.maximum(margin, 0) - margin * target + np.log(1 + np.exp(-np.abs(margin)))
    shifted = raw - raw.max(axis=1, keepdims=True)
    return np.log(np.exp(shifted).sum(axis=1)) - shifted[np.arange(len(raw)), target.astype(int)]


def pose(table: Table, settings: Target, train: np.ndarray, holdout: np.ndarray) -> Problem:
    """Learn from the `train` rows and stop on the `holdout` rows."""
    target, weight = table.target, table.training_weight
    check_weights(target[train], weight[train], table.classes, "training")
    if table.classes:
        if settings.ratio_to or settings.calibrate or settings.scale == "log":
            raise InputError(
                "target.ratio_to, target.calibrate and target.scale need a regression."
            )
        weight, output = _classes_on_one_scale(table, train)
    else:
        baseline, is_log = None, _is_learnt_in_log(table, settings, train)
        if settings.ratio_to:
            baseline = _fit_baseline(table, settings.ratio_to, train)
            estimate = baseline(table.inputs[:, baseline.input])
            target, weight = target / estimate, weight * estimate**settings.weight_power
        if is_log:
            target = np.log(target.clip(target[train][target[train] > 0].min()))
        mean = np.average(target[train], weights=np.abs(weight[train]))
        spread = np.average((target[train] - mean) ** 2, weights=np.abs(weight[train])) ** 0.5
        output = Output(scale=spread or 1.0, offset=mean, baseline=baseline, exponential=is_log)
        target = (target - mean) / output.scale
    unit = np.abs(weight[train]).mean()

    def rows(index: np.ndarray) -> Rows:
        return Rows(
            index, target[index].astype(np.float32), (weight[index] / unit).astype(np.float32)
        )

    return Problem(table, rows(train), rows(holdout), output)


def _classes_on_one_scale(table: Table, train: np.ndarray) -> tuple[np.ndarray, Output]:
    """Weights whose mean size is 1 in each class, and the output that puts their scales back.

    A class scaled to its cross section would otherwise count for nothing in the fit.
    """
    index, weight = table.target.astype(int), table.training_weight
    link: Any = "softmax" if len(table.classes) > 2 else "sigmoid"
    if table.dataset.balance:
        return weight / np.bincount(index[train], weight[train])[index], Output(link=link)
    sizes = np.abs(weight[train])
    scales = np.bincount(index[train], sizes) / np.bincount(index[train], sizes > 0)
    shifts = np.maximum(np.log(scales / scales.max()), -MAX_CLASS_SHIFT)
    shifts = shifts[1:] - shifts[0] if link == "sigmoid" else shifts - shifts.min()
    output = Output(link=link, class_shifts=shifts.tolist() if shifts.any() else [])
    return weight / scales[index], output


def _is_learnt_in_log(table: Table, settings: Target, train: np.ndarray) -> bool:
    target = table.target[train]
    if settings.scale == "log" and (settings.ratio_to or target.min() < 0 or not target.any()):
        raise InputError("target.scale=log needs a positive target, and no target.ratio_to.")
    return settings.scale == "log"


def _fit_baseline(table: Table, name: str, train: np.ndarray) -> Baseline:
    """The least-squares line if it is positive on every known row, or else a plain proportion."""
    if name not in table.features:
        raise unknown("input", name, table.features, "the features, for target.ratio_to")
    column = table.values(name, table.known).astype(np.float64)
    x, y = table.values(name, train).astype(np.float64), table.target[train]
    if np.isfinite(column).all() and x.std() > 0:
        slope = np.mean((x - x.mean()) * y) / x.var()
        proportion = np.abs(y).mean() / np.abs(x).mean()
        # Over several decades, the noise of the large values would set the intercept.
        lines = [] if is_wide(y) and x.min() > 0 else [(slope, y.mean() - slope * x.mean())]
        for factor, intercept in *lines, (proportion, 0.0):
            # A line that comes close to zero would make a few ratios huge.
            if (factor * column + intercept > 0.5 * proportion * np.abs(column)).all():
                origin = table.origins.get(name, Origin())
                return Baseline(
                    input=table.features.index(name),
                    slope=factor / origin.factor,
                    intercept=intercept + factor * origin.shift,
                )
    raise InputError(
        f"target.ratio_to needs a positive input that varies, and {name!r} is missing, zero or "
        f"negative in {(~(column > 0)).sum():,} rows. Remove them with dataset.cuts."
    )
