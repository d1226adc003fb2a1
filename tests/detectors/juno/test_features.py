import warnings
from itertools import pairwise

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal
from scipy import stats

from recolab.detectors.juno import Juno
from recolab.detectors.juno.features import fitted, paper
from recolab.detectors.juno.geometry import built_in

LEVELS = [2, *range(5, 100, 5)]


def plain_reading(positions, charge, time):
    """The paper's definitions in NumPy and SciPy."""
    row = {"AccumCharge": charge.sum(), "nPMTs": len(charge)}
    for suffix, weights in ("cc", charge), ("cht", 1 / (time + 50)):
        x, y, z = weights @ positions / weights.sum()
        r, rho = np.sqrt(x**2 + y**2 + z**2), np.sqrt(x**2 + y**2)
        theta = np.arctan2(rho, z)
        centre = {"x": x, "y": y, "z": z, "R": r, "rho": rho, "theta": theta}
        centre |= {"phi": np.arctan2(y, x), "J": r**2 * np.sin(theta), "gamma_z": z / rho}
        centre |= {"gamma_x": x / np.sqrt(y**2 + z**2), "gamma_y": y / np.sqrt(x**2 + z**2)}
        row |= {f"{name}_{suffix}": value for name, value in centre.items()}
    for prefix, values in ("pe", charge), ("ht", time):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # SciPy warns of identical values, and gives NaN
            shape = {"skew": stats.skew(values), "kurtosis": stats.kurtosis(values)}
        shape |= {"mean": values.mean(), "std": values.std()}
        shape |= dict(zip([f"{n}p" for n in LEVELS], np.percentile(values, LEVELS), strict=True))
        row |= {f"{prefix}_{name}": value for name, value in shape.items()}
    return row | {f"ht_{b}_{a}p": row[f"ht_{b}p"] - row[f"ht_{a}p"] for a, b in pairwise(LEVELS)}


def assert_plain(detector, events, position_of):
    found = detector.extract(events).to_dicts()
    for event, row in zip(events.to_dicts(), found, strict=True):
        charge, time = (np.float32(event[name]).astype(float) for name in ("charge", "time"))
        expected = plain_reading(np.array([position_of[i] for i in event["pmt_id"]]), charge, time)
        assert len(expected) == 91
        for name, value in expected.items():
            assert row[name] == pytest.approx(value, rel=5e-6, abs=2e-6, nan_ok=True), name


def one_event(pmts, charge, time):
    ids = np.resize(pmts["pmt_id"], len(charge))
    lists = {"pmt_id": ids, "charge": np.float32(charge), "time": np.float32(time)}
    return pl.DataFrame({name: [pl.Series(values)] for name, values in lists.items()})


@pytest.fixture(scope="module")
def position_of(pmts):
    return {row[3]: row[:3] for row in pmts.rows()}


def test_simulated_events_equal_the_plain_reading(simulated):
    assert_plain(Juno(), simulated, built_in().positions)


def test_the_real_pmt_table_gives_the_plain_reading(simulated, reference):
    path = reference / "juno/pmt_positions.csv"
    positions = pl.read_csv(path).sort("pmt_id")["x_mm", "y_mm", "z_mm"].to_numpy() / 1000
    assert_plain(Juno(geometry=str(path)), simulated[:4].drop("pmt_layout"), positions)


RAMP = np.linspace(1, 2, 3000)
ODD_EVENTS = {
    "one hit": ([1.5], [200]),
    "two hits": ([1.5, 0.5], [200, 300]),
    "identical hits": ([1.1] * 700, [250.3] * 700),
    "huge charge": ([*RAMP, 1e12], [*(100 * RAMP), 150]),
    "huge time": ([*RAMP, 1], [*(100 * RAMP[::-1]), 1e20]),
    "negative and zero charges": ([*(RAMP - 1.3), 0, 0], [*(100 * RAMP), 5, 5]),
    "coarse digits": (RAMP.round(1), (100 * RAMP).round(-1)),
    "more hits than 16 bits count": (np.tile(RAMP, 25), np.repeat(100 * RAMP, 25)),
}


