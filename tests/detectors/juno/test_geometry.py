import numpy as np
import polars as pl
import pytest
from scipy.spatial import KDTree

from recolab.detectors.juno import Juno
from recolab.detectors.juno.geometry import built_in, read_geometry
from recolab.runtime.errors import InputError


def test_the_built_in_layout_has_junos_size_and_is_sparser_at_the_bottom():
    layout = built_in()
    z = layout.positions[:, 2]
    assert len(z) == 17_612
    np.testing.assert_allclose(layout.radii, 19.434, atol=1e-3)
    assert layout.is_hamamatsu.mean() == pytest.approx(0.28, abs=0.002)
    assert (z < -15).sum() < 0.95 * (z > 15).sum()
    assert KDTree(layout.positions).query(layout.positions, 2)[0][:, 1].min() > 0.45


def test_the_digest_follows_the_positions_and_not_the_file(pmts, geometry, tmp_path):
    path = tmp_path / "pmts.csv"
    in_mm = {f"{axis}_mm": pl.col(f"{axis}_m") * 1000 for axis in "xyz"}
    pmts.reverse().select("pmt_id", **in_mm).write_csv(path)
    assert read_geometry(path).digest == Juno(geometry=geometry).geometry_digest()
    pmts.with_columns(pl.col("z_m") + 0.001).write_csv(path)
    assert read_geometry(path).digest != Juno(geometry=geometry).geometry_digest()


BAD_TABLES = {
    "No column 'z_m'": lambda t: t.drop("z_m"),
    "is twice": lambda t: pl.concat([t, t[:1]]),
    "really in m": lambda t: t.with_columns(pl.col("x_m", "y_m", "z_m") * 1000),
    "'y_m' .* a number in every row": lambda t: t.with_columns(pl.col("y_m").shift()),
    "whole numbers": lambda t: t.with_columns(pl.col("pmt_id") + 0.5),
    "no PMT": lambda t: t.clear(),
}


@pytest.mark.parametrize("message", BAD_TABLES)
def test_a_bad_table_is_refused_with_the_cause(message, pmts, tmp_path):
    BAD_TABLES[message](pmts).write_parquet(tmp_path / "pmts.parquet")
    with pytest.raises(InputError, match=message):
        read_geometry(tmp_path / "pmts.parquet")


def test_a_missing_file_and_an_unknown_dead_channel_are_named(events, geometry, tmp_path):
    with pytest.raises(InputError, match=r"none\.csv"):
        read_geometry(tmp_path / "none.csv")
    with pytest.raises(InputError, match="unknown PMT id 7"):
        Juno(geometry=geometry, dead_channels=[7]).extract(events)
