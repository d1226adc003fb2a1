"""A forest as plain arrays, and the kernel that walks it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numba import njit

from recolab.base.errors import InputError
from recolab.base.threads import map_ranges

BLOCK = 64


@dataclass(frozen=True)
class Forest:
    """All trees' nodes in one list, parents before their children.

    A row goes to `left[node]` if its value is below the threshold, or is missing and
    `missing_left`; otherwise to the node after that one. A leaf has `left` -1, and holds
    its value in `threshold`.
    """

    feature: np.ndarray
    threshold: np.ndarray
    left: np.ndarray
    missing_left: np.ndarray
    roots: np.ndarray
    output: np.ndarray  # which output each tree adds to
    bias: np.ndarray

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
        nodes = self.steps(BLOCK)
        return nodes, nodes.view(np.float32), self.roots * 3, self.depths, self.output

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        raw = np.empty((len(inputs), len(self.bias)))
        raw[:] = self.bias
        bits, packed = inputs.view(np.int32), self._packed

        def work(start: int, stop: int) -> None:
            _walk(bits[start:stop], *packed, raw[start:stop])

        map_ranges(work, len(inputs), grain=1 + 200_000 // len(self.roots))
        return raw


@njit(inline="always")
def _step(nodes: np.ndarray, block: np.ndarray, row: int, node: int) -> int:
    at = np.uint64(node)  # unsigned, so that numba emits no test for negative indices
    goes_right = block[np.uint64(np.uint32(nodes[at])) + np.uint64(row)] >= nodes[at + np.uint64(1)]
    return nodes[at + np.uint64(2)] + 3 * goes_right


@njit(cache=True, nogil=True)
def _walk(
    bits: np.ndarray,
    nodes: np.ndarray,
    values: np.ndarray,
    roots: np.ndarray,
    depths: np.ndarray,
    output: np.ndarray,
    raw: np.ndarray,
) -> None:
    """Take a block of rows through each tree in turn, eight at a time so that loads overlap."""
    infinity = 0x7F800000
    block = np.full((2 * bits.shape[1] + 1) * BLOCK, -(2**31), np.int32)
    sums = np.zeros((raw.shape[1], BLOCK))
    for start in range(0, len(bits), BLOCK):
        count = min(BLOCK, len(bits) - start)
        for row in range(count):
            for j in range(bits.shape[1]):
                size = bits[start + row, j] & 0x7FFFFFFF
                value = -size if bits[start + row, j] < 0 else size
                block[(2 * j + 1) * BLOCK + row] = infinity if size >= infinity else value
                block[(2 * j + 2) * BLOCK + row] = -infinity if size >= infinity else value
        sums[:] = 0
        for tree in range(len(roots)):
            total = sums[output[tree]]
            for row in range(0, count, 8):
                a = b = c = d = e = f = g = h = np.int64(roots[tree])
                for _ in range(depths[tree]):
                    a = _step(nodes, block, row, a)
                    b = _step(nodes, block, row + 1, b)
                    c = _step(nodes, block, row + 2, c)
                    d = _step(nodes, block, row + 3, d)
                    e = _step(nodes, block, row + 4, e)
                    f = _step(nodes, block, row + 5, f)
                    g = _step(nodes, block, row + 6, g)
                    h = _step(nodes, block, row + 7, h)
                for lane, leaf in enumerate((a, b, c, d, e, f, g, h)):
                    total[row + lane] += values[np.uint64(leaf + 1)]
        for row in range(count):
            for k in range(raw.shape[1]):
                raw[start + row, k] += sums[k, row]
