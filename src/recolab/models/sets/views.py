"""What a network sees of a hit: each value as it is, and relative to the rest of its event."""

from dataclasses import dataclass, replace
from functools import cache
from typing import Any, NamedTuple, Self

import numpy as np

from recolab.codegen import cpp
from recolab.data.inputs import Hits
from recolab.data.moments import LARGEST, copied, is_present, moments, summaries
from recolab.models.predictor import arrays_of
from recolab.models.scaling import Scaling, fit_scaling, scaled_value
from recolab.models.vector_math import log
from recolab.runtime.errors import InputError
from recolab.runtime.kernels import kernel

VIEWS = 5
PAIRED_LISTS = 6
KEPT_HITS = 32  # about so many of an event's hits are never dropped
CONSTANTS = ("origin", "unit", "least_spread", "count_scale")
SAMPLE_ROWS, SAMPLE_HITS = 20_000, 1_000_000
FAR = 10  # a list that lies so many spreads from zero is counted from its median
LEAST_SPREAD = 0.05  # of a typical event's; it keeps one or two hits from looking far apart
HEADROOM = 10
TINY = 1e-300

f32 = np.float32


class Dropout(NamedTuple):
    share: float = 0.0
    seed: int = 0


NO_DROPOUT = Dropout()


class Viewed(NamedTuple):
    """`views` has a line for each view, which lets the kernels take many hits at once.

    `sizes` turns each row's mean over hits into their sum, on a scale that cannot overflow.
    """

    views: np.ndarray
    counts: np.ndarray
    sizes: np.ndarray


@dataclass(frozen=True)
class Views:
    """Each value x of a list gives five numbers, which `scaling` then scales:

    x less `origin`; the logarithm of 1 + that in `unit`s, with its sign; x less the event's mean;
    and that over the event's spread, and over its mean size, which gives a charge's share.
    The products of the fourth numbers follow, for each of the `pairs` of lists.

    `count_scale` holds an event's usual number of hits, and one far beyond any in training.
    """

    origin: np.ndarray
    unit: np.ndarray
    least_spread: np.ndarray
    count_scale: np.ndarray
    scaling: Scaling

    def __call__(self, hits: Hits, dropout: Dropout = NO_DROPOUT) -> Viewed:
        """Hits are dropped last, so the others keep their views and the sum its size."""
        scaling, counts, (usual, most) = self.scaling, hits.counts, self.count_scale
        sizes = (np.minimum(counts, most) / usual).astype(f32)
        views = _unscaled(hits, len(scaling.flagged), self.origin, self.unit, self.least_spread)
        if dropout.share and counts.max() > KEPT_HITS:
            chance = np.repeat(np.maximum(1 - dropout.share, KEPT_HITS / counts.clip(1)), counts)
            kept = np.flatnonzero(np.random.default_rng(dropout.seed).random(len(chance)) < chance)
            views = views.take(kept, axis=1)
            counts = np.diff(np.searchsorted(kept, np.cumsum(counts)), prepend=0)
        _scale(views, scaling.centre, scaling.factor, scaling.softness, scaling.flagged)
        return Viewed(views, counts, sizes)

    def check(self) -> None:
        shapes = {self.origin.shape, self.unit.shape, self.least_spread.shape}
        if len(shapes) > 1 or len(self.count_scale) != 2:
            raise InputError("The model's scaling of hits is damaged.")
        self.scaling.check(VIEWS * len(self.origin) + len(pairs(len(self.origin))))

    def arrays(self) -> dict[str, np.ndarray]:
        return {name: getattr(self, name) for name in CONSTANTS} | arrays_of(self.scaling)

    @classmethod
    def among(cls, arrays: dict[str, np.ndarray]) -> Self:
        return cls(scaling=Scaling.among(arrays), **{name: arrays[name] for name in CONSTANTS})

    def cpp(self) -> str:
        lines = [cpp.array("double", name, getattr(self, name)) for name in CONSTANTS]
        lines.append(cpp.array("std::size_t", "pairs", pairs(len(self.origin))))
        return "\n".join([*lines, self.scaling.cpp()])

    def onnx(self, graph: Any, hits: Any) -> str:
        from onnx import TensorProto

        from recolab.codegen.graph import GraphInputs

        graph.number = np.float64
        shifted = graph("Sub", hits.values, self.origin)
        size = graph("Log", graph("Add", graph("Div", graph("Abs", shifted), self.unit), 1.0))
        divisors = graph("Add", hits.spread, self.least_spread), graph("Max", hits.size, TINY)
        views = [shifted, graph("Mul", graph("Sign", shifted), size), hits.centred]
        views += [graph("Div", hits.centred, hits.repeated(divisor)) for divisor in divisors]
        left, right = pairs(hits.width).T
        views.append(graph("Mul", *(graph("Gather", views[3], n, axis=1) for n in (left, right))))
        values = graph.continued_in(np.float32, graph("Concat", *views, axis=1))
        both = graph("And", *(graph("Gather", hits.is_present, n, axis=1) for n in (left, right)))
        is_missing = graph("Not", graph("Concat", *[hits.is_present] * VIEWS, both, axis=1))
        missing = graph("Cast", is_missing, to=TensorProto.FLOAT)
        return self.scaling.onnx(graph, GraphInputs(values, is_missing, missing, []))


