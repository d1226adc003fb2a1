import math
import os
import shutil
import signal
from pathlib import Path

import polars as pl
import psutil
import pytest
import yaml
from optuna.trial import TrialState
from toys import (
    CLASSIFICATION,
    FEW_TREES,
    REGRESSION,
    compared,
    finish,
    start,
    stored_runs,
    toy,
    wait_until,
)

import recolab
from recolab.models.trees import trainer as trees
from recolab.search import candidates, worker
from recolab.search.journal import Journal

SEARCH = ["train", "-m", *REGRESSION, "search=trees", "search.name=s", "model.n_estimators=40"]
JOBLIB = ["hydra/launcher=joblib", "hydra.launcher.n_jobs=2"]


def journal():
    return Journal(Path("mlruns/studies/s"))


def test_a_search_continues_and_its_winner_is_ready(project, cli, monkeypatch):
    binnings, binned = [], trees._binned
    monkeypatch.setattr(
        trees, "_binned", lambda *arguments: binnings.append(1) or binned(*arguments)
    )
    cli(*SEARCH, "search.trials=3")
    assert len(binnings) == 2  # the worker's and the winner's
    cli(*SEARCH, "search.trials=6")
    (parent,), trials = stored_runs("search"), stored_runs("trial")
    assert len(trials) == len({run.data.params["model.l2"] for run in trials}) == 6
    assert {run.data.tags["mlflow.parentRunId"] for run in trials} == {parent.info.run_id}
    assert not any(name.startswith("test/") for run in trials for name in run.data.metrics)
    best = min(run.data.metrics.get("val/mape", math.inf) for run in trials)
    assert compared(cli)[0]["value"] == best == parent.data.metrics["val/mape"]
    cli("promote", parent.info.run_id, "--name", "m")
    assert "no model" in cli("promote", trials[0].info.run_id, "--name", "m", status=2).err

    Path("mine/experiment").mkdir(parents=True)
    shutil.copy("mlruns/studies/s/winner.yaml", "mine/experiment")
    assert recolab.train("experiment=winner", config_dirs=["mine"]).metrics["val/mape"] == best

    assert "other search.space" in cli(*SEARCH, "search=tree_depth", status=2).err
    assert "other dataset settings" in cli(*SEARCH, "dataset.unit=MeV", status=2).err
    assert "other model settings" in cli(*SEARCH, "model.patience=3", status=2).err
    toy(seed=1).write_parquet("toy.parquet")
    assert "other data" in cli(*SEARCH, status=2).err


@pytest.mark.parametrize("sampler", ["grid", "random", "tpe"])
def test_a_conditional_space_is_covered_once(project, cli, sampler):
    space = {
        "model": {"choices": ["bdt", "fisher"]},
        "model.max_depth": {"low": 1, "high": 3, "when": {"model": "bdt"}},
    }
    Path("mine/search").mkdir(parents=True)
    Path("mine/search/two.yaml").write_text(
        yaml.safe_dump({"space": space, "sampler": sampler, "prune": False})
    )
    cli(
        "train",
        "--config-dir",
        "mine",
        *CLASSIFICATION,
        "search=two",
        "search.metric=val/background_at_85",
    )
    names = sorted(run.info.run_name for run in stored_runs("trial"))
    assert names == [*(f"model=bdt max_depth={depth}" for depth in (1, 2, 3)), "model=fisher"]
    best = min(run.data.metrics["val/background_at_85"] for run in stored_runs("trial"))
    assert stored_runs("model")[0].data.metrics["val/background_at_85"] == best


def test_an_exception_or_a_nan_costs_one_trial_and_pruned_ones_never_win(project, cli, monkeypatch):
    evaluate, calls = worker._evaluate, []

    def faulty(*arguments):
        calls.append(1)
        if len(calls) == 1:
            raise ValueError("planted")
        report = evaluate(*arguments)
        if len(calls) == 2:
            report.metrics["val/mape"] = math.nan
        return report

    monkeypatch.setattr(worker, "_evaluate", faulty)
    assert (
        "All 2 trials failed. The first: planted" in cli(*SEARCH, "search.trials=2", status=1).err
    )
    assert stored_runs("search")[0].info.status == "FAILED"
    cli(*SEARCH, "search.trials=10")
    states = [entry["state"] for entry in compared(cli, "--trials")]
    assert states.count("failed") == 2 and "pruned" in states and len(states) == 11
    assert all(
        (entry["rank"] is None) == (entry["state"] != "finished")
        for entry in compared(cli, "--trials")
    )


