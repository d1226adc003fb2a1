"""A user's columns and units, turned into flat arrays in ns and p.e."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

import numpy as np
import polars as pl
from pydantic import Field

from recolab.runtime.errors import InputError, unknown
from recolab.runtime.settings import Settings

Column = Literal[
    "event_id", "pmt_id", "charge", "time", "edep", "ekin", "edep_x", "edep_y", "edep_z", "edep_r"
]
HIT_COLUMNS: tuple[Column, ...] = ("pmt_id", "charge", "time")
ENERGIES = ("edep", "ekin")
COORDINATES = ("edep_x", "edep_y", "edep_z")
LAYOUT = "pmt_layout"
"""The column in which the simulator notes the digest of its geometry."""

MAX_HITS = 10_000_000
EVENTS_PER_BATCH = 256
NS_PER = {"ps": 1e-3, "ns": 1.0, "us": 1e3, "s": 1e9}
MEV_PER = {"keV": 1e-3, "MeV": 1.0, "GeV": 1e3}
METRES_PER = {"mm": 1e-3, "cm": 1e-2, "m": 1.0}


class Units(Settings):
    """Those of the hit file. Features and truth come out in p.e., ns, MeV and metres."""

    charge_per_pe: float = Field(default=1.0, gt=0, allow_inf_nan=False)
    time: Literal["ps", "ns", "us", "s"] = "ns"
    energy: Literal["keV", "MeV", "GeV"] = "MeV"
    length: Literal["mm", "cm", "m"] = "m"


class Hits(NamedTuple):
    """Event i has the hits from `offsets[i]` to `offsets[i + 1]`."""

    offsets: np.ndarray
    pmt: np.ndarray
    charge: np.ndarray
    time: np.ndarray


def file_names(columns: dict[Column, str]) -> list[str]:
    """What a file calls the PMT ids, the charges and the times."""
    return [columns.get(name, name) for name in HIT_COLUMNS]


def check_names(columns: dict[Column, str], available: Sequence[str]) -> None:
    wanted = [*file_names(columns), *columns.values()]
    for name in wanted:
        if name not in available:
            raise unknown("column", name, available, "the hits (map other names in `columns`)")
    if len(set(wanted)) < len({*HIT_COLUMNS, *columns}):
        raise InputError("`columns` gives one of the file's columns two meanings.")


def standard_events(frame: pl.DataFrame, columns: dict[Column, str]) -> pl.DataFrame:
    """One row per event, under the standard names."""
    check_names(columns, frame.columns)
    shadowed = [name for name in columns if name not in columns.values()]
    frame = frame.drop(shadowed, strict=False).rename({v: k for k, v in columns.items()})
    if not any(frame.schema[name].is_nested() for name in HIT_COLUMNS):
        frame = _gathered(frame)
    for name in HIT_COLUMNS:
        if (lists := _as_lists(frame[name])).dtype != frame.schema[name]:
            frame = frame.with_columns(lists)
        if frame[name].has_nulls():
            raise InputError(f"Column {name!r} is null in {where(frame, frame[name].is_null())}.")
        if (unequal := frame[name].list.len() != frame["pmt_id"].list.len()).any():
            raise InputError(f"{name!r} and 'pmt_id' differ in length in {where(frame, unequal)}.")
    if (crowded := frame["pmt_id"].list.len() > MAX_HITS).any():
        raise InputError(f"There are more than {MAX_HITS:,} hits in {where(frame, crowded)}.")
    return frame


def _as_lists(column: pl.Series) -> pl.Series:
    kind = column.dtype
    if isinstance(kind, pl.List | pl.Array):
        if kind.inner.is_integer() or kind.inner.is_float():
            return column.cast(pl.List(kind.inner))
        if kind.inner.is_decimal() or kind.inner == pl.Null:
            return column.cast(pl.List(pl.Float64))
    raise InputError(f"Column {column.name!r} must hold a list of numbers per event, not {kind}.")


def _gathered(hits: pl.DataFrame) -> pl.DataFrame:
    """Events from a table with one hit per row. Of its other columns, only truth is kept."""
    if "event_id" not in hits.columns:
        raise unknown("column", "event_id", hits.columns, "a table with one hit per row")
    if hits["event_id"].has_nulls():
        raise InputError("Column 'event_id' is null for some hits.")
    truth = [c for c in (*ENERGIES, *COORDINATES, "edep_r", "true_pe", LAYOUT) if c in hits.columns]
    events = hits.group_by("event_id", maintain_order=True).agg(
        *HIT_COLUMNS, *(pl.col(name).unique() for name in truth)
    )
    for name in truth:
        if (mixed := events[name].list.len() > 1).any():
            raise InputError(f"{name!r} differs between the hits of {where(events, mixed)}.")
    return events.with_columns(pl.col(name).list.first() for name in truth)


def where(events: pl.DataFrame, which: pl.Series | int) -> str:
    """Name an event, or the first of those that a mask picks."""
    row = which if isinstance(which, int) else which.arg_true()[0]
    return f"event {events['event_id'][row]}" if "event_id" in events.columns else "an event"


def batches(events: pl.DataFrame, units: Units, time_offset: float) -> Iterator[Hits]:
    """Consecutive events' hits, not copied if they are float32 in ns and p.e. Null becomes NaN."""
    for batch in events.select(HIT_COLUMNS).to_arrow().to_batches(EVENTS_PER_BATCH):
        if not len(batch):
            continue
        offsets = batch["pmt_id"].offsets.to_numpy()
        pmt, charge, time = (lists.flatten().to_numpy(False) for lists in batch.columns)
        charge = _scaled(charge, 1 / units.charge_per_pe, 0.0)
        yield Hits(
            offsets - offsets[0], pmt, charge, _scaled(time, NS_PER[units.time], time_offset)
        )


def _scaled(values: np.ndarray, factor: float, offset: float) -> np.ndarray:
    if factor != 1 or offset:
        values = values.astype(np.float64) * factor + offset
    with np.errstate(over="ignore"):  # what float32 cannot hold is refused as infinite
        return values.astype(np.float32, copy=False)


def truth(events: pl.DataFrame, units: Units) -> pl.DataFrame:
    """Every column with one value per event, with energies in MeV and lengths in metres."""
    table = events.select(~pl.selectors.nested()).drop(LAYOUT, strict=False)
    factors = dict.fromkeys(ENERGIES, MEV_PER[units.energy])
    factors |= dict.fromkeys((*COORDINATES, "edep_r"), METRES_PER[units.length])
    for name in factors.keys() & table.columns:
        if not table.schema[name].is_numeric():
            raise InputError(f"Column {name!r} must hold numbers, not {table.schema[name]}.")
        if factors[name] != 1:
            table = table.with_columns(pl.col(name) * factors[name])
    if "edep_r" not in table.columns and set(COORDINATES) <= set(table.columns):
        squares = sum(pl.col(name).cast(pl.Float64) ** 2 for name in COORDINATES)
        table = table.with_columns(edep_r=squares**0.5)
    return table
