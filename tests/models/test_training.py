import numpy as np
import polars as pl
import pytest
from toys import (
    NETWORK,
    TREES,
    classification_table,
    fitted,
    metrics,
    regression_table,
    table_of,
    toy,
)

from recolab import InputError
from recolab.metrics.roc import auc
from recolab.tasks.calibration import fit_calibration

both = pytest.mark.parametrize("model", [TREES, NETWORK], ids=["trees", "network"])
METHODS = ["fisher", "qda", "likelihood", "knn", "svm", "random_forest"]
FRESH = toy(4000, seed=9)


def fresh_auc(bundle, frame=FRESH):
    return auc((frame["kind"] == "photon").to_numpy(), bundle.predict(frame))


def fresh_mape(bundle):
    return 100 * np.abs(bundle.predict(FRESH) / FRESH["energy"].to_numpy() - 1).mean()


@pytest.mark.parametrize(
    "model", [TREES, NETWORK, *({"kind": "estimator", "method": m} for m in METHODS)], ids=str
)
def test_every_classifier_nears_the_best_auc_despite_awkward_columns(tmp_path, model):
    awkward = {
        "constant": "1",
        "gappy": "if(radius < 0.3, nan, noise)",
        "far": "if(radius > 0.6, -999, noise)",
    }
    table = classification_table(toy(), tmp_path, ["width", "depth", *awkward], derived=awkward)
    assert 0.895 < fresh_auc(fitted(table, model).bundle) < 0.935


@pytest.mark.parametrize("method", METHODS)
def test_estimators_honour_weights(tmp_path, method):
    table = classification_table(toy(), tmp_path, ["noise"], weight="if(kind == 'photon', 4, 1)")
    bundle = fitted(table, {"kind": "estimator", "method": method, "max_rows": 1500}).bundle
    assert bundle.predict(FRESH).mean() == pytest.approx(0.8, abs=0.04)


@both
def test_the_ratio_target_reaches_the_noise_floor(tmp_path, model):
    bundle = fitted(regression_table(toy(), tmp_path), model, target={"ratio_to": "charge"}).bundle
    floor = 3 * np.sqrt(2 / np.pi) * (FRESH["energy"] ** -0.5).mean()
    assert floor * 0.97 < fresh_mape(bundle) < floor * 1.15


@both
@pytest.mark.parametrize("formula", ["energy * 1e-12", "energy + 1e9", "floor(energy) - 3"])
def test_any_scale_or_sign_of_target_is_learnt(tmp_path, model, formula):
    table = regression_table(toy(), tmp_path, derived={"energy": formula})
    found = metrics(fitted(table, model).bundle.judged_on(table, table.rows("test")))
    assert found["rmse"] < 0.15 * table.target.std() and found["mape"] < 20


def test_zero_and_negative_targets_do_not_poison_the_ratio(tmp_path):
    table = regression_table(toy(), tmp_path, derived={"energy": "floor(energy) - 3"})
    bundle = fitted(table, TREES, target={"ratio_to": "charge"}).bundle
    assert metrics(bundle.judged_on(table, table.rows("test")))["rmse"] < 0.4
    with pytest.raises(InputError, match="'noise' is missing, zero or negative"):
        fitted(regression_table(toy(), tmp_path, ["noise"]), TREES, target={"ratio_to": "noise"})


@both
def test_negative_weights_keep_their_sign(tmp_path, model):
    # Where x is 1, the signal's weights are 1 and -0.5 in turn: a share of 0.25 / 1.25.
    derived = {
        "x": "radius > 0.5",
        "w": "if(kind == 'photon' && radius > 0.5 && noise > 0, -0.5, 1)",
    }
    table = classification_table(toy(8000), tmp_path, ["x"], derived=derived, weight="w")
    found = fitted(table, model).bundle.predict(pl.DataFrame({"radius": [0.0, 1.0]}))
    np.testing.assert_allclose(found, [0.5, 0.2], atol=0.05)
    with pytest.raises(InputError, match="fisher cannot train with negative weights"):
        fitted(table, {"kind": "estimator", "method": "fisher"})


def test_balancing_and_training_weights_act_on_the_fit_alone(tmp_path):
    rare = toy(8000).filter((pl.col("kind") == "hadron") | (pl.col("radius") < 0.11))
    for dataset, wanted in (
        ({}, 0.1),
        ({"balance": True}, 0.5),
        ({"training_weight": "1 + 8 * (kind == 'photon')"}, 0.5),
    ):
        table = classification_table(rare, tmp_path, ["noise"], **dataset)
        assert fitted(table, TREES).bundle.predict(FRESH).mean() == pytest.approx(wanted, abs=0.04)
        assert (table.weight == 1).all()


