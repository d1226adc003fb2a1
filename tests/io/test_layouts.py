"""Tables as pandas, awkward, NumPy, Geant4 and ROOT lay them out."""

import pickle

import awkward as ak
import h5py
import numpy as np
import pandas as pd
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from toys import FEW_TREES, toy

import recolab
from recolab import InputError
from recolab.io.opening import open_source

pytestmark = pytest.mark.filterwarnings("ignore:.*pickle")
FRAME = pd.DataFrame(
    {
        "é b": [0.5, np.nan, 2.5],
        "x": [1.5, 2.5, 3.5],
        "n": [3, 2, 1],
        "kind": ["μ", None, "pion"],
        "flag": [True, False, True],
        "level": pd.Categorical([30, None, 10]),
        "when": pd.to_datetime(["2020-01-01", "2021-02-03", "2022-03-04"]),
    },
    pd.Index([7, 8, 9], name="event"),
)


def rows_of(path, columns=None, tree=None):
    return open_source(path, tree).read(columns).fill_nan(None).to_dict(as_series=False)


def wanted(frame):
    frame = frame.reset_index().astype(object)
    return frame.where(frame.notna(), None).to_dict("list")


@pytest.mark.parametrize(
    "options",
    [{}, {"data_columns": True}, {"data_columns": ["n"], "complib": "blosc", "complevel": 5}],
)
@pytest.mark.parametrize(
    "frame", [FRAME, FRAME.set_index("n", append=True)], ids=["index", "levels"]
)
def test_pandas_tables_are_read_without_unpickling(tmp_path, monkeypatch, options, frame):
    frame.rename(columns={"é b": "b"} if options else {}).to_hdf(
        tmp_path / "t.h5", key="df", format="table", **options
    )
    monkeypatch.delattr(pickle, "loads")
    expected = wanted(frame.rename(columns={"é b": "b"} if options else {}))
    assert (
        rows_of(tmp_path / "t.h5", list(expected))
        == expected
        == rows_of(tmp_path / "t.h5", list(expected), "df")
    )


@pytest.mark.parametrize("complib", ["blosc", "zlib", "bzip2"])
@pytest.mark.parametrize("index", [[], ["n"]])
def test_pandas_fixed_frames_give_their_index(tmp_path, complib, index):
    frame = pd.concat([FRAME.drop(columns=["level", "when"])] * 500)
    frame = frame.set_index(index, append=True) if index else frame
    frame.to_hdf(tmp_path / "t.h5", key="df", complib=complib, complevel=5)
    assert rows_of(tmp_path / "t.h5") == wanted(frame.drop(columns="kind"))
    with pytest.raises(InputError, match=r"'kind'.*pickle"):
        rows_of(tmp_path / "t.h5", ["kind"])


def test_a_pickle_in_a_file_never_runs(tmp_path):
    trap = f"cos\nmkdir\n(V{tmp_path / 'ran'}\ntR.".encode()
    FRAME[["x"]].to_hdf(tmp_path / "t.h5", key="df", format="table")
    with h5py.File(tmp_path / "t.h5", "r+") as file:
        file["df"].attrs["info"] = np.bytes_(trap)
    assert rows_of(tmp_path / "t.h5", ["x"]) == {"x": [1.5, 2.5, 3.5]}
    assert not (tmp_path / "ran").exists()
    np.save(tmp_path / "t.npy", np.array([{"a": 1}]))
    with pytest.raises(InputError, match="only a pickle"):
        open_source(tmp_path / "t.npy")


@pytest.mark.parametrize("write", [ak.to_parquet, ak.to_feather])
def test_records_and_lists_of_records_give_columns(tmp_path, write):
    jets = [
        [{"pt": 1.0, "sub": {"m": 2.0}, "hits": [{"q": 5}]}],
        [],
        [{"pt": 3.0, "sub": {"m": 4.0}, "hits": []}] * 2,
    ]
    write(
        ak.Array({"muon": [{"pt": pt, "q": 1} for pt in (7.0, 8.0, 9.0)], "jet": jets}),
        tmp_path / "t",
    )
    expected = {
        "muon.pt": [7, 8, 9],
        "muon.q": [1, 1, 1],
        "jet.pt": [[1], [], [3, 3]],
        "jet.sub.m": [[2], [], [4, 4]],
        "jet.hits.q": [[[5]], [], [[], []]],
    }
    assert rows_of(tmp_path / "t") == expected
    for name in expected:
        assert rows_of(tmp_path / "t", [name]) == {name: expected[name]}


def test_a_model_on_records_predicts_from_files_and_frames(project, cli):
    frame = toy().select("kind", shower=pl.struct("width", "depth"))
    run = recolab.train("dataset.target=kind", "dataset.signal=photon", *FEW_TREES, data=frame)
    assert run.bundle.features == ["shower.width", "shower.depth"]
    frame.write_parquet("new.parquet")
    cli("predict", run.run_id, "new.parquet", "out.csv", "--keep", "shower")
    assert pl.read_csv("out.csv").columns == [*run.bundle.features, "prediction"]
    np.testing.assert_allclose(pl.read_csv("out.csv")["prediction"], run.bundle.predict(frame))


