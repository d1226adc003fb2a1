"""A score's quantiles at the nodes of a grid, which turn any score into its local rank."""

from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from recolab.codegen import cpp
from recolab.runtime.errors import InputError
from recolab.runtime.kernels import kernel
from recolab.runtime.threads import map_ranges


@dataclass(frozen=True)
class Flattening:
    """`nodes` has a line for each variable. `quantiles` has one for each point of their grid.

    That line holds the score at each of the `levels`, which are a share's log odds. All is linear
    in between. Beyond the levels it stays linear, so that no two scores become equal, and beyond
    the nodes it is constant.
    """

    nodes: np.ndarray
    levels: np.ndarray
    quantiles: np.ndarray

    def check(self, n_variables: int) -> None:
        count, size = self.nodes.shape
        is_sound = count == n_variables and self.quantiles.shape == (size**count, len(self.levels))
        if not (is_sound and min(size, len(self.levels)) > 1):
            raise InputError("The model's flattening is damaged.")

    def __call__(self, scores: np.ndarray, variables: np.ndarray) -> np.ndarray:
        found = np.empty(len(scores))

        def work(start: int, stop: int) -> None:
            around = self.corners(variables[start:stop])
            found[start:stop] = self.levels_of(scores[start:stop], *around)

        map_ranges(work, len(scores), grain=10_000)
        return found

    def levels_of(self, scores: np.ndarray, points: np.ndarray, shares: np.ndarray) -> np.ndarray:
        return _levels(np.array(scores, float), points, shares, self.levels, self.quantiles)

    def corners(self, variables: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each row, the points of the grid around it and their shares."""
        return _corners(np.array(variables, float, order="C"), self.nodes)

    def cpp(self) -> str:
        arrays = [cpp.array("double", name, values) for name, values in vars(self).items()]
        return cpp.template(__package__, "table.hpp").substitute(arrays="\n".join(arrays))

    def onnx(self, graph: Any, scores: str, variables: list[str]) -> str:
        """Each has the shape (rows, 1)."""
        sides = []
        for nodes, values in zip(self.nodes, variables, strict=True):
            position = _place(graph, values, nodes[:-1], np.diff(nodes), 0.0, 1.0)
            below = graph("Min", graph("Floor", position), len(nodes) - 2.0)
            share = graph("Sub", position, below)
            sides.append([(below, graph("Sub", 1.0, share)), (graph("Add", below, 1.0), share)])
        table, local = graph("Identity", self.quantiles), 0.0
        for corner in product(*sides):
            point, weight = 0.0, 1.0
            for index, share in corner:
                point = graph("Add", graph("Mul", point, float(self.nodes.shape[1])), index)
                weight = graph("Mul", weight, share)
            line = graph("GatherND", table, graph.as_type(np.int64, point))
            local = graph("Add", local, graph("Mul", line, weight))
        count = len(self.levels) - 1
        starts, ends = (graph("Slice", local, [n], [n + count], [1]) for n in (0, 1))
        low, high = np.r_[-np.inf, np.zeros(count - 1)], np.r_[np.ones(count - 1), np.inf]
        steps = _place(graph, scores, starts, graph("Sub", ends, starts), low, high)
        return graph("Add", graph("Mul", steps, self.levels[1] - self.levels[0]), self.levels[0])


def _place(graph: Any, values: str, starts: Any, widths: Any, low: Any, high: Any) -> str:
    """How many segments lie below each value, with a part of the one that it is in."""
    parts = graph("Div", graph("Sub", values, starts), widths)
    return graph("ReduceSum", graph("Min", graph("Max", parts, low), high), [1])


@kernel()
def _corners(variables: np.ndarray, nodes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    count, size = nodes.shape
    points = np.zeros((len(variables), 2**count), np.int32)
    shares = np.ones((len(variables), 2**count))
    for row in range(len(variables)):
        for axis in range(count):
            value = variables[row, axis]
            below = np.searchsorted(nodes[axis, 1:-1], value)
            share = (value - nodes[axis, below]) / (nodes[axis, below + 1] - nodes[axis, below])
            share = min(max(share, 0.0), 1.0) if np.isfinite(value) else np.nan
            for corner in range(2**count):
                side = corner >> axis & 1
                points[row, corner] = points[row, corner] * size + below + side
                shares[row, corner] *= share if side else 1 - share
    return points, shares


@kernel(error_model="numpy")
def _levels(
    scores: np.ndarray,
    points: np.ndarray,
    shares: np.ndarray,
    levels: np.ndarray,
    quantiles: np.ndarray,
) -> np.ndarray:
    def local(row: int, level: int) -> float:
        total = 0.0
        for corner in range(points.shape[1]):
            total += shares[row, corner] * quantiles[points[row, corner], level]
        return total

    found = np.empty(len(scores))
    for row, score in enumerate(scores):
        low, high = 0, len(levels) - 1
        while high - low > 1:
            middle = (low + high) // 2
            low, high = (low, middle) if score < local(row, middle) else (middle, high)
        share = (score - local(row, low)) / (local(row, high) - local(row, low))
        found[row] = levels[low] + share * (levels[high] - levels[low])
    return found
