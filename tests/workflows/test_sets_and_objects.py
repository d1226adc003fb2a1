import json
import subprocess
import sys
from pathlib import Path

import awkward as ak
import mlflow.pyfunc
import numpy as np
import polars as pl
import pytest
import uproot
import yaml
from toys import FEW_TREES, HITS, JETS, REGRESSION, hit_events, jet_events, stored_runs, table_of

import recolab
from recolab import InputError
from recolab.data.formulas.scope import Scope
from recolab.io import source

QUICK = ["model=deep_sets", "model.epochs=4", "model.hit_width=16"]


def pyfunc_of(run):
    return run.read("model", lambda folder: mlflow.pyfunc.load_model(str(folder)))


def test_a_set_model_goes_from_folds_to_a_champion(project, cli):
    hit_events().write_parquet("hits.parquet")
    fresh = hit_events(400, seed=5)
    fresh.write_parquet("fresh.parquet")
    run = recolab.train(*HITS, *QUICK, "cv.folds=2")
    assert run.metrics["cv/auc_mean"] > 0.9
    ranking = run.read("ranking.csv", pl.read_csv)
    assert ranking["input"][-1] == "pedestal" and ranking["auc_lost"][1] > 0.3
    cli("promote", run.run_id, "--name", "m")

    wanted = run.bundle.predict(fresh)
    assert "none of them" in cli("predict", "m@champion", "fresh.parquet", "out.root").out
    np.testing.assert_allclose(uproot.open("out.root:recolab/prediction").array(), wanted)
    np.testing.assert_allclose(pyfunc_of(run).predict(fresh.to_pandas()), wanted)
    assert json.loads(cli("evaluate", "m@champion", "hits.parquet", "--json").out)["auc"] == (
        pytest.approx(run.metrics["test/auc"])
    )
    program = (
        "import sys, polars, recolab; recolab.load('m@champion').predict("
        "polars.read_parquet('fresh.parquet')); assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


def test_a_search_over_the_shape(project):
    hit_events(500).write_parquet("hits.parquet")
    recolab.train(*HITS, *QUICK[:2], "search=set_shape", "search.trials=2")
    trials = stored_runs("trial")
    assert len(trials) == 2 and all("model.hit_width" in t.data.params for t in trials)


def test_deep_sets_needs_a_set(project, cli):
    assert "features.sets" in cli("train", *REGRESSION, *QUICK, status=2).err


def test_init_proposes_sets_and_objects(project, cli):
    hit_events(400).drop("energy").write_parquet("hits.parquet")
    cli("init", "hits.parquet")
    run = recolab.train("experiment=hits", "model.epochs=1", config_dirs=["my_conf"])
    assert run.bundle.card.sets == {"hits": ["x", "q"]} and run.params["model.kind"] == "sets"
    jet_events(400).write_parquet("jets.parquet")
    cli("init", "jets.parquet", "--target", "Jet_true_pt")
    run = recolab.train("experiment=jets", *FEW_TREES, config_dirs=["my_conf"])
    assert run.bundle.features == ["scale", "Jet_pt"]


@pytest.mark.parametrize(
    ("formula", "wanted"),
    [
        ("Jet_pt + met", [31, 11, 53]),
        ("Jet_pt / sum(Jet_pt)", [0.75, 0.25, 1]),
        ("Sum$(Jet_pt > 20) + Sum$(met)", [2, 2, 4]),
        ("length(Jet_pt)", [2, 2, 1]),
        ("Jet_pt[1]", [10, 10, np.nan]),
        ("max(Jet_pt[Jet_pt < 40])", [30, 30, np.nan]),
        ("MaxIf$(Jet_pt, Jet_muon > 0)", [10, 10, 0]),
        ("Muon_pt[Jet_muon]", [7, 8, np.nan]),
        ("min(abs(Muon_pt - Jet_pt))", [22, 2, np.nan]),
        ("sum(Jet_parts)", [3, 0, 4]),
        ("sum(Jet_parts[Jet_pt > 20])", [3, 3, 4]),
    ],
)
def test_formulas_of_objects(formula, wanted):
    frame = pl.DataFrame(
        {
            "met": [1, 2, 3],
            "Jet_pt": [[30, 10], [], [50]],
            "Jet_muon": [[0, 1], [], [-1]],
            "Jet_parts": [[[1, 2], []], [], [[4]]],
            "Muon_pt": [[7, 8], [9], []],
        }
    )
    found = Scope(frame.schema, {}, "", ["Jet_*"]).on(frame).number(formula)
    np.testing.assert_array_equal(found, wanted)


def test_an_event_with_many_objects_is_not_repeated_for_each():
    """That would take 80 GB."""
    count = 100_000
    frame = pl.DataFrame({"T_pt": [np.arange(count)], "T_next": [np.roll(np.arange(count), -1)]})
    columns = Scope(frame.schema, {}, "", ["T_*"]).on(frame)
    found = columns.number("T_pt[T_next] + length(T_pt) + max(T_pt[T_pt < 7]) + T_pt[1]")
    np.testing.assert_array_equal(found, np.roll(np.arange(count), -1) + count + 7)


def test_objects_are_cut_singly_and_split_by_event(tmp_path, monkeypatch):
    monkeypatch.setattr(source, "VALUES_PER_CHUNK", 1000)
    frame, settings = jet_events(), {"task": "regression", "spectators": ["number"]}
    frame = frame.rename({"event": "number"})
    table = table_of(
        frame,
        tmp_path,
        **settings,
        per_object="Jet_*",
        target="Jet_true_pt",
        cuts={"pt": "Jet_pt > 10"},
    )
    flat = frame.explode("Jet_pt", "Jet_true_pt", empty_as_null=False).filter(pl.col("Jet_pt") > 10)
    np.testing.assert_array_equal(table.inputs, flat["scale", "Jet_pt"].cast(pl.Float32))
    assert len(np.unique(table.row)) == len(flat) and flat["Jet_true_pt"].eq(table.target).all()
    events = table_of(frame, tmp_path, ["number"], **settings, target="scale")
    np.testing.assert_array_equal(table.split, events.split[flat["number"]])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"per_object": "Jets_*"}, "No list column 'Jets_\\*'"),
        ({"per_object": ["Jet_*", "sohrt"]}, "No list column 'sohrt'"),
        ({"columns": ["scale"]}, "No input differs"),
        ({"per_object": ["Jet_*", "short"]}, r"row \d+ of .*\(event \d+\), the lists .* short"),
    ],
)
def test_bad_objects_are_refused(tmp_path, change, message):
    frame = jet_events(100).with_columns(short=pl.col("Jet_pt").list.head(2))
    settings = {"per_object": "Jet_*", "task": "regression", "target": "Jet_true_pt"}
    with pytest.raises(InputError, match=message):
        table_of(frame, tmp_path, **settings | change)


