import json
import shutil
import subprocess

import mlflow
import numpy as np
import onnxruntime
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score
from toys import CLASSIFICATION, FEW_TREES, REGRESSION, bundle_for, hit_events, jet_events, toy

import recolab
from recolab import InputError
from recolab.models.exports.header import run_header, to_header
from recolab.models.exports.interface import Interface
from recolab.models.exports.probes import Given
from recolab.workflows.export import export_model

needs_compiler = pytest.mark.skipif(not shutil.which("c++"), reason="no C++ compiler")
MEMORISING = [
    "model=random_forest",
    "model.options.n_estimators=10",
    "model.options.min_samples_leaf=1",
]
DEPLOYED = ["cv.deploy=true", "cv.folds=3"]
HALVES = ["dataset.categories.inner=radius < 0.5", "dataset.categories.outer=radius >= 0.5"]


def noise(rows=3000):
    return toy(rows).with_columns(kind=toy(rows, seed=1)["kind"])


def auc_on(bundle, frame):
    return roc_auc_score(frame["kind"] == "photon", bundle.predict(frame))


@pytest.mark.parametrize(
    "frame",
    [
        noise(),
        noise().with_columns(event=pl.col("event") * 30),
        noise().with_columns(event=pl.format("run_{}", "event")),
        pl.concat([noise(), noise().with_columns(event=pl.col("event") + 3000)]),
    ],
    ids=["plain", "round numbers", "text", "copies under other numbers"],
)
def test_deployed_folds_cannot_tell_noise_that_they_memorise(here, frame):
    assert auc_on(bundle_for(frame, *CLASSIFICATION, *MEMORISING), frame) > 0.85
    bundle = bundle_for(frame, *CLASSIFICATION, *MEMORISING, *DEPLOYED)
    assert auc_on(bundle, frame) == pytest.approx(0.5, abs=0.03)


def test_no_label_of_a_fold_reaches_its_model_even_through_stopping_or_flattening(here):
    settings = [*CLASSIFICATION, *DEPLOYED, "cv.fold_of=event % 3", "target.flat_in=energy"]
    own = (toy()["event"] % 3 == 1).to_numpy()
    other_labels = toy().with_columns(
        kind=toy(seed=1)["kind"].zip_with(pl.Series(own), toy()["kind"])
    )
    first, second = (bundle_for(f, *settings).predict(toy()) for f in (toy(), other_labels))
    np.testing.assert_array_equal(first[own], second[own])
    assert (first[~own] != second[~own]).all()


@pytest.mark.parametrize(
    "overrides, message",
    [
        (["dataset.event_id=[]"], "has no event id"),
        (["cv.fold_of=event % 4"], "0 to 2. From 'event % 4', 750 rows get another"),
        (["cv.fold_of=event % 2"], "no row gets 2"),
        (["cv.fold_of=evnt % 3"], "evnt"),
        (
            ["cv.fold_of=event % 3", "dataset.derived.e=int(event / 9)", "dataset.event_id=e"],
            "belong together",
        ),
        (
            ["dataset.categories.a=radius < 0.6", "dataset.categories.b=radius > 0.5"],
            "'a' and 'b' overlap, as in row",
        ),
        (
            ["dataset.categories.a=radius < 2", "dataset.categories.b=radius > 2"],
            "'b' has 0 training rows",
        ),
        (["dataset.categories.a=kind == 'photon'"], "uses the target"),
    ],
)
def test_what_cannot_work_is_named(here, overrides, message):
    with pytest.raises(InputError, match=message):
        bundle_for(toy(), *CLASSIFICATION, *FEW_TREES, *DEPLOYED, *overrides)


def test_each_category_has_its_own_model(here):
    """One line cannot fit two slopes."""
    is_inner = pl.col("radius") < 0.5
    frame = toy().with_columns(
        charge=pl.when(is_inner).then("energy").otherwise(-3 * pl.col("energy"))
    )
    predicted = bundle_for(frame, *REGRESSION, "model=linear", *HALVES).predict(frame)
    np.testing.assert_allclose(predicted, frame["energy"], atol=0.02)


