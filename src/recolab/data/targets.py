"""What a regression's target must not hold, and how far it reaches."""

import re

import numpy as np

from recolab.data.dataset import Dataset
from recolab.runtime.errors import InputError

WIDE_SPAN = 30
LOW_SHARE = 0.01
MAX_ZERO_SHARE = 0.3
MIN_DISTINCT = 20
MAX_SENTINELS = 3
NINES = re.compile(r"9[9.]*9|1000000")


def is_wide(target: np.ndarray) -> bool:
    """Whether it is positive, some zeros apart, and spans more than a factor of WIDE_SPAN."""
    positive = target[target > 0]
    if target.min() < 0 or len(positive) < (1 - MAX_ZERO_SHARE) * len(target):
        return False
    return bool(positive.max() > WIDE_SPAN * np.quantile(positive, LOW_SHARE))


def check_target(target: np.ndarray, name: str, dataset: Dataset) -> None:
    values, counts = np.unique(target, return_counts=True)
    if len(values) == 1:
        raise InputError(f"The target {name!r} is {values[0]:g} in every row.")
    for order in (slice(None), slice(None, None, -1)) if dataset.check_target else ():
        for size in range(1, min(MAX_SENTINELS, len(values) - 1) + 1):
            if _are_sentinels(values[order], counts[order], size):
                raise InputError(
                    f"The target {name!r} is "
                    f"{' or '.join(f'{value:g}' for value in values[order][:size])} in "
                    f"{counts[order][:size].sum():,} rows, far from all other values. Remove them "
                    "with a cut or, if they are real, set dataset.check_target=false."
                )


def _are_sentinels(values: np.ndarray, counts: np.ndarray, size: int) -> bool:
    """Whether the first `size` of these sorted values are marks for "no value"."""
    ends, others = values[:size], values[size:]
    are_nines = [bool(NINES.fullmatch(f"{abs(end):.7g}")) for end in ends]
    if not ((ends % 1 == 0) | are_nines).all() or not ends.all():
        return False
    if all(are_nines) and (others / ends[-1]).max() < (0.5 if ends[-1] < 0 else 0.1):
        return True
    gap = abs(others[0] - ends[-1])
    if len(others) > 1 and gap > 1000 * np.ptp(others) and gap > 1000 * np.abs(others).max():
        return True
    is_rare = 10 * counts[:size].sum() < counts.sum()
    if ends.tolist() == [-1] and len(others) > 2 and others.min() > 0 and is_rare:
        return True
    # Among values that are all different, one that repeats and stands apart is no measurement.
    if len(others) < MIN_DISTINCT or not (counts[:size] > np.median(counts)).all():
        return False
    tail = abs(others[max(5, len(others) // 20)] - others[0])
    return bool(gap > tail or (ends.max() < 0 and others.min() > 0))