@pytest.mark.parametrize(
    "model",
    [FEW_TREES, [*QUICK, "features.sets.parts=[Jet_parts]", "target.uncertainty=true"]],
    ids=["trees", "constituents"],
)
def test_predictions_line_up_with_the_objects(project, cli, model):
    jet_events().write_parquet("jets.parquet")
    (fresh := jet_events(300, seed=7)).write_parquet("fresh.parquet", row_group_size=100)
    run = recolab.train(*JETS, *model, "dataset.cuts.pt=Jet_pt > 4")
    cli("predict", run.run_id, "fresh.parquet", "out.root", "--keep", "", "--shard-size", 100)
    found, true = uproot.open("out.root:recolab/prediction").array(), fresh["Jet_true_pt"].to_list()
    assert ak.num(found).tolist() == list(map(len, true)) and [] in true
    assert np.median(ak.flatten(abs(found / true - 1))) < 0.06
    for arrays in run.bundle.predict(fresh), pyfunc_of(run).predict(fresh.to_pandas()):
        assert ak.almost_equal([list(x) for x in arrays.reshape(300, -1)[:, 0]], found)

    table = run.read("cuts.csv", pl.read_csv)
    tested = len(run.judged("test").frame)
    seen = cli("predict", run.run_id, "jets.parquet", "own.parquet").out
    assert f"with {table['rows'][0]:,} objects" in seen
    assert f"validated on {len(run.judged('val').frame):,}" in seen
    assert f"{table['rows'][1] - tested:,} of" in cli("evaluate", run.run_id, "jets.parquet").err
    assert "agrees" in cli("export", run.run_id, Path("m.onnx")).out


