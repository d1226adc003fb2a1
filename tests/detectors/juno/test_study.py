import numpy as np
import polars as pl
import pytest

from recolab.detectors.juno import Juno
from recolab.detectors.juno.study.display import event_display
from recolab.detectors.juno.study.response import response_report
from recolab.detectors.juno.study.scores import floor_report, shell_table

PE_PER_MEV = 1600


def toy(count, seed, energies=None):
    """Poisson counts under a known non-uniformity, and a model that is worse beyond 16 m."""
    random = np.random.default_rng(seed)
    edep = np.resize(energies, count) if energies else random.uniform(1, 11, count)
    radius, cosine = 17.2 * random.random(count) ** (1 / 3), random.uniform(-1, 1, count)
    response = 1 + 0.1 * ((radius / 17.2) ** 3 - 0.5) + 0.003 * radius * cosine
    stochastic = np.where(radius > 16, 0.04, 0.03)
    return pl.DataFrame(
        {
            "edep": edep,
            "edep_r": radius,
            "edep_z": radius * cosine,
            "true_pe": random.poisson(PE_PER_MEV * edep * response),
            "prediction": edep + stochastic * np.sqrt(edep) * random.normal(size=count),
        }
    )


@pytest.fixture(scope="module")
def tables():
    return {"train": toy(20_000, 0), "test": toy(60_000, 1, [1.5, 2, 3, 5, 7, 9])}


def test_the_floor_of_poisson_counts_is_one_over_their_root(tables):
    floor = floor_report(**tables).metrics["floor_a_tilde"]
    assert floor == pytest.approx(100 / np.sqrt(PE_PER_MEV), abs=0.05)
    assert not floor_report(tables["train"].drop("true_pe"), tables["test"]).metrics


def test_shells_have_equal_volumes_and_their_own_resolution(tables):
    shells = shell_table(**tables, radius=17.2)
    np.testing.assert_allclose(shells["events"], 6000, rtol=0.05)
    np.testing.assert_allclose(shells["a_tilde"][:8], 3, atol=0.2)
    np.testing.assert_allclose(shells["a_tilde"][8:], 4, atol=0.25)


def test_charge_per_mev_is_profiled_against_the_cube_of_the_radius(tables):
    table = tables["train"].with_columns(AccumCharge=pl.col("edep") * (900 + pl.col("edep_r") ** 3))
    profile = response_report(table).tables["charge_per_mev"]
    np.testing.assert_allclose(profile["pe_per_mev"], 900 + profile["r3_m3"])


def test_the_display_puts_each_hit_where_its_pmt_is(events, pmts, geometry):
    dots = event_display(Juno(geometry=geometry), events, row=1).axes[1].collections[0]
    hits = events[1].explode("pmt_id", "time").join(pmts, "pmt_id", maintain_order="left")
    np.testing.assert_allclose(dots.get_offsets()[:, 1], hits["z_m"] / 6, atol=1e-4)
    np.testing.assert_allclose(dots.get_array(), hits["time"], rtol=1e-6)


def test_a_study_makes_what_the_files_allow(tables, events, geometry, tmp_path, monkeypatch):
    monkeypatch.setenv("RECOLAB_CACHE", str(tmp_path))
    assert set(Juno(events=120, test_events=0).study(None, tables).figures) == {
        *("charge_per_mev", "centres", "distributions", "event_display"),
        *("floor", "a_tilde_by_shell"),
    }
    events.drop("edep_x").write_parquet(tmp_path / "hits.parquet")
    own = Juno(path=str(tmp_path / "hits.parquet"), geometry=geometry)
    bare = {split: table["edep", "prediction"] for split, table in tables.items()}
    assert set(own.study(None, bare).figures) == {"event_display"}
