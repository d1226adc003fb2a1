"""From columns of lists to sets of hits, and their summaries."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np
import polars as pl

from recolab.data.formulas import lists
from recolab.data.inputs import Hits, SetColumns, summary_names
from recolab.runtime.errors import InputError

MAX_HITS = 1_000_000
FIT_A_FLOAT = (pl.Float32, pl.Float16, pl.Boolean, pl.Int8, pl.UInt8, pl.Int16, pl.UInt16)


def read_sets(
    columns: Mapping[str, pl.Series], sets: SetColumns, describe: Callable[[int], str]
) -> dict[str, Hits]:
    """`describe` says which event a row is."""
    return {key: _hits([columns[name] for name in names], describe) for key, names in sets.items()}


def summary_columns(sets: SetColumns, hits: Mapping[str, Hits]) -> list[pl.Series]:
    if not sets:
        return []
    from recolab.data.moments import summaries  # numba is slow to import

    values = np.hstack([summaries(hits[key]) for key in sets])
    return list(map(pl.Series, summary_names(sets), values.T, strict=True))


def number_for(dtypes: Iterable[Any]) -> type:
    """The type that holds these lists' values exactly."""
    return np.float32 if all(dtype.inner in FIT_A_FLOAT for dtype in dtypes) else np.float64


def _hits(columns: list[pl.Series], describe: Callable[[int], str]) -> Hits:
    try:
        counts = lists.common_lengths(columns)
    except lists.UnequalLengths as error:
        raise InputError(f"In {describe(error.row)}, {error}") from error
    if counts.max(initial=0) > MAX_HITS:
        raise InputError(
            f"{columns[0].name!r} has {counts.max():,} values in {describe(int(counts.argmax()))}. "
            f"The limit is {MAX_HITS:,}."
        )
    values: np.ndarray = np.empty(
        (counts.sum(), len(columns)), number_for(c.dtype for c in columns)
    )
    for position, column in enumerate(columns):
        flat = lists.elements(column)
        values[:, position] = flat.cast(pl.Float32 if values.itemsize == 4 else pl.Float64)
        if flat.dtype in (pl.Int64, pl.UInt64) and (np.abs(values[:, position]) > 2**53).any():
            raise InputError(
                f"{column.name!r} has more digits than a double holds. Count it from a nearer "
                f"origin, as in {column.name} - min({column.name})."
            )
    return Hits.in_order(values, counts)
