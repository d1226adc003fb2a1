"""What Parquet and Feather share: Arrow's columns as ours."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import polars as pl
import pyarrow as pa

from recolab.io.columns import fields_of
from recolab.io.location import Location


@contextmanager
def arrow_file(path: Location, opener: Any = pa.OSFile) -> Iterator[Any]:
    with opener(str(path)) if isinstance(path, Path) else path.open("rb") as file:
        yield file


def columns_of(batch: Any) -> pl.DataFrame:
    # One by one: imported together, any column would keep all others alive.
    given = (
        pl.Series(name, _plain(array))
        for name, array in zip(batch.schema.names, batch.columns, strict=True)
    )
    return pl.DataFrame([field for column in given for field in fields_of(column)])


def describe(schema: pa.Schema) -> tuple[pl.Schema, dict[str, int], dict[str, str]]:
    """The columns, the position of the field that holds each, and the fields that give none."""
    columns, owners, unreadable = pl.Schema(), {}, {}
    for position, field in enumerate(schema):
        if any(pa.types.is_union(kind) for kind in leaf_types(field.type)):
            unreadable[field.name] = "it holds values of several types."
            continue
        for column in columns_of(pa.record_batch([pa.nulls(0, field.type)], [field.name])):
            if column.name in owners:
                raise ValueError(f"two columns are named {column.name!r}")
            columns[column.name], owners[column.name] = column.dtype, position
    return columns, owners, unreadable


def leaf_types(kind: pa.DataType) -> list[pa.DataType]:
    kind = getattr(kind, "storage_type", kind)
    if not kind.num_fields or pa.types.is_union(kind):
        return [kind]
    return [leaf for index in range(kind.num_fields) for leaf in leaf_types(kind.field(index).type)]


def _plain(array: Any) -> Any:
    """Without the extension types that awkward and pandas wrap their values in."""
    kind = _storage(array.type)
    return array if kind.equals(array.type, check_metadata=True) else array.cast(kind)


def _storage(kind: pa.DataType) -> pa.DataType:
    kind = getattr(kind, "storage_type", kind)
    if pa.types.is_map(kind):
        return pa.list_(pa.struct({"key": kind.key_type, "value": _storage(kind.item_type)}))
    if pa.types.is_struct(kind):
        return pa.struct([(field.name, _storage(field.type)) for field in kind])
    if pa.types.is_fixed_size_list(kind):
        return pa.list_(_storage(kind.value_type), kind.list_size)
    if pa.types.is_large_list(kind) or pa.types.is_list(kind):
        # Lists that are all empty have no type, and must still match those of other files.
        is_untyped = pa.types.is_null(kind.value_type)
        return pa.large_list(pa.float64() if is_untyped else _storage(kind.value_type))
    return kind
