"""Data on which a default must not give a needlessly bad model."""

import numpy as np
import polars as pl
import pytest
from toys import NETWORK, TREES, classification_table, fitted, regression_table, table_of, toy

from recolab.data.splits import TEST
from recolab.metrics.roc import auc
from recolab.models.storage import save_bundle

both = pytest.mark.parametrize("model", [TREES, NETWORK], ids=["trees", "network"])
SPECTRA = {
    "five decades": lambda random, n: 10 ** random.uniform(0, 5, n),
    "power law": lambda random, n: 20 * (1 + random.pareto(1.7, n)),
}
ROWS = 25_000
FRESH = toy(4000, seed=9)
IS_PHOTON = (FRESH["kind"] == "photon").to_numpy()


def spectrum(shape, resolution, seed):
    random = np.random.default_rng(seed)
    energy = SPECTRA[shape](random, ROWS)
    return pl.DataFrame({"energy": energy, "light": energy * random.lognormal(0, resolution, ROWS)})


@both
@pytest.mark.parametrize("shape", SPECTRA)
def test_a_wide_target_is_learnt_as_well_as_its_input_allows(tmp_path, model, shape):
    bundle = fitted(regression_table(spectrum(shape, 0.05, 0), tmp_path, ["light"]), model).bundle
    fresh = spectrum(shape, 0.05, 1)
    assert np.abs(bundle.predict(fresh) / fresh["energy"].to_numpy() - 1).mean() < 0.045


def test_a_position_that_starts_at_zero_stays_linear(tmp_path):
    frame = toy().with_columns(energy="radius", charge=pl.col("radius") + 0.05 * pl.col("noise"))
    assert not fitted(
        regression_table(frame, tmp_path, ["charge"]), TREES
    ).bundle.card.output.exponential


@both
def test_empty_events_do_not_switch_the_logarithm_off(tmp_path, model):
    frame = spectrum("five decades", 0.05, 0).with_columns(pl.all() * (pl.arange(ROWS) % 20 > 0))
    bundle, fresh = (
        fitted(regression_table(frame, tmp_path, ["light"]), model).bundle,
        spectrum("five decades", 0.05, 1),
    )
    assert np.abs(bundle.predict(fresh) / fresh["energy"].to_numpy() - 1).mean() < 0.055


@both
def test_the_logarithm_leaves_no_bias(tmp_path, model):
    # The mean of the logarithm alone would fall short by exp(0.5² / 2), which is 13%.
    table = regression_table(spectrum("five decades", 0.5, 0), tmp_path, ["light"])
    fresh = spectrum("five decades", 0.5, 1)
    ratio = fresh["energy"].to_numpy() / fitted(table, model).bundle.predict(fresh)
    assert ratio.mean() == pytest.approx(1, abs=0.04)


@pytest.mark.parametrize(
    "model",
    [
        TREES,
        NETWORK,
        *({"kind": "estimator", "method": m} for m in ("svm", "random_forest", "knn")),
    ],
    ids=str,
)
def test_the_scale_of_a_classs_weights_changes_no_rank(tmp_path, model):
    def scores(signal, background):
        weight = f"(0.5 + radius) * if(kind == 'photon', {signal}, {background})"
        return fitted(classification_table(toy(), tmp_path, weight=weight), model).bundle.predict(
            FRESH
        )

    plain = auc(IS_PHOTON, scores(1, 1))
    assert plain > 0.89
    for scales in (1e-6, 2e3), (2e3, 1e-6):
        assert auc(IS_PHOTON, scores(*scales)) == pytest.approx(plain, abs=1e-3)


def test_cancelling_weights_teach_the_trees_no_peak(tmp_path):
    # Two unit Gaussians 2 apart, so that the signal's share at -2 is 0.018.
    random, n = np.random.default_rng(3), 20_000
    x = np.r_[random.normal(1, 1, n), random.normal(-1, 1, n), random.normal(-2, 0.2, n // 5)]
    y, w = np.repeat([1, 0, 1], [n, n, n // 5]), np.r_[np.ones(2 * n), np.tile([1, -1], n // 10)]
    frame = pl.DataFrame({"x": x, "y": y, "w": w})
    table = table_of(frame, tmp_path, task="classification", target="y", weight="w")
    bundle = fitted(table, {"kind": "trees"}).bundle
    assert bundle.predict(pl.DataFrame({"x": np.linspace(-2.2, -1.8, 41)})).mean() < 0.045


@both
@pytest.mark.parametrize(
    "stored",
    [
        pl.col("width") + 1e12,
        (100 * pl.col("width")).cast(int) + 17 * 10**17,
        (100 * pl.col("width") + 1000).cast(pl.UInt64) + pl.lit(2**63, pl.UInt64),
        pl.col("width") * 1e-60,
    ],
    ids=["offset", "clock", "unsigned", "tiny"],
)
def test_no_input_is_erased_by_float32(tmp_path, model, stored):
    bundle = fitted(classification_table(toy().with_columns(stored), tmp_path), model).bundle
    assert auc(IS_PHOTON, bundle.predict(FRESH.with_columns(stored))) > 0.9


@both
@pytest.mark.parametrize(
    ("make_table", "settings"),
    [
        (regression_table, {"target": {"ratio_to": "charge", "calibrate": True}}),
        (regression_table, {}),
        (classification_table, {}),
    ],
)
def test_test_rows_leave_the_model_the_same_bit_for_bit(tmp_path, model, make_table, settings):
    def stored(frame, name):
        table = make_table(frame, tmp_path, ["charge", "width"], weight="radius")
        save_bundle(fitted(table, model, **settings).bundle, tmp_path / name)
        with np.load(tmp_path / name / "arrays.npz") as arrays:
            values = {key: array.tobytes() for key, array in arrays.items()}
        return (
            table,
            values,
            (tmp_path / name / "bundle.json").read_text(),
            table.seen.by_place.tobytes(),
        )

    table, *before = stored(toy(), "before")
    wild = {
        "charge": -1e13 * pl.col("noise"),
        "width": pl.when(pl.col("noise") > 0).then(1e12),
        "energy": pl.col("energy") ** 3 * pl.col("noise").sign(),
        "radius": 1e6 * pl.col("radius"),
        "kind": pl.col("kind").reverse(),
    }
    is_test = pl.Series(table.split == TEST)
    changed = toy().with_columns(
        pl.when(is_test).then(v).otherwise(n).alias(n) for n, v in wild.items()
    )
    assert stored(changed, "after")[1:] == tuple(before)
