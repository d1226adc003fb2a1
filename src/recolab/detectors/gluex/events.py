"""From an event table to checked flat arrays, which the kernels can index blindly."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from recolab.data.formulas.lists import regrouped
from recolab.detectors.gluex.geometry import GRID, block_centre, is_block
from recolab.detectors.gluex.jagged import offsets_of, owners
from recolab.runtime.errors import InputError, unknown

HIT_COLUMNS = ("hit_row", "hit_col", "hit_energy", "hit_time")
TRACK_COLUMNS = ("track_px", "track_py", "track_pz", "track_x", "track_y", "track_time")
BARREL_COLUMNS = ("barrel_px", "barrel_py", "barrel_pz")
PRIMARY_COLUMNS = ("mc_px", "mc_py", "mc_pz", "mc_pdg")

SHOWER_COLUMNS = ("event_id", "vertex_z", *HIT_COLUMNS, *TRACK_COLUMNS)
FIT_COLUMNS = ("beam_energy", "track_pdg", *BARREL_COLUMNS)
TRUTH_COLUMNS = ("hit_primary", *PRIMARY_COLUMNS)
ACCIDENTAL = -1  # in hit_primary

MAY_BE_MISSING = ("track_x", "track_y", "track_time")
# Wide enough for any measurement at a 12 GeV machine, narrow enough to catch MeV, mm and ps.
LIMITS = {
    "vertex_z": (-100, 300, "cm"),
    "beam_energy": (0, 100, "GeV"),
    "hit_energy": (0, 20, "GeV"),
    "hit_time": (-2000, 2000, "ns"),
    "track_time": (-2000, 2000, "ns"),
    **dict.fromkeys(("track_x", "track_y"), (-500, 500, "cm")),
    **dict.fromkeys(TRACK_COLUMNS[:3] + BARREL_COLUMNS + PRIMARY_COLUMNS[:3], (-100, 100, "GeV")),
}


class Hits(NamedTuple):
    offsets: np.ndarray
    row: np.ndarray
    column: np.ndarray
    x: np.ndarray
    y: np.ndarray
    energy: np.ndarray
    time: np.ndarray


class Tracks(NamedTuple):
    """Momentum at the vertex; place and time at the face, NaN if the track does not get there."""

    offsets: np.ndarray
    momentum: np.ndarray
    x: np.ndarray
    y: np.ndarray
    time: np.ndarray


def without_dark_blocks(events: pl.DataFrame) -> pl.DataFrame:
    """A hit of no energy is none, so that one formula can switch blocks off."""
    names = [name for name in (*HIT_COLUMNS, "hit_primary") if name in events]
    _, (energy,) = read_lists(events, ["hit_energy"])
    if energy.all():
        return events
    offsets, lists = read_lists(events, names)
    is_lit = energy > 0
    counts = np.bincount(owners(offsets)[is_lit], minlength=len(events))
    lit = (pl.Series(name, values[is_lit]) for name, values in zip(names, lists, strict=True))
    return events.with_columns(regrouped(values, counts).alias(values.name) for values in lit)


def read_hits(events: pl.DataFrame) -> Hits:
    offsets, (row, column, energy, time) = read_lists(events, HIT_COLUMNS)
    event = owners(offsets)
    absent = ~is_block(row, column) | (row != np.rint(row)) | (column != np.rint(column))
    refuse(events, event[absent], f"hit_row and hit_col name no block of the {GRID} × {GRID} grid")
    row, column = row.astype(np.int64), column.astype(np.int64)
    blocks = np.sort((event * GRID + row) * GRID + column, kind="stable")
    refuse(events, blocks[1:][np.diff(blocks) == 0] // GRID**2, "a block is hit twice")
    return Hits(offsets, row, column, block_centre(column), block_centre(row), energy, time)


def read_tracks(events: pl.DataFrame) -> Tracks:
    offsets, momentum, (x, y, time) = read_particles(events, TRACK_COLUMNS)
    return Tracks(offsets, momentum, np.where(np.isnan(y + time), np.nan, x), y, time)


def read_particles(
    events: pl.DataFrame, names: Sequence[str]
) -> tuple[np.ndarray, np.ndarray, list[np.ndarray]]:
    """Offsets, the first three columns as momenta of shape (particles, 3), and the others."""
    offsets, (px, py, pz, *others) = read_lists(events, names)
    at_rest = (px == 0) & (py == 0) & (pz == 0)
    refuse(events, owners(offsets)[at_rest], f"{', '.join(names[:3])} are all zero")
    return offsets, np.column_stack([px, py, pz]), others


def read_lists(events: pl.DataFrame, names: Sequence[str]) -> tuple[np.ndarray, list[np.ndarray]]:
    """The shared offsets and the flat values of list columns that belong together."""
    lists = [_lists(events, name) for name in names]
    counts = [column.list.len().to_numpy() for column in lists]
    for name, count in zip(names, counts, strict=True):
        refuse(
            events, np.flatnonzero(count != counts[0]), f"{name} and {names[0]} differ in length"
        )
    offsets = offsets_of(counts[0])
    flat = (column.explode(empty_as_null=False) for column in lists)
    return offsets, [_checked(events, values, offsets) for values in flat]


def read_numbers(events: pl.DataFrame, name: str) -> np.ndarray:
    """A column with one value for each event."""
    return _checked(events, _column(events, name), np.arange(len(events) + 1))


def refuse(events: pl.DataFrame, faulty_rows: np.ndarray, fault: str) -> None:
    if len(faulty_rows):
        raise InputError(f"In event {_column(events, 'event_id')[int(faulty_rows[0])]}, {fault}.")


def _column(events: pl.DataFrame, name: str) -> pl.Series:
    if name not in events.columns:
        raise unknown("column", name, events.columns, "the events")
    return events[name]


def _lists(events: pl.DataFrame, name: str) -> pl.Series:
    column = _column(events, name)
    if not isinstance(column.dtype, pl.List | pl.Array):
        raise InputError(f"{name} must hold a list for each event, not {column.dtype}.")
    refuse(events, column.is_null().arg_true().to_numpy(), f"{name} is null, not a list")
    return column.arr.to_list() if isinstance(column.dtype, pl.Array) else column


def _checked(events: pl.DataFrame, column: pl.Series, offsets: np.ndarray) -> np.ndarray:
    name = column.name
    if not (column.dtype.is_numeric() or column.dtype == pl.Null):
        raise InputError(f"{name} must hold numbers, not {column.dtype}.")
    values = column.cast(pl.Float64).to_numpy(writable=True)
    low, high, unit = LIMITS.get(name, (-(2**31), 2**31, ""))
    faulty = (values < low) | (values > high)
    if name not in MAY_BE_MISSING:
        faulty |= np.isnan(values)
    if faulty.any():
        first = faulty.argmax()
        wanted = f"from {low:g} to {high:g} {unit}" if unit else "a whole number"
        event = owners(offsets)[[first]]
        refuse(events, event, f"{name} holds {values[first]:g} but must be {wanted}")
    return values
