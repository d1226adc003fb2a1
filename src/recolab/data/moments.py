"""The sums, means and spreads of each row's hits."""

import numpy as np
from numba import njit

from recolab.data.inputs import SUMMARIES, Hits
from recolab.runtime.kernels import kernel

LARGEST = float(np.finfo(np.float32).max)


def summaries(hits: Hits) -> np.ndarray:
    """As doubles, in the order of `summary_names`.

    A missing value leaves the sum missing, and the mean and spread skip it. No hit gives zeros.
    """
    found = np.empty((len(hits.counts), 1 + len(SUMMARIES) * hits.values.shape[1]))
    _summarise(hits.values, hits.starts, hits.counts, found)
    return found


@njit(inline="always")
def is_present(value: float) -> bool:
    return abs(value) <= LARGEST


@njit(inline="always")
def moments(column: np.ndarray) -> tuple[int, float, float, float]:
    """The number of values that are present, their mean, their spread and their mean size."""
    count, first, total, size, squares = 0, 0.0, 0.0, 0.0, 0.0
    for value in column:
        if is_present(value):
            first = first if count else float(value)  # counted from one, a clock keeps its digits
            count, total, size = count + 1, total + (value - first), size + abs(value)
    mean = first + total / max(count, 1)
    for value in column:
        if is_present(value):
            squares += (value - mean) ** 2
    return count, mean, np.sqrt(squares / max(count, 1)), size / max(count, 1)


@kernel(error_model="numpy")
def _summarise(values: np.ndarray, starts: np.ndarray, counts: np.ndarray, out: np.ndarray) -> None:
    width = values.shape[1]
    for row in range(len(counts)):
        out[row, 0] = counts[row]
        for j in range(width):
            column = values[starts[row] : starts[row] + counts[row], j]
            count, mean, spread, _ = moments(column)
            out[row, 1 + j] = mean * count if count == counts[row] else np.nan
            out[row, 1 + width + j], out[row, 1 + 2 * width + j] = mean, spread
