"""The gates that need no limits, and which runs count as judged on the same data."""

import re

import mlflow
import polars as pl
import pytest
from toys import CLASSIFICATION, FEW_TREES, REGRESSION, compared, toy

import recolab
from recolab.tracking.address import tracking_uri


def trained(task, *more):
    return recolab.train(*task, *FEW_TREES, *more)


@pytest.mark.parametrize("task", [CLASSIFICATION, REGRESSION])
def test_a_model_must_beat_a_constant(project, cli, task):
    useless = trained(task, "features.columns=[noise]").run_id
    assert "better than a constant" in cli("promote", useless, "--name", "m", status=1).err


@pytest.mark.parametrize("ids", [[], ["dataset.event_id=[]"]])
def test_the_champion_is_scored_on_new_data(project, cli, ids):
    champion = trained(CLASSIFICATION, *ids)
    cli("promote", champion.run_id, "--name", "m")
    pl.concat([toy(), toy(seed=1)]).write_parquet("toy.parquet")
    worse = trained(CLASSIFICATION, *ids, "features.columns=[width]")
    assert "not worse" in cli("promote", worse.run_id, "--name", "m", status=1).err
    candidate = trained(CLASSIFICATION, *ids, "dataset.spectators=[event]")
    said = cli("promote", candidate.run_id, "--name", "m").out
    used, tested = map(int, re.search(r"on (\d+) of the (\d+) test rows", said).groups())
    # Without ids the longer file is split anew, and 85% of its first half is known.
    assert used / tested == pytest.approx(0.575 if ids else 1, abs=0.05)


def test_a_champion_that_cannot_be_scored_fails_the_gate_with_the_cause(project, cli):
    cli("promote", trained(CLASSIFICATION).run_id, "--name", "m")
    toy(seed=1).drop("depth").write_parquet("toy.parquet")
    candidate = trained(CLASSIFICATION, "features.columns=[width]").run_id
    assert "No column 'depth'" in cli("promote", candidate, "--name", "m", status=1).out
    assert "It predicts" in cli("promote", trained(REGRESSION).run_id, "--name", "m", status=1).out


def test_productions_with_the_same_labels_are_other_data(project, cli):
    for seed in 0, 1:
        frame = toy(seed=seed).sort("kind").group_by("kind", maintain_order=True).head(1000)
        frame.drop("event").write_parquet("toy.parquet")
        trained(CLASSIFICATION)
    trained(CLASSIFICATION, "features.columns=[width]")
    assert [entry["rank"] for entry in compared(cli)] == [1, 2, 1]


def test_the_direction_of_an_unknown_metric_is_never_guessed(project, cli):
    ids = [trained(REGRESSION).run_id for _ in range(2)]
    for merit, run_id in enumerate(ids):
        mlflow.MlflowClient(tracking_uri()).log_metric(run_id, "study/merit", merit)
    assert "--better" in cli("compare", "--metric", "study/merit", status=2).err
    for better, best in ("lower", 0), ("higher", 1):
        assert (
            compared(cli, "--metric", "study/merit", "--better", better)[0]["run_id"] == ids[best]
        )


def test_the_pyfunc_takes_64_bit_clocks_whole(project, monkeypatch):
    start = 17 * 10**17 + 10**9 * pl.col("event")
    frame = toy().with_columns(t0=start, t1=start + (10 * pl.col("width")).cast(int))
    frame.write_parquet("toy.parquet")
    run = trained(CLASSIFICATION, "dataset.derived.dt=t1 - t0", "features.columns=[dt]")
    assert run.metrics["test/auc"] > 0.8
    served = run.read("model", lambda path: mlflow.pyfunc.load_model(str(path)))
    assert (served.predict(frame.to_pandas()) == run.bundle.predict(frame)).all()


def test_after_a_new_calibration_the_champion_is_scored_on_the_new_inputs(project, cli):
    cli("promote", trained(REGRESSION).run_id, "--name", "m")
    toy().with_columns(
        charge=0.7 * pl.col("charge") + 100 * pl.col("noise").reverse()
    ).write_parquet("toy.parquet")
    assert (
        "test/mape differs by -"
        in cli("promote", trained(REGRESSION).run_id, "--name", "m").out.splitlines()[-2]
    )
