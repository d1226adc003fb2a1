"""A model's record of the rows that it learnt from, which tells them in any file.

Many files count events from 0, so a row is told by its inputs. Where those are equal by chance, or
were rounded in a copy, it is told by its place, which is its event id or else its row number,
together with a sum of its inputs that need only be close.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import polars as pl

from recolab.data.repeats import equal_pairs_by_chance, input_keys, is_beyond_chance
from recolab.data.splits import TEST, TRAIN, VALIDATION, mix, uniform

COARSE = 1e-3
SAMPLE_ROWS = 4000
SUMMED_INPUTS = 8
# A mark has 40 bits of place, 22 of the sum, one for "only its place tells it", one for the split.
PLACE = ~np.uint64(2**24 - 1)
STEPS_PER_SPREAD, TOLERANCE = 2**14, 4 * 32
IS_VALIDATION, IS_AMBIGUOUS = np.uint64(1), np.uint64(2)


@dataclass(frozen=True)
class Seen:
    """Sorted hashes and marks. A new row's inputs match a hash by `chance`.

    Deployed folds have `by_fold`, a hash of each row's inputs with its fold.
    """

    by_inputs: np.ndarray
    by_place: np.ndarray
    chance: np.ndarray
    factors: np.ndarray
    by_fold: np.ndarray = field(default_factory=lambda: np.zeros(0, np.uint64))

    def with_folds(self, keys: np.ndarray, folds: np.ndarray) -> Seen:
        return replace(self, by_place=self.by_place[:0], by_fold=np.sort(mix(folds, keys)))

    def splits_in_other_folds(self, inputs: np.ndarray, folds: np.ndarray) -> np.ndarray:
        """Only a row that has changed its fold, as with a new event number, counts as seen."""
        found = np.where(folds < 0, TEST, self._by_inputs(keys := input_keys(inputs)))
        rows = np.flatnonzero(found != TEST)
        found[rows[_nearest(self.by_fold, mix(folds[rows], keys[rows]), 0, 0)[1]]] = TEST
        return found

    def splits(self, inputs: np.ndarray, places: np.ndarray) -> np.ndarray:
        """TRAIN or VALIDATION for each of a file's rows that was seen, and TEST for the others."""
        found = self._by_inputs(input_keys(inputs))
        rows = np.flatnonzero(found == TEST)
        sample = rows[:: 1 + len(rows) // SAMPLE_ROWS]
        is_placed = self._knows_places(_marks(inputs[sample], places[sample], self.factors))
        if len(rows) < len(found) or is_placed:
            marks = _marks(inputs, places, self.factors)[rows]
            entries, is_near = _nearest(self.by_place, marks, TOLERANCE, TOLERANCE)
            found[rows] = _split_of(entries, is_near & ((entries & IS_AMBIGUOUS > 0) | is_placed))
        return found

    def _by_inputs(self, keys: np.ndarray) -> np.ndarray:
        hashes, found = mix(keys, 0) & ~IS_VALIDATION, np.full(len(keys), TEST, np.int8)
        rows = np.flatnonzero(self._sieve[hashes >> self._sieve_shift])
        found[rows] = _split_of(*_nearest(self.by_inputs, hashes[rows], 0, 1))
        if not is_beyond_chance(int((found != TEST).sum()), float(self.chance) * len(found)):
            found[:] = TEST
        return found

    @cached_property
    def _sieve_shift(self) -> np.uint64:
        return np.uint64(61 - len(self.by_inputs).bit_length())

    @cached_property
    def _sieve(self) -> np.ndarray:
        """Which leading bits occur. It spares most new rows the search."""
        sieve = np.zeros(2 ** (64 - int(self._sieve_shift)), bool)
        sieve[self.by_inputs >> self._sieve_shift] = True
        return sieve

    def _knows_places(self, marks: np.ndarray) -> bool:
        """Whether more rows match than would with their inputs shuffled."""
        shuffled = marks & PLACE | np.random.default_rng(0).permutation(marks) & ~PLACE
        found, control = (
            _nearest(self.by_place, m, TOLERANCE, TOLERANCE)[1].sum() for m in (marks, shuffled)
        )
        return bool(found > control + 5 * np.sqrt(control + 1))


def record_rows(
    inputs: np.ndarray, keys: np.ndarray, places: np.ndarray, events: np.ndarray, split: np.ndarray
) -> Seen:
    rows = pl.DataFrame({"key": keys, "event": events}).with_row_index().filter(split != TEST)
    distinct, twins, known = rows, 0, rows["index"].to_numpy()
    if rows["key"].n_unique() == len(rows):
        rows = rows.with_columns(events=1)
    else:
        rows = rows.with_columns(events=pl.col("event").n_unique().over("key"))
        distinct = rows.unique("key", keep="first", maintain_order=True)
        twins = int((distinct["events"] == 2).sum())
    # Good and Turing: a new row matches a single one as often as an old one matches its only twin.
    pairs = equal_pairs_by_chance(inputs, distinct["index"].to_numpy(), len(distinct))
    chance = 2 * max(twins, pairs) / len(rows)
    is_ambiguous = (rows["events"] > 1).to_numpy() | (chance > COARSE)
    bits = IS_VALIDATION * (split[known] == VALIDATION)
    factors = _factors(inputs[known[:: 1 + len(known) // SAMPLE_ROWS]])
    hashes = mix(keys[known], 0) & ~IS_VALIDATION | bits
    marks = _marks(inputs, places, factors)[known] | IS_AMBIGUOUS * is_ambiguous | bits
    return Seen(np.sort(hashes[~is_ambiguous]), np.sort(marks), np.array(chance), factors)


def _factors(sample: np.ndarray) -> np.ndarray:
    """They give the first few inputs that vary a like share in the sum, and the others none."""
    values = np.nan_to_num(sample).astype(np.float64)
    spreads = np.abs(values - np.median(values, axis=0)).mean(axis=0)
    chosen = np.flatnonzero(spreads)[:SUMMED_INPUTS]
    factors = np.zeros(len(spreads))
    factors[chosen] = (0.5 + uniform(chosen, "sum")) * STEPS_PER_SPREAD / spreads[chosen]
    return factors / np.sqrt(max(1, len(chosen)))


def _marks(inputs: np.ndarray, places: np.ndarray, factors: np.ndarray) -> np.ndarray:
    total = np.zeros(len(inputs))
    for position in np.flatnonzero(factors):
        total += factors[position] * np.nan_to_num(inputs[:, position])
    return mix(places, 0) & PLACE | (4 * (np.floor(total + 2**21) % 2**22)).astype(np.uint64)


def _nearest(
    record: np.ndarray, wanted: np.ndarray, below: int, above: int
) -> tuple[np.ndarray, np.ndarray]:
    """For each wanted number an entry of the record, and whether it lies that near."""
    entries, lowest = np.zeros_like(wanted), wanted - np.uint64(below)
    if not len(record):
        return entries, np.zeros(len(wanted), bool)
    order = np.argsort(lowest)  # sorted, the search stays in the cache
    entries[order] = record.take(np.searchsorted(record, lowest[order]), mode="clip")
    return entries, entries - lowest <= below + above


def _split_of(entries: np.ndarray, is_found: np.ndarray) -> np.ndarray:
    return np.where(is_found, np.where(entries & IS_VALIDATION, VALIDATION, TRAIN), TEST).astype(
        np.int8
    )