def test_a_partitioned_folder_is_one_table(tmp_path):
    frame = toy(300).with_columns(beam=(pl.col("event") % 3) / 2, site=pl.lit("a/b c"))
    frame.to_pandas().to_parquet(tmp_path / "t", partition_cols=["kind", "beam", "site"])
    (tmp_path / "t/_SUCCESS").touch()
    source = open_source(tmp_path / "t")
    assert_frame_equal(source.read(frame.columns).sort("event"), frame)
    assert pl.concat(source.chunks(["beam"], 40, 260)).equals(source.read(["beam"])[40:260])
    (tmp_path / "t/notes.txt").touch()
    with pytest.raises(InputError, match=r"notes\.txt"):
        open_source(tmp_path / "t")


def test_numpy_matrices_give_a_column_each(tmp_path):
    matrix = np.asfortranarray([[1.0, 2], [3, 4], [5, 6]], ">f4")
    np.save(tmp_path / "t.npy", matrix)
    assert rows_of(tmp_path / "t.npy") == {"column0": [1, 3, 5], "column1": [2, 4, 6]}
    np.savez(tmp_path / "t.npz", X=matrix, y=["a", "b", "é"], names=["p", "q"], version=2)
    assert rows_of(tmp_path / "t.npz") == {
        "X[0]": [1, 3, 5],
        "X[1]": [2, 4, 6],
        "y": ["a", "b", "é"],
    }
    with pytest.raises(InputError, match=r"'names'.*shape is \(2,\)"):
        rows_of(tmp_path / "t.npz", ["names"])


GEANT4 = """#class tools::wcsv::ntuple
#title Edep and TrackL
#separator 44
#vector_separator 59
#column int id
#column string particle name
#column vector<double> edep
#column double length
"""


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_geant4s_csv(tmp_path, newline):
    (tmp_path / "t.csv").write_text(GEANT4 + "0,e-,1.5;2e-3,7\n1,gamma,,8.5\n", newline=newline)
    assert rows_of(tmp_path / "t.csv") == {
        "id": [0, 1],
        "particle name": ["e-", "gamma"],
        "edep": [[1.5, 0.002], []],
        "length": [7, 8.5],
    }
    (tmp_path / "t.csv").write_text(GEANT4)
    assert open_source(tmp_path / "t.csv").n_rows == 0


@pytest.mark.parametrize("separator", [" ", ",", "\t"])
def test_the_header_of_read_file(tmp_path, separator):
    rows = "1.5 2 3 mu\n2.5 4 5 e\n".replace(" ", separator)
    (tmp_path / "t.txt").write_text(f"# made by hand\nx/F:v[2]/I:kind/C\n{rows}")
    assert rows_of(tmp_path / "t.txt") == {
        "x": [1.5, 2.5],
        "v[0]": [2, 4],
        "v[1]": [3, 5],
        "kind": ["mu", "e"],
    }
    (tmp_path / "t.txt").write_text(f"x/F:y\n{rows}")
    with pytest.raises(InputError, match="names 2 columns, and the rows have 4"):
        open_source(tmp_path / "t.txt")


def test_geant4s_csv_as_a_spreadsheet_saves_it(tmp_path):
    head = "".join(f"{line};;\n" for line in GEANT4.splitlines() if "vector<" not in line)
    (tmp_path / "t.csv").write_text(f"sep=;\n{head}0;e-;7,5\n1;gamma;8,25\n")
    assert rows_of(tmp_path / "t.csv") == {
        "id": [0, 1],
        "particle name": ["e-", "gamma"],
        "length": [7.5, 8.25],
    }


def test_a_row_that_starts_with_a_symbol_may_lack_a_value(tmp_path):
    (tmp_path / "t.csv").write_text(
        "kind,x,n\np,1.5,1\n#gamma,n/a,2\n#pi rows follow, see below, twice\np,2,3\n"
    )
    assert rows_of(tmp_path / "t.csv", ["kind", "x"]) == {
        "kind": ["p", "#gamma", "p"],
        "x": [1.5, None, 2],
    }


def test_an_odd_array_in_an_hdf5_file_blocks_nothing(tmp_path):
    FRAME[["x"]].to_hdf(tmp_path / "t.h5", key="df")
    FRAME.groupby("n")[["x"]].agg(["mean", "max"]).to_hdf(tmp_path / "t.h5", key="summary")
    with h5py.File(tmp_path / "t.h5", "r+") as file:
        file.update({"g/x": [1, 2, 3], "g/y": [4, 5, 6], "g/z": [1j] * 3, "g/names": [b"x", b"y"]})
        file["nested"] = np.array([(1, (2, 3))], [("x", int), ("at", [("a", int), ("b", int)])])
    assert rows_of(tmp_path / "t.h5", ["x"], "df") == {"x": [1.5, 2.5, 3.5]}
    assert rows_of(tmp_path / "t.h5", tree="g") == {"x": [1, 2, 3], "y": [4, 5, 6]}
    assert rows_of(tmp_path / "t.h5", tree="nested") == {"x": [1], "at.a": [2], "at.b": [3]}
    with pytest.raises(InputError, match="several levels"):
        rows_of(tmp_path / "t.h5", tree="summary")
