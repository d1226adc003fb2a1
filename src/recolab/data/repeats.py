"""Rows that are equal: by chance, as copies within the data, or as copies of training rows."""

import numpy as np
import polars as pl

from recolab.data.splits import mix
from recolab.runtime.errors import InputError
from recolab.runtime.progress import note

MIN_DISTINCT_ROWS = 50
BLANK_SHARE = 0.01
CHAINED_SHARE = 0.02
SAMPLE_ROWS = 20_000
UNLIKELY = 1e-4
MAX_STEPPED_INPUTS = 50


def input_keys(inputs: np.ndarray) -> np.ndarray:
    """A hash of each row's inputs."""
    return np.einsum("ij,j->i", inputs.view(np.uint32), _factors(inputs.shape[1]), dtype=np.uint64)


def _factors(count: int) -> np.ndarray:
    return mix(np.arange(count), 1) | np.uint64(1)


def first_copies(
    inputs: np.ndarray, keys: np.ndarray, target: np.ndarray, judged_by: np.ndarray
) -> np.ndarray:
    """For each row, the first one with its inputs and target, unless such rows are equal by chance.

    Only the rows in `judged_by` decide that.
    """
    content, own = _content(keys, target), np.arange(len(keys))
    if pl.Series(content).n_unique() == len(content):
        return own
    _, first, group = np.unique(content, return_index=True, return_inverse=True)
    sizes = np.bincount(group[judged_by], minlength=len(first))
    for large in np.flatnonzero(sizes > max(2, BLANK_SHARE * len(judged_by))):
        sizes[large] *= -1 if _is_blank(inputs[first[large]]) else 1
    distinct, counts = first[sizes > 0], sizes[sizes > 0].astype(float)
    if len(distinct) < MIN_DISTINCT_ROWS or not _are_copies(inputs, keys, target, distinct, counts):
        return own
    return np.where(sizes[group] < 0, own, first[group])


def with_whole_events(first: np.ndarray, event: np.ndarray) -> np.ndarray:
    """For each row, the first one that copies and shared events link it to.

    Where that would chain much of the data together, only the copies move.
    """
    _, starts, events = np.unique(event, return_index=True, return_inverse=True)
    if len(starts) == len(event):
        return first
    from scipy.sparse import coo_array, csgraph

    links = coo_array((np.ones(len(event)), (events, events[first])), (len(starts),) * 2)
    groups = csgraph.connected_components(links, directed=False)[1]
    if np.bincount(groups).max() > max(MIN_DISTINCT_ROWS, CHAINED_SHARE * len(starts)):
        note("Copies link too many events to keep each whole, so an event's rows may part.")
        return first
    _, roots, group = np.unique(groups[events], return_index=True, return_inverse=True)
    return roots[group]


def _content(keys: np.ndarray, target: np.ndarray) -> np.ndarray:
    return mix(target.view(np.uint64), mix(keys, 0))


def _is_blank(row: np.ndarray) -> bool:
    """Empty events, with zeros or sentinels in every input, are many and are no copies."""
    values = row[~np.isnan(row)]
    return bool((values == np.round(values)).all()) and len(np.unique(values[values > 1])) < 2


def _are_copies(
    inputs: np.ndarray,
    keys: np.ndarray,
    target: np.ndarray,
    distinct: np.ndarray,
    counts: np.ndarray,
) -> bool:
    """Whether more pairs are equal than chance gives, by each of three estimates."""

    def pairs(labels: np.ndarray) -> float:
        sizes = np.bincount(np.unique(labels, return_inverse=True)[1], counts)
        return float(sizes @ (sizes - 1) / 2)

    rows, equal = int(counts.sum()), float(counts @ (counts - 1) / 2)
    same_target = pairs(target[distinct]) / (rows * (rows - 1) / 2)
    # Chance makes rows with equal inputs and different targets too, which copying does not.
    by_chance = 10 * (pairs(keys[distinct]) - equal) * same_target / max(1 - same_target, 0.01)
    by_chance += 3 * equal_pairs_by_chance(inputs, distinct, rows) * same_target
    if not is_beyond_chance(int(equal) + 1, by_chance):
        return False
    return equal > 5 * _adjacent_pairs(inputs, keys[distinct], target[distinct], distinct, counts)


def _adjacent_pairs(
    inputs: np.ndarray,
    keys: np.ndarray,
    target: np.ndarray,
    distinct: np.ndarray,
    counts: np.ndarray,
) -> float:
    """Half the pairs that are one step apart in one input, for the input that has most.

    Chance makes about as many equal pairs, however the inputs depend on each other.
    """
    known, most = pl.DataFrame({"content": _content(keys, target), "there": counts}), 0.0
    for position, factor in enumerate(_factors(inputs.shape[1])[:MAX_STEPPED_INPUTS]):
        column = inputs[distinct, position]
        levels, level = np.unique(column, return_inverse=True)
        if 2 * len(levels) > len(column) and (inputs.shape[1] > 1 or (levels % 1).any()):
            return 0.0
        has_next = level + 1 < len(levels)
        bits, following = (
            x.view(np.uint32).astype(np.uint64)
            for x in (column[has_next], levels[level[has_next] + 1])
        )
        stepped = _content(keys[has_next] + factor * (following - bits), target[has_next])
        found = pl.DataFrame({"content": stepped, "here": counts[has_next]}).join(known, "content")
        most = max(most, found["here"].dot(found["there"]) or 0.0)
    return most / 2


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
