import math
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest

from recolab.detectors.gluex import GlueX
from recolab.detectors.gluex.study.labels import two_samples
from recolab.detectors.gluex.study.peak import fit_peak
from recolab.detectors.gluex.study.pi0 import pair_masses, pi0_study


class Compactness:
    """A classifier that needs no training."""

    working_point = 0.5

    def __init__(self, sources=("sumUSh",)):
        self.card = SimpleNamespace(sources=sources)

    def predict(self, showers):
        return np.exp(-showers["sumUSh"].to_numpy() / 8)


@pytest.fixture
def run_study(omega_showers, tmp_path):
    def run(model, showers=omega_showers):
        showers.write_parquet(path := tmp_path / "showers.parquet")
        rows = showers.filter(pl.col("truth_type") != 1)
        rows = rows.with_columns(prediction=model.predict(rows))
        tables = {"train": rows[:4000], "val": rows[4000:8000], "test": rows[8000:]}
        return GlueX(path=str(path)).study(model, tables)

    return run


def test_peaks_sit_within_one_percent_and_the_samples_agree(run_study):
    report = run_study(Compactness())
    metrics = report.metrics
    assert metrics["pi0/mass"] == pytest.approx(0.134977, rel=0.01)
    assert metrics["omega_mass"] == pytest.approx(0.78266, rel=0.01)
    assert metrics["pi0/plateau_from"] <= metrics["pi0/best_cut"] <= metrics["pi0/plateau_to"]
    for name in "efficiency_difference", "background_difference":
        assert abs(metrics[name]) < 3 * metrics[f"{name}_error"] < 0.04
    assert metrics["type_0_purity"] > 0.99
    assert set(report.figures) == {"pi0/cuts", "three_pion_mass", "two_samples", "showers"}


def test_an_input_that_the_other_samples_lack_skips_their_studies(run_study, omega_showers, capsys):
    showers = omega_showers.drop("kinematic_fit_type", "fit_confidence")
    report = run_study(Compactness(["sumUSh", "own_variable"]), showers)
    assert not report.metrics
    assert "lacks 'own_variable'" in capsys.readouterr().err


def test_peak_fit_finds_what_was_put_in():
    random = np.random.default_rng(1)
    masses = np.r_[random.normal(0.131, 0.007, 5000), random.triangular(0.085, 0.085, 0.185, 8000)]
    peak = fit_peak(masses, 0.085, 0.185)
    assert peak.signal == pytest.approx(5000, abs=3 * peak.signal_error)
    assert (peak.mass, peak.width) == pytest.approx((0.131, 0.007), abs=0.0005)
    assert peak.background_between(0.085, 0.135) == pytest.approx(6000, rel=0.05)
    assert fit_peak(masses[:50], 0.085, 0.185) is None


def pairs_with(masses, quality):
    """Two showers of 1 GeV for each mass."""
    x = np.outer(560 * np.tan(np.arcsin(masses / 2)), [-1, 1]).ravel()
    columns = {"x": x, "y": 0.0, "z": 625.0, "vertex_z": 65.0, "energy": 1.0}
    quality = np.column_stack([quality, np.ones(len(masses))]).ravel()
    return pl.DataFrame({"event_id": np.arange(len(x)) // 2, "quality": quality, **columns})


def test_pi0_study_on_known_efficiencies():
    random = np.random.default_rng(2)
    masses = np.r_[random.normal(0.135, 0.007, 20_000), random.uniform(0.08, 0.19, 60_000)]
    quality = np.r_[random.random(20_000) ** (1 / 3), random.random(60_000)]
    showers = pairs_with(masses, quality)
    np.testing.assert_allclose(pair_masses(showers), [masses, quality])
    metrics = pi0_study(showers).metrics
    assert metrics["signal_kept"] == pytest.approx(1 - 0.5**3, abs=0.025)
    assert metrics["background_removed"] == pytest.approx(1 - 0.5 / 0.95, abs=0.025)
    assert metrics["background_removed_by_floor"] == pytest.approx(0.05, abs=0.01)
    cuts = np.linspace(0.05, 0.95, 19)
    signal, background = 20_000 * (1 - cuts**3), 60_000 * 42 / 110 * (1 - cuts)
    merit = signal / np.sqrt(signal + background)
    assert metrics["best_merit"] == pytest.approx(merit.max(), rel=0.03)
    assert metrics["plateau_from"] <= cuts[merit.argmax()] <= metrics["plateau_to"]


def test_two_samples_that_differ():
    def sample(passing):
        quality = np.r_[np.arange(1000) < passing, np.arange(1000) < 100].astype(float)
        return pl.DataFrame({"kinematic_fit_type": np.repeat([0, 2], 1000), "quality": quality})

    metrics = two_samples(sample(900), sample(800), 0.5).metrics
    assert metrics["efficiency_difference"] == pytest.approx(-0.1)
    assert metrics["efficiency_difference_error"] == pytest.approx(math.sqrt(0.25e-3), rel=0.01)
    assert metrics["background_difference"] == 0
