"""The array that every model takes: float32, one row per line, NaN for whatever is missing."""

import numpy as np
import polars as pl


def input_matrix(columns: pl.DataFrame) -> np.ndarray:
    """Infinite values count as missing, as do those too large for a float32."""
    matrix = columns.cast(pl.Float32).to_numpy(order="c", writable=True)
    finite = np.isfinite(matrix)
    if not finite.all():
        matrix[~finite] = np.nan
    return matrix
