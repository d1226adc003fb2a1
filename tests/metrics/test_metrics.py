import json

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics import roc_auc_score, roc_curve

from recolab.metrics import diagnostics, overtraining
from recolab.metrics.bootstrap import paired_difference
from recolab.metrics.gaussian import fit_gaussian
from recolab.metrics.resolution import (
    effective_resolution,
    fit_resolution,
    fit_terms,
    resolution_curve,
)
from recolab.metrics.roc import auc, background_at, roc
from recolab.metrics.scores import mape, rmse


@given(st.integers(0, 10_000))
def test_roc_equals_scikit_learns_with_weights_and_ties(seed):
    random = np.random.default_rng(seed)
    is_signal = np.arange(200) % 2
    score, weight = np.round(random.normal(is_signal), 1), random.uniform(0.1, 3, 200)
    assert auc(is_signal, score, weight) == pytest.approx(
        roc_auc_score(is_signal, score, sample_weight=weight)
    )
    background, signal, _ = roc_curve(
        is_signal, score, sample_weight=weight, drop_intermediate=False
    )
    assert background_at(is_signal, score, weight) == pytest.approx(
        np.interp(0.85, signal, background)
    )


def test_a_negative_weight_cancels_its_twin():
    random = np.random.default_rng(0)
    truth, score = np.arange(300) % 2, random.uniform(1, 2, 300)
    twins = np.r_[np.arange(300), np.arange(200, 300)]
    weight = np.r_[np.ones(300), -np.ones(100)]
    assert auc(truth[twins], score[twins], weight) == pytest.approx(auc(truth[:200], score[:200]))
    for metric in mape, rmse:
        signed = metric(1.0 + truth[twins], score[twins], weight)[0]
        assert signed == pytest.approx(metric(1.0 + truth[:200], score[:200], np.ones(200))[0])


def test_mape_leaves_out_zero_targets_and_takes_negative_ones_by_size():
    assert mape(np.array([0, -2.0, 4]), np.array([1, -1.0, 5]), np.array([1, 1, 3]))[0] == 31.25


def test_stated_errors_match_the_scatter_between_samples():
    random, is_signal = np.random.default_rng(1), np.arange(2000) % 2
    curves = [roc(is_signal, random.normal(1.5 * is_signal)) for _ in range(300)]
    fits = [fit_gaussian(random.normal(size=1000), np.ones(1000)) for _ in range(300)]
    for pairs in (
        [(c.auc, c.auc_error) for c in curves],
        [(c.background_at(0.85), c.background_error_at(0.85)) for c in curves],
        [(f.sigma, f.sigma_error) for f in fits],
        [(f.mean, f.mean_error) for f in fits],
    ):
        values, errors = np.transpose(pairs)
        assert errors.mean() == pytest.approx(values.std(), rel=0.15)


def test_the_gaussian_fit_ignores_tails_and_honours_weights():
    random = np.random.default_rng(2)
    values = np.r_[
        random.normal(1, 2, 50_000), random.uniform(20, 900, 2000), random.normal(3, 1, 9000)
    ]
    fit = fit_gaussian(values, np.r_[np.ones(52_000), np.zeros(9000)])
    assert (fit.mean, fit.sigma) == pytest.approx((1, 2), abs=0.025)


@pytest.mark.parametrize("is_discrete", [True, False])
@pytest.mark.parametrize("terms", [(2.6, 0.8, 1.0), (3.0, 0, 0)])
def test_planted_terms_come_back(is_discrete, terms):
    random = np.random.default_rng(3)
    energy = (
        random.choice([1, 1.2, 1.5, 2, 3, 5, 8, 10, 11], 200_000)
        if is_discrete
        else random.uniform(1, 11, 200_000)
    )
    sigma = np.sqrt(terms[0] ** 2 / energy + terms[1] ** 2 + (terms[2] / energy) ** 2) / 100
    fit = fit_resolution(resolution_curve(energy, energy * random.normal(1, sigma)))
    assert fit.valid and fit.a_tilde_error < 0.03
    assert fit.a_tilde == pytest.approx(effective_resolution(*terms), abs=3 * fit.a_tilde_error)


def test_too_few_energies_give_no_valid_fit():
    energy = np.repeat([1.0, 2, 3, 4], 100)
    assert not fit_resolution(
        resolution_curve(energy, np.random.default_rng(0).normal(energy, 0.01))
    ).valid


@pytest.mark.parametrize(
    ("series", "values", "errors"),
    [
        ("BDT", [2.573, 0.763, 0.990, 2.914], [0.097, 0.045, 0.394, 0.016]),
        ("FCDNN", [2.316, 0.827, 1.474, 2.822], [0.139, 0.054, 0.285, 0.027]),
    ],
)
def test_the_papers_points_give_its_table_3(reference, series, values, errors):
    points = pl.read_csv(reference / "juno/resolution_curves.csv").filter(
        series=series, quantity="resolution"
    )
    fit = fit_terms(*points.select("edep_mev", "value_pct", "error_pct").to_numpy().T)
    assert [fit.a, fit.b, fit.c, fit.a_tilde] == pytest.approx(values, abs=0.001)
    assert [fit.a_error, fit.b_error, fit.c_error, fit.a_tilde_error] == pytest.approx(
        errors, abs=0.001
    )


@pytest.mark.parametrize("group", [[], ["--group", "ekin"]])
def test_the_authors_predictions_give_their_a_tilde(reference, cli, group):
    path = reference / "juno/bdt_predictions.parquet"
    found = json.loads(
        cli("evaluate", "--predictions", path, "--target", "edep", *group, "--json").out
    )
    assert found["a_tilde"] == pytest.approx(2.84, abs=0.03)


def test_a_tilde_needs_a_declared_energy(here, cli):
    mass = np.random.default_rng(0).uniform(1, 10, 5000)
    pl.DataFrame(
        {"m": mass, "prediction": np.random.default_rng(1).normal(mass, 0.03 * mass**0.5)}
    ).write_csv("p.csv")
    command = ["evaluate", "--predictions", "p.csv", "--target", "m", "--json"]
    assert "a_tilde" not in json.loads(cli(*command).out)
    assert json.loads(cli(*command, "--energy-in-mev").out)["a_tilde"] == pytest.approx(3, abs=0.3)


def test_the_paired_error_is_that_of_whole_events():
    values = np.repeat(np.random.default_rng(4).normal(size=400), 9)
    found = paired_difference(
        lambda draws: np.average(values, weights=draws), lambda _: 0.0, np.repeat(np.arange(400), 9)
    )
    assert found.error == pytest.approx(1 / 20, rel=0.2)


def test_kolmogorov_smirnov_and_correlations_equal_scipys():
    first, second = np.random.default_rng(5).normal([[0], [0.08]], size=(2, 2000))
    ones = np.ones(2000)
    found = overtraining.kolmogorov_smirnov(first, ones, second, ones)
    assert found == pytest.approx(stats.ks_2samp(first, second).pvalue, rel=0.05)
    inputs = np.column_stack([first, first + second])
    inputs[:500, 1] = np.nan
    assert diagnostics.correlations(inputs, ones)[0, 1] == pytest.approx(
        stats.pearsonr(*inputs[500:].T)[0]
    )


def test_an_auc_from_one_signal_event_has_a_large_error():
    for signal_score in 0.5, 2:
        scores = np.r_[signal_score, np.linspace(0, 1, 1000)]
        assert roc(np.arange(1001) == 0, scores, np.ones(1001)).auc_error > 0.15
