import json
import shutil

import mlflow
import numpy as np
import polars as pl
import pytest

from recolab.tracking.runs import find_run


def gaussians(rows, mean, seed):
    x, y = np.random.default_rng(seed).normal(size=(2, rows))
    return pl.DataFrame({"x": x + mean, "y": y + mean * x})


def true_factors(frame, mean):
    x, y = frame["x"].to_numpy(), frame["y"].to_numpy()
    return np.exp((x**2 + y**2 - (x - mean) ** 2 - (y - mean * (x - mean)) ** 2) / 2)


def reweighted(cli, simulation, data, *options):
    simulation.write_parquet("mc.parquet")
    data.write_parquet("data.parquet")
    files = "mc.parquet", "data.parquet", "out.parquet"
    figures = json.loads(cli("reweight", *files, "--columns", "x,y", "--json", *options).out)
    return figures, pl.read_parquet("out.parquet")


def test_the_weights_are_the_ratio_of_densities_here_and_in_other_files(project, cli):
    simulation = gaussians(20_000, 0, 0)
    figures, out = reweighted(cli, simulation, gaussians(8000, 0.5, 1))
    factors = out["reweight"].to_numpy()
    assert out.drop("reweight").equals(simulation) and factors.sum() == pytest.approx(20_000)
    assert np.median(np.abs(factors / true_factors(simulation, 0.5) - 1)) < 0.15
    assert figures["effective_rows_after"] == pytest.approx(
        factors.sum() ** 2 / (factors @ factors)
    )
    assert (
        figures["auc_before"] > 0.65
        and max(figures["auc_after"], figures["auc_on_new_rows"]) < 0.53
    )

    run, other = find_run(figures["run_id"]), gaussians(5000, 0, 2)
    files = {artifact.path for artifact in run.client.list_artifacts(run.run_id)}
    assert {"distributions.png", "weights.png", "closure.csv"} <= files
    other.write_parquet("other.parquet")
    cli("predict", run.run_id, "other.parquet", "applied.parquet")
    applied = pl.read_parquet("applied.parquet")["reweight"].to_numpy()
    assert np.median(np.abs(applied / true_factors(other, 0.5) - 1)) < 0.12
    pyfunc = mlflow.pyfunc.load_model(run.client.download_artifacts(run.run_id, "model", project))
    np.testing.assert_array_equal(pyfunc.predict(other.to_pandas()), applied)
    for name in ["out.onnx", *["out.hpp"] * bool(shutil.which("c++"))]:
        assert "agrees with Python" in cli("export", run.run_id, name).out
    assert "is a reweighting" in cli("rerun", run.run_id, status=2).err


def test_weights_of_either_sign_count_and_cuts_choose_the_rows_to_compare(project, cli):
    """A bump at 2 is subtracted from both. Below −2 the simulation is not compared."""

    def with_bump(frame, seed):
        bumps = (
            gaussians(2000, 0, seed + n).with_columns(pl.col("x") / 3 + 2, w=w)
            for n, w in [(1, 1.0), (2, -1.0)]
        )
        return pl.concat([frame.with_columns(w=1.0), *bumps])

    simulation = with_bump(gaussians(20_000, 0, 0), 0).with_columns(pl.col("w") * 1e-4)
    options = "--weight", "w", "--data-weight", "w", "--cut", "x > -2"
    _, out = reweighted(cli, simulation, with_bump(gaussians(20_000, 0.3, 5), 5), *options)
    assert len(out) == len(simulation) and out["reweight"].is_between(0, 30).all()
    out = out.filter(pl.col("x") > -2)
    weight = out["w"] * out["reweight"]
    assert weight.sum() == pytest.approx(out["w"].sum())
    assert np.average(out["x"], weights=weight) == pytest.approx(0.329, abs=0.05)


def test_where_simulation_is_lacking_the_weights_stay_tame_and_the_closure_fails(project, cli):
    figures, out = reweighted(cli, gaussians(8000, 0, 0), gaussians(8000, 3, 1))
    assert out["reweight"].max() == pytest.approx(8000 ** (1 / 3)) and figures["capped_rows"]
    assert out["reweight"].sum() == pytest.approx(8000) and figures["auc_after"] > 0.9


def test_equal_samples_keep_their_weights(project, cli):
    figures, _ = reweighted(cli, gaussians(5000, 0, 0), gaussians(5000, 0, 1))
    assert figures["effective_rows_after"] > 4900


@pytest.mark.parametrize(
    "columns, message", [("x,z", "'z'"), ("x", "column 'reweight' already"), ("", "Name some")]
)
def test_what_cannot_be_reweighted_is_named(project, cli, columns, message):
    gaussians(500, 0, 0).with_columns(**{"reweight": 1} if columns == "x" else {}).write_csv(
        "mc.csv"
    )
    gaussians(500, 0, 1).write_csv("data.csv")
    assert (
        message
        in cli("reweight", "mc.csv", "data.csv", "out.csv", "--columns", columns, status=2).err
    )