@both
def test_a_signal_scaled_to_a_small_cross_section_is_still_learnt(tmp_path, model):
    table = classification_table(toy(), tmp_path, weight="if(kind == 'photon', 1e-5, 1)")
    assert fresh_auc(fitted(table, {"kind": model["kind"]}).bundle) > 0.88


@both
def test_three_classes(tmp_path, model):
    table = table_of(
        toy(),
        tmp_path,
        ["charge", "radius"],
        task="classification",
        target="third",
        derived={"third": "floor((energy - 1) / 3)"},
    )
    bundle = fitted(table, model).bundle
    scores = bundle.predict(FRESH)
    np.testing.assert_allclose(scores.sum(axis=1), 1)
    assert (scores.argmax(axis=1) == (FRESH["energy"].to_numpy() - 1) // 3).mean() > 0.94


@both
def test_the_seed_alone_decides_the_model(tmp_path, monkeypatch, model):
    table = regression_table(toy(), tmp_path)
    first = fitted(table, model, seed=0).bundle.predict(FRESH)
    batch_system = {
        "SLURM_NTASKS": "4",
        "SLURM_PROCID": "2",
        "SLURM_JOB_NAME": "x",
        "RANK": "2",
        "WORLD_SIZE": "4",
        "PL_GLOBAL_SEED": "7",
        "OMP_NUM_THREADS": "2",
    }
    for name, value in batch_system.items():
        monkeypatch.setenv(name, value)
    assert (fitted(table, model, seed=0).bundle.predict(FRESH) == first).all()
    assert (fitted(table, model, seed=1).bundle.predict(FRESH) != first).any()


def test_trees_stop_early_and_keep_the_best_round(tmp_path):
    table = classification_table(toy(), tmp_path)
    fit = fitted(table, TREES | {"n_estimators": 500})
    losses = [loss for _, loss in fit.report.series["val/loss"]]
    assert len(fit.bundle.predictors[0].roots) == np.argmin(losses) + 1 == len(losses) - 5
    judged = fit.bundle.judged_on(table, table.rows("val"))
    assert -np.log(
        np.where(judged.target, judged.values, 1 - judged.values)
    ).mean() == pytest.approx(min(losses), rel=1e-5)


def test_an_interrupted_network_continues_to_the_same_model(tmp_path):
    table, model = regression_table(toy(), tmp_path), NETWORK | {"checkpoint_seconds": 0}
    whole, epochs = fitted(table, model).bundle.predict(FRESH), []

    def interrupt_once(epoch, _):
        epochs.append(epoch)
        if len(epochs) == 5:
            raise InterruptedError

    with pytest.raises(InterruptedError):
        fitted(table, model, interrupt_once)
    assert (fitted(table, model, interrupt_once).bundle.predict(FRESH) == whole).all()
    assert epochs == list(range(1, 13))


def test_calibration_removes_a_planted_bias():
    random = np.random.default_rng(0)
    target = random.uniform(1, 11, 60_000)
    biased = random.normal(target * (1.01 - 0.002 * target), 0.03 * target**0.5)
    knots, shifts = fit_calibration(target, biased, np.ones(len(target)))
    mended = biased + np.interp(biased, knots, shifts)
    for low in (1.2, 3, 9):
        inside = (target > low) & (target < low + 1)
        assert abs((mended / target)[inside].mean() - 1) < 0.001


@pytest.mark.parametrize("model", [{"kind": "trees"}, {"kind": "network"}], ids=str)
def test_default_models_on_higgs(reference, tmp_path, model):
    samples = [{"tree": "sig_tree", "label": 1}, {"tree": "bkg_tree", "label": 0}]
    columns = ["m_jj", "m_jjj", "m_lv", "m_jlv", "m_bb", "m_wbb", "m_wwbb"]
    table = table_of(
        FRESH, tmp_path, columns, path=str(reference / "tables/higgs.root"), samples=samples
    )
    assert metrics(fitted(table, model).bundle.judged_on(table, table.rows("test")))["auc"] >= 0.76


def test_weighted_fisher_on_tmvas_toy(reference, tmp_path):
    samples = [{"tree": "TreeS", "label": "s"}, {"tree": "TreeB", "label": "b", "weight": "weight"}]
    table = table_of(
        FRESH, tmp_path, path=str(reference / "tables/tmva_weighted_toy.root"), samples=samples
    )
    bundle = fitted(table, {"kind": "estimator", "method": "fisher"}).bundle
    assert table.features == ["var1", "var2", "var3", "var4"]
    assert metrics(bundle.judged_on(table, np.arange(len(table.target))))["auc"] == pytest.approx(
        0.92, abs=0.01
    )
