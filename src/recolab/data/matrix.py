"""The array that every model takes: float32, one row per line, NaN for whatever is missing."""

from collections.abc import Collection, Mapping

import numpy as np
import polars as pl

from recolab.runtime.settings import Settings

MAX_OFFSET = 2**12  # in spreads; beyond it float32 keeps fewer than 12 bits of the spread
MAX_EXPONENT = 60
ROUNDING = 1e-13


class Origin(Settings):
    """The model takes (x - shift) * factor of an input that float32 would erase."""

    shift: float = 0.0
    factor: float = 1.0

    def applied(self, column: pl.Series) -> pl.Series:
        if column.dtype.is_integer() and self.shift.is_integer() and abs(self.shift) < 2**65:
            shift = pl.Series([int(self.shift)], dtype=pl.Int128)
            return (column.cast(pl.Int128) - shift).cast(pl.Float64) * self.factor
        return (column.cast(pl.Float64) - self.shift) * self.factor

    def restored(self, values: np.ndarray) -> np.ndarray:
        return values.astype(np.float64) / self.factor + self.shift


def find_origins(sample: pl.DataFrame, summed: Collection[str] = ()) -> dict[str, Origin]:
    """A sentinel counts once among the distinct values, however many rows hold it.

    The last digits of a `summed` column are rounding, as in shares that add up to 1.

    >>> find_origins(pl.DataFrame({"x": [1.5, 2, 3], "clock": [1e12 + 1, 1e12 + 2, 1e12 + 3]}))
    {'clock': Origin(shift=1000000000002.0, factor=1.0)}
    """
    origins = {}
    for column in sample:
        if column.dtype == pl.Float32:
            continue
        distinct = np.unique(column.drop_nulls().to_numpy())
        if len(distinct := distinct[np.isfinite(distinct)]) < 2:
            continue
        low, middle, high = (distinct[len(distinct) * n // 4].item() for n in (1, 2, 3))
        spread = (high - low) or distinct[1].item() - distinct[0].item()
        if column.name in summed and spread < ROUNDING * abs(middle):
            continue
        with np.errstate(over="ignore"):
            is_rounded = distinct.astype(np.float32).tolist() != distinct.tolist()
        exponent = np.frexp(float(spread))[1].item()
        origin = Origin(
            shift=float(middle) if abs(middle) > MAX_OFFSET * spread else 0,
            factor=2.0 ** -max(exponent, -1000) if abs(exponent) > MAX_EXPONENT else 1,
        )
        if is_rounded and origin != Origin():
            origins[column.name] = origin
    return origins


def input_matrix(columns: pl.DataFrame, origins: Mapping[str, Origin]) -> np.ndarray:
    """Infinite values count as missing, as do those too large for a float32."""
    if origins:
        columns = pl.DataFrame(
            [origins[c.name].applied(c) if c.name in origins else c for c in columns]
        )
    # polars' cast costs more than predicting a few rows, and less memory than NumPy's for many.
    if len(columns) > 1000 or not all(t.is_float() or t.is_integer() for t in columns.dtypes):
        columns = columns.cast(pl.Float32)
    with np.errstate(over="ignore"):
        matrix = columns.to_numpy(order="c", writable=True).astype(np.float32, copy=False)
    finite = np.isfinite(matrix)
    if not finite.all():
        matrix[~finite] = np.nan
    return matrix
