import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import uproot
from toys import (
    CLASSIFICATION,
    FEW_TREES,
    REGRESSION,
    TREES,
    fitted,
    regression_table,
    stored_runs,
    toy,
)

import recolab
from recolab.io import source
from recolab.io.opening import open_source
from recolab.io.writers import write_table
from recolab.models.storage import save_bundle


@pytest.mark.parametrize(
    ("override", "named"),
    [
        ("model.max_dept=3", "model.max_dept. Did you mean max_depth"),
        ("+typo=1", "typo"),
        ("dataset.targt=x", "dataset.targt"),
        ("model.max_depth=deep", "model.max_depth"),
        ("model=bdtt", "bdtt"),
        ("model.max_depth=3,4", "-m"),
        ("model=null", "null"),
        ("seed", "key=value"),
        ("dataset.path=absent.root", "absent.root"),
        ("dataset.target=enrgy", "enrgy"),
        ("features.columns=[charge,radios]", "radios"),
        ("dataset.cuts.near=radios < 1", "radios"),
        ("dataset.task=null", "dataset.task"),
    ],
)
def test_a_slip_exits_with_2_and_is_named(project, cli, override, named):
    result = cli("train", *REGRESSION, override, status=2)
    message = result.err[result.err.index("Error") :]
    assert named in message and len(message.splitlines()) <= 2 and not result.out
    assert stored_runs() == []


def test_awkward_paths_names_and_formulas_need_no_quotes(project, cli):
    toy().rename({"energy": "E [MeV]", "charge": "pmt.q"}).write_csv("run 1, été [a].csv")
    formulas = [
        "dataset.derived.both=atan2(pmt.q, 1e4 * (1 + radius / 5))",
        'dataset.cuts.high="E [MeV]" > 2 && radius < 0.9',
    ]
    cli(
        "train",
        "-m",
        "dataset.path=run 1, été [a].csv",
        "dataset.task=regression",
        "dataset.target=E [MeV]",
        *formulas,
        *FEW_TREES,
    )
    assert stored_runs()[0].data.metrics["test/mape"] < 2


@pytest.mark.parametrize(
    "as_given", [lambda frame: frame, pl.DataFrame.to_pandas], ids=["polars", "pandas"]
)
def test_training_on_a_frame(project, as_given):
    run = recolab.train(*CLASSIFICATION[1:], *FEW_TREES, data=as_given(toy()))
    assert run.metrics["test/auc"] > 0.88


@pytest.fixture
def bundle(here):
    bundle = fitted(regression_table(toy(), here, cuts={"near": "radius < 0.9"}), TREES).bundle
    save_bundle(bundle, here / "model")
    return bundle


@pytest.mark.parametrize("suffix", ["parquet", "csv", "root"])
def test_predict_keeps_every_row_in_place(bundle, cli, monkeypatch, suffix):
    monkeypatch.setattr(source, "VALUES_PER_CHUNK", 4000)
    frame = toy().drop("energy").with_columns(pl.when(pl.col("event") % 1000 != 7).then("charge"))
    write_table([frame], Path("in.root"))
    assert (
        "3 lack an input"
        in cli("predict", "model", "in.root", f"out.{suffix}", "--shard-size", 700).out
    )
    written = open_source(f"out.{suffix}").read()
    assert written.columns == [*frame.columns, "prediction"] and written["event"].equals(
        frame["event"]
    )
    np.testing.assert_array_equal(written["prediction"], bundle.predict(frame))
    assert not list(Path().glob(".*"))


def test_predict_never_overwrites_an_input_or_a_column(bundle, cli):
    Path("link.parquet").symlink_to("table.parquet")
    assert "also an input" in cli("predict", "model", "table.parquet", "link.parquet", status=2).err
    cli("predict", "model", "table.parquet", "once.parquet")
    assert "--column" in cli("predict", "model", "once.parquet", "twice.root", status=2).err
    cli("predict", "model", "once.parquet", "friend.root", "--keep", "")
    assert uproot.open("friend.root")["recolab"].keys() == ["prediction"]


