import json
import math
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import mlflow
import numpy as np
import polars as pl
import pytest
from toys import CLASSIFICATION, FEW_TREES, REGRESSION, compared, stored_runs, toy

import recolab
from recolab.tracking.address import tracking_uri

GOOD = [*REGRESSION, *FEW_TREES, "dataset.quantity=energy", "dataset.unit=MeV"]


@pytest.fixture(scope="module")
def trained(tmp_path_factory, empty_store):
    """A store with a good run, its equal, a poor one, and one on other data."""
    folder = tmp_path_factory.mktemp("trained")
    (folder / "mlruns").mkdir()
    shutil.copy(empty_store, folder / "mlruns")
    toy().write_parquet(folder / "toy.parquet")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        changes = {
            "other": ["dataset.split_seed=1"],
            "good": [],
            "equal": ["seed=2"],
            "poor": ["features.columns=[charge]"],
        }
        return folder, {name: recolab.train(*GOOD, *more).run_id for name, more in changes.items()}


@pytest.fixture
def runs(trained, here):
    """A copy of that store in the working directory."""
    shutil.copytree(trained[0], here, dirs_exist_ok=True)
    return trained[1]


def client():
    stored_runs()  # opens the copy
    return mlflow.MlflowClient(tracking_uri(), tracking_uri())


def champion(cli):
    return json.loads(cli("history", "m", "--json").out)[-1]


def test_a_run_holds_all_that_describes_it(runs):
    run = client().get_run(runs["good"])
    assert run.info.run_name == "toy-bdt" and run.data.params["model.n_estimators"] == "30"
    assert run.inputs.dataset_inputs[0].dataset.digest == run.data.tags["recolab.data_fingerprint"]
    assert {"val/mape", "test/rmse", "test/fit_valid", "test/max_bias"} <= set(run.data.metrics)
    assert len(client().get_metric_history(runs["good"], "val/loss")) == 30
    assert len(client().get_metric_history(runs["good"], "test/resolution_curve")) >= 2
    folder = Path(client().download_artifacts(runs["good"], "", "."))
    assert all(
        (folder / name).exists() for name in ("test/resolution.png", "config.yaml", "model/MLmodel")
    )
    assert (
        json.loads((folder / "environment.json").read_text())["versions"]["numpy"] == np.__version__
    )
    saved = pl.read_parquet(folder / "predictions/test.parquet")
    assert 100 * (saved["prediction"] / saved["target"] - 1).abs().mean() == pytest.approx(
        run.data.metrics["test/mape"]
    )


def test_compare_ranks_within_the_same_data_and_tells_noise(runs, cli):
    entries = compared(cli, "--plot", "curves.png")
    by_id = {entry["run_id"]: entry for entry in entries}
    assert [entry["run_id"] for entry in entries[2:]] == [runs["poor"], runs["other"]]
    assert [entry["rank"] for entry in entries] == [1, 2, 3, 1]
    assert (
        not entries[1]["against_best"]["beyond_noise"]
        and entries[2]["against_best"]["beyond_noise"]
    )
    assert by_id[runs["poor"]]["differs"] == {"features.columns": "charge", "seed": "0"}
    assert "Apart, on other data" in cli("compare").out and Path("curves.png").exists()
    assert "val/mape" in cli("compare", "--metric", "val/mpae", status=2).err


@pytest.mark.parametrize("fault", ["RUNNING", "KILLED", math.nan, -math.inf])
def test_a_faulty_run_never_ranks_first_and_passes_no_gate(runs, cli, fault):
    if isinstance(fault, str):
        client().update_run(runs["good"], fault)
    else:
        client().log_metric(runs["good"], "val/mape", fault, step=1)
    assert {entry["run_id"]: entry["rank"] for entry in compared(cli)}[runs["good"]] is None
    cli("promote", runs["good"], "--name", "m", status=2 if isinstance(fault, str) else 1)
    cli("predict", "m@champion", "toy.parquet", "out.csv", status=2)