@cache
def pairs(width: int) -> np.ndarray:
    """Of the first few lists, each with itself and with the later ones."""
    return np.column_stack(np.triu_indices(min(width, PAIRED_LISTS)))


def fit_views(hits: Hits, has_missing: np.ndarray, method: str) -> Views:
    """From a sample of the events that have hits."""
    rows = np.flatnonzero(hits.counts)
    sample = hits[rows[:: 1 + max(len(rows) // SAMPLE_ROWS, hits.counts.sum() // SAMPLE_HITS)]]
    origin, unit, least_spread = np.zeros((3, width := hits.values.shape[1]))
    spreads = summaries(sample)[:, -width:]
    for j, column in enumerate(sample.gathered().astype(np.float64).T):
        values = column[np.abs(column) <= LARGEST]
        low, middle, high = np.quantile(np.unique(values) if len(values) else 0, [0.25, 0.5, 0.75])
        origin[j] = middle if abs(middle) > FAR * (high - low) else 0
        unit[j] = _of_positive(np.abs(values - origin[j]), 0.1)
        least_spread[j] = LEAST_SPREAD * _of_positive(spreads[:, j], 0.5)
    unscaled = _unscaled(sample, 0, origin, unit, least_spread).T
    scaling = fit_scaling(unscaled, np.arange(len(unscaled)), method)
    count_scale = np.array([max(1.0, hits.counts.mean()), HEADROOM * hits.counts.max(initial=1)])
    flagged = np.flatnonzero(has_missing)
    return Views(origin, unit, least_spread, count_scale, replace(scaling, flagged=flagged))


def _of_positive(values: np.ndarray, quantile: float) -> float:
    return float(np.quantile(values[values > 0], quantile)) if (values > 0).any() else 1.0


def _unscaled(hits: Hits, spare_lines: int, *constants: np.ndarray) -> np.ndarray:
    paired = pairs(width := hits.values.shape[1])
    out = np.empty((VIEWS * width + len(paired) + spare_lines, hits.counts.sum()), f32)
    _fill(hits.values, hits.starts, hits.counts, *constants, paired, out)
    return out


@kernel(error_model="numpy", fastmath={"contract"})
def _fill(
    values: np.ndarray,
    starts: np.ndarray,
    counts: np.ndarray,
    origin: np.ndarray,
    unit: np.ndarray,
    least_spread: np.ndarray,
    paired: np.ndarray,
    out: np.ndarray,
) -> None:
    width, scratch = values.shape[1], np.empty(counts.max() if len(counts) else 0)
    for j in range(width):
        shifted, bent, centred = out[j], out[width + j], out[2 * width + j]
        in_spreads, in_sizes, first = out[3 * width + j], out[4 * width + j], np.uint64(0)
        zero, per_unit = origin[j], 1 / unit[j]
        for row in range(len(counts)):
            column = copied(values, starts[row], counts[row], j, scratch)
            _, _, mean, spread, size = moments(column)
            per_spread, per_size = 1 / (spread + least_spread[j]), 1 / max(size, TINY)
            for i in range(len(column)):
                x, at = column[i] if is_present(column[i]) else np.nan, first + np.uint64(i)
                shifted[at], centred[at] = x - zero, x - mean
                in_spreads[at], in_sizes[at] = (x - mean) * per_spread, (x - mean) * per_size
            first += np.uint64(len(column))
        for i in range(len(shifted)):
            value = shifted[i]
            size = log(f32(min(1 + abs(value) * per_unit, LARGEST)))
            bent[i] = size if value >= 0 else -size if value < 0 else value
    for k in range(len(paired)):
        left, right = out[3 * width + paired[k, 0]], out[3 * width + paired[k, 1]]
        product = out[VIEWS * width + k]
        for i in range(len(product)):
            product[i] = left[i] * right[i]


@kernel(error_model="numpy")
def _scale(
    views: np.ndarray,
    centre: np.ndarray,
    factor: np.ndarray,
    softness: np.ndarray,
    flagged: np.ndarray,
) -> None:
    """As `Scaling` does, but in place and with a line for each view."""
    for k in range(len(flagged)):
        views[len(centre) + k] = np.isnan(views[flagged[k]])
    for j in range(len(centre)):
        line, middle, scale, soft = views[j], centre[j], factor[j], softness[j]
        for i in range(len(line)):
            line[i] = scaled_value(line[i], middle, scale, soft)
