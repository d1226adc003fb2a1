import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from recolab.data.production import feature_table
from recolab.detectors.juno import Juno
from recolab.io.writers import write_table
from recolab.runtime.errors import InputError

HITS = ["pmt_id", "charge", "time"]


def with_first_hit(events, name, value, dtype=pl.Float64):
    """Change one hit of event 12."""
    lists = events[name].to_list()
    lists[2][0] = value
    return events.with_columns(pl.Series(name, lists, pl.List(dtype), strict=False))


def without_first_hit(events):
    skipped = (pl.col("event_id") == 12).cast(pl.Int64)
    return events.with_columns(pl.col(HITS).list.slice(skipped))


def test_other_names_units_and_time_origin_give_the_same_table(events, geometry):
    theirs = events.select(
        run="event_id",
        channel="pmt_id",
        adc=pl.col("charge") * 400,
        t=(pl.col("time") - 500) / 1000,
        charge=pl.lit(-1),  # a column of theirs that only shares our name
        energy=pl.col("edep") * 1000,
        **{name: pl.col(name) * 100 for name in ("edep_x", "edep_y", "edep_z")},
    )
    detector = Juno(
        geometry=geometry,
        columns={"event_id": "run", "pmt_id": "channel", "charge": "adc", "time": "t"}
        | {"edep": "energy"},
        units={"charge_per_pe": 400, "time": "us", "energy": "keV", "length": "cm"},
        time_offset=500,
    )
    table = detector.extract(theirs)
    assert_frame_equal(table, Juno(geometry=geometry).extract(events))
    assert table["edep_r"].to_list() == [5.0] * 5


def test_one_hit_per_row_gives_the_same_table_from_a_file(events, geometry, tmp_path, monkeypatch):
    monkeypatch.setenv("RECOLAB_CACHE", str(tmp_path))
    monkeypatch.setattr("recolab.io.source.VALUES_PER_CHUNK", 800)
    events.explode(HITS).write_parquet(tmp_path / "rows.parquet")
    detector = Juno(geometry=geometry)
    assert_frame_equal(feature_table(detector, tmp_path / "rows.parquet"), detector.extract(events))


def test_simulated_hits_keep_their_layout_through_root(simulated, tmp_path, monkeypatch):
    monkeypatch.setenv("RECOLAB_CACHE", str(tmp_path))
    write_table([simulated], tmp_path / "hits.root", {})
    found = feature_table(Juno(), tmp_path / "hits.root")
    expected = Juno().extract(simulated)
    assert_frame_equal(found.select(expected.columns), expected)


@pytest.mark.parametrize("dtype", [pl.UInt16, pl.Int32, pl.UInt64, pl.Float32])
def test_ids_may_have_any_numeric_type(dtype, events, geometry):
    detector = Juno(geometry=geometry)
    cast = events.cast({"pmt_id": pl.List(dtype)})
    assert_frame_equal(detector.extract(cast), detector.extract(events))


@pytest.mark.parametrize("factor", [-1, 10**10])
def test_ids_may_be_negative_or_huge(factor, events, pmts, geometry, tmp_path):
    pmts.with_columns(pl.col("pmt_id") * factor).write_csv(tmp_path / "wide.csv")
    wide = Juno(geometry=str(tmp_path / "wide.csv"))
    found = wide.extract(events.with_columns(pl.col("pmt_id") * factor))
    assert_frame_equal(found, Juno(geometry=geometry).extract(events))
    with pytest.raises(InputError, match="Unknown PMT id"):
        wide.extract(events)


def test_a_rare_early_hit_is_dropped(events, geometry):
    detector = Juno(geometry=geometry, fitted=True)
    found = detector.extract(with_first_hit(events, "time", 0.0))
    assert_frame_equal(found, detector.extract(without_first_hit(events)))


