"""`evaluate` and `predict` know the rows that a model learnt from."""

import json

import polars as pl
import pytest
from toys import CLASSIFICATION, FEW_TREES, toy

import recolab
from recolab.io import source

COARSE = ["dataset.derived.width=floor(width)", "features.columns=[width]"]


def test_evaluate_leaves_out_the_rows_that_the_model_learnt_from(project, cli):
    run = recolab.train(*CLASSIFICATION, "model=random_forest")
    tested = len(run.predictions("test"))
    toy().reverse().drop("event").write_csv("reordered.csv")
    for name in "toy.parquet", "reordered.csv":
        found = json.loads(cli("evaluate", run.run_id, name, "--json").out)
        assert (found["rows"], found["left_out"]) == (tested, 3000 - tested)
        assert found["auc"] == pytest.approx(run.metrics["test/auc"])
    everything = json.loads(cli("evaluate", run.run_id, "toy.parquet", "--json", "--all-rows").out)
    assert everything["rows"] == 3000 and everything["auc"] > run.metrics["test/auc"]
    toy(seed=1).with_columns(event=pl.arange(3000)).write_parquet("same_ids.parquet")
    assert (
        json.loads(cli("evaluate", run.run_id, "same_ids.parquet", "--json").out)["left_out"] == 0
    )


@pytest.mark.parametrize("more", [[], COARSE, [*COARSE, "dataset.event_id=[]"]])
def test_predict_counts_the_rows_that_were_trained_on(project, cli, monkeypatch, more):
    toy().reverse().write_parquet("toy.parquet")
    run = recolab.train(*CLASSIFICATION, *FEW_TREES, *more)
    validated, tested = (len(run.predictions(split)) for split in ("val", "test"))
    monkeypatch.setattr(source, "VALUES_PER_CHUNK", 5000)
    said = cli(
        "predict", run.run_id, "toy.parquet", "out.csv", "--keep", "", "--shard-size", 2000
    ).out
    assert f"trained on {3000 - validated - tested:,} " in said and f"on {validated}." in said
    assert pl.read_csv("out.csv").columns == ["prediction"]
    toy(seed=1).with_columns(event=pl.arange(3000)).write_parquet("new.parquet")
    assert "trained on none" in cli("predict", run.run_id, "new.parquet", "out.csv").out
