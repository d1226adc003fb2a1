"""ROOT files as experiments write them. `root_files/make.C` says what its files hold."""

import json
import shutil
from pathlib import Path

import awkward as ak
import numpy as np
import polars as pl
import pytest
import uproot
from toys import CLASSIFICATION, FEW_TREES, classification_table, table_of, toy

import recolab
from recolab import InputError
from recolab.io.location import expand
from recolab.io.opening import open_source, open_sources
from recolab.io.writers import write_table

FILES = Path(__file__).with_name("root_files")
ENTRY = np.arange(60)


def write_trees(path, trees):
    with uproot.recreate(path) as file:
        for name, frame in trees.items():
            columns = {column.name: column.to_numpy() for column in frame}
            tree = file.mktree(name, {name: array.dtype for name, array in columns.items()})
            if len(frame):
                tree.extend(columns)


def numeric(frame):
    return frame.with_columns(kind=(pl.col("kind") == "photon").cast(pl.Int32))


def test_leaf_lists_give_their_arrays():
    rows = open_source(FILES / "main.root").chunks(None, 4, 6)
    assert pl.concat(rows).select("^(fixed|varying|tagged|counted).*$").to_dict(
        as_series=False
    ) == {
        "fixed.x": [4, 5],
        "fixed.v": [[4, 5, 6], [5, 6, 7]],
        "fixed.m": [[[1, 2], [3, 4]], [[1, 2], [3, 5]]],
        "varying.n": [1, 2],
        "varying.w": [[4], [5, 6]],
        "tagged.y": [4, 5],
        "tagged.name": ["pi", "kaon"],
        "counted.e": [4, 5],
        "counted.hit": [[-4], [-5, -5]],
    }


def test_a_trees_own_friends_and_weight_count(tmp_path, capsys):
    fields = {"path": str(FILES / "main.root"), "task": "regression", "target": "a"}
    table = table_of(toy(), tmp_path, ["near", "far", "other.far"], weight="1 + a", **fields)
    np.testing.assert_array_equal(table.inputs, ENTRY[:, None] * [-1, 10, 10])
    np.testing.assert_array_equal(table.weight, 2.5 * (1 + ENTRY))
    assert "2.5 for " in capsys.readouterr().err


def test_a_declared_friend_that_is_lost_or_indexed_is_left_out(tmp_path, capsys):
    shutil.copy(FILES / "main.root", tmp_path)
    moved, indexed = open_sources([tmp_path / "main.root", FILES / "indexed.root"])
    assert "near" in moved.schema and "far" not in moved.schema and "twice" not in indexed.schema
    said = capsys.readouterr().err
    assert "No such file: friend.root" in said and "matched by an index" in said


def test_what_cannot_be_read_is_listed_and_an_error_only_when_asked_for(capsys):
    (source,) = open_sources([FILES / "variant.root"])
    assert source.read().to_dict(as_series=False) == {"x": list(ENTRY)}
    assert "cannot be read: either" in capsys.readouterr().err
    with pytest.raises(InputError, match=r"Cannot read 'either'.*several types"):
        open_sources([FILES / "variant.root"], spellings=["either"])


def test_a_pattern_takes_every_tree_and_empty_ones_do_no_harm(tmp_path):
    frame = numeric(toy())
    folders = {f"DF_{n}/cand": frame[1000 * n : 1000 * n + 1000] for n in (2, 0, 1, 3)}
    write_trees(tmp_path / "a.root", folders | {"DF_0/other": frame})
    table = classification_table(
        frame, tmp_path, path=str(tmp_path / "a.root"), tree="DF_*/cand", signal=1
    )
    np.testing.assert_array_equal(table.inputs, frame["width", "depth"].cast(pl.Float32))
    write_trees(tmp_path / "b1.root", {"events": frame[:0]})
    write_trees(tmp_path / "b2.root", {"events": frame})
    shutil.copy(FILES / "no_branches.root", tmp_path / "b0.root")
    assert (
        len(
            classification_table(
                frame, tmp_path, (), path=str(tmp_path / "b*.root"), signal=1
            ).target
        )
        == 3000
    )


@pytest.mark.parametrize(
    "friends", [["side"], ["f*.parquet"], ["m*.root:side"], ["f0.parquet", "f1.parquet"]], ids=str
)
def test_friends_add_columns(here, friends):
    frame = numeric(toy())
    for n, half in enumerate([frame[:1500], frame[1500:]]):
        write_trees(f"m{n}.root", {"events": half.drop("depth"), "side": half["event", "depth"]})
        half["event", "depth"].write_parquet(f"f{n}.parquet", row_group_size=400)
    table = classification_table(
        frame, here, path="m*.root", tree="events", friends=friends, signal=1
    )
    np.testing.assert_array_equal(table.inputs, frame["width", "depth"].cast(pl.Float32))


@pytest.mark.parametrize(
    ("friend", "message"), [(toy()[1:], "has 2,999 rows"), (toy().reverse(), "'event' differs")]
)
def test_a_friend_with_other_rows_is_refused(here, friend, message):
    friend.write_parquet("friend.parquet")
    with pytest.raises(InputError, match=message):
        classification_table(toy(), here, friends="friend.parquet")