def test_dead_channels_are_as_if_they_had_not_fired(events, pmts, geometry):
    dead = pmts["pmt_id"][:200].to_list()
    live = events.explode(HITS).filter(~pl.col("pmt_id").is_in(dead))
    found = Juno(geometry=geometry, dead_channels=dead).extract(events)
    assert_frame_equal(found, Juno(geometry=geometry).extract(live))


def test_the_weight_offset_moves_the_time_centre(events, geometry):
    table = Juno(geometry=geometry, weight_offset=1e9).extract(
        events.with_columns(charge=pl.col("charge") * 0 + 1)
    )
    np.testing.assert_allclose(table["x_cht"], table["x_cc"], atol=1e-5)


def test_no_events_give_the_same_columns(events, geometry):
    detector = Juno(geometry=geometry)
    assert detector.extract(events.clear()).schema == detector.extract(events).schema


BAD_HITS = {
    "Unknown PMT id 101 in event 12": lambda e: with_first_hit(e, "pmt_id", 101, pl.Int32),
    "Unknown PMT id -4 in event 12": lambda e: with_first_hit(e, "pmt_id", -4, pl.Int32),
    "Unknown PMT id 4294967396 ": lambda e: with_first_hit(e, "pmt_id", 2**32 + 100, pl.Int64),
    "Unknown PMT id 100.5 ": lambda e: with_first_hit(e, "pmt_id", 100.5),
    "'pmt_id' has a null": lambda e: with_first_hit(e, "pmt_id", None, pl.Int32),
    "'charge' has a null, NaN": lambda e: with_first_hit(e, "charge", np.nan),
    "'time' has a null.* event 12": lambda e: with_first_hit(e, "time", None),
    "'time' has .*infinite": lambda e: with_first_hit(e, "time", np.inf),
    "'time' and 'pmt_id' differ": lambda e: e.with_columns(pl.col("time").list.head(140)),
    "'time' is null in event 11": lambda e: e.with_columns(
        pl.when(pl.col("event_id") != 11).then("time")
    ),
    "No column 'charge'": lambda e: e.drop("charge"),
    "'charge' must hold a list": lambda e: e.with_columns(charge=1.0),
    "No column 'event_id'": lambda e: e.explode(HITS).drop("event_id"),
    "'edep' differs between": lambda e: e.explode(HITS).with_columns(edep="time"),
    "Set time_offset": lambda e: e.with_columns(pl.col("time") - 120),
    "Set units.time": lambda e: e.with_columns(pl.col("time") / 1000),
    "Set units.charge_per_pe": lambda e: e.with_columns(pl.col("charge") * 400),
    "Set units.length": lambda e: e.with_columns(pl.col("edep_x") * 1000),
    "Set units.energy": lambda e: e.with_columns(pl.col("edep") * 1000),
}


@pytest.mark.parametrize("message", BAD_HITS)
def test_bad_hits_are_refused_with_the_cause(message, events, geometry):
    with pytest.raises(InputError, match=message):
        Juno(geometry=geometry).extract(BAD_HITS[message](events))


def test_the_unit_check_can_be_switched_off(events, geometry):
    bright = events.with_columns(pl.col("charge") * 400)
    assert Juno(geometry=geometry, check_units=False).extract(bright)["pe_mean"].min() > 400


def test_the_built_in_layout_serves_simulated_hits_only(simulated, geometry):
    with pytest.raises(InputError, match="--geometry"):
        Juno().extract(simulated.drop("pmt_layout"))
    with pytest.raises(InputError, match="another geometry"):
        Juno(geometry=geometry).extract(simulated)


def test_finished_features_are_told_from_hits(simulated):
    finished = Juno().extract(simulated).columns
    assert Juno().hit_columns(finished) == []
    with pytest.raises(InputError, match="fitted=true"):
        Juno(fitted=True).check_table(finished, "a.parquet")
    with pytest.raises(InputError, match="No column 'pmt_id'"):
        Juno().hit_columns(["channel", "q", "t"])
