"""A model's record of the rows that it learnt from, which tells them in any file.

Many files count events from 0, so a row is told by its inputs. Where inputs are equal by chance,
it is told by them together with its place: its event id, or else its row number.
"""

from dataclasses import dataclass

import numpy as np
import polars as pl

from recolab.data.repeats import equal_pairs_by_chance, is_beyond_chance
from recolab.data.splits import TEST, TRAIN, VALIDATION, mix

COARSE = 1e-3


@dataclass(frozen=True)
class Seen:
    """Sorted hashes, whose lowest bit is the split. A new row's inputs match one by `chance`."""

    by_inputs: np.ndarray
    by_place: np.ndarray
    chance: float

    def splits(self, keys: np.ndarray, places: np.ndarray) -> np.ndarray:
        """TRAIN or VALIDATION for each row that the model has seen, and TEST for the others."""
        found = _looked_up(self.by_inputs, mix(keys, 0))
        if not is_beyond_chance(int((found != TEST).sum()), self.chance * len(keys)):
            found[:] = TEST
        if not len(self.by_place):
            return found
        placed = _looked_up(self.by_place, mix(keys, places))
        if (found == TEST).all():  # then only the places tell whether this is a training file
            shuffled = np.random.default_rng(0).permutation(keys)
            control = (_looked_up(self.by_place, mix(shuffled, places)) != TEST).sum()
            if (placed != TEST).sum() <= control + 5 * np.sqrt(control + 1):
                return found
        return np.minimum(found, placed)


def record_rows(
    inputs: np.ndarray, keys: np.ndarray, places: np.ndarray, events: np.ndarray, split: np.ndarray
) -> Seen:
    rows = pl.DataFrame({"key": keys, "place": places, "event": events, "split": split})
    rows = rows.with_row_index().filter(pl.col("split") != TEST)
    distinct, twins = rows, 0
    if rows["key"].n_unique() == len(rows):
        rows = rows.with_columns(events=1)
    else:
        rows = rows.with_columns(events=pl.col("event").n_unique().over("key"))
        distinct = rows.unique("key", keep="first", maintain_order=True)
        twins = int((distinct["events"] == 2).sum())
    # Good and Turing: a new row matches a single one as often as an old one matches its only twin.
    pairs = equal_pairs_by_chance(inputs, distinct["index"].to_numpy(), len(distinct))
    chance = 2 * max(twins, pairs) / len(rows)
    is_placed = (rows["events"] > 1).to_numpy() | (chance > COARSE)
    key, place, bit = (rows[name].to_numpy() for name in ("key", "place", "split"))

    def hashes(values: np.ndarray, chosen: np.ndarray) -> np.ndarray:
        return np.sort((values & ~np.uint64(1) | (bit == VALIDATION))[chosen])

    return Seen(hashes(mix(key, 0), ~is_placed), hashes(mix(key, place), is_placed), chance)


def _looked_up(record: np.ndarray, hashes: np.ndarray) -> np.ndarray:
    found = np.full(len(hashes), TEST, np.int8)
    if len(record):
        order = np.argsort(hashes)  # sorted, the search stays in the cache
        wanted = hashes[order] & ~np.uint64(1)
        offset = record.take(np.searchsorted(record, wanted), mode="clip") - wanted
        found[order] = np.select([offset == 0, offset == 1], [TRAIN, VALIDATION], TEST)
    return found