def test_networks_are_pruned_and_folds_work_in_a_search(project, cli):
    cli(
        "train",
        *REGRESSION,
        "search=network_shape",
        "search.trials=7",
        "cv.folds=2",
        "model=mlp",
        "model.epochs=9",
        "model.batch_size=512",
    )
    trials = stored_runs("trial")
    assert {run.info.status for run in trials} == {"FINISHED", "KILLED"}
    assert stored_runs("model")[0].data.metrics["cv/mape_mean"] == min(
        run.data.metrics.get("val/mape", 99) for run in trials
    )


def test_a_time_budget_ends_a_search(project, cli):
    cli(*SEARCH, "search.trials=null", "search.minutes=0.01")
    assert stored_runs("search")[0].info.status == "FINISHED"


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("search.metric=val/mpae", "mape"),
        ("search.metric=test/mape", "chooses nothing"),
        ("search.space.seed={low:3,high:1}", "low <= high"),
        ("search.sampler=grid", "model.learning_rate"),
        ("target.ratio_to=chrage", "chrage"),
        ("search.name=../up", "search.name"),
    ],
)
def test_a_bad_search_stops_before_any_trial(project, cli, override, message):
    assert message in cli(*SEARCH, override, status=2).err
    assert stored_runs() == []


def test_a_killed_worker_and_then_a_killed_sweep(project, cli):
    command = [
        *SEARCH,
        "search.trials=8",
        "search.prune=false",
        "model.n_estimators=400",
        "model.patience=400",
    ]
    process = start(*command, *JOBLIB, env=os.environ | {"OMP_NUM_THREADS": "2"})
    path = Path("mlruns/studies/s/journal.log")
    wait_until(lambda: path.exists() and "begun" in path.read_text(), process)
    workers = [
        p for p in psutil.Process(process.pid).children() if "LokyProcess" in " ".join(p.cmdline())
    ]
    assert [p.environ()["OMP_NUM_THREADS"] for p in workers] == ["1", "1"]
    workers[0].kill()
    wait_until(
        lambda: (
            len(journal().trials(TrialState.COMPLETE)) >= 3 and journal().trials(TrialState.RUNNING)
        ),
        process,
    )
    os.killpg(process.pid, signal.SIGKILL)
    assert "The search goes on" in finish(process, -signal.SIGKILL)[1]

    cli(*command)
    assert (
        len(journal().trials())
        == len(journal().trials(TrialState.COMPLETE))
        == len(stored_runs("trial"))
        == 8
    )
    assert {run.info.status for run in stored_runs()} == {"FINISHED"}


def test_a_grid_nests_its_runs_and_outlives_a_bad_one(project, cli):
    assert (
        "1 of 3 runs failed"
        in cli("train", "-m", *REGRESSION, "model=knn,fisher,svm", status=2).err
    )
    (parent,) = stored_runs("grid")
    assert {run.data.tags["mlflow.parentRunId"] for run in stored_runs("model")} == {
        parent.info.run_id
    }
    assert len(list(project.glob("mlruns/artifacts/*/*/artifacts/comparison_1.png"))) == 1
    cli("train", "-m", *REGRESSION, "model.max_depth=3,0", status=2)
    assert len(stored_runs("model")) == 2


@pytest.mark.parametrize(
    ("task", "signal_columns"),
    [
        ([*REGRESSION, "selection.exhaustive=false"], {"charge", "radius"}),
        ([*CLASSIFICATION, "selection.exhaustive=true"], {"width", "depth"}),
    ],
)
def test_selection_finds_the_planted_signal_and_resumes(
    project, cli, monkeypatch, task, signal_columns
):
    frame = toy()
    frame.with_columns(
        frame["noise"].shuffle(n).alias(f"noise{n}") for n in range(9)
    ).write_parquet("toy.parquet")
    command = [
        "select",
        *task,
        *FEW_TREES,
        "model.max_depth=4",
        "features.columns=[]",
        "selection.folds=3",
        "selection.output=chosen.yaml",
    ]
    cli(*command, "selection.max_features=1")
    fitted_sets, run_fold = [], candidates.run_fold
    monkeypatch.setattr(
        candidates,
        "run_fold",
        lambda config, fold: fitted_sets.append(fold.table.features) or run_fold(config, fold),
    )
    cli(*command)
    assert set(yaml.safe_load(Path("chosen.yaml").read_text())["columns"]) == signal_columns
    assert {len(features) for features in fitted_sets} == {2}
    steps = pl.read_csv(
        max(project.glob("mlruns/artifacts/*/*/artifacts/steps.csv"), key=os.path.getmtime)
    )
    assert set(steps["feature"]) == signal_columns
