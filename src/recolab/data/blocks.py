"""Blocks of rows that stay in one split: an event, or all rows with one value of `split_by`."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from recolab.data import splits
from recolab.data.dataset import Dataset
from recolab.data.sample_files import Rows, SampleFile
from recolab.runtime.errors import InputError

MAX_DEALT_VALUES = 40


@dataclass(frozen=True)
class Blocks:
    """A hash could leave a split without any of a few values, so those are `dealt`, in order."""

    dataset: Dataset
    test_fraction: float
    dealt: pl.Series | None = None

    def of(self, rows: Rows) -> np.ndarray:
        """Each row's block: a hash, or the position of its value among those dealt."""
        if (name := self.dataset.split_by) is None:
            return rows.keys["event"].to_numpy()
        keys = _keys(rows.spectators[name])
        if self.dealt is None:
            return keys
        known = _keys(self.dealt)
        order = np.argsort(known)
        return order.take(np.searchsorted(known[order], keys), mode="clip").astype(np.uint64)

    def splits(self, blocks: np.ndarray) -> np.ndarray:
        shares, seed = (
            (self.dataset.validation_fraction, self.test_fraction),
            self.dataset.split_seed,
        )
        if self.dealt is None:
            return splits.assign(blocks, *shares, seed)
        count = len(self.dealt)
        validation, test = (max(round(share * count), int(share > 0)) for share in shares)
        if validation + test >= count:
            raise InputError(f"dataset.split_by has {count} values, which leaves none to train on.")
        # The ends go last, so that training covers the whole range.
        luck = splits.uniform(_keys(self.dealt), "deal", seed) + np.isin(
            range(count), [0, count - 1]
        )
        split, order = np.full(count, splits.TRAIN, np.int8), np.argsort(luck)
        split[order[:validation]] = splits.VALIDATION
        split[order[validation : validation + test]] = splits.TEST
        return split[blocks]


def find_blocks(files: list[SampleFile]) -> Blocks:
    dataset = files[0].dataset
    hashed = Blocks(dataset, 0 if any(file.is_test for file in files) else dataset.test_fraction)
    if (name := dataset.split_by) is None:
        return hashed
    for file in files:
        file.scope.blank.column(name)  # every file needs it
    values = pl.DataFrame()
    for rows in (rows for file in files if not file.is_test for rows in file.rows([])):
        values = pl.concat([values, rows.spectators[[name]]], how="diagonal_relaxed").unique()
        if len(values) > MAX_DEALT_VALUES:
            return hashed
    return Blocks(dataset, hashed.test_fraction, values[name].sort()) if len(values) else hashed


def _keys(values: pl.Series) -> np.ndarray:
    if values.dtype == pl.Float64:  # another file may hold the same positions as floats
        is_whole = values == values.round()
        values = values.zip_with(is_whole.fill_null(True), values.cast(pl.Float32).cast(pl.Float64))
    return splits.event_keys(values.to_frame(), "the data, for dataset.split_by")
