"""Bad events are refused with a message that names the cause."""

import math

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from recolab.detectors.gluex import GlueX
from recolab.runtime.errors import InputError


def each(name, change):
    return pl.col(name).cast(pl.List(pl.Float64)).list.eval(change(pl.element()))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (each("hit_energy", lambda e: e * 1000), "hit_energy holds 26.8.* to 20 GeV"),
        (each("hit_energy", lambda e: -e), "hit_energy holds -0.02"),
        (each("hit_time", lambda t: t * math.nan), "hit_time holds nan"),
        (each("hit_time", lambda t: t.shift()), "hit_time holds nan"),
        (each("hit_time", lambda t: t * 1000), "hit_time holds 20750 .* ns"),
        (each("track_pz", lambda p: p * 1000), "track_pz holds 100.4.*GeV"),
        (each("track_x", lambda x: x * math.inf), "track_x holds inf"),
        (pl.col("vertex_z") * 10, "vertex_z holds 520.5.* cm"),
        (pl.col("beam_energy") * 1000, "beam_energy holds 8456"),
        (each("hit_row", lambda row: row + 40), "name no block"),
        (each("hit_row", lambda row: row + 0.5), "name no block"),
        ([each(name, lambda i: i * 0 + 29) for name in ("hit_row", "hit_col")], "name no block"),
        (each("hit_row", lambda row: row * 0 + 40), "a block is hit twice"),
        (pl.col("hit_time").list.head(3), "event 0, hit_time and hit_row differ in length"),
        (pl.col("track_pdg").list.head(1), "track_pdg and track_px differ in length"),
        (pl.when(pl.col("event_id") != 2).then("hit_col"), "event 2, hit_col is null"),
        (pl.col("hit_energy").list.sum(), "hit_energy must hold a list"),
        (pl.col("hit_row").cast(pl.List(pl.String)), "hit_row must hold numbers"),
        (each("hit_primary", lambda index: index + 1), "hit_primary is not an index"),
        ([each(f"track_p{axis}", lambda p: p * 0) for axis in "xyz"], "are all zero"),
    ],
)
def test_bad_values(omega_events, change, message):
    with pytest.raises(InputError, match=message):
        GlueX().extract(omega_events[:5].with_columns(change))


def test_missing_columns(omega_events):
    with pytest.raises(InputError, match="No column 'track_time'"):
        GlueX().hit_columns(omega_events.drop("track_time").columns)
    without_beam = omega_events[:5].drop("beam_energy")
    assert "kinematic_fit_type" not in GlueX().extract(without_beam).columns
    with pytest.raises(InputError, match="No column 'beam_energy'"):
        GlueX(labels="kinematic_fit").hit_columns(without_beam.columns)


def test_any_numeric_type_and_order_of_hits(omega_events, omega_showers):
    events = omega_events[:200].with_columns(pl.col("^hit_.*$").list.reverse())
    events = events.with_columns(pl.col(pl.List(pl.UInt8)).cast(pl.List(pl.Float64)))
    assert_frame_equal(GlueX().extract(events), omega_showers.filter(pl.col("event_id") < 200))


def test_empty_lists_of_no_type(omega_events):
    empty = {name: pl.Series([[]]) for name in omega_events.columns if name.startswith("hit_")}
    assert GlueX().extract(omega_events[:1].with_columns(**empty)).is_empty()
