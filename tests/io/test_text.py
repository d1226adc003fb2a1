import bz2
import gzip
import lzma

import polars as pl
import pytest

from recolab import InputError
from recolab.io import source
from recolab.io.opening import open_source

CLEAN = "a,b,kind\n1.5,2,x\n-0.25,3,y\n10.5,4,x\n"
WANTED = {"a": [1.5, -0.25, 10.5], "b": [2, 3, 4], "kind": ["x", "y", "x"]}
SEMICOLONS = CLEAN.replace(",", ";")
SAVED = {
    "clean": CLEAN,
    "semicolons": SEMICOLONS,
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",", " "),
    "aligned": "    a   b  kind\n  1.5   2     x\n-0.25   3     y\n 10.5   4     x\n",
    "padded": CLEAN.replace(",", ", "),
    "decimal commas": SEMICOLONS.replace(".", ","),
    "decimal commas and spaces": CLEAN.replace(",", " ").replace(".", ","),
    "quoted decimal commas": 'a,b,kind\n"1,5",2,x\n"-0,25",3,y\n"10,5",4,x\n',
    "byte-order mark": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "no last newline": CLEAN.rstrip(),
    "comments": "# run 7, 2026\n" + CLEAN.replace("y\n", "y\n# a gap\n"),
    "title": "Calibration run 7\n\n" + CLEAN,
    "padded title": "Calibration,,\nRun,7,\n,,\n" + CLEAN,
    "separator hint": "sep=;\n" + SEMICOLONS,
    "empty rows": CLEAN.replace("x\n", "x\n\n,,\n"),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "header in a comment": "# " + CLEAN.replace(",", " "),
    "all quoted": '"a","b","kind"\n"1.5","2","x"\n"-0.25","3","y"\n"10.5","4","x"\n',
    "typeset minus": CLEAN.replace("-", "−"),
}


def read(folder, text, **options):
    (folder / "t.csv").write_bytes(text.encode())
    return open_source(folder / "t.csv", **options).read().to_dict(as_series=False)


@pytest.mark.parametrize("form", SAVED)
def test_saved_forms_read_like_the_clean_one(tmp_path, form):
    assert read(tmp_path, SAVED[form]) == WANTED


@pytest.mark.parametrize(("suffix", "packer"), [("gz", gzip), ("bz2", bz2), ("xz", lzma)])
def test_compressed(tmp_path, suffix, packer):
    path = tmp_path / f"t.csv.{suffix}"
    path.write_bytes(packer.compress(CLEAN.encode()))
    assert open_source(path).read().to_dict(as_series=False) == WANTED
    path.write_bytes(path.read_bytes()[:-12])
    with pytest.raises(InputError, match="truncated"):
        open_source(path)


@pytest.mark.parametrize(
    "text", ["1.5,2\n3.5,4\n", "1,5;2\n3,5;4\n", "A long title\n1.5 2\n3.5 4\n"]
)
def test_no_header_loses_no_row(tmp_path, text):
    assert read(tmp_path, text) == {"column0": [1.5, 3.5], "column1": [2, 4]}


def test_empty_cells_are_missing(tmp_path):
    assert read(tmp_path, "a,b\n1.5,\nNA,2\n,3\n") == {"a": [1.5, None, None], "b": [None, 2, 3]}


def test_quoted_cells_keep_separators_and_line_breaks(tmp_path):
    assert read(tmp_path, 'a,b\n1,"x,\ny"\n2,20"\n')["b"] == ["x,\ny", '20"']


def test_an_unnamed_first_column_is_an_index(tmp_path):
    assert list(read(tmp_path, ",a,b\n0,1,2\n1,3,4\n")) == ["index", "a", "b"]


def test_header_takes_the_wanted_letter_case_unless_that_is_ambiguous(tmp_path):
    assert list(read(tmp_path, "MASS,e,E\n1,2,3\n", spellings=["mass", "E"])) == ["mass", "e", "E"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b\n1,2\n\n3,oops\n5,6\n", "line 4 has 'oops' in the numeric column 'b'"),
        ("a,b\n1,oops\n3,4\n5,6\n", "line 2"),
        ("a,b,c\n1,2,3\n4,5,6\n7,8", "line 4 has 2 cells"),
        ("a,b\n1,2\n3,4,5\n6,7\n", "line 3 has 3 cells"),
        ("a;b\n1,234;1\n2,345;2\n", "decimal mark is unclear"),
        ("a;b\n1,5;1\n2.5;2\n", "line 3"),
        ("a,a\n1,2\n", "2 columns named 'a'"),
        ("a,b\nGeV,cm\n1,2\n3,4\n", "lines 1 and 2"),
        ("", "is empty"),
        ("# nothing\n", "no rows"),
    ],
)
def test_doubt_is_an_error_that_names_the_place(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)


@pytest.mark.parametrize(("decimal", "wanted"), [(",", 1.234), (".", 1234)])
def test_an_unclear_comma_can_be_settled(tmp_path, decimal, wanted):
    assert read(tmp_path, "a;b\n1,234;1\n2,345;2\n", decimal=decimal)["a"][0] == wanted


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("x,on\n1,mu|e\n2,mu|tau\n", {"x": [1, 2], "on": ["mu|e", "mu|tau"]}),
        (
            "k,a,b\nmu,NA,NA\ne,1,2\ne,3,4\n",
            {"k": ["mu", "e", "e"], "a": [None, 1, 3], "b": [None, 2, 4]},
        ),
        ("0,1,2\n0.5,1.5,2.5\n", {"0": [0.5], "1": [1.5], "2": [2.5]}),
        (f"id,a\n{2**64 - 1},1\n", {"id": [2**64 - 1], "a": [1]}),
    ],
)
def test_cells_that_look_like_something_else(tmp_path, text, wanted):
    assert read(tmp_path, text) == wanted


def test_thousands_points_beside_decimal_commas(tmp_path):
    found = read(tmp_path, "a;b\n74.969.122;0,5\n1.000.000;1.234,5\n")
    assert found == {"a": [74_969_122, 1_000_000], "b": [0.5, 1234.5]}


def test_other_encodings_are_refused_by_name(tmp_path):
    (tmp_path / "t.csv").write_text(CLEAN, encoding="utf-16")
    with pytest.raises(InputError, match="UTF-8"):
        open_source(tmp_path / "t.csv")


def test_the_type_is_judged_from_the_whole_file(tmp_path, monkeypatch):
    monkeypatch.setattr(source, "VALUES_PER_CHUNK", 800)
    (tmp_path / "t.csv").write_text("a,b\n" + "1,2\n" * 2000 + "1.5,2\n")
    frame = open_source(tmp_path / "t.csv").read()
    assert (frame.dtypes, frame["a"].sum()) == ([pl.Float64, pl.Int64], 2001.5)
