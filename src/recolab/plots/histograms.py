"""Bins and their contents."""

import numpy as np


def bin_edges(values: np.ndarray) -> np.ndarray:
    """Over all but a few strays, with one bin for each value of a count."""
    present = values[np.isfinite(values)].astype(float)
    low, high = np.quantile(present, [0.005, 0.995]) if len(present) else (0, 1)
    is_count = high - low < 60 and (present % 1 == 0).all() and abs(high) < 1e9
    return np.arange(round(low) - 0.5, high + 1) if is_count else np.linspace(low, high, 41)


def density(
    values: np.ndarray, weight: np.ndarray, edges: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each bin's share of the weight, and its error."""
    weight = weight / weight.sum()
    counts, squares = (np.histogram(values, edges, weights=w)[0] for w in (weight, weight**2))
    return counts, np.sqrt(np.abs(squares))
