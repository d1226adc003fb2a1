import awkward as ak
import h5py
import numpy as np
import polars as pl
import pytest
import uproot
from polars.testing import assert_frame_equal

from recolab import InputError
from recolab.io import source
from recolab.io.location import expand
from recolab.io.opening import open_source
from recolab.io.writers import write_table

FLAT = pl.DataFrame(
    {"mu.pt": np.arange(50.0), "E [GeV]": np.arange(50, dtype=np.float32), "n": range(50)}
)
JAGGED = FLAT.with_columns(hits=pl.Series([[0.5] * (row % 3) for row in range(50)]))


def arrays(frame):
    return {c.name: ak.Array(c.to_list()) if c.dtype.is_nested() else c.to_numpy() for c in frame}


def as_rntuple(path):
    with uproot.recreate(path) as file:
        file.mkrntuple("events", arrays(JAGGED.rename({"mu.pt": "pt"})))
    return JAGGED.rename({"mu.pt": "pt"})


def as_hdf5_columns(path):
    with h5py.File(path, "w") as file:
        for column in FLAT:
            file[f"run/{column.name}"] = column.to_numpy()
    return FLAT


def as_hdf5_records(path):
    with h5py.File(path, "w") as file:
        file["events"] = FLAT.to_numpy(structured=True)
    return FLAT


def as_pandas_blocks(path):
    with h5py.File(path, "w") as file:
        file.create_group("df").attrs["nblocks"] = 2
        file["df/block0_items"] = np.array([b"a", b"b"])
        file["df/block0_values"] = np.arange(100.0).reshape(50, 2)
        file["df/axis1"] = np.arange(50)
        file["df/block1_items"] = np.array([b"flag"])
        flags, space = np.arange(50, dtype=np.uint8) % 2, h5py.h5s.create_simple((50, 1))
        bits = h5py.h5d.create(file["df"].id, b"block1_values", h5py.h5t.STD_B8BE, space)
        bits.write(space, space, flags, h5py.h5t.STD_B8BE)
    return pl.DataFrame({"a": np.arange(0.0, 100, 2), "b": np.arange(1.0, 100, 2), "flag": flags})


def as_feather(path):
    JAGGED.write_ipc(path, compression="lz4", record_batch_size=20)
    return JAGGED


def as_npy(path):
    np.save(path, FLAT.to_numpy(structured=True))
    return FLAT


def as_npz(path):
    np.savez_compressed(path, **arrays(FLAT))
    return FLAT


def as_written(path):
    write_table([JAGGED[:20], JAGGED[20:]], path)
    return JAGGED


WRITERS = [
    (as_written, "root"),
    (as_written, "parquet"),
    (as_feather, "feather"),
    (as_npy, "npy"),
    (as_npz, "npz"),
    (as_rntuple, "root"),
    (as_hdf5_columns, "h5"),
    (as_hdf5_records, "h5"),
    (as_pandas_blocks, "h5"),
]


@pytest.mark.parametrize(("write", "suffix"), WRITERS)
def test_every_format_reads_back_in_any_chunks(tmp_path, monkeypatch, write, suffix):
    monkeypatch.setattr(source, "VALUES_PER_CHUNK", 60)
    wanted = write(tmp_path / f"plain.{suffix}")
    path = (tmp_path / f"plain.{suffix}").rename(tmp_path / f"run [1], été::a*.{suffix}")
    opened = open_source(*expand([path]))
    assert_frame_equal(opened.read(wanted.columns), wanted)
    assert_frame_equal(pl.concat(opened.chunks(wanted.columns, 13, 41)), wanted[13:41])


@pytest.mark.parametrize(("write", "suffix"), WRITERS)
def test_a_truncated_file_is_named(tmp_path, write, suffix):
    path = tmp_path / f"cut.{suffix}"
    write(path)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    with pytest.raises(InputError, match=r"cut\..*truncated"):
        open_source(path).read()


def test_trees_folders_and_cycles(tmp_path):
    with uproot.recreate(tmp_path / "t.root") as file:
        for name, value in ("a", 1.0), ("a", 2.0), ("inner/b", 3.0):
            file.mktree(name, {"x": "float64"}).extend({"x": np.array([value])})
    found = [
        open_source(tmp_path / "t.root", tree).read().item() for tree in ("a", "a;1", "inner/b")
    ]
    assert found == [2, 1, 3]
    with pytest.raises(InputError, match="several trees: a, inner/b"):
        open_source(tmp_path / "t.root")
    with pytest.raises(InputError, match="No tree 'c'"):
        open_source(tmp_path / "t.root", "c")


def test_only_the_needed_branches_are_read(tmp_path):
    values = np.arange(1000.0)
    with uproot.recreate(tmp_path / "t.root") as file:
        file.mktree("t", {"good": "float64", "bad": "float64"}).extend(
            {"good": values, "bad": values}
        )
    with uproot.open(tmp_path / "t.root") as file:
        position = int(file["t/bad"].member("fBasketSeek")[0])
    with (tmp_path / "t.root").open("r+b") as file:
        file.seek(position + 200)
        file.write(bytes(200))
    opened = open_source(tmp_path / "t.root")
    assert opened.read(["good"])["good"].to_list() == values.tolist()
    with pytest.raises(InputError, match="damaged"):
        opened.read(["bad"])


def test_text_stays_text_in_a_spreadsheet(tmp_path):
    write_table(
        [pl.DataFrame({"=a": ["=1+1", "-", "+cmd|x"], "b": [-1, 2, 3]})], tmp_path / "t.csv"
    )
    assert (tmp_path / "t.csv").read_text() == "'=a,b\n'=1+1,-1\n-,2\n'+cmd|x,3\n"


def test_chunks_from_different_files_never_shift_or_lose_values(tmp_path):
    first, path = pl.DataFrame({"a": [1], "b": [0.5]}), tmp_path / "t.csv"
    write_table([first, pl.DataFrame({"b": [2], "a": [3.0]})], path)
    assert path.read_text() == "a,b\n1,0.5\n3,2.0\n"
    for other in {"a": [1.5], "b": [0.5]}, {"b": [0.5]}:
        with pytest.raises(InputError, match="column 'a'"):
            write_table([first, pl.DataFrame(other)], path)


def test_a_failed_write_leaves_the_old_file(tmp_path):
    def chunks():
        yield FLAT
        raise InputError("midway")

    (tmp_path / "t.parquet").write_text("old")
    with pytest.raises(InputError, match="midway"):
        write_table(chunks(), tmp_path / "t.parquet")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
