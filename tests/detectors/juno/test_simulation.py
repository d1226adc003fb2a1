import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from pydantic import ValidationError
from scipy import stats

from recolab.detectors.juno import Juno
from recolab.detectors.juno.geometry import built_in
from recolab.detectors.juno.simulation.deposit import ELECTRON_MASS, stopping_power
from recolab.detectors.juno.simulation.draws import poisson
from recolab.runtime.errors import InputError

CLEAR = {"absorption_length": 1000, "scattering_length": 1e6, "water_absorption_length": 1e9}


def simulate(count, seed=0, **simulation):
    return pl.concat(Juno(simulation=simulation).simulate(0, count, seed))


def mean_count(radius, count=40, **simulation):
    return simulate(count, energies=[4], radius_range=(radius, radius), **simulation)[
        "true_pe"
    ].mean()


def test_an_event_depends_on_its_seed_and_number_alone(simulated, monkeypatch):
    for threads in 1, 3:
        monkeypatch.setattr("recolab.runtime.threads.thread_count", lambda n=threads: n)
        assert_frame_equal(simulate(12, seed=1), simulated, check_exact=True)
    assert_frame_equal(pl.concat(Juno().simulate(7, 5, 1)), simulated[7:], check_exact=True)
    assert set(simulate(12, seed=2)["ekin"]).isdisjoint(simulated["ekin"])


def test_the_sample_is_flat_in_energy_and_fills_the_fiducial_volume():
    events = simulate(3000, light_yield=1)
    assert stats.kstest(events["ekin"] / 10, "uniform").pvalue > 0.001
    assert stats.kstest((events["edep_r"] / 17.2) ** 3, "uniform").pvalue > 0.001
    assert events["edep_r"].max() < 17.2
    lost = events["ekin"] + 2 * ELECTRON_MASS - events["edep"]
    assert lost.min() > -1e-9
    assert events.filter(lost > 1e-9)["edep_r"].min() > 15
    assert 0 < (lost > 1e-9).mean() < 0.03


@pytest.mark.parametrize("mean", [0.7, 20.0, 80.0])
def test_counts_are_poissonian(mean):
    stream = np.array([1], np.uint64)
    counts = np.array([poisson(stream, mean) for _ in range(60_000)])
    grid = np.arange(counts.max())
    assert np.abs((counts[:, None] <= grid).mean(0) - stats.poisson.cdf(grid, mean)).max() < 0.01


def test_a_minimum_ionising_electron_loses_about_2_mev_per_g_per_cm2():
    assert stopping_power(1 + 1.5 / ELECTRON_MASS) / 0.859 == pytest.approx(1.87, abs=0.08)


def test_from_the_centre_the_count_is_yield_times_coverage_times_transmission():
    ideal = CLEAR | {
        "birks_cm_per_mev": 0,
        "cherenkov_yield": 0,
        "decay_times": [1],
        "decay_weights": [1],
    }
    coverage = 17_612 * 0.254**2 / (4 * 19.434**2)
    for length in 1000, 20:
        found = mean_count(0, **ideal | {"absorption_length": length, "water_index": 1.496})
        expected = 3440 * 5.022 * coverage * np.exp(-17.7 / length)
        assert found == pytest.approx(expected, rel=0.008)


def test_total_reflection_traps_the_share_that_snells_law_gives():
    point_like = CLEAR | {"energies": [60], "light_yield": 100, "absorption_length": 300}
    counts = [
        simulate(60, radius_range=(17, 17), water_index=index, **point_like)
        .select((pl.col("true_pe") / pl.col("edep")).mean())
        .item()
        for index in (1.2, 1.496)
    ]
    trapped = np.sqrt(1 - (17.7 * 1.2 / 1.496 / 17) ** 2)
    assert counts[0] / counts[1] == pytest.approx(1 - trapped, abs=0.02)


def test_dark_noise_adds_its_rate_and_can_be_switched_off():
    def early_hits(**switch):
        events = simulate(40, energies=[1], radius_range=(0, 0), **switch)
        return (events["time"].explode() < 135).sum() / 40

    assert early_hits() == pytest.approx(17_612 * 25e-6 * 100, rel=0.08)
    assert early_hits(dark_noise=False) == 0


def test_time_spread_follows_the_pmt_type_and_can_be_switched_off():
    flash = CLEAR | {"decay_times": [0.01], "decay_weights": [1], "dark_noise": False}

    def widths(**switch):
        event = simulate(1, energies=[30], radius_range=(0, 0), light_yield=100, **flash, **switch)
        time, is_hamamatsu = (
            event["time"][0].to_numpy(),
            built_in().is_hamamatsu[event["pmt_id"][0]],
        )
        return [stats.iqr(time[kind], scale="normal") for kind in (is_hamamatsu, ~is_hamamatsu)]

    assert widths() == pytest.approx([1.3, 7.0], rel=0.15)
    assert max(widths(time_spread=False)) < 0.7


def test_the_window_follows_the_trigger_and_not_the_start_of_the_event():
    def rise(radius):
        events = simulate(20, energies=[4], radius_range=(radius, radius), dark_noise=False)
        return events["time"].list.sort().list.get(199).mean()

    assert abs(rise(0) - rise(16)) < 10  # the light itself comes about 80 ns later from the centre
    assert simulate(3, light_yield=5)["pmt_id"].list.len().to_list() == [0, 0, 0]


def test_another_sphere_with_dead_channels_can_be_simulated(pmts, geometry):
    dead = pmts["pmt_id"][:50].to_list()
    detector = Juno(
        geometry=geometry,
        dead_channels=dead,
        fiducial_radius=4,
        simulation={"scintillator_radius": 5, "trigger_pmts": 30},
    )
    events = pl.concat(detector.simulate(0, 30, 0))
    assert set(events["pmt_id"].explode()) == set(pmts["pmt_id"]) - set(dead)
    table = detector.extract(events)
    assert table["edep_r"].max() < 4
    assert np.corrcoef(table["z_cc"], table["edep_z"])[0, 1] > 0.95
    with pytest.raises(InputError, match="scintillator_radius"):
        next(Juno(geometry=geometry).simulate(0, 1, 0))


@pytest.mark.parametrize(
    "bad",
    [{"energies": [500]}, {"radius_range": (0, 18)}, {"decay_times": [1]}, {"window": (9, 5)}],
)
def test_impossible_settings_are_refused(bad):
    with pytest.raises(ValidationError):
        Juno(simulation=bad)


def test_the_simulation_agrees_with_the_official_monte_carlo(reference):
    charge = pl.read_csv(reference / "juno/charge_per_mev_by_radius.csv")
    for radius in 6, 15, 17:
        events = simulate(150, radius_range=(radius, radius), dark_noise=False)
        official = np.interp(radius, charge["r_m"], charge["mean_pe_per_mev"])
        assert (events["charge"].list.sum() / events["edep"]).mean() == pytest.approx(
            official, rel=0.03
        )

    profile = pl.read_csv(reference / "juno/hit_time_profile_r16m.csv").filter(series="e+ Real")
    time = simulate(60, energies=[4], radius_range=(16, 16))["time"].explode()
    fired, shares = profile["mean_pmts"].cum_sum(), np.arange(1, 9) / 10
    assert len(time) / 60 == pytest.approx(fired[-1], rel=0.05)
    deciles = np.interp(shares * fired[-1], fired, profile["t_lo_ns"] + 20)
    np.testing.assert_allclose(np.quantile(time, shares), deciles, atol=20)