def test_balanced_categories_share_one_scale(here):
    """Nine in ten photons are inner, and one in ten hadrons. Nothing else tells them apart."""
    is_usual = pl.col("energy") < 9.1
    frame = noise(6000).with_columns(radius=1.0 * ((pl.col("kind") == "photon") != is_usual))
    bundle = bundle_for(frame, *CLASSIFICATION, "model=linear", "dataset.balance=true", *HALVES)
    scores, is_inner = bundle.predict(frame), (frame["radius"] == 0).to_numpy()
    assert [scores[is_inner].mean(), scores[~is_inner].mean()] == pytest.approx(
        [0.9, 0.1], abs=0.03
    )


def test_all_together_from_the_run_to_every_way_of_using_it(project, cli):
    toy(9000).write_parquet("toy.parquet")
    categories = ["dataset.categories.inner=radius < 0.4", "dataset.categories.outer=radius >= 0.5"]
    run = recolab.train(
        *CLASSIFICATION, *FEW_TREES, *DEPLOYED, *categories, "target.flat_in=energy"
    )
    files = [artifact.path for artifact in run.client.list_artifacts(run.run_id)]
    assert "shap.png" in files and "failures.txt" not in files
    tested = run.predictions("test").filter(category="outer")
    wanted = roc_auc_score(tested["target"], tested["prediction"])
    assert run.metrics["test/category/outer/auc"] == pytest.approx(wanted) and wanted > 0.9

    printed = cli("predict", run.run_id, "toy.parquet", "out.parquet").out
    out = pl.read_parquet("out.parquet")
    outside = out["radius"].is_between(0.4, 0.5)
    assert f"{outside.sum()} are in no category and are NaN" in printed and "never saw" in printed
    assert out["prediction"].is_nan().equals(outside) and set(out["fold"]) == {0, 1, 2}
    saved = run.predictions("out_of_fold")
    both = saved.join(out, on="energy")
    assert both["fold"].equals(both["fold_right"]) and len(both) == len(saved)
    np.testing.assert_allclose(both["prediction"], both["prediction_right"])

    judged = json.loads(cli("evaluate", run.run_id, "toy.parquet", "--json").out)
    assert (judged["rows"], judged["left_out"]) == (9000 - outside.sum(), 0)
    assert judged["category/inner/auc"] > 0.9
    toy(9000).with_columns(pl.col("event") + 1).write_parquet("renumbered.parquet")
    assert "another fold" in cli("predict", run.run_id, "renumbered.parquet", "other.parquet").out
    left_out = json.loads(cli("evaluate", run.run_id, "renumbered.parquet", "--json").out)[
        "left_out"
    ]
    assert left_out == pytest.approx(len(saved) * 2 / 3, rel=0.05)

    pyfunc = mlflow.pyfunc.load_model(run.client.download_artifacts(run.run_id, "model", project))
    np.testing.assert_array_equal(pyfunc.predict(toy(9000).to_pandas()), out["prediction"])
    cli("export", run.run_id, "out.onnx")
    features = out["width", "depth", "noise", "radius", "energy"].to_numpy().astype(float)
    given = {"features": features, "fold": out["fold"].cast(pl.Int64).to_numpy()}
    found = onnxruntime.InferenceSession("out.onnx").run(None, given)[0]
    np.testing.assert_allclose(found[:, 0], out["prediction"], atol=2e-5)

    if shutil.which("c++"):
        cli("export", run.run_id, "out.hpp")
        (project / "main.cpp").write_text(
            """#include "out.hpp"
            #include <iostream>
            int main() {
              const out::Reader reader({"energy", "radius", "width", "depth", "noise"});
              std::vector<double> x(5);
              for (long event; std::cin >> event >> x[0] >> x[1] >> x[2] >> x[3] >> x[4];)
                std::cout << reader.GetMvaValue(x, out::fold_of(event)) << " ";
              try { reader.GetMvaValue(x, 3); } catch (const std::out_of_range&) { return 0; }
              return 1;
            }"""
        )
        subprocess.run(["c++", "-std=c++17", "-Wall", "-Wextra", "-Werror", "main.cpp"], check=True)
        rows = out["event", "energy", "radius", "width", "depth", "noise"]
        text = rows.write_csv(include_header=False, separator=" ")
        found = subprocess.check_output(["./a.out"], input=text, text=True).split()
        np.testing.assert_allclose(np.array(found, float), out["prediction"], atol=2e-5)


