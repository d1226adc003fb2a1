"""The sums, means and spreads of each row's hits."""

import numpy as np
from numba import njit

from recolab.data.inputs import SUMMARIES, Hits
from recolab.runtime.kernels import kernel

LARGEST = float(np.finfo(np.float32).max)
CENTRED = 1e-6  # spreads; a smaller mean is rounding, which would follow the order of the hits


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


@kernel(error_model="numpy", fastmath={"reassoc", "nsz"})
def moments(column: np.ndarray) -> tuple[int, float, float, float, float]:
    """The number of values that are present, and their sum, mean, spread and mean size."""
    count, first, total, size, squares = 0, 0.0, 0.0, 0.0, 0.0
    for value in column:
        if is_present(value):
            first = value  # counted from it, a clock keeps its digits
            break
    for i in range(len(column)):
        count += is_present(column[i])
        total += column[i] - first if is_present(column[i]) else 0.0
        size += abs(column[i]) if is_present(column[i]) else 0.0
    mean = first + total / max(count, 1)
    for i in range(len(column)):
        squares += (column[i] - mean) ** 2 if is_present(column[i]) else 0.0
    spread = np.sqrt(squares / max(count, 1))
    if abs(mean) <= CENTRED * spread:
        return count, 0.0, 0.0, spread, size / max(count, 1)
    # Unlike mean times count, this sum is exact for floats, and so the same in any order.
    return count, first * count + total, mean, spread, size / max(count, 1)


@njit(inline="always")
def copied(values: np.ndarray, start: int, count: int, j: int, scratch: np.ndarray) -> np.ndarray:
    """One list of one row, as doubles that lie side by side."""
    for i in range(count):
        scratch[i] = values[start + i, j]
    return scratch[:count]


@kernel(error_model="numpy")
def _summarise(values: np.ndarray, starts: np.ndarray, counts: np.ndarray, out: np.ndarray) -> None:
    width, scratch = values.shape[1], np.empty(counts.max() if len(counts) else 0)
    for row in range(len(counts)):
        out[row, 0] = counts[row]
        for j in range(width):
            count, total, mean, spread, _ = moments(
                copied(values, starts[row], counts[row], j, scratch)
            )
            out[row, 1 + j] = total if count == counts[row] else np.nan
            out[row, 1 + width + j], out[row, 1 + 2 * width + j] = mean, spread
