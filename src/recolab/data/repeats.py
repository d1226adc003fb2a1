"""Rows that are equal: by chance, as copies within the data, or as copies of training rows."""

import numpy as np
import polars as pl

from recolab.base.errors import InputError
from recolab.data.splits import mix

MIN_DISTINCT_ROWS = 50
BLANK_SHARE = 0.01
SAMPLE_ROWS = 20_000
UNLIKELY = 1e-4


def input_keys(inputs: np.ndarray) -> np.ndarray:
    """A hash of each row's inputs."""
    odd_factors = mix(np.arange(inputs.shape[1]), 1) | np.uint64(1)
    return np.einsum("ij,j->i", inputs.view(np.uint32), odd_factors, dtype=np.uint64)


def first_copies(
    inputs: np.ndarray, keys: np.ndarray, target: np.ndarray, judged_by: np.ndarray
) -> np.ndarray:
    """For each row, the first one with its inputs and target, unless such rows are equal by chance.

    Only the rows in `judged_by` decide that.
    """
    content, own = mix(target.view(np.uint64), mix(keys, 0)), np.arange(len(keys))
    if pl.Series(content).n_unique() == len(content):
        return own
    _, first, group = np.unique(content, return_index=True, return_inverse=True)
    sizes = np.bincount(group[judged_by], minlength=len(first))
    # Empty events, with a count or a sentinel in every input, are many and are no copies.
    for large in np.flatnonzero(sizes > max(2, BLANK_SHARE * len(judged_by))):
        values = inputs[first[large]]
        sizes[large] *= -1 if (np.isnan(values) | (values == np.round(values))).all() else 1
    distinct = first[sizes > 0]
    if len(distinct) < MIN_DISTINCT_ROWS:
        return own
    rows = int(sizes[sizes > 0].sum())
    same_target = _chance_of_equal(target[distinct])
    # Chance makes rows with equal inputs and different targets too, which copying does not.
    mixed = len(distinct) - len(np.unique(keys[distinct]))
    by_chance = 10 * mixed * same_target / max(1 - same_target, 0.01)
    by_chance += 3 * equal_pairs_by_chance(inputs, distinct, rows) * same_target
    if not is_beyond_chance(rows - len(distinct) + 1, by_chance):
        return own
    return np.where(sizes[group] < 0, own, first[group])


def equal_pairs_by_chance(inputs: np.ndarray, distinct: np.ndarray, rows: int) -> float:
    """Among so many rows with independent inputs, each spread as in the `distinct` rows."""
    sample, pairs = distinct[:: 1 + len(distinct) // SAMPLE_ROWS], rows**2 / 2
    for column in range(inputs.shape[1]):
        if (pairs := pairs * _chance_of_equal(inputs[sample, column])) < 1e-9:
            return 0.0
    return pairs


def is_beyond_chance(count: int, expected: float) -> bool:
    if not (count and expected):
        return count > 0
    from scipy.special import pdtrc

    return bool(pdtrc(count - 1, expected) < UNLIKELY)


def _chance_of_equal(column: np.ndarray) -> float:
    """As often as values repeat, or as their step allows where the sample is too small to tell."""
    values, counts = np.unique(column, return_counts=True)
    seen = float(counts @ (counts - 1.0)) / max(1, len(column) * (len(column) - 1))
    if len(values := values[np.isfinite(values)].astype(float)) < 2:
        return seen
    step = max(np.diff(values).min(), np.spacing(np.median(np.abs(values)).astype(column.dtype)))
    return max(seen, step / (np.ptp(values) + step))


def check_repeated_files(content: np.ndarray, file: np.ndarray, names: list[str]) -> None:
    """Refuse files that share rows far more often than rows repeat within one file."""

    def equal_pairs(keys: np.ndarray) -> float:
        counts = pl.Series(keys).unique_counts().to_numpy().astype(float)
        return float(counts @ (counts - 1) / 2)

    within, all_within = equal_pairs(mix(file, content)), equal_pairs(file)
    across = equal_pairs(content) - within
    all_across = len(file) * (len(file) - 1) / 2 - all_within
    if across > 2 * (within + 3) * all_across / max(all_within, 1) + 10:
        rows = pl.DataFrame({"content": content, "file": file}).unique()
        twins = rows.filter(pl.col("content").is_duplicated())
        pair = twins.filter(content=twins["content"].mode().min())["file"].sort()
        raise InputError(
            f"{names[pair[0]]} and {names[pair[1]]} hold the same rows, which would count twice "
            "and leak into the test set. Give each event once."
        )


def check_overlap(training: np.ndarray, test: np.ndarray) -> None:
    """Refuse test rows that repeat training rows more often than training rows repeat each other.

    Inputs with few distinct values repeat by chance, at the same rate in both.
    """
    distinct, counts = np.unique(training, return_counts=True)
    chance = counts[counts > 1].sum() / len(training)
    position = np.searchsorted(distinct, test).clip(max=len(distinct) - 1)
    shared = int((distinct[position] == test).sum())
    spread = np.sqrt(len(test) * chance * (1 - chance) * (1 + 2 * len(test) / len(training)))
    if shared > len(test) * chance + 5 * spread + (2 if chance else 0):
        raise InputError(
            f"{shared:,} of the {len(test):,} rows in dataset.test_path are also in the training "
            "data. Give a test file of other events, or none."
        )
