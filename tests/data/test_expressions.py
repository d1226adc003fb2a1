import math

import numpy as np
import polars as pl
import pytest
import uproot

from recolab import InputError
from recolab.data.expressions import Scope
from recolab.data.readers import open_source

NAN = math.nan
FRAME = pl.DataFrame(
    {
        "x": [2.0, NAN, -3.0],
        "end": [1, 2, -7],
        "a": [[1.0, 2.0], [], [3.0]],
        "kind": ["e", "mu", None],
        "mu.pt": [1, 2, 3],
        "v[0]": [4, 5, 6],
        "p [GeV]": [7, 8, 9],
        "big": [2**60, 2**60 + 1, 0],
    }
)


def values(text, frame=FRAME, **derived):
    scope = Scope(frame.schema, derived, "the frame")
    return frame.with_columns(result=scope.number(scope.formula(text)))["result"].to_numpy()


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("x > 1", [1, 0, 0]),
        ("x < 1", [0, 0, 1]),
        ("x != 2", [0, 0, 1]),
        ("x == x", [1, 0, 1]),
        ("end > 1 || end > 0 && x < 0", [0, 1, 0]),
        ("!(x > 1) && end != 2", [0, 0, 1]),
        ("not x > 1 and end = 2", [0, 1, 0]),
        ("-x^2", [-4, NAN, -9]),
        ("2 * x**2", [8, NAN, 18]),
        ("x--1", [3, NAN, -2]),
        ("end / 2", [0.5, 1, -3.5]),
        ("1 + end % 2", [2, 1, 0]),
        ("log(exp(2)) + log10(100)", [4, 4, 4]),
        ("TMath::Abs(x) * (end > 0)", [2, NAN, 0]),
        ("a[0]", [1, NAN, 3]),
        ("a[1]", [2, NAN, NAN]),
        ("Length$(a) + sum(a)", [5, 0, 4]),
        ("Sum$(a > 1.5 && end < 2)", [1, 0, 1]),
        ("max(a * end + a)", [4, NAN, -18]),
        ("(end & 0x2) != 0", [0, 1, 0]),
        ("Max$(a)", [2, 0, 3]),
        ("max(x, 0)", [2, NAN, 0]),
        ("mu.pt + v[0]", [5, 7, 9]),
        ('"p [GeV]" - 7', [0, 1, 2]),
        ("p [GeV]", [7, 8, 9]),
        ("kind == 'mu'", [0, 1, 0]),
        ("end in (1, -7)", [1, 0, 1]),
        ("(end & 2) != 0", [0, 1, 0]),
        (f"big == {2**60}", [1, 0, 0]),
        ("if(x == -3, nan, x)", [2, NAN, NAN]),
        ("(end - end) / 0", [NAN, NAN, NAN]),
    ],
)
def test_expressions_mean_what_they_do_in_root(text, wanted):
    np.testing.assert_allclose(values(text), wanted)


def test_derived_columns_build_on_each_other_and_may_replace_a_column():
    np.testing.assert_allclose(values("y", y="x + 1", x="2 * x"), [5, NAN, -5])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("0 < x < 1", "a < x && x < b"),
        ("x^2^3", r"a\^\(b\^c\)"),
        ("!x > 1", "parentheses"),
        ("x > 1 & end < 2", "&&"),
        ("x > 1 ? 1 : 0", r"if\(test"),
        ("a > 1", r"a\[0\]"),
        ("kind + 1", "String"),
        ("y + 1", "No column 'y'"),
        ("sqrt(x, 2)", "does not take 2"),
        ("__import__('os')", "No function"),
        ("x > 1e", "1e"),
        ("x; x", "one expression"),
        ("(" * 3000 + "x" + ")" * 3000, "not a valid"),
    ],
    ids=lambda text: text[:20],
)
def test_what_could_be_misread_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        values(text)


def test_jagged_branches_of_a_real_file(reference):
    path = reference / "tables/hzz_jagged.root"
    muons = uproot.open(path)["events/Muon_Px"].array().tolist()
    wanted = [row[0] + len(row) + sum(row) if row else NAN for row in muons]
    found = values(
        "Muon_Px[0] + length(Muon_Px) + sum(Muon_Px)", open_source(path).read(["Muon_Px"])
    )
    np.testing.assert_allclose(found, wanted, rtol=1e-9)
