"""The examples of a user's network and metric, through a search, promotion and prediction."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from toys import CLASSIFICATION, FEW_TREES, REGRESSION, compared, stored_runs, toy

from recolab.tracking.runs import find_run

EXAMPLE = Path(__file__).parents[2] / "examples/own_code"
FOLDER = ["--config-dir", str(EXAMPLE)]
TAILS = ["metrics.tails._target_=my_metrics.tails", "metrics.tails.better=lower"]
ODD_CODE = """
import torch

def normed(n_inputs, n_outputs):
    layers = torch.nn.Linear(n_inputs, 16), torch.nn.BatchNorm1d(16), torch.nn.Dropout(0.1)
    return torch.nn.Sequential(*layers, torch.nn.ReLU(), torch.nn.Linear(16, n_outputs))

def too_wide(n_inputs, n_outputs):
    return torch.nn.Linear(n_inputs, n_outputs + 1)

def mean_score(target, prediction, weight):
    return prediction.mean()

def broken(target, prediction, weight):
    return 1 / 0
"""


@pytest.fixture
def odd(project):
    Path("odd").mkdir()
    Path("odd/odd_code.py").write_text(ODD_CODE)
    return ["--config-dir", "odd"]


def test_a_users_network_and_metric_from_search_to_prediction(project, cli):
    search = ["search=widths", "search.trials=3", "search.metric=tails", "model.epochs=12"]
    assert "tails" in cli("train", *FOLDER, *REGRESSION, *TAILS, "model=wide", *search).out
    cli("train", *FOLDER, *REGRESSION, *TAILS, *FEW_TREES, "features.columns=[charge]")
    best, worse = compared(cli, "--metric", "tails", *FOLDER)
    trials = [run.data.metrics.get("val/tails", 1) for run in stored_runs("trial")]
    assert best["value"] == min(trials) and worse["against_best"]["beyond_noise"]
    gates = ["--name", "m", "--gates", "few_tails", *FOLDER]
    cli("promote", best["run_id"], *gates)
    assert "test/tails differs by +" in cli("promote", worse["run_id"], *gates, status=1).out
    assert "agrees with Python" in cli("export", "m@champion", "m.onnx").out
    assert ".onnx" in cli("export", "m@champion", "m.hpp", status=2).err
    assert "--config-dir" in cli("rerun", "m@champion", status=2).err

    cli("export", "m@champion", "bundle")
    program = (
        "import sys; sys.modules.update(torch=None, my_nets=None); import recolab, polars as pl; "
        "print(*recolab.load('bundle').predict(pl.read_parquet('toy.parquet')))"
    )
    found = np.array(subprocess.check_output([sys.executable, "-c", program]).split(), float)
    assert np.abs(found / toy()["energy"].to_numpy() - 1).mean() < 0.03


def test_a_network_with_batch_norm_and_dropout_is_repeatable(odd, cli):
    for _ in range(2):
        cli(
            "train",
            *odd,
            *CLASSIFICATION,
            "model=torch",
            "model.module._target_=odd_code.normed",
            "model.epochs=5",
        )
    first, second = (run.data.metrics["test/auc"] for run in stored_runs())
    assert first == second > 0.89


def test_a_users_metric_gets_its_error_by_resampling(odd, cli):
    metrics = [
        f"metrics.{n}.{key}"
        for n in ("mean_score", "broken")
        for key in (f"_target_=odd_code.{n}", "better=higher")
    ]
    assert "ZeroDivisionError" in cli("train", *odd, *CLASSIFICATION, *FEW_TREES, *metrics).err
    run = find_run(stored_runs()[0].info.run_id)
    scores = run.predictions("test")["prediction"]
    assert (
        run.metrics["test/mean_score"] == pytest.approx(scores.mean()) and "test/auc" in run.metrics
    )
    assert run.metrics["test/mean_score_error"] == pytest.approx(
        scores.std() / len(scores) ** 0.5, rel=0.15
    )


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (["model=torch"], "model.module._target_"),
        (["model=torch", "model.module._target_=odd_code.too_wide"], "shape (5, 2), not (5, 1)"),
        (["model=torch", "model.module._target_=odd_code.absent"], "Cannot import"),
        (["metrics.m._target_=odd_code.broken"], "better=higher"),
        (["metrics.rmse._target_=odd_code.broken", "metrics.rmse.better=lower"], "already"),
    ],
)
def test_a_slip_in_a_users_code_is_named(odd, cli, overrides, message):
    assert message in cli("train", *odd, *REGRESSION, *overrides, status=2).err