def test_gates_overrides_history_and_rollback(runs, cli):
    cli("promote", runs["good"][:8], "--name", "m", "--reason", "the first")
    assert "FAILED" in cli("promote", runs["poor"], "--name", "m", status=1).out
    assert (
        "test/a_tilde ≤ 3"
        in cli("promote", runs["equal"], "--name", "m", "--gates", "juno", status=1).err
    )
    cli("promote", runs["poor"], "--name", "m", "--override", status=2)
    Path("mine/promotion").mkdir(parents=True)
    Path("mine/promotion/slip.yaml").write_text("limits: {test/rmes: {max: 1}}")
    slip = ["--gates", "slip", "--config-dir", "mine"]
    assert "test/rmse" in cli("promote", runs["equal"], "--name", "m", *slip, status=2).err
    assert champion(cli)["reason"] == "the first"
    cli("promote", runs["equal"], "--name", "m")
    cli("promote", runs["poor"], "--name", "m", "--override", "--reason", "fewer inputs")
    assert (champion(cli)["action"], champion(cli)["failed_gates"]) == (
        "overridden",
        ["not worse than the champion"],
    )
    for restored in "equal", "good":
        cli("rollback", "m")
        assert recolab.load("m@champion").card.run_id == runs[restored]
    cli("rollback", "m", status=2)

    client().set_registered_model_alias("m", "champion", "3")
    assert champion(cli)["action"] == "ungated"
    cli("rollback", "m")
    assert recolab.load("m@champion").card.run_id == runs["good"]
    assert len(json.loads(cli("history", "m", "--json").out)) == 7


def test_a_copy_stands_alone_and_never_writes_into_the_original(
    trained, runs, cli, here, monkeypatch
):
    def files():
        return {path: path.stat().st_mtime_ns for path in trained[0].rglob("*")}

    before = files()
    cli("promote", runs["good"], "--name", "m")
    new = recolab.train(*GOOD, "seed=2").run_id
    moved = here / "moved [é]"
    moved.mkdir()
    (here / "mlruns").rename(moved / "mlruns")
    monkeypatch.chdir(moved)
    assert recolab.load(new).card.run_id == new and files() == before
    monkeypatch.setenv("MLFLOW_TRACKING_URI", tracking_uri())
    served = mlflow.pyfunc.load_model("models:/m@champion")
    assert (served.predict(toy().to_pandas()) == recolab.load(runs["good"]).predict(toy())).all()


def test_a_run_repeats_from_its_id_unless_the_data_changed(runs, cli, monkeypatch):
    monkeypatch.setenv("MLFLOW_RUN_ID", runs["poor"])
    monkeypatch.setenv("MLFLOW_EXPERIMENT_NAME", "elsewhere")
    cli("rerun", runs["good"])
    again = stored_runs()[0]
    assert again.info.run_id not in runs.values()
    assert again.info.experiment_id == client().get_run(runs["good"]).info.experiment_id
    assert (
        recolab.load(again.info.run_id).predict(toy()) == recolab.load(runs["good"]).predict(toy())
    ).all()
    toy().with_columns(pl.col("noise").reverse()).write_parquet("toy.parquet")
    assert "data has changed" in cli("rerun", runs["good"], status=2).err


def test_a_newer_store_is_refused(runs, cli):
    with closing(sqlite3.connect("mlruns/mlflow.db")) as connection:
        connection.execute("PRAGMA user_version = 99")
    assert "format 99, from a newer recolab" in cli("compare", status=2).err


def test_a_classifier_gets_tmvas_checks_and_a_working_point(project):
    run = recolab.train(*CLASSIFICATION, *FEW_TREES, "dataset.spectator_bins={energy:[1,5,10]}")
    validation = run.predictions("val").filter(target=1)
    assert (validation["prediction"] >= run.bundle.working_point).mean() == pytest.approx(
        0.85, abs=0.01
    )
    assert run.read("ranking.csv", pl.read_csv)["input"][-1] == "noise"
    bins, test = run.read("test/efficiency_by_energy.csv", pl.read_csv), run.predictions("test")
    low = test.filter(pl.col("energy") < 5, target=1)
    assert bins["efficiency"][0] == pytest.approx(
        (low["prediction"] >= run.bundle.working_point).mean()
    )
    for plot in "inputs", "correlations", "overtraining", "cut_scan", "test/roc":
        assert run.read(f"{plot}.png", Path.read_bytes).startswith(b"\x89PNG")


def test_folds_predict_each_row_once_and_never_a_test_row(project):
    run = recolab.train(*REGRESSION, *FEW_TREES, "cv.folds=3")
    folds, test = run.predictions("out_of_fold"), run.predictions("test")
    assert pl.concat([folds["row"], test["row"]]).n_unique() == len(folds) + len(test) == 3000
    per_fold = folds.group_by("fold").agg(
        mape=100 * (pl.col("prediction") / pl.col("target") - 1).abs().mean()
    )["mape"]
    assert [run.metrics["cv/mape_mean"], run.metrics["cv/mape_std"]] == pytest.approx(
        [per_fold.mean(), per_fold.std()]
    )