@pytest.mark.parametrize("case", ODD_EVENTS)
def test_odd_events_equal_the_plain_reading(case, pmts, geometry, position_of):
    assert_plain(Juno(geometry=geometry), one_event(pmts, *ODD_EVENTS[case]), position_of)


@settings(derandomize=True, deadline=None, max_examples=80, database=None)
@given(st.lists(st.floats(-(2.0**60), 2.0**60, width=32), min_size=1, max_size=90))
def test_percentiles_are_exact_for_any_values(pmts, geometry, values):
    row = Juno(geometry=geometry).extract(one_event(pmts, values, np.ones(len(values))))
    found = row.select(f"pe_{level}p" for level in LEVELS).to_numpy()[0]
    rounding = 1e-14 * np.abs(values).max() + 1e-44
    np.testing.assert_allclose(found, np.percentile(values, LEVELS), rtol=2e-7, atol=rounding)


@pytest.mark.parametrize("time", [[], [-3.0, 0.0]])
def test_an_event_without_valid_hits_keeps_its_row(time, pmts, geometry):
    detector = Juno(geometry=geometry, fitted=True)
    row = detector.extract(one_event(pmts, np.ones(len(time)), time)).to_numpy()
    assert row.shape == (1, 91 + len(fitted.NAMES))
    assert (row[0, :2] == 0).all()
    assert np.isnan(row[0, 2:]).all()


def test_features_do_not_depend_on_threads_or_neighbours(events, geometry, monkeypatch):
    detector, many = Juno(geometry=geometry, fitted=True), pl.concat([events] * 120)
    alone = pl.concat([detector.extract(events[i]) for i in range(5)] * 120)
    for threads in 1, 3:
        monkeypatch.setattr("recolab.runtime.threads.thread_count", lambda n=threads: n)
        assert_frame_equal(detector.extract(many), alone, check_exact=True)
        assert_frame_equal(detector.extract(many.rechunk()[3:]), alone[3:], check_exact=True)


def test_fitted_features_leave_the_papers_alone_and_ignore_truth(simulated):
    full = Juno(fitted=True).extract(simulated)
    assert_frame_equal(full.select(paper.NAMES), Juno().extract(simulated).select(paper.NAMES))
    blind = Juno(fitted=True).extract(simulated["pmt_id", "charge", "time", "pmt_layout"])
    assert_frame_equal(blind, full.select(Juno(fitted=True).measured))


def test_the_fit_finds_a_flash_in_another_detector(pmts, geometry):
    vertex, random = np.array([1.5, -2.0, 2.5]), np.random.default_rng(2)
    paths = np.linalg.norm(pmts[:, :3].to_numpy() - vertex, axis=1)
    time = 80 + paths * 1.6 / 0.299792458 + random.normal(0, 1, len(paths))
    time[::10] = random.uniform(1, 1000, 60)  # dark noise
    row = Juno(geometry=geometry, fitted=True).extract(one_event(pmts, 30 / paths**2, time))
    np.testing.assert_allclose(row["x_fit", "y_fit", "z_fit"].row(0), vertex, atol=0.06)
    assert row["t_fit"][0] == pytest.approx(80, abs=0.3)


@pytest.mark.parametrize("case", ODD_EVENTS)
def test_fitted_features_of_odd_events_are_finite(case, pmts, geometry):
    table = Juno(geometry=geometry, fitted=True).extract(one_event(pmts, *ODD_EVENTS[case]))
    assert np.isfinite(table.select(fitted.NAMES).to_numpy()).all()


def test_light_follows_the_true_count_more_closely_than_charge_does():
    detector = Juno(fitted=True).simulating(energies=[0.5], radius_range=(0, 10))
    table = detector.extract(pl.concat(detector.simulate(0, 300, seed=2)))
    light, charge = ((table[name] - table["true_pe"]).std() for name in ("light", "AccumCharge"))
    assert light < 0.65 * charge
