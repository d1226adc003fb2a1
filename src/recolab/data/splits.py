"""Which events train, validate and test: decided by a hash of each event's key alone."""

import numpy as np
import polars as pl

from recolab.base.errors import InputError
from recolab.base.files import digest
from recolab.data.readers.source import Source

SPLITS = ("train", "val", "test")
TRAIN, VALIDATION, TEST = range(3)
SALT_ROWS = 64


def mix(keys: np.ndarray, salt: int | np.ndarray) -> np.ndarray:
    """SplitMix64's finaliser. Unlike a library's hash, it cannot change with a release."""
    x = keys.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15) + np.asarray(salt, np.uint64)
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return x ^ (x >> np.uint64(31))


def uniform(keys: np.ndarray, *purpose: object) -> np.ndarray:
    """A number in [0, 1) for each key, independent between purposes."""
    return (mix(keys, int(digest(*purpose), 16)) >> np.uint64(11)) / 2.0**53


def content_salt(source: Source) -> int:
    """Tells files apart by their length and first values, the same in any format or folder."""
    numeric = [name for name, dtype in source.schema.items() if dtype.is_numeric()]
    first = sorted(numeric, key=str.lower)[:1]
    head = source.read(first, stop=SALT_ROWS).to_series() if first else pl.Series([])
    values = head.cast(pl.Float32).fill_nan(None).to_list()
    return int(digest(source.n_rows, values), 16)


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


def content_keys(inputs: np.ndarray, target: np.ndarray) -> np.ndarray:
    """A hash of each row's values."""
    odd_factors = mix(np.arange(inputs.shape[1]), 1) | np.uint64(1)
    keys = mix(target.astype(np.float32).view(np.uint32), 0)
    step = max(1, 2**20 // inputs.shape[1])
    for start in range(0, len(keys), step):
        keys[start : start + step] += inputs[start : start + step].view(np.uint32) @ odd_factors
    return mix(keys, 0)


def check_repeated_files(content: np.ndarray, file: np.ndarray, names: list[str]) -> None:
    """Refuse files that share rows far more often than rows repeat within one file."""

    def equal_pairs(keys: np.ndarray) -> float:
        counts = pl.Series(keys).unique_counts().to_numpy().astype(float)
        return float(counts @ (counts - 1) / 2)

    within, all_within = equal_pairs(mix(file, content)), equal_pairs(file)
    across = equal_pairs(content) - within
    all_across = len(file) * (len(file) - 1) / 2 - all_within
    if across > 2 * (within + 3) * all_across / max(all_within, 1) + 10:
        rows = pl.DataFrame({"content": content, "file": file}).unique()
        twins = rows.filter(pl.col("content").is_duplicated())
        pair = twins.filter(content=twins["content"].mode().min())["file"].sort()
        raise InputError(
            f"{names[pair[0]]} and {names[pair[1]]} hold the same rows, which would count twice "
            "and leak into the test set. Give each event once."
        )


def check_overlap(training: np.ndarray, test: np.ndarray) -> None:
    """Refuse test rows that repeat training rows more often than training rows repeat each other.

    Inputs with few distinct values repeat by chance, at the same rate in both.
    """
    distinct, counts = np.unique(training, return_counts=True)
    chance = counts[counts > 1].sum() / len(training)
    position = np.searchsorted(distinct, test).clip(max=len(distinct) - 1)
    shared = int((distinct[position] == test).sum())
    spread = np.sqrt(len(test) * chance * (1 - chance) * (1 + 2 * len(test) / len(training)))
    if shared > len(test) * chance + 5 * spread + (2 if chance else 0):
        raise InputError(
            f"{shared:,} of the {len(test):,} rows in dataset.test_path are also in the training "
            "data. Give a test file of other events, or none."
        )
