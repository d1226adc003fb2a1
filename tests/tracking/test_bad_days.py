"""Real processes and real signals."""

import json
import os
import resource
import signal
import socket
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest
from toys import (
    CLASSIFICATION,
    FEW_TREES,
    REGRESSION,
    compared,
    finish,
    killed_at,
    start,
    stored_runs,
    toy,
    wait_until,
)

import recolab
from recolab.runtime.report import Report
from recolab.tracking.runs import find_run

TRAIN = ["train", *REGRESSION, *FEW_TREES]


def test_eight_processes_on_an_empty_store_then_two_promotions_at_once(here, cli):
    toy(600).write_parquet("toy.parquet")
    for process in [start(*TRAIN, f"seed={seed}") for seed in range(8)]:
        finish(process)
    entries = compared(cli, "--paired", 0)
    assert sorted(entry["differs"]["seed"] for entry in entries) == list("01234567")
    assert {entry["state"] for entry in entries} == {"finished"}

    pair = [entry["run_id"] for entry in entries[:2]]
    for process in [
        start("promote", run, "--name", "m", "--override", "--reason", "race") for run in pair
    ]:
        finish(process)
    history = json.loads(cli("history", "m", "--json").out)
    assert [entry["version"] for entry in history] == ["1", "2"]
    assert {entry["run_id"] for entry in history} == set(pair)
    assert recolab.load("m@champion").card.run_id == history[-1]["run_id"]


def test_kills_while_creating_logging_and_promoting_lose_nothing(here, cli):
    toy(600).write_parquet("toy.parquet")
    killed_at("alembic.op:create_index", *TRAIN)
    assert not Path("mlruns/mlflow.db").exists()
    killed_at("mlflow:MlflowClient.log_artifacts", "sync")
    (half,) = compared(cli)
    assert half["rank"] is None
    cli("promote", half["run_id"], "--name", "m", status=2)
    cli("sync")
    (whole,) = compared(cli)
    assert (whole["run_id"], whole["rank"]) == (half["run_id"], 1)

    killed_at(
        "mlflow:MlflowClient.set_registered_model_alias", "promote", whole["run_id"], "--name", "m"
    )
    cli("predict", "m@champion", "toy.parquet", "out.csv", status=2)
    cli("promote", whole["run_id"], "--name", "m")
    assert [entry["action"] for entry in json.loads(cli("history", "m", "--json").out)] == [
        "promoted"
    ]


def test_an_interrupt_during_training_exits_with_130_and_logs_nothing(project, monkeypatch):
    monkeypatch.setenv("RECOLAB_CACHE", str(project / "cache"))
    endless = [
        "model=mlp",
        "model.epochs=1000000",
        "model.patience=1000000",
        "model.checkpoint_seconds=0",
    ]
    process = start(
        "train",
        *REGRESSION,
        *endless,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    wait_until(lambda: list(project.glob("cache/checkpoints/[0-9a-f]*.pt")), process)
    os.killpg(process.pid, signal.SIGINT)
    assert "Traceback" not in finish(process, 130)[1] and stored_runs() == []


def test_a_full_disk_is_a_clear_error(project):
    run = recolab.train(*REGRESSION, *FEW_TREES)
    Path("out.parquet").write_text("the old file")

    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    _, err = finish(
        start(
            "predict",
            run.run_id,
            "toy.parquet",
            "out.parquet",
            "--force",
            preexec_fn=limit_file_size,
        ),
        1,
    )
    assert "disk is full" in err and "Traceback" not in err
    assert Path("out.parquet").read_text() == "the old file" and not list(project.glob(".draft*"))


def test_a_store_that_is_away_costs_no_model_and_shows_no_password(project, cli, monkeypatch):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))  # ours, and not listening
        monkeypatch.setenv(
            "MLFLOW_TRACKING_URI", f"http://ada:s3cret@127.0.0.1:{closed.getsockname()[1]}"
        )
        monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
        result = cli(*TRAIN, status=1)
    assert "recolab sync" in result.err and "s3cret" not in result.err + result.out
    assert not any(b"s3cret" in path.read_bytes() for path in project.rglob("*") if path.is_file())
    (bundle,) = project.glob("mlruns/outbox/*/*/bundle")
    assert recolab.load(bundle).predict(pl.read_parquet("toy.parquet")).std() > 2


def test_a_run_opens_no_connection(project):
    program = (
        "import sys; from recolab.cli import main\n"
        "def hook(event, args):\n"
        "    if event in ('socket.connect', 'socket.getaddrinfo'):\n"
        "        print('OUTBOUND', args, file=sys.stderr); raise OSError\n"
        "sys.addaudithook(hook); main()"
    )
    # MLflow keeps quiet by itself where it sees a test runner or CI.
    plain = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("MLFLOW", "PYTEST", "CI"))
    }
    result = subprocess.run(
        [sys.executable, "-c", program, *TRAIN], capture_output=True, text=True, env=plain
    )
    assert result.returncode == 0 and "OUTBOUND" not in result.stderr


def test_a_failing_plot_costs_no_model(project, cli, monkeypatch):
    monkeypatch.setattr("recolab.plots.regression.resolution", lambda judged: 1 / 0)
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", lambda *_, **__: 1 / 0)
    said = cli("train", *REGRESSION, *FEW_TREES)
    assert "ZeroDivisionError" in said.err and "Overtraining: " in said.out
    run = find_run(stored_runs()[0].info.run_id)
    assert run.metrics["test/mape"] < 5 and len(run.bundle.predict(toy())) == 3000
    assert "the test plots" in run.read("failures.txt", Path.read_text)


def test_a_failing_study_costs_no_model(project, monkeypatch):
    monkeypatch.setattr("recolab.detectors.juno.Juno.study", lambda *_: Report({"bad": "text"}))
    sizes = ["dataset.events=300", "dataset.test_events=0"]
    run = recolab.train("experiment=juno_91", "model=bdt", *sizes, *FEW_TREES)
    assert run.has_model and "the study" in run.read("failures.txt", Path.read_text)


def test_names_that_clean_to_one_key_all_survive(project):
    kinds = pl.Series(["π+", "π±", "π*"] * 1000)
    toy().with_columns(kind=kinds, **{"p(1)": "radius", "p[1]": "energy"}).write_parquet(
        "toy.parquet"
    )
    bins = "dataset.spectator_bins={p\\(1\\):[],p\\[1\\]:[]}"
    run = recolab.train(
        *CLASSIFICATION, *FEW_TREES, "dataset.signal=null", "dataset.task=classification", bins
    )
    assert sum(name.startswith("test/auc_class_") for name in run.metrics) == 3
    assert len(run.read("test", lambda folder: list(folder.glob("efficiency_by_*.csv")))) == 2


def test_a_regression_is_judged_in_spectator_bins(project):
    run = recolab.train(
        *REGRESSION, "dataset.spectator_bins={energy:[2,3,7,9]}", "target.ratio_to=charge"
    )
    bins = run.read("test/resolution_by_energy.csv", pl.read_csv)
    assert bins["resolution"].to_list() == pytest.approx(
        [3 / e**0.5 for e in (2.5, 5, 8)], rel=0.25
    )