def test_an_event_follows_its_copied_object(tmp_path):
    events = jet_events(1000).filter(pl.col("Jet_pt").list.len() > 1).drop("Jet_parts", "scale")
    jets = pl.col("Jet_pt", "Jet_true_pt")
    again = events.head(200).with_columns(
        pl.col("event") + 5000, jets.list.eval(pl.element() * pl.element().cum_count())
    )
    settings = {"per_object": "Jet_*", "task": "regression", "target": "Jet_true_pt"}
    table = table_of(pl.concat([events, again]), tmp_path, **settings, spectators=["event"])
    splits = table.spectators.with_columns(split=table.split).group_by(pl.col("event") % 5000)
    assert splits.n_unique()["split"].max() == 1


def test_a_champion_is_scored_with_its_own_objects(project, cli):
    jet_events().write_parquet("jets.parquet")
    jet_events(seed=1).write_parquet("later.parquet")
    good = recolab.train(
        *JETS, *FEW_TREES, "dataset.derived.s=sum(Jet_parts)", "features.columns=[s]"
    )
    cli("promote", good.run_id, "--name", "m")
    changes = ["dataset.path=later.parquet", "dataset.per_object=[Jet_pt,Jet_true_pt]"]
    poor = recolab.train(*JETS, *FEW_TREES, *changes, "features.columns=[Jet_pt]")
    assert "test/mape differs by +" in cli("promote", poor.run_id, "--name", "m", status=1).out
    with pytest.raises(InputError, match="needs a list in each row of 'Jet_pt'"):
        poor.bundle.predict(pl.DataFrame({"Jet_pt": [1.0]}))


def test_a_file_of_untyped_empty_lists_goes_with_the_others(project, cli):
    jet_events().drop("Jet_parts").write_parquet("b.parquet")
    empty = {"event": [-1], "scale": [1.0], "Jet_true_pt": [[]], "Jet_pt": [[]]}
    pl.DataFrame(empty).write_parquet("a.parquet")
    run = recolab.train(*JETS, *FEW_TREES, "dataset.path=[a.parquet,b.parquet]")
    cli("predict", run.run_id, "[ab].parquet", "out.parquet")
    found = pl.read_parquet("out.parquet")
    assert found["prediction"].list.len().equals(found["Jet_pt"].list.len())


def test_a_selection_keeps_the_sets(project, cli):
    hit_events(500).write_parquet("hits.parquet")
    cli("select", *HITS, *FEW_TREES, "selection.folds=2", "selection.output=chosen.yaml")
    chosen = yaml.safe_load(Path("chosen.yaml").read_text())
    assert chosen == {"columns": ["pedestal"], "sets": {"hits": ["x", "q"]}}


def test_the_jets_of_a_public_file(project, cli, reference):
    path = reference / "tables/hzz_jagged.root"
    settings = ["dataset.per_object=Jet_*", "dataset.task=regression", "dataset.target=Jet_E"]
    run = recolab.train(
        f"dataset.path={path}",
        *settings,
        "features.columns=[p]",
        "dataset.derived.p=sqrt(Jet_Px^2 + Jet_Py^2 + Jet_Pz^2)",
    )
    cli("predict", run.run_id, path, "friend.root", "--keep", "")
    found, true = (
        uproot.open("friend.root:recolab/prediction").array(),
        uproot.open(path)["events/Jet_E"].array(),
    )
    assert ak.all(ak.num(found) == ak.num(true)) and ak.sum(ak.num(true) == 0) > 500
    assert np.median(ak.flatten(abs(found / true - 1))) < 0.02
