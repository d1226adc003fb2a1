"""A forest as plain arrays, and the kernel that walks it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from numba import njit

from recolab.codegen import cpp
from recolab.data.inputs import Inputs
from recolab.models.predictor import Predictor, arrays_of
from recolab.runtime.errors import InputError
from recolab.runtime.kernels import kernel
from recolab.runtime.threads import map_ranges

BLOCK = 264  # rows; no power of two, so that columns do not share cache sets
TOP_LEVELS = 3
LANES = 8  # trees that the C++ walks together


@dataclass(frozen=True)
class Forest(Predictor):
    """All trees' nodes in one list, parents before their children.

    A row goes to `left[node]` if its value is below the threshold, or is missing and
    `missing_left`; otherwise to the node after that one. A leaf has `left` -1, and holds
    its value in `threshold`.
    """

    form: ClassVar[str] = "forest"

    feature: np.ndarray
    threshold: np.ndarray
    left: np.ndarray
    missing_left: np.ndarray
    roots: np.ndarray
    output: np.ndarray  # which output each tree adds to
    bias: np.ndarray

    @classmethod
    def mean_of(cls, forests: Sequence[Forest]) -> Forest:
        starts, count = np.cumsum([0, *(len(one.left) for one in forests[:-1])]), len(forests)
        parts = [
            arrays_of(one)
            | {
                "threshold": np.where(one.left < 0, one.threshold / count, one.threshold),
                "left": np.where(one.left < 0, -1, one.left + start),
                "roots": one.roots + start,
            }
            for one, start in zip(forests, starts.tolist(), strict=True)
        ]
        joined = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        return cls(**joined | {"bias": np.mean([one.bias for one in forests], axis=0)})

    def check(self, n_inputs: int) -> None:
        """The kernel checks no bounds, so a damaged bundle must stop here."""
        size, inner = len(self.left), np.flatnonzero(self.left >= 0)
        is_sound = (
            len(self.feature) == len(self.threshold) == len(self.missing_left) == size
            and len(self.roots) == len(self.output)
            and ((self.left[inner] > inner) & (self.left[inner] + 1 < size)).all()
            and all(
                ((values >= 0) & (values < limit)).all()
                for values, limit in [
                    (self.feature, n_inputs),
                    (self.roots, size),
                    (self.output, len(self.bias)),
                ]
            )
        )
        if not is_sound:
            raise InputError("The model's trees are damaged.")

    @cached_property
    def depths(self) -> np.ndarray:
        depths = np.zeros(len(self.roots), np.int32)
        nodes, trees = self.roots, np.arange(len(self.roots))
        while (inner := self.left[nodes] >= 0).any():
            left, trees = self.left[nodes[inner]], trees[inner]
            depths[trees] += 1
            nodes, trees = np.concatenate([left, left + 1]), np.tile(trees, 2)
        return depths

    def steps(self, stride: int = 1) -> np.ndarray:
        """Three integers per node, for a walk without branches or floating-point comparisons.

        They are the column to read times `stride`, the threshold, and where the left child's
        three begin. Column 2j + 1 is input j with missing values as +inf, and 2j + 2 with them as
        -inf. A leaf reads column 0, which is below everything, and is its own left child.
        """
        is_leaf = self.left < 0
        bits = (self.threshold.astype(np.float32) + np.float32(0)).view(np.int32)  # -0 becomes 0
        column = np.where(is_leaf, 0, 2 * self.feature + 1 + self.missing_left)
        threshold = np.where(is_leaf | (bits >= 0), bits, -(bits & 0x7FFFFFFF))
        left = np.where(is_leaf, np.arange(len(is_leaf)), self.left)
        return np.column_stack([column * stride, threshold, 3 * left]).astype(np.int32).ravel()

    @cached_property
    def _packed(self) -> tuple[np.ndarray, ...]:
        """With each tree's first 15 nodes, level by level; a leaf stands in for its children."""
        nodes, levels = self.steps(BLOCK), [self.roots[:, None]]
        for _ in range(TOP_LEVELS):
            parents, left = levels[-1], self.left[levels[-1]]
            children = [np.where(left < 0, parents, left + side) for side in (0, 1)]
            levels.append(np.stack(children, axis=2).reshape(len(left), -1))
        return nodes, nodes.view(np.float32), 3 * np.hstack(levels), self.depths, self.output

    def __call__(self, inputs: Inputs) -> np.ndarray:
        raw = np.empty((len(inputs), len(self.bias)))
        raw[:] = self.bias
        bits, packed = inputs.matrix.view(np.int32), self._packed

        def work(start: int, stop: int) -> None:
            _walk(bits[start:stop], *packed, raw[start:stop])

        map_ranges(work, len(inputs), grain=1 + 200_000 // len(self.roots))
        return raw

    def cpp(self) -> str:
        """Trees of like depth walk together. The last group is filled up with a leaf worth zero."""
        order = np.argsort(-self.depths, kind="stable")
        nodes, padding = self.steps(), (0, -len(order) % LANES)
        arrays = {
            "nodes": np.r_[nodes, 0, 0, len(nodes)],
            "roots": np.pad(3 * self.roots[order], padding, constant_values=len(nodes)),
            "outputs": np.pad(self.output[order], padding),
            "depths": self.depths[order][::LANES],
        }
        lines = [cpp.array("std::int32_t", name, values) for name, values in arrays.items()]
        return cpp.template(__package__, "forest.hpp").substitute(
            arrays="\n".join([*lines, cpp.array("double", "bias", self.bias)])
        )

    def onnx(self, graph: Any, inputs: Any) -> str:
        is_leaf = self.left < 0
        tree = np.searchsorted(self.roots, np.arange(len(is_leaf)), side="right") - 1
        node = np.arange(len(is_leaf)) - self.roots[tree]
        left = np.where(is_leaf, 0, self.left - self.roots[tree])
        attributes = {
            "nodes_treeids": tree,
            "nodes_nodeids": node,
            "nodes_featureids": self.feature,
            "nodes_modes": np.where(is_leaf, "LEAF", "BRANCH_LT"),
            "nodes_values": self.threshold,
            "nodes_truenodeids": left,
            "nodes_falsenodeids": left + ~is_leaf,
            "nodes_missing_value_tracks_true": self.missing_left.astype(int),
            "target_treeids": tree[is_leaf],
            "target_nodeids": node[is_leaf],
            "target_ids": self.output[tree[is_leaf]],
            "target_weights": self.threshold[is_leaf],
            "base_values": self.bias,
        }
        lists = {name: values.tolist() for name, values in attributes.items()}
        return graph(
            "TreeEnsembleRegressor",
            inputs.values,
            domain="ai.onnx.ml",
            n_targets=len(self.bias),
            **lists,
        )

    def probes(self, random: np.random.Generator, shape: tuple[int, int]) -> np.ndarray:
        """On the thresholds, and one float to either side."""
        inputs = random.normal(size=shape).astype(np.float32)
        inner = (self.left >= 0) & np.isfinite(self.threshold)
        for column in np.unique(self.feature[inner]):
            inputs[:, column] = random.choice(
                self.threshold[inner & (self.feature == column)], shape[0]
            )
        side = random.choice(np.array([-3e38, 0, 3e38], np.float32), shape)
        return np.where(side == 0, inputs, np.nextafter(inputs, side))


@njit(inline="always")
def _step(nodes: np.ndarray, block: np.ndarray, row: int, node: int) -> int:
    at = np.uint64(np.uint32(node))  # unsigned: numba then tests for no negative index
    goes_right = block[np.uint64(np.uint32(nodes[at])) + np.uint64(row)] >= nodes[at + np.uint64(1)]
    return nodes[at + np.uint64(2)] + 3 * goes_right


@kernel()
def _descend_top(nodes: np.ndarray, top: np.ndarray, block: np.ndarray, at: np.ndarray) -> None:
    """Take all rows three levels down. Trying all seven nodes is vectorised, and so is faster."""
    x0, x1, x2, x3 = (
        block[nodes[top[0]] :],
        block[nodes[top[1]] :],
        block[nodes[top[2]] :],
        block[nodes[top[3]] :],
    )
    x4, x5, x6 = block[nodes[top[4]] :], block[nodes[top[5]] :], block[nodes[top[6]] :]
    t0, t1, t2, t3 = nodes[top[0] + 1], nodes[top[1] + 1], nodes[top[2] + 1], nodes[top[3] + 1]
    t4, t5, t6 = nodes[top[4] + 1], nodes[top[5] + 1], nodes[top[6] + 1]
    n0, n1, n2, n3, n4, n5, n6, n7 = (
        top[7],
        top[8],
        top[9],
        top[10],
        top[11],
        top[12],
        top[13],
        top[14],
    )
    for row in range(len(at)):
        a, b = n0 if x3[row] < t3 else n1, n2 if x4[row] < t4 else n3
        c, d = n4 if x5[row] < t5 else n5, n6 if x6[row] < t6 else n7
        left, right = a if x1[row] < t1 else b, c if x2[row] < t2 else d
        at[row] = left if x0[row] < t0 else right


@kernel()
def _walk(
    bits: np.ndarray,
    nodes: np.ndarray,
    values: np.ndarray,
    tops: np.ndarray,
    depths: np.ndarray,
    output: np.ndarray,
    raw: np.ndarray,
) -> None:
    """Take a block of rows through each tree level by level, so that their loads overlap."""
    infinity = np.int32(0x7F800000)
    block = np.empty((2 * bits.shape[1] + 1) * BLOCK, np.int32)
    block[:BLOCK] = -(2**31)
    sums, places = np.empty((raw.shape[1], BLOCK)), np.empty(BLOCK, np.int32)
    for start in range(0, len(bits), BLOCK):
        rows = bits[start : start + BLOCK]
        at = places[: len(rows)]
        for j in range(bits.shape[1]):
            high, low = block[(2 * j + 1) * BLOCK :], block[(2 * j + 2) * BLOCK :]
            for row in range(len(rows)):
                high[row] = rows[row, j]
            for row in range(len(rows)):
                size = np.int32(high[row] & 0x7FFFFFFF)
                value = np.int32(-size) if high[row] < 0 else size
                high[row] = infinity if size >= infinity else value
                low[row] = np.int32(-infinity) if size >= infinity else value
        sums[:] = 0
        for tree in range(len(tops)):
            _descend_top(nodes, tops[tree], block, at)
            for _ in range(depths[tree] - TOP_LEVELS):
                for row in range(len(rows)):
                    at[row] = _step(nodes, block, row, at[row])
            total = sums[output[tree]]
            for row in range(len(rows)):
                total[row] += values[np.uint32(at[row]) + np.uint64(1)]
        for k in range(raw.shape[1]):
            for row in range(len(rows)):
                raw[start + row, k] += sums[k, row]
