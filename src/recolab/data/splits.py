"""Which events train, validate and test: decided by a hash of each event's key alone."""

import numpy as np
import polars as pl

from recolab.runtime.errors import InputError
from recolab.runtime.files import digest

SPLITS = ("train", "val", "test")
TRAIN, VALIDATION, TEST = range(3)


def mix(keys: np.ndarray, salt: int | np.ndarray) -> np.ndarray:
    """SplitMix64's finaliser. Unlike a library's hash, it cannot change with a release."""
    x = keys.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15) + np.asarray(salt, np.uint64)
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return x ^ (x >> np.uint64(31))


def uniform(keys: np.ndarray, *purpose: object) -> np.ndarray:
    """A number in [0, 1) for each key, independent between purposes."""
    return (mix(keys, int(digest(*purpose), 16)) >> np.uint64(11)) / 2.0**53


def normal(keys: np.ndarray, *purpose: object) -> np.ndarray:
    from scipy.special import ndtri

    return ndtri(uniform(keys, *purpose) + 2.0**-54)


def event_keys(ids: pl.DataFrame, where: str) -> np.ndarray:
    """One key per row, equal for equal ids whatever their type or file."""
    keys = np.zeros(len(ids), np.uint64)
    for column in ids:
        if column.dtype.is_nested():
            raise InputError(f"The event id {column.name!r} holds a list in each row of {where}.")
        if column.null_count() or (column.dtype.is_float() and column.is_nan().any()):
            raise InputError(f"The event id {column.name!r} is missing in some rows of {where}.")
        keys = mix(_bits(column), keys)
    return keys


def _bits(column: pl.Series) -> np.ndarray:
    if column.dtype.is_integer():
        return column.to_numpy()
    if column.dtype.is_float():
        values = column.cast(pl.Float64).to_numpy()
        is_whole = (values == np.floor(values)) & (np.abs(values) < 2**63)
        return np.where(
            is_whole, np.where(is_whole, values, 0).astype(np.int64), values.view(np.int64)
        )
    text = column.cast(pl.String)
    codes = {value: int(digest(value), 16) for value in text.unique()}
    return text.replace_strict(codes, return_dtype=pl.UInt64).to_numpy()


def assign(events: np.ndarray, validation: float, test: float, seed: int) -> np.ndarray:
    """Each row's split. The validation events stay the same whatever the test fraction."""
    if validation + test >= 1:
        raise InputError("dataset.validation_fraction and test_fraction leave nothing to train on.")
    position = uniform(events, "split", seed)
    split = np.full(len(events), TRAIN, np.int8)
    split[position < validation] = VALIDATION
    split[position >= 1 - test] = TEST
    return split