@needs_compiler
def test_exports_choose_categories_as_python_does(here):
    frame = (
        toy()
        .with_columns(beam=toy(seed=1)["energy"])
        .with_columns(
            region=pl.when(pl.col("beam") > 8).then(pl.lit("far")).otherwise(pl.lit("near")),
            layer=pl.when(pl.col("noise") < 1).then(pl.col("event") % 4),
        )
    )
    categories = {
        "plain": "!(abs(width - 1) / 2 > 0.3 || layer in (0, 1)) && beam between 1 and 8",
        "either": "(layer == 0 || -width >= 0.7) && !(beam > 8)",
        "text": "region == 'far'",
    }
    settings = [f"dataset.categories.{name}={text}" for name, text in categories.items()]
    bundle = bundle_for(frame, *REGRESSION, *FEW_TREES, "target.uncertainty=true", *settings)
    interface = Interface(bundle)
    assert interface.names[3:] == ["width", "layer", "beam", "in category text"]
    assert interface.derived == {"in category text": "region == 'far'"}
    features = frame.with_columns((pl.col("region") == "far").alias("in category text"))
    given = Given(features[interface.names].cast(pl.Float64).to_numpy())
    (here / "out.hpp").write_text(to_header(bundle, "out"))
    export_model(bundle, here / "out.onnx")
    compiler = ["c++", "-O2", "-ffast-math", "-Wall", "-Wextra", "-Werror"]
    for found in (
        run_header(here / "out.hpp", "out", given, compiler).reshape(-1, 2),
        onnxruntime.InferenceSession("out.onnx").run(None, {"features": given.features})[0],
    ):
        np.testing.assert_allclose(found, bundle.predict(frame), rtol=1e-4)


@needs_compiler
def test_hits_and_objects_take_folds_too(here):
    hits = ["dataset.path=toy.parquet", "features.sets.hits=[x,q]", "dataset.target=label"]
    hits += ["dataset.signal=1", "model=deep_sets", "model.epochs=1", "target.flat_in=pedestal"]
    bundle = bundle_for(
        hit_events(), *hits, "features.exclude=energy", "cv.deploy=true", "cv.folds=2"
    )
    for name in "hits.hpp", "hits.onnx":
        assert "agrees with Python" in export_model(bundle, here / name)

    jets = ["dataset.path=toy.parquet", "dataset.per_object=Jet_*", "dataset.target=Jet_true_pt"]
    jets += ["dataset.task=regression", "dataset.categories.hard=Jet_pt > 10"]
    predicted = bundle_for(jet_events(), *jets, *FEW_TREES, *DEPLOYED).predict(jet_events())
    is_soft = np.concatenate(jet_events()["Jet_pt"].to_list()) <= 10
    np.testing.assert_array_equal(np.isnan(np.concatenate(predicted)), is_soft)


@needs_compiler
def test_cpp_finds_the_fold_of_a_value_that_is_not_whole(here):
    frame = toy().with_columns(beam=pl.col("event") % 60 / 4)
    bundle = bundle_for(frame, *CLASSIFICATION, *FEW_TREES, *DEPLOYED, "dataset.split_by=beam")
    (here / "out.hpp").write_text(to_header(bundle, "out"))
    (here / "main.cpp").write_text(
        """#include "out.hpp"
        #include <cstdio>
        int main() { for (int n = 0; n < 60; ++n) std::printf("%d", out::fold_of(n / 4.0f)); }"""
    )
    subprocess.run(["c++", "-std=c++17", "main.cpp"], check=True)
    folds = bundle.read(frame[:60], "the frame")[0].context["fold"]
    assert subprocess.check_output(["./a.out"], text=True) == "".join(map(str, folds))
