"""Several targets, and an error for each event."""

import json
import shutil

import mlflow
import numpy as np
import onnxruntime
import polars as pl
import pytest
from toys import FEW_TREES, NETWORK, compared, fitted, table_of

import recolab
from recolab.models.exports.header import run_header
from recolab.models.exports.probes import Given
from recolab.workflows.export import export_model

VERTEX = ["dataset.path=v.parquet", "dataset.target=[x,y]", "target.uncertainty=true"]


def vertices(rows, seed):
    """The noise runs from 0.02 to 0.2 with `depth`, and is twice as large in y."""
    random = np.random.default_rng(seed)
    u, v, depth = random.uniform(-1, 1, (3, rows))
    noise = 0.02 * 10 ** ((depth + 1) / 2)
    x, y = random.normal([u + v, np.sin(2 * v)], [noise, 2 * noise])
    return pl.DataFrame({"u": u, "v": v, "depth": depth, "x": x, "y": y})


@pytest.mark.parametrize(
    "model",
    [{"kind": "trees"}, NETWORK | {"epochs": 20, "batch_size": 512}],
    ids=["trees", "network"],
)
def test_errors_cover_68_percent_at_every_size_and_export(tmp_path, model):
    table = table_of(
        vertices(30_000, 0), tmp_path, ["u", "v", "depth"], task="regression", target="x"
    )
    bundle, fresh = fitted(table, model, target={"uncertainty": True}).bundle, vertices(20_000, 1)
    value, error = bundle.predict(fresh).T
    np.testing.assert_array_equal(value, fitted(table, model).bundle.predict(fresh))
    pulls = (value - fresh["x"].to_numpy()) / error
    for fifth in np.split(pulls[np.argsort(error)], 5):
        assert 0.9 < fifth.std() < 1.1 and np.mean(abs(fifth) < 1) == pytest.approx(0.68, abs=0.04)
    inputs = fresh[bundle.features].cast(pl.Float32).to_numpy(order="c")
    export_model(bundle, tmp_path / "m.onnx")
    found = [onnxruntime.InferenceSession(tmp_path / "m.onnx").run(None, {"features": inputs})[0]]
    if shutil.which("c++"):
        export_model(bundle, tmp_path / "m.hpp")
        found.append(
            run_header(
                tmp_path / "m.hpp", "m", Given(inputs), ["c++", "-Wall", "-Wextra", "-Werror"]
            )
        )
    for one in found:
        np.testing.assert_allclose(one.reshape(-1, 2), np.c_[value, error], atol=1e-5)


def test_several_targets_through_every_command(project, cli):
    vertices(3000, 0).write_parquet("v.parquet")
    fresh = vertices(1000, 1)
    fresh.write_parquet("new.parquet")
    run, names = recolab.train(*VERTEX, *FEW_TREES), ["prediction_x", "prediction_y"]
    names += [f"{name}_error" for name in names]
    assert run.bundle.features == ["u", "v", "depth"] and run.bundle.output_names == names
    assert run.read("test/pulls_y.png", lambda path: path.stat().st_size)

    cli("predict", run.run_id, "new.parquet", "out.csv")
    out = pl.read_csv("out.csv")
    misses = out[names[:2]].to_numpy() - out["x", "y"].to_numpy()
    found = json.loads(cli("evaluate", run.run_id, "new.parquet", "--json").out)
    assert (
        found["rmse_y"] == pytest.approx(np.sqrt(np.mean(misses[:, 1] ** 2)))
        and found["rmse_y"] < 0.25
    )
    assert found["distance_68"] == pytest.approx(np.quantile(np.hypot(*misses.T), 0.68), rel=0.01)
    assert found["pull_width_x"] == pytest.approx(np.std(misses[:, 0] / out[names[2]].to_numpy()))
    served = run.read("model", lambda path: mlflow.pyfunc.load_model(str(path)))
    np.testing.assert_allclose(served.predict(fresh.to_pandas()), out[names].to_numpy())
    for name in "m.onnx", "m.hpp":
        cli("export", run.run_id, name)

    linear = recolab.train(*VERTEX, "model=linear", "cv.folds=2")
    best, other = compared(cli, "--metric", "rmse_y", "--plot", "curves.png")
    assert best["run_id"] == run.run_id and other["against_best"]["beyond_noise"]
    cli("promote", run.run_id, "--name", "m")
    assert "distance_68" in cli("promote", linear.run_id, "--name", "m", status=1).out


def test_several_targets_need_a_regression(project, cli):
    vertices(100, 0).write_parquet("v.parquet")
    assert "need a regression" in cli("train", *VERTEX, "dataset.task=classification", status=2).err
