"""From a library's values to flat columns and lists."""

import json
from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from recolab.runtime.threads import map_ranges

SLAB_BYTES = 1 << 20


def from_numpy(name: str, values: np.ndarray) -> pl.Series:
    """A row of several values becomes a list, and a matrix stays an array of fixed shape."""
    if values.dtype.kind in "SOU":
        texts = (
            np.char.decode(values, "utf-8")
            if values.dtype.kind == "S" and values.ndim > 1
            else values
        )
        column = pl.Series(name, list(texts) if values.dtype.kind == "O" else texts.tolist())
        is_text = column.dtype in (pl.Binary, pl.Null) and values.ndim == 1
        return column.cast(pl.String) if is_text else column
    if values.dtype.kind in "Mm":
        values = values.astype(f"{values.dtype.kind}8[us]")
    elif values.dtype.kind not in "biuf" or values.dtype.itemsize > 8:
        raise TypeError(f"it holds {values.dtype.name}")
    column = pl.Series(name, np.ascontiguousarray(values, values.dtype.newbyteorder("=")))
    return column.arr.to_list() if values.ndim == 2 else column


def from_views(views: dict[str, np.ndarray]) -> pl.DataFrame:
    """Columns that may be interleaved in memory. Copied a slab at a time, each is read once."""
    copies = {
        name: np.empty(view.shape, view.dtype.newbyteorder("="))
        for name, view in views.items()
        if not view.flags.c_contiguous
    }
    slab = max(256, SLAB_BYTES // max((abs(views[name].strides[0]) for name in copies), default=1))

    def fill(start: int, stop: int) -> None:
        for rows in (slice(first, min(first + slab, stop)) for first in range(start, stop, slab)):
            for name, copy in copies.items():
                copy[rows] = views[name][rows]

    map_ranges(fill, max(map(len, copies.values()), default=0), slab)
    return pl.DataFrame([from_numpy(name, values) for name, values in (views | copies).items()])


def as_text(column: pl.Series) -> pl.Series:
    """For a format that cannot hold the column's type. Lists and bytes become JSON."""
    if column.dtype == pl.Duration:
        return column.dt.to_string("iso")
    if column.dtype.is_nested() or column.dtype == pl.Binary:
        texts = [json.dumps(row, ensure_ascii=False, default=str) for row in column.to_list()]
        return pl.Series(column.name, texts, pl.String)
    return column.cast(pl.String)


def fields_of(column: pl.Series) -> Iterator[pl.Series]:
    """A record `muon` gives `muon.pt` and so on. A list of records gives a list for each field."""
    dtype: Any = column.dtype
    depth = 0
    while dtype in (pl.List, pl.Array):
        dtype, depth = dtype.inner, depth + 1
    if dtype != pl.Struct:
        yield column
        return
    for field in dtype.fields:
        name = f"{column.name}.{field.name}" if column.name else field.name
        yield from fields_of(_field(column, dtype, field.name, depth).alias(name))


def without_records(frame: pl.DataFrame) -> pl.DataFrame:
    if not any(dtype.is_nested() for dtype in frame.dtypes):
        return frame
    return pl.DataFrame([field for column in frame for field in fields_of(column)])


def _field(column: pl.Series, record: Any, name: str, depth: int) -> pl.Series:
    if not depth:
        return column.struct.field(name)
    field, lists = pl.element().struct.field(name), pl.List(record)
    for _ in range(depth - 1):
        field, lists = pl.element().list.eval(field), pl.List(lists)
    return column.cast(lists).list.eval(field)
