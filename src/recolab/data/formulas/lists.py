"""What formulas do to lists: act on each element, pick elements, and reduce them to one value."""

from collections.abc import Callable

import numpy as np
import polars as pl

from recolab.data.formulas.operations import (
    Operation,
    doubles,
    integers,
    is_missing,
    narrowed,
    truth,
)


class UnequalLengths(ValueError):
    """`row` is the first of the columns' `rows` in which they differ."""

    row: int
    rows: int


def is_list(values: pl.Series) -> bool:
    return values.dtype == pl.List


def for_each_element(operation: Operation, *columns: pl.Series) -> pl.Series:
    """A flat column gives its row's value to every element. Without lists, a plain call."""
    lists = [column for column in columns if is_list(column)]
    if not lists:
        return operation(*columns)
    lengths = common_lengths(lists)
    rows = np.repeat(np.arange(len(lengths)), lengths)
    each = (elements(column) if is_list(column) else column[rows] for column in columns)
    result = regrouped(for_each_element(operation, *each), lengths).alias(lists[0].name)
    for column in lists:
        result = _without(result, column.is_null())
    return result


def picked(values: pl.Series, index: pl.Series) -> pl.Series:
    """By one position, by a list of positions, or by a list of conditions."""
    _require_list(values)
    if not is_list(index):
        position = integers(index).cast(pl.Int64, strict=False)
        # A negative index in a file means "no match", not "the last".
        return values.list.get(position.set(position < 0, None), null_on_oob=True)
    if is_list(flat := elements(index)):
        return regrouped(picked(elements(values), flat), common_lengths([values, index]))
    if flat.dtype == pl.Boolean:
        lengths, keep = common_lengths([values, index]), flat.fill_null(False)
        return regrouped(elements(values).filter(keep), _sums(keep.to_numpy(), lengths))
    lengths, wanted = _lengths(values), _lengths(index)
    within, ends = np.trunc(doubles(flat)), np.cumsum(lengths)
    exists = (within >= 0) & (within < np.repeat(lengths, wanted))
    places = np.where(exists, within + np.repeat(ends - lengths, wanted), np.nan)
    return regrouped(
        elements(values).gather(pl.Series(places, nan_to_null=True).cast(pl.Int64)), wanted
    )


def picked_from_end(values: pl.Series, index: pl.Series) -> pl.Series:
    _require_list(values)
    return values.list.get(integers(index).cast(pl.Int64, strict=False), null_on_oob=True)


def _total(values: pl.Series) -> pl.Series:
    flat = elements(values)
    if flat.dtype.is_integer():
        return values.cast(pl.List(pl.Int128)).list.sum()
    doubles(flat)
    if flat.dtype == pl.Boolean:  # a condition that is undefined leaves the count so
        values = regrouped(pl.Series(doubles(flat)), _lengths(values))
    return values.cast(pl.List(pl.Float64)).list.sum()


def _extreme(name: str) -> Operation:
    def extreme(values: pl.Series) -> pl.Series:
        if not (flat := elements(values)).dtype.is_integer():
            values = regrouped(pl.Series(doubles(flat)), _lengths(values))
        return getattr(values.list, name)()

    return extreme


def _strict(reduce: Operation) -> Operation:
    """One missing element leaves the result missing."""

    def strict(values: pl.Series) -> pl.Series:
        gaps = is_missing(elements(values))
        if not gaps.any():
            return reduce(values)
        return _without(reduce(values), pl.Series(_sums(gaps.to_numpy(), _lengths(values)) > 0))

    return strict


LOOSE = {"sum": _total, "min": _extreme("min"), "max": _extreme("max")}
REDUCTIONS: dict[str, Callable[[pl.Series], pl.Series]] = {
    "length": lambda values: values.list.len(),
    "len": lambda values: values.list.len(),
    **{name: _strict(reduce) for name, reduce in LOOSE.items()},
    **{f"loose_{name}": reduce for name, reduce in LOOSE.items()},
}


def reduced(name: str, values: pl.Series, empty_is_zero: bool) -> pl.Series:
    """Over all levels of a list. With `empty_is_zero`, as in ROOT, one value is a list of one."""
    if empty_is_zero and not is_list(values):
        exists = ~is_missing(values)
        values = regrouped(values.filter(exists), exists.to_numpy().astype(np.int64))
    _require_list(values)
    while is_list(inner := elements(values)):
        values = regrouped(elements(inner), _sums(_lengths(inner), _lengths(values)))
    result = REDUCTIONS[name](values)
    if empty_is_zero and result.null_count():
        return result.zip_with(pl.Series(_lengths(values) > 0), pl.Series([0]).cast(result.dtype))
    return result


def reduced_if(name: str, values: pl.Series, condition: pl.Series) -> pl.Series:
    """ROOT's MaxIf$ and MinIf$."""
    if not (is_list(values) or is_list(condition)):
        values = regrouped(values, np.ones(len(values), np.int64))
    keep = for_each_element(lambda _, test: truth(test), values, condition)
    values = for_each_element(lambda value, _: value, values, condition)
    return reduced(name, picked(values, keep), empty_is_zero=True)


def _without(values: pl.Series, rows: pl.Series) -> pl.Series:
    return (
        pl.select(pl.when(~rows).then(values)).to_series().alias(values.name)
        if rows.any()
        else values
    )


def _require_list(values: pl.Series) -> None:
    if not is_list(values):
        raise TypeError(f"{values.name or 'the value'} is not a list.")


def _lengths(values: pl.Series) -> np.ndarray:
    return values.list.len().fill_null(0).to_numpy().astype(np.int64)


def common_lengths(lists: list[pl.Series]) -> np.ndarray:
    first = _lengths(lists[0])
    for column in lists[1:]:
        if not np.array_equal(first, other := _lengths(column)):
            row = int(np.argmax(first != other))
            error = UnequalLengths(
                f"the lists {lists[0].name} and {column.name} are used together but differ in "
                f"length: {first[row]:,} against {other[row]:,}."
            )
            error.row, error.rows = row, len(first)
            raise error
    return first


def elements(values: pl.Series) -> pl.Series:
    return values.explode(empty_as_null=False, keep_nulls=False)


def _sums(counts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    return np.diff(np.r_[0, np.cumsum(counts)][np.r_[0, np.cumsum(lengths)]])


def regrouped(flat: pl.Series, lengths: np.ndarray) -> pl.Series:
    import pyarrow as pa

    nested = pa.LargeListArray.from_arrays(
        np.r_[0, np.cumsum(lengths)], narrowed(flat).alias("").to_arrow()
    )
    return pl.Series(flat.name, nested)
