"""`model=column`, `model=linear`, and values held out whole."""

import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression
from toys import (
    CLASSIFICATION,
    FEW_TREES,
    classification_table,
    compared,
    fitted,
    regression_table,
    toy,
)

import recolab
from recolab.data.splits import SPLITS

SCAN = ["dataset.path=scan.parquet", "dataset.task=regression", "dataset.target=position"]


def scan(positions):
    """`signal` measures the position to 0.3, and `drift` tells apart the runs taken at each."""
    random, position = np.random.default_rng(0), np.repeat(positions, 300).astype(float)
    drift = np.repeat(random.permutation(len(positions)), 300) + random.normal(
        0, 0.1, len(position)
    )
    return pl.DataFrame(
        {"position": position, "signal": random.normal(position, 0.3), "drift": drift}
    )


def test_linear_equals_scikit_learns(tmp_path):
    frame, model = toy(), {"kind": "linear", "l2": 0}
    for make, columns, peer in [
        (regression_table, ["charge", "radius"], LinearRegression()),
        (classification_table, ["width", "depth"], LogisticRegression(alpha=1e-12, tol=1e-8)),
    ]:
        table = make(
            frame, tmp_path, columns, weight=None if make is classification_table else "1 + radius"
        )
        rows, inputs = table.rows("train"), table.inputs.astype(float)
        peer.fit(inputs[rows], table.target[rows], table.weight[rows])
        wanted = peer.predict_proba(inputs)[:, 1] if table.classes else peer.predict(inputs)
        np.testing.assert_allclose(fitted(table, model).bundle.predict(frame), wanted, atol=1e-4)


def test_a_column_is_a_run_and_can_be_the_champion(project, cli):
    toy().with_columns(old_prediction=pl.col("width") - 0.7).write_parquet("toy.parquet")
    column = recolab.train(*CLASSIFICATION, "model=column", "model.column=old_prediction")
    frame = pl.read_parquet("toy.parquet")
    np.testing.assert_allclose(column.bundle.predict(frame), frame["old_prediction"], atol=1e-6)
    assert column.read("cut_scan.csv", pl.read_csv)["cut"].min() < -1
    trees = recolab.train(*CLASSIFICATION, *FEW_TREES)
    assert compared(cli)[1]["against_best"]["beyond_noise"]
    for run in column, trees:
        cli("promote", run.run_id, "--name", "m")
    for name in "m.onnx", "m.hpp":
        cli("export", column.run_id, name)


@pytest.mark.parametrize("count", [3, 4, 10, 200])
def test_a_value_stays_in_one_split_and_no_split_is_empty(tmp_path, count):
    frame = toy().with_columns(source=pl.col("event") % count / 7)
    table = regression_table(frame, tmp_path, (), split_by="source")
    assert frame.with_columns(split=table.split).n_unique(["source", "split"]) == count
    assert all(len(table.rows(split)) for split in SPLITS) and "source" not in table.features


def test_memorised_positions_show_and_do_not_win(project, cli):
    scan(range(-4, 6)).write_parquet("scan.parquet")
    metrics = recolab.train(*SCAN, *FEW_TREES).metrics
    assert metrics["unseen_values/rmse"] > 3 * metrics["val/rmse"]
    recolab.train(*SCAN, *FEW_TREES, "dataset.split_by=position", "search=trees", "search.trials=2")
    linear = recolab.train(*SCAN, "model=linear", "dataset.split_by=position")
    best, other = compared(cli)[:2]
    assert best["run_id"] == linear.run_id and other["against_best"]["beyond_noise"]
    assert linear.predictions("val")["target"].n_unique() == 8 and best["value"] < 0.4
    cli("promote", linear.run_id, "--name", "m")


def test_the_published_tables(reference, project, cli):
    aleph = [
        f"dataset.path={reference / 'tables/aleph_btag.csv'}",
        "dataset.target=isb",
        "dataset.signal=1",
    ]
    recolab.train(*aleph, "model=column", "model.column=nnbjet")
    recolab.train(*aleph, *FEW_TREES, "features.exclude=[nnbjet]")
    assert 0 < compared(cli)[1]["against_best"]["error"] < 0.003
