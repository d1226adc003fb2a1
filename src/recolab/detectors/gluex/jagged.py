"""Lists of varying length held as one flat array, where list `i` is `offsets[i]:offsets[i + 1]`."""

import numpy as np


def offsets_of(counts: np.ndarray) -> np.ndarray:
    """
    >>> offsets_of(np.array([2, 0, 1])).tolist()
    [0, 2, 2, 3]
    """
    return np.concatenate([[0], np.cumsum(counts, dtype=np.int64)])


def owners(offsets: np.ndarray) -> np.ndarray:
    """For each item, the list that holds it.

    >>> owners(np.array([0, 2, 2, 3])).tolist()
    [0, 0, 2]
    """
    return np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))


def pairs_within(owner: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Every pair of items with the same owner, given the owners in rising order.

    >>> np.transpose(pairs_within(np.array([4, 4, 4, 5, 7, 7]))).tolist()
    [[0, 1], [0, 2], [1, 2], [4, 5]]
    """
    partners = np.searchsorted(owner, owner, side="right") - np.arange(len(owner)) - 1
    offsets = offsets_of(partners)
    first = owners(offsets)
    return first, first + 1 + np.arange(len(first)) - offsets[first]
