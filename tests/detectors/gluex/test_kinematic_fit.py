import numpy as np
import pytest
from scipy import optimize, stats

from recolab.detectors.gluex.geometry import MASS
from recolab.detectors.gluex.kinematic_fit import confidence_level, fit, local_axes
from recolab.detectors.gluex.simulation.toy import smeared_events


@pytest.fixture(scope="module")
def toy():
    truth, measured = smeared_events(3000, seed=5)
    return truth, measured, fit(measured, np.arange(len(measured.mass)).reshape(-1, 6))


def test_pulls_are_standard_normal(toy):
    *_, fits = toy
    assert np.isfinite(fits.chi2).mean() > 0.998
    pulls = fits.pulls[np.isfinite(fits.chi2)].reshape(-1, 18)
    assert np.isnan(pulls[:, 1:3]).all()  # the beam's direction is exact
    pulls = np.delete(pulls, [1, 2], axis=1)
    assert pulls.mean(axis=0) == pytest.approx(np.zeros(16), abs=0.07)
    assert pulls.std(axis=0) == pytest.approx(np.ones(16), abs=0.05)


def test_confidence_level_is_flat(toy):
    assert stats.kstest(confidence_level(toy[2].chi2), "uniform").pvalue > 0.01


def test_fitted_vectors_meet_the_constraints(toy):
    fitted = toy[2].fitted[np.isfinite(toy[2].chi2)]
    missing = fitted[:, 0] + [MASS[2212], 0, 0, 0] - fitted[:, 1:].sum(axis=1)
    assert np.abs(missing).max() < 1e-4
    pair = fitted[:, 4:].sum(axis=1)
    assert np.sqrt(pair**2 @ [1, -1, -1, -1]) == pytest.approx(0.134977, abs=1e-4)


def test_exact_input_does_not_move(toy):
    truth = toy[0]
    fits = fit(truth, np.arange(60).reshape(-1, 6))
    assert fits.chi2.max() < 1e-10
    assert fits.fitted[..., 1:].reshape(-1, 3) == pytest.approx(truth.momentum[:60])


@pytest.mark.parametrize("event", range(3))
def test_minimum_agrees_with_a_general_optimiser(toy, event):
    momentum, mass, errors = (part[6 * event : 6 * event + 6] for part in toy[1])
    axes = local_axes(momentum)

    def constraints(shifts):
        size, along_theta, along_phi = (shifts.reshape(6, 3) * errors).T[..., None]
        direction = axes[:, 0] + along_theta * axes[:, 1] + along_phi * axes[:, 2]
        size = np.linalg.norm(momentum, axis=1, keepdims=True) + size
        unit = direction / np.linalg.norm(direction, axis=1, keepdims=True)
        four = np.column_stack([np.hypot(size[:, 0], mass), size * unit])
        missing = four[0] + [MASS[2212], 0, 0, 0] - four[1:].sum(axis=0)
        return 100 * np.append(missing, (four[4] + four[5]) ** 2 @ [1, -1, -1, -1] - 0.134977**2)

    rule = {"type": "eq", "fun": constraints}
    best = optimize.minimize(lambda z: z @ z, np.zeros(18), constraints=rule, tol=1e-10)
    assert toy[2].chi2[event] == pytest.approx(best.fun, abs=1e-3)


def test_hopeless_and_degenerate_pairings_fail(toy):
    one_photon_twice, photon_of_another_event = [0, 1, 2, 3, 4, 4], [0, 1, 2, 3, 10, 17]
    fits = fit(toy[1], np.array([one_photon_twice, photon_of_another_event]))
    assert confidence_level(fits.chi2).tolist() == [0, 0]