def test_a_model_trained_with_a_friend_predicts_with_one(project, cli):
    for name, frame in ("toy", toy()), ("new", toy(seed=1)):
        frame.drop("depth").write_parquet(f"{name}.parquet")
        write_table([frame.select("depth")], Path(f"{name}_friend.root"))
    run = recolab.train(*CLASSIFICATION, *FEW_TREES, "dataset.friends=toy_friend.root")
    assert json.loads(cli("evaluate", run.run_id, "toy.parquet", "--json").out)["auc"] > 0.88
    assert "'depth'" in cli("predict", run.run_id, "new.parquet", "out.csv", status=2).err
    cli("predict", run.run_id, "new.parquet", "out.csv", "--friend", "new_friend.root")
    np.testing.assert_allclose(
        pl.read_csv("out.csv")["prediction"], run.bundle.predict(toy(seed=1))
    )


def test_init_says_which_of_several_trees_it_takes(here, cli):
    frame = numeric(toy(200))
    write_trees("nano.root", {"Runs": frame.select(run="event"), "Events": frame})
    assert "Runs, Events" in cli("init", "nano.root", "--folder", "a").err
    assert 'tree: "???"' in Path("a/dataset/nano.yaml").read_text()
    cli("init", "nano.root", "--folder", "b", "--target", "kind")
    assert 'tree: "Events"' in Path("b/dataset/nano.yaml").read_text()
    write_trees("alice.root", {f"DF_{n}/O2cand": frame for n in (17, 18)})
    cli("init", "alice.root", "--folder", "c")
    assert 'tree: "DF_*/O2cand"' in Path("c/dataset/alice.yaml").read_text()
    write_trees("two.root", {"one": frame, "other": frame})
    assert "--tree" in cli("init", "two.root", "--target", "kind", status=2).err


def test_every_kind_of_column_is_written(tmp_path):
    matrices = np.arange(12.0).reshape(2, 2, 3)
    frame = pl.DataFrame(
        {
            "half": pl.Series([0.5, None], dtype=pl.Float16),
            "halves": pl.Series([[0.5, None], []], dtype=pl.List(pl.Float16)),
            "names": [["μ", 'a"b'], []],
            "matrix": matrices,
            "nested": [[[1], [], [2, 3]], []],
            "wait": pl.Series([1000, 2000]).cast(pl.Duration("ms")),
            "X[0]": [1, 2],
            "dE/dx": [3, 4],
            "muon": [{"pt": 1.5}, {"pt": 2.5}],
        }
    )
    write_table([frame], tmp_path / "out.root")
    with uproot.open(tmp_path / "out.root") as file:
        found = {name: ak.to_list(branch.array()) for name, branch in file["recolab"].items()}
    np.testing.assert_array_equal([found["half"], found["halves"][0]], [[0.5, np.nan]] * 2)
    assert list(map(json.loads, found["names"])) == frame["names"].to_list()
    assert found["wait"] == ["PT1S", "PT2S"]
    assert found["matrix"] == matrices.tolist()
    assert (found["nested"], found["nested_sizes"]) == ([[1, 2, 3], []], [[1, 0, 2], []])
    assert (found["X_0"], found["dE_dx"], found["muon.pt"]) == ([1, 2], [3, 4], [1.5, 2.5])


@pytest.mark.parametrize("name", ["issue327", "issue429", "issue513", "stl_containers"])
def test_public_files_read_as_in_uproot_and_are_written_again(reference, tmp_path, name):
    (source,) = open_sources(expand([reference / f"root_files/uproot-{name}.root"]))
    frame = source.read()
    write_table([frame], tmp_path / "out.root")
    with uproot.open(source.path) as file:
        branches = {b.name: b for b in file[source.tree].values()[::-1] if b.name in frame}
        for column, branch in branches.items():
            np.testing.assert_equal(frame[column].to_list(), branch.array().tolist(), column)
    assert branches and open_source(tmp_path / "out.root").n_rows == len(frame)


def test_a_classs_array_is_named_as_in_roots_formulas(reference):
    path = reference / "root_files/uproot-issue327.root"
    stored = open_source(path, spellings=["fNtracks[2]"]).read(["fNtracks[2]"]).to_series()
    assert open_source(path).read(["fNtracks"]).to_series().equals(stored)


def test_a_friends_column_is_one_input_at_most_and_truth_is_none(here):
    frame = numeric(toy())
    trees = {
        "events": frame["kind", "width"],
        "extra": frame["depth", "noise"],
        "gen": frame.select("energy"),
    }
    write_trees("t.root", trees)
    fields = {"path": "t.root", "tree": "events", "friends": ["extra", "gen"], "signal": 1}
    table = classification_table(
        frame, here, (), cuts={"any": "extra.depth < 9"}, spectators="extra.noise", **fields
    )
    assert table.features == ["width", "depth"]


def test_predict_reads_the_tree_of_the_training(project, cli):
    write_trees("t.root", {"nominal": numeric(toy(seed=1)), "calib": numeric(toy())})
    write_trees("single.root", {"other": numeric(toy())})
    run = recolab.train(
        *CLASSIFICATION[1:],
        *FEW_TREES,
        "dataset.path=t.root",
        "dataset.tree=calib",
        "dataset.signal=1",
    )
    for name in "t.root", "single.root":
        cli("predict", run.run_id, name, "out.csv")
        assert pl.read_csv("out.csv")["event"].equals(toy()["event"])
