"""Finding the lists of a file that belong together, as the hits or the jets of an event do."""

import re

import polars as pl

from recolab.data.formulas.lists import common_lengths
from recolab.io.source import Source

COMPARED_ROWS = 1000


def list_groups(source: Source) -> dict[str, list[str]]:
    """Lists that have the same lengths in the first rows, named by how they begin."""
    names = [name for name, dtype in source.schema.items() if dtype in (pl.List, pl.Array)]
    by_lengths: dict[bytes, list[str]] = {}
    for column in source.read(names, COMPARED_ROWS) if names else ():
        lengths = common_lengths([column.arr.to_list() if column.dtype == pl.Array else column])
        if lengths.any():
            by_lengths.setdefault(lengths.tobytes(), []).append(column.name)
    groups: dict[str, list[str]] = {}
    for lists in by_lengths.values():
        starts = {re.split(r"[\W_]", name)[0] for name in lists}
        name = (len(starts) == 1 and starts.pop()[:90]) or "hits"
        groups[f"{name}{len(groups) + 1}" if name in groups else name] = lists
    return groups


def holds_numbers(dtype: pl.DataType) -> bool:
    inner = getattr(dtype, "inner", pl.Null)
    return inner.is_numeric() or inner == pl.Boolean
