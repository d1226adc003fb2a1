"""Inputs whose values give the answer away."""

from collections.abc import Callable

import numpy as np

from recolab.runtime.errors import InputError

MIN_CLASS_ROWS = 100
SCREENED_ROWS = 1000
MIN_ORDERED_VALUES = 300


def refuse_leaks(
    values_of: Callable[[str, np.ndarray], np.ndarray],
    names: list[str],
    rows: np.ndarray,
    target: np.ndarray,
    is_label: bool,
) -> None:
    """Stop at an input that gives the answer away. A few rows clear most, so those come first."""
    groups = (
        [rows[target[rows] == label] for label in np.unique(target[rows])] if is_label else [rows]
    )
    few = [group[:: 1 + len(group) // SCREENED_ROWS] for group in groups]

    def fault(name: str, chosen: list[np.ndarray]) -> str | None:
        columns = [values_of(name, group) for group in chosen]
        return _class_leak(columns) if is_label else _copy(columns[0], target[chosen[0]])

    faults = {name: found for name in names if fault(name, few) and (found := fault(name, groups))}
    if faults:
        listed = ",".join(name if name.isidentifier() else f'"{name}"' for name in faults)
        raise InputError(
            " ".join(f"The column {name!r} {found}." for name, found in list(faults.items())[:5])
            + f"\nIf that is truth, add 'features.exclude=[{listed}]'. "
            f"If it is measured, add 'features.keep=[{listed}]'."
        )


def _copy(column: np.ndarray, target: np.ndarray) -> str | None:
    """In another unit too, or as any function that keeps the order of many values."""
    filled = np.isfinite(column) & (target != 0)
    values, aim = column[filled], target[filled]
    if 2 * len(values) <= np.count_nonzero(target) or not np.ptp(values):
        return None
    # Steps of float32 apart, and no measurement is that exact.
    is_copy = np.ptp(values / aim) <= 1e-6 * abs(values[0] / aim[0])
    if min(len(np.unique(values)), len(np.unique(aim))) > max(MIN_ORDERED_VALUES, len(aim) / 100):
        steps = (np.diff(x[np.lexsort((x, aim))]) for x in (values, -values))
        is_copy |= any((step >= 0).all() for step in steps)
    return "repeats the target" if is_copy else None


def _class_leak(classes: list[np.ndarray]) -> str | None:
    counted = [np.unique(np.nan_to_num(c, nan=np.inf), return_counts=True) for c in classes]
    distinct = [values for values, _ in counted]
    everything = np.concatenate(distinct)
    is_shared = len(np.unique(everything)) < len(everything)
    if len(everything) == len(classes) and len(np.unique(everything)) > 1:
        return "repeats the target"
    if (fewest := min(map(len, classes))) < MIN_CLASS_ROWS:
        return None
    for index, own in enumerate(classes):
        rest = np.concatenate([*distinct[:index], *distinct[index + 1 :]])
        if (rest == rest[0]).all():
            share = np.mean(np.nan_to_num(own, nan=np.inf) != rest[0])
            # A count may well be zero in a whole class; a measured value is not.
            is_blank = not 0 <= rest[0] < 999 or len(distinct[index]) > 20 or share > 0.8
            if is_blank and share * (sum(map(len, classes)) - len(own)) >= 20:
                return "is filled for one class only"
    if is_shared:
        return None
    order = np.argsort(everything)
    owner = np.repeat(np.arange(len(classes)), list(map(len, distinct)))[order]
    starts = np.flatnonzero(np.r_[True, owner[1:] != owner[:-1]])
    stretches = np.add.reduceat(np.concatenate([counts for _, counts in counted])[order], starts)
    are_codes = len(everything) <= fewest / 5
    are_ranges = len(stretches) <= 2 * len(classes) and stretches.min() >= 10
    return "separates the classes without exception" if are_codes or are_ranges else None
