import shutil

import numpy as np
import polars as pl
import pytest
from scipy.special import expit
from scipy.stats import norm
from toys import CLASSIFICATION, FEW_TREES, REGRESSION, bundle_for, toy

from recolab import InputError
from recolab.models.flattening.fitting import Scored, fit_flattening
from recolab.models.storage import load_bundle
from recolab.workflows.export import export_model


def gaussian(rows, count, seed):
    """Scores whose mean and width follow the variables, and each one's true quantile."""
    random = np.random.default_rng(seed)
    x, pull = random.random((rows, count)), random.normal(size=rows)
    scores = 3 * x.prod(axis=1) + np.sin(3 * x[:, 0]) + (1 + x[:, -1]) * pull
    return Scored(scores, x, np.ones(rows)), norm.cdf(pull)


def misses(table, sample, quantiles):
    return expit(table(sample.scores, sample.variables)) - quantiles


@pytest.mark.parametrize("count", [1, 2, 3])
def test_the_flat_score_is_the_true_quantile(count):
    table = fit_flattening([gaussian(20_000, count, 0)[0]])
    assert misses(table, *gaussian(20_000, count, 1)).std() < 0.015


def test_a_blinded_window_is_bridged():
    (sample, _), (new, quantiles) = gaussian(40_000, 1, 0), gaussian(20_000, 1, 1)
    sidebands = np.abs(sample.variables[:, 0] - 0.5) > 0.12
    table = fit_flattening([Scored(*(values[sidebands] for values in sample))])
    window = np.abs(new.variables[:, 0] - 0.5) < 0.12
    assert np.abs(misses(table, new, quantiles)[window]).max() < 0.02


def test_negative_weights_subtract_and_the_last_sample_decides():
    (sample, _), (other, _) = gaussian(30_000, 1, 0), gaussian(20_000, 1, 2)
    stray = other._replace(scores=other.scores - 4 * other.variables[:, 0])
    parts = (
        sample,
        stray._replace(weight=stray.weight / 2),
        stray._replace(weight=-stray.weight / 2),
    )
    table = fit_flattening([stray, Scored(*map(np.concatenate, zip(*parts, strict=True)))])
    assert misses(table, *gaussian(20_000, 1, 1)).std() < 0.02


def test_a_variable_over_many_decades():
    def stretched(seed):
        sample, quantiles = gaussian(20_000, 1, seed)
        return sample._replace(variables=10 ** (3 * sample.variables)), quantiles

    assert misses(fit_flattening([stretched(0)[0]]), *stretched(1)).std() < 0.015


def test_the_order_of_scores_stays_far_beyond_those_seen():
    table, scores = fit_flattening([gaussian(2000, 2, 0)[0]]), np.linspace(-50, 50, 5000)
    for place in (0.5, 0.5), (-9.0, 1e30):
        assert (np.diff(table(scores, np.tile(place, (5000, 1)))) > 0).all()


def resonance(rows, seed):
    """`width` follows the mass, in which the signal has a peak."""
    frame, is_signal = toy(rows, seed), pl.col("kind") == "photon"
    mass = pl.when(is_signal).then(5 + 0.1 * pl.col("noise")).otherwise("energy")
    return frame.with_columns(mass=mass, width=pl.col("width") + mass / 2)


@pytest.mark.parametrize("model", ["bdt", "mlp", "fisher"])
def test_no_peak_is_faked_even_if_the_mass_is_named_as_an_input(here, model):
    new = resonance(100_000, 1).filter(kind="hadron")
    bins = np.digitize(new["mass"], np.arange(1.5, 10))

    def kept(*overrides):
        named = "features.columns=[width,depth,mass]"
        quick = ["model.epochs=5"] * (model == "mlp")
        bundle = bundle_for(
            resonance(20_000, 0), *CLASSIFICATION, named, f"model={model}", *quick, *overrides
        )
        scores = bundle.predict(new)
        return np.array([np.bincount(bins, scores >= c) / np.bincount(bins) for c in (0.5, 0.9)])

    assert np.ptp(kept()[0]) > 0.04
    flat = kept("target.flat_in=mass")
    np.testing.assert_allclose(flat[0], 0.5, atol=0.05)
    np.testing.assert_allclose(flat[1], 0.1, atol=0.04)


@pytest.mark.parametrize("variables", ["[clock]", "[width,radius,clock]"])
def test_it_is_stored_and_exported(here, variables):
    frame = toy().with_columns(clock=1e9 + pl.col("energy"))
    flat = [f"target.flat_in={variables}", "target.flat_for=signal"]
    bundle = bundle_for(frame, *CLASSIFICATION, *FEW_TREES, *flat)
    for name in ["folder", "out.onnx", *["out.hpp"] * bool(shutil.which("c++"))]:
        export_model(bundle, here / name)
    gappy = frame.with_columns(pl.when(pl.col("event") != 7).then("clock"))
    found = load_bundle(here / "folder").predict(gappy)
    np.testing.assert_array_equal(np.delete(found, 7), np.delete(bundle.predict(frame), 7))
    assert np.isnan(found[7])
    assert np.mean(found[frame["kind"] == "photon"] > 0.2) == pytest.approx(0.8, abs=0.06)


@pytest.mark.parametrize(
    "overrides, message",
    [
        ([*REGRESSION, "target.flat_in=radius"], "needs a classification"),
        ([*CLASSIFICATION, "target.flat_in=mas"], "mas"),
        ([*CLASSIFICATION, "target.flat_in=[energy,radius,charge,noise]"], "at most 3"),
        (
            [*CLASSIFICATION, "target.flat_in=energy", "dataset.cuts.few=event < 150"],
            "needs 20 background",
        ),
    ],
)
def test_what_cannot_be_flat_is_named(here, overrides, message):
    with pytest.raises(InputError, match=message):
        bundle_for(toy(), *overrides, *FEW_TREES)


def test_the_mass_is_hidden_in_any_unit(here):
    derived = ["dataset.derived.gev=energy / 1000", "dataset.derived.squared=energy^2"]
    named = ["features.columns=[energy,squared,width]", "target.flat_in=gev"]
    assert bundle_for(toy(), *CLASSIFICATION, *FEW_TREES, *derived, *named).features == ["width"]


def test_a_few_heavy_rows_leave_it_flat(here):
    weight = np.random.default_rng(0).choice([0.01, 1, 30], 30_000, p=[0.6, 0.35, 0.05])
    frame, new = (
        resonance(30_000, 0).with_columns(w=weight),
        resonance(100_000, 1).filter(kind="hadron"),
    )
    scores = bundle_for(frame, *CLASSIFICATION, "dataset.weight=w", "target.flat_in=mass").predict(
        new
    )
    low, high = (np.mean(scores[rows] > 0.8) for rows in (new["mass"] < 4, new["mass"] > 7))
    assert 0.67 < high / low < 1.5
