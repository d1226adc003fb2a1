"""The array that every model takes: float32, one row per line, NaN for whatever is missing."""

import numpy as np
import polars as pl


def input_matrix(columns: pl.DataFrame) -> np.ndarray:
    """Infinite values count as missing, as do those too large for a float32."""
    # polars' cast costs more than predicting a few rows, and less memory than NumPy's for many.
    if len(columns) > 1000 or not all(t.is_float() or t.is_integer() for t in columns.dtypes):
        columns = columns.cast(pl.Float32)
    with np.errstate(over="ignore"):
        matrix = columns.to_numpy(order="c", writable=True).astype(np.float32, copy=False)
    finite = np.isfinite(matrix)
    if not finite.all():
        matrix[~finite] = np.nan
    return matrix
