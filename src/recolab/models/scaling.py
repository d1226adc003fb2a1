"""Input scaling for networks and scikit-learn models. It lives inside the model."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from numba import njit

from recolab.codegen import cpp
from recolab.runtime.errors import InputError
from recolab.runtime.kernels import kernel
from recolab.tasks.problem import Problem

SAMPLE_ROWS = 100_000
SOFT_LIMIT = 4.0
HARD_LIMIT = 1e6


@dataclass(frozen=True)
class Scaling:
    """z = (x - centre) * factor, then z / sqrt(1 + softness * z²).

    Where `knee` is above 0, asinh(x / knee) takes the place of x: a logarithm that passes zero.
    A missing value becomes 0. Each input in `flagged` gets a further column, 1 where it is missing.
    """

    centre: np.ndarray
    factor: np.ndarray
    softness: np.ndarray
    flagged: np.ndarray
    knee: np.ndarray

    @property
    def width(self) -> int:
        return len(self.centre) + len(self.flagged)

    def check(self, n_inputs: int) -> None:
        is_sound = {*map(len, (self.centre, self.factor, self.softness, self.knee))} == {n_inputs}
        if not is_sound or not ((self.flagged >= 0) & (self.flagged < n_inputs)).all():
            raise InputError("The model's input scaling is damaged.")

    def __call__(self, inputs: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
        scaled = np.empty((len(inputs), self.width), np.float32) if out is None else out
        _scale(
            _bent(inputs, self.knee), self.centre, self.factor, self.softness, self.flagged, scaled
        )
        return scaled

    @classmethod
    def among(cls, arrays: dict[str, np.ndarray]) -> Scaling:
        stored = {field.name: arrays[field.name] for field in fields(cls) if field.name in arrays}
        return cls(**{"knee": np.zeros_like(arrays["centre"])} | stored)  # format 1 has none

    def cpp(self) -> str:
        """Source that defines `scaling::scaled`."""
        names = "centre", "factor", "softness", "knee"
        lines = [cpp.array("float", name, getattr(self, name)) for name in names]
        lines.append(cpp.flag("has_knees", bool(self.knee.any())))
        lines.append(cpp.std_array("int", "flagged", self.flagged.tolist()))
        source = cpp.template(__package__, "scaling.hpp")
        return source.substitute(arrays="\n".join(lines), limit=cpp.number(HARD_LIMIT))

    def onnx(self, graph: Any, given: Any) -> str:
        inputs, is_missing, missing = given.values, given.is_missing, given.missing
        if self.knee.any():
            bent = graph("Asinh", graph("Div", inputs, np.where(self.knee > 0, self.knee, 1)))
            inputs = graph("Where", graph("Greater", self.knee, 0.0), bent, inputs)
        z = graph("Mul", graph("Sub", inputs, self.centre), self.factor)
        z = graph("Clip", graph("Where", is_missing, 0.0, z), -HARD_LIMIT, HARD_LIMIT)
        squares = graph("Mul", graph("Mul", z, self.softness), z)
        z = graph("Div", z, graph("Sqrt", graph("Add", squares, 1.0)))
        if not len(self.flagged):
            return z
        return graph("Concat", z, graph("Gather", missing, self.flagged, axis=1), axis=1)

    def probes(self, random: np.random.Generator, shape: tuple[int, int]) -> np.ndarray:
        """Over the inputs' range."""
        bent = self.centre + random.normal(size=shape) / np.where(self.factor > 0, self.factor, 1)
        return np.where(self.knee > 0, self.knee * np.sinh(bent.clip(-80, 80)), bent)

    def of_rows(self, inputs: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """The same, without a second full copy of the chosen rows."""
        scaled = np.empty((len(rows), self.width), np.float32)
        for start in range(0, len(rows), 10_000):
            self(inputs[rows[start : start + 10_000]], scaled[start : start + 10_000])
        return scaled


def scaling_for(problem: Problem, method: str) -> Scaling:
    logarithm = problem.train.target if problem.output.exponential else None
    return fit_scaling(problem.table.inputs, problem.train.index, method, logarithm)


def fit_scaling(
    inputs: np.ndarray, rows: np.ndarray, method: str, logarithm: np.ndarray | None = None
) -> Scaling:
    """Where the target of `rows` is a `logarithm`, an input becomes one if that fits better."""
    step = 1 + len(rows) // SAMPLE_ROWS
    sample, knees = inputs[rows[::step]], np.zeros(inputs.shape[1], np.float32)
    if logarithm is not None:
        knees[:] = [_knee(column, logarithm[::step]) for column in sample.T]
    sample = _bent(sample, knees)
    centres, spreads = np.array([_centre_and_spread(column, method) for column in sample.T]).T
    is_flagged = np.zeros(inputs.shape[1], bool)
    for start in range(0, len(rows), 10_000):
        is_flagged |= np.isnan(inputs[rows[start : start + 10_000]]).any(axis=0)
    factors = np.divide(1, spreads, out=np.zeros_like(spreads), where=spreads > 1e-36)
    return Scaling(
        centres.astype(np.float32),
        factors.astype(np.float32),
        np.full(len(centres), SOFT_LIMIT**-2 if method == "robust" else 0, np.float32),
        np.flatnonzero(is_flagged),
        knees,
    )


def _knee(column: np.ndarray, logarithm: np.ndarray) -> float:
    filled = np.isfinite(column)
    values, aim = column[filled].astype(np.float64), logarithm[filled]
    if len(values) < 2 or not np.ptp(values) or not np.ptp(aim):
        return 0.0
    knee = max(float(np.quantile(np.abs(values[values != 0]), 0.002)) / 2, 1e-30)
    # Below zero an input is noise, and there is nothing to resolve within that.
    knee = max(knee, -float(np.quantile(values, 0.002)))
    plain, bent = (abs(np.corrcoef(x, aim)[0, 1]) for x in (values, np.arcsinh(values / knee)))
    return knee if bent > plain + 0.01 else 0.0


def _bent(inputs: np.ndarray, knee: np.ndarray) -> np.ndarray:
    if not knee.any():
        return inputs
    bent, chosen = inputs.copy(), knee > 0
    bent[:, chosen] = np.arcsinh(inputs[:, chosen] / knee[chosen].astype(np.float64))
    return bent


def _centre_and_spread(column: np.ndarray, method: str) -> tuple[float, float]:
    values = column[np.isfinite(column)].astype(np.float64)
    if not len(values):
        return 0.0, 0.0
    if method == "standard":
        return values.mean(), values.std()
    if method == "minmax":
        return (values.max() + values.min()) / 2, (values.max() - values.min()) / 2
    # A sentinel counts once among the distinct values, however many rows hold it.
    low, centre, high = np.quantile(np.unique(values), [0.25, 0.5, 0.75])
    return centre, (high - low) / 1.349


@njit(inline="always")
def scaled_value(x: Any, centre: Any, factor: Any, softness: Any) -> Any:
    limit = np.float32(HARD_LIMIT)
    z = (x - centre) * factor if x == x else np.float32(0)
    z = limit if z > limit else -limit if z < -limit else z
    return z / np.sqrt(np.float32(1) + softness * z * z)


@kernel(error_model="numpy")
def _scale(
    inputs: np.ndarray,
    centre: np.ndarray,
    factor: np.ndarray,
    softness: np.ndarray,
    flagged: np.ndarray,
    out: np.ndarray,
) -> None:
    for row in range(len(inputs)):
        for j in range(len(centre)):
            out[row, j] = scaled_value(inputs[row, j], centre[j], factor[j], softness[j])
        for k in range(len(flagged)):
            out[row, len(centre) + k] = np.isnan(inputs[row, flagged[k]])