def test_predict_on_a_file_without_rows(bundle, cli):
    toy()[:0].write_parquet("none.parquet")
    cli("predict", "model", "none.parquet", "out.csv")
    assert Path("out.csv").read_text().endswith("noise,prediction\n")


def test_predicting_imports_no_training_library(bundle):
    program = "import sys, polars, recolab; model = recolab.load('model')\n"
    program += "model.predict(polars.read_parquet('table.parquet')); print(*sys.modules)"
    imported = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert "numba" in imported and not {"torch", "xgboost", "mlflow", "sklearn"} & set(imported)


def test_evaluate_applies_the_models_cuts(bundle, cli):
    toy(seed=3).write_csv("new.csv")
    kept = toy(seed=3).filter(pl.col("radius") < 0.9)
    found = json.loads(cli("evaluate", "model", "new.csv", "--json", "--plots", "plots").out)
    assert "3,000 rows" in cli("evaluate", "model", "new.csv", "--no-cuts").out
    assert found["rows"] == len(kept) and Path("plots/residuals.png").exists()
    assert found["rmse"] == pytest.approx(
        np.sqrt(np.mean((bundle.predict(kept) - kept["energy"].to_numpy()) ** 2))
    )


def test_three_classes_from_training_to_prediction(project, cli):
    thirds = (
        pl.when(pl.col("energy") < 4)
        .then(pl.lit("K+"))
        .when(pl.col("energy") < 7)
        .then(pl.lit("pi/0"))
        .otherwise(pl.lit("p"))
    )
    toy().with_columns(kind=thirds).write_parquet("toy.parquet")
    run = recolab.train(
        "dataset.path=toy.parquet",
        "dataset.task=classification",
        "dataset.target=kind",
        "features.columns=[charge,radius]",
        *FEW_TREES,
    )
    assert np.diag(run.read("test/confusion.csv", pl.read_csv).drop("class")).min() > 0.9
    assert run.metrics["test/auc_class_k_"] > 0.99
    cli("predict", run.run_id, "toy.parquet", "out.parquet")
    assert pl.read_parquet("out.parquet").filter(kind="K+")["prediction_k+"].mean() > 0.9


def test_init_writes_a_config_that_runs(project, cli):
    with uproot.recreate("ntuple.root") as file:
        for tree, kind in ("bkg", "hadron"), ("sig", "photon"):
            columns = {
                name: toy().filter(kind=kind)[name].to_numpy()
                for name in ("event", "width", "depth")
            }
            file.mktree(tree, {name: values.dtype for name, values in columns.items()}).extend(
                columns
            )
    command = cli("init", "ntuple.root").out.splitlines()[-1].split()[1:]
    cli(*command, *FEW_TREES)
    bundle = recolab.load(stored_runs()[0].info.run_id)
    assert (bundle.features, bundle.card.classes) == (["width", "depth"], ["bkg", "sig"])
    assert "exists already" in cli("init", "ntuple.root", status=2).err

    command = cli("init", "toy.parquet").out.splitlines()[-1].split()[1:]
    assert "dataset.task" in cli(*command, status=2).err
    cli(*command, "dataset.task=regression", "dataset.target=energy", "--cfg")


def test_a_users_config_is_never_hidden_by_a_built_in_one(project, cli):
    Path("mine/model").mkdir(parents=True)
    Path("mine/model/bdt.yaml").write_text("kind: trees\nmax_depth: 2\n")
    assert "would be hidden" in cli("train", "--config-dir", "mine", *REGRESSION, status=2).err
    shutil.move("mine/model/bdt.yaml", "mine/model/stump.yaml")
    assert "max_depth: 2" in cli("train", "--config-dir", "mine", "model=stump", "--cfg").out


def test_the_dimuon_mass_is_regressed(reference, project):
    run = recolab.train(
        f"dataset.path={reference / 'tables/cms_dimuon.csv'}",
        "dataset.task=regression",
        "dataset.target=M",
        "model.n_estimators=300",
    )
    assert run.metrics["test/rmse"] < 0.6 * run.predictions("test")["target"].std()
    assert not {"Run", "Event", "M"} & set(run.bundle.features)
