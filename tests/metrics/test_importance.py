import numpy as np
import polars as pl
import pytest
from toys import TREES, fitted, table_of

from recolab.models.shap import shap_report
from recolab.tasks.choice import task_for

A, B, C = np.random.default_rng(0).normal(size=(3, 12_000))
FRAME = pl.DataFrame({"b": B, "noise": C, "a": A, "y": 30 * A + 10 * B, "z": -10 * B})
FRAME = FRAME.with_columns(kind=np.select([A > 0.5, B > 0], ["high", "up"], "down"))


def explained(folder, **dataset):
    table = table_of(FRAME, folder, ["b", "noise", "a"], **dataset)
    fit = fitted(table, TREES)
    judged = fit.bundle.judged_on(table, table.rows("val"))
    checks = task_for(judged.question).input_checks(fit.bundle.predict_inputs, table, judged)
    return checks.tables["ranking"], shap_report(fit, table)


def test_a_sum_has_known_importances(tmp_path):
    """Shuffling a term of spread s gives an error of √2 s. Its SHAP values spread by s."""
    ranking, shap = explained(tmp_path, task="regression", target="y")
    assert ranking["input"].to_list() == ["a", "b", "noise"]
    np.testing.assert_allclose(ranking["rmse_gained"], np.sqrt(2) * np.r_[30, 10, 0], atol=2.5)
    np.testing.assert_allclose(shap.tables["shap"].std().row(0), [10, 0, 30], atol=1.5)


def test_each_target_has_its_own_shap_values(tmp_path):
    ranking, shap = explained(tmp_path, target=["y", "z"])
    assert ranking.columns == ["input", "distance_68_gained"] and ranking["input"][-1] == "noise"
    np.testing.assert_allclose(shap.tables["shap_z"].std().row(0), [10, 0, 0], atol=0.6)
    assert list(shap.figures) == ["shap_y", "shap_z"]


def test_each_class_has_its_own_shap_values(tmp_path):
    ranking, shap = explained(tmp_path, task="classification", target="kind")
    assert ranking["auc_alone"][-1] == pytest.approx(0.5, abs=0.04) and ranking["auc_lost"][1] > 0.1
    assert ranking["auc_alone"].max() == pytest.approx(1)
    high, up = (shap.tables[f"shap_{name}"].std() for name in ("high", "up"))
    assert high["a"][0] > 20 * high["b"][0] and up["b"][0] > 20 * up["noise"][0]
