"""Moments and exact percentiles of an event's charges or times, without sorting them all."""

import math
from typing import NamedTuple

import numpy as np

from recolab.runtime.kernels import kernel

LEVELS = (2, *range(5, 100, 5))
BUCKETS = 2048
STRIDE = 8
SHORT = 32
LOW_HALF = np.uint64(2**32 - 1)
CANTELLI = 4.5  # no distribution has 5% of its values this many σ above its mean


class Scratch(NamedTuple):
    """A chain has its length in the high half and its newest hit in the low half of 64 bits."""

    bucket: np.ndarray
    previous: np.ndarray
    chains: np.ndarray
    ordered: np.ndarray


def scratch(most_hits: int) -> Scratch:
    return Scratch(
        np.empty(most_hits, np.uint16),
        np.empty(most_hits, np.uint32),
        np.zeros(BUCKETS + STRIDE, np.uint64),
        np.empty(most_hits, np.float32),
    )


@kernel(error_model="numpy")
def describe(values: np.ndarray, work: Scratch, out: np.ndarray) -> None:
    """Write the mean, σ, skewness, excess kurtosis and the percentiles at `LEVELS`."""
    count = len(values)
    mean = _sum(values) / count
    second, third, fourth = _central_sums(values, mean)
    variance = second / count
    out[0], out[1] = mean, math.sqrt(variance)
    out[2], out[3] = third / count / variance**1.5, fourth / count / variance**2 - 3

    _fill_buckets(values, mean / 6, mean + CANTELLI * out[1], work)
    _order_wanted_buckets(values, work)
    for i, level in enumerate(LEVELS):
        rank, hundredths = divmod(level * (count - 1), 100)
        low, high = np.float64(work.ordered[rank]), work.ordered[min(rank + 1, count - 1)]
        out[4 + i] = low + (high - low) * (hundredths / 100)


@kernel(fastmath={"reassoc", "nsz"})
def _sum(values: np.ndarray) -> float:
    total = 0.0
    for i in range(len(values)):
        total += values[i]
    return total


@kernel(fastmath={"reassoc", "nsz", "contract"})
def _central_sums(values: np.ndarray, mean: float) -> tuple[float, float, float]:
    second = third = fourth = 0.0
    for i in range(len(values)):
        off = values[i] - mean
        square = off * off
        second, third, fourth = second + square, third + square * off, fourth + square * square
    return second, third, fourth


@kernel(error_model="numpy")
def _fill_buckets(values: np.ndarray, low: float, high: float, work: Scratch) -> None:
    """Chain the hits into buckets that keep their order. `low` and `high` affect only speed.

    A positive float's bits, read as an integer, grow like its logarithm, which suits long tails.
    """
    bits, (bucket, previous, chains, _) = values.view(np.int32), work
    first = max(np.int32(0), np.float32(low).view(np.int32))
    last = max(first, np.float32(high).view(np.int32))
    scale = np.float32((BUCKETS - 1) / (last - first + 1))
    for i in range(len(bits)):
        above = np.int32(min(max(bits[i], first), last) - first)
        bucket[i] = np.int32(np.float32(above) * scale)
    chains.fill(0)
    for i in range(len(bits)):
        chain = chains[bucket[i]]
        previous[i] = np.uint32(chain)
        chains[bucket[i]] = (chain | LOW_HALF) + np.uint64(i + 1)  # the 1 carries into the length


@kernel()
def _order_wanted_buckets(values: np.ndarray, work: Scratch) -> None:
    """Make `ordered` equal the sorted values at the ranks that the percentiles need."""
    _, previous, chains, ordered = work
    passed = start = end = 0
    for level in LEVELS:
        below = level * (len(values) - 1) // 100
        for rank in range(below, min(below + 2, len(values))):
            if rank < end:
                continue
            while True:
                ahead = np.uint64(0)
                for step in range(STRIDE):
                    ahead += chains[np.uint32(passed + step)]
                if end + _length(ahead) > rank:
                    break
                end, passed = end + _length(ahead), passed + STRIDE
            while end <= rank:
                start, end, passed = end, end + _length(chains[passed]), passed + 1
            _sort_chain(values, previous, np.uint32(chains[passed - 1]), ordered[start:end])


@kernel(forceinline=True)
def _length(chain: np.uint64) -> int:
    return int(np.int64(chain >> np.uint64(32)))


@kernel(forceinline=True)
def _sort_chain(values: np.ndarray, previous: np.ndarray, hit: np.uint32, out: np.ndarray) -> None:
    """Insert the usual dozen values without a branch, and leave a long chain to Shell's sort."""
    for filled in range(len(out)):
        value, hit = values[hit], previous[hit]
        for i in range(filled if len(out) <= SHORT else 0):
            out[i], value = min(out[i], value), max(out[i], value)
        out[filled] = value
    gap = len(out) if len(out) > SHORT else 1
    while gap > 1:
        gap = gap // 3 | 1
        for i in range(gap, len(out)):
            value, j = out[i], i
            while j >= gap and out[j - gap] > value:
                out[j] = out[j - gap]
                j -= gap
            out[j] = value
