import json
import math
from pathlib import Path

import awkward as ak
import numpy as np
import polars as pl
import pytest
import uproot

from recolab import InputError
from recolab.data.formulas.migration import migrated
from recolab.data.formulas.scope import Scope
from recolab.io.opening import open_source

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


DRAWN = json.loads(Path(__file__).with_name("drawn.json").read_text())
TREE = pl.DataFrame({name: values for name, (_, values) in DRAWN["columns"].items()})
UNLIKE_ROOT = {
    "x/z": [NAN, 0.25, NAN, 3.75, 0.125],
    "sqrt(z)": [0, 1, 0, 2**0.5, NAN],
    "log(z)": [NAN, 0, NAN, math.log(2), NAN],
    "asin(x)": [NAN, math.asin(0.25), NAN, NAN, -math.pi / 6],
    "acosh(x)": [math.acosh(2), NAN, NAN, math.acosh(7.5), NAN],
    "x>0||v[1]>1": [1, 1, NAN, 1, 0],
    "v[-1]": [2, NAN, 3, 35, 0.25],
}


def columns(frame=FRAME, **derived):
    return Scope(frame.schema, derived, "the frame").on(frame)


def values(text, frame=FRAME, **derived):
    return columns(frame, **derived).number(text).to_numpy()


@pytest.mark.parametrize("text", DRAWN["values"])
def test_formulas_give_what_roots_draw_gives(text):
    wanted = UNLIKE_ROOT.get(text, DRAWN["values"][text])
    if text.startswith("1*"):
        assert columns(TREE).result(text).values.to_list() == wanted
    else:
        np.testing.assert_allclose(values(text, TREE), np.array(wanted, float), rtol=1e-12)


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("x > 1", [1, NAN, 0]),
        ("!(x > 1)", [0, NAN, 1]),
        ("x != 2", [0, NAN, 1]),
        ("x > 1 && end < 2", [1, 0, 0]),
        ("x > 1 || end > 1", [1, 1, 0]),
        ("if(end > 1, 5, x)", [2, 5, -3]),
        ("if(x > 0, 1, 2)", [1, NAN, 2]),
        ("end % (end - 1)", [NAN, 0, -7]),
        ("16 >> abs(end)", [8, 4, 0]),
        ("max(a)", [2, NAN, 3]),
        ("delta_phi(3, -3)", [6 - 2 * math.pi] * 3),
        ("delta_r(3, 0.1, 0, 4.1 - 2 * pi)", [math.hypot(3, 2 * math.pi - 4)] * 3),
        ("end > 1 || end > 0 && x < 0", [0, 1, 0]),
        ("!(x > 1) && end != 2", [0, 0, 1]),
        ("not x > 1 and end = -7", [0, 0, 1]),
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
        ("kind == 'mu'", [0, 1, NAN]),
        ("end in (1, -7)", [1, 0, 1]),
        ("(end & 2) != 0", [0, 1, 0]),
        (f"big == {2**60}", [1, 0, 0]),
        ("if(x == -3, nan, x)", [2, NAN, NAN]),
        ("(end - end) / 0", [NAN, NAN, NAN]),
    ],
)
def test_known_values(text, wanted):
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
        ("end << 1 + 1", "parentheses"),
        ("a > 1", r"a\[0\]"),
        ("Sum$(a * a[a > 1])", "differ in length"),
        ("kind + 1", "String"),
        ("y + 1", "No column 'y'"),
        ("sqrt(x, 2)", "does not take 2"),
        ("__import__('os')", "No function"),
        ("x > 1e", "not a valid"),
        ("x; x", "not a valid"),
        ("x + " * 20_000 + "x", "50,000 characters"),
    ],
    ids=lambda text: text[:20],
)
def test_what_could_be_misread_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        values(text)


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        (" && ".join(f"end > {-n}" for n in range(200)), [1, 1, 0]),
        (" + ".join(["end"] * 2000), [2000, 4000, -14_000]),
        ("max(x, " * 200 + "0" + ")" * 200, [2, NAN, 0]),
        ("(" * 3000 + "x" + ")" * 3000, [2, NAN, -3]),
    ],
    ids=["cut", "sum", "max", "parentheses"],
)
def test_long_formulas_work(text, wanted):
    np.testing.assert_allclose(values(text), wanted)


def test_a_chain_of_derived_columns_computes_each_once():
    chain = {f"d{n + 1}": f"(d{n} + d{n}) / 2" for n in range(200)}
    np.testing.assert_allclose(values("d200", d0="x", **chain), [2, NAN, -3])


def test_the_difference_of_64_bit_clocks_is_exact():
    start = np.array([17 * 10**17, 2**64 - 10], np.uint64)
    frame = pl.DataFrame({"t0": start, "t1": start + np.array([3, 7], np.uint64)})
    assert values("t0 - t1", frame).tolist() == [-3, -7]


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("!(a[1] > 1)", [0, 1, 1]),
        ("x != 2", [0, 0, 1]),
        ("if(x > 0, 1, 2)", [1, 2, 2]),
        ("atan(1 / (end - 1))", [math.pi / 2, math.pi / 4, math.atan(-1 / 8)]),
        ("max(log(end - 1), -5)", [-5, 0, NAN]),
        ("end % 3 * 2", [2, 4, -2]),
        ("sign(end - 1)", [0, 1, -1]),
        ("a[end - 2]", [2, NAN, NAN]),
    ],
)
def test_a_format_1_formula_keeps_its_values(text, wanted):
    np.testing.assert_allclose(values(migrated(text, set(FRAME.columns))), wanted)


def test_dimuon_mass_and_good_jets_equal_those_from_awkward(reference):
    path = reference / "tables/hzz_jagged.root"
    events = ak.values_astype(uproot.open(path)["events"].arrays(filter_name="[MJ]*_[PE]*"), float)
    derived = {
        "pt": "hypot(Muon_Px, Muon_Py)",
        "eta": "asinh(Muon_Pz / pt)",
        "phi": "atan2(Muon_Py, Muon_Px)",
        "Jet_pt": "hypot(Jet_Px, Jet_Py)",
        "good_pt": "Jet_pt[Jet_pt > 30 && abs(asinh(Jet_Pz / Jet_pt)) < 2.4]",
    }
    frame = open_source(path).read()
    mass = values("mass(pt[0], eta[0], phi[0], 0.1, pt[1], eta[1], phi[1], 0.1)", frame, **derived)
    p = [ak.pad_none(events[f"Muon_P{axis}"], 2) for axis in "xyz"]
    energy = np.sqrt(sum(part**2 for part in p) + 0.1**2)
    square = (energy[:, 0] + energy[:, 1]) ** 2 - sum((part[:, 0] + part[:, 1]) ** 2 for part in p)
    np.testing.assert_allclose(mass, ak.fill_none(np.sqrt(square), NAN), rtol=1e-7)
    pt = np.hypot(events.Jet_Px, events.Jet_Py)
    good = ak.sum((pt > 30) & (abs(np.arcsinh(events.Jet_Pz / pt)) < 2.4), axis=1)
    assert values("length(good_pt)", frame, **derived).tolist() == good.tolist()


def test_jagged_branches_of_a_real_file(reference):
    path = reference / "tables/hzz_jagged.root"
    muons = uproot.open(path)["events/Muon_Px"].array().tolist()
    wanted = [row[0] + len(row) + sum(row) if row else NAN for row in muons]
    found = values(
        "Muon_Px[0] + length(Muon_Px) + sum(Muon_Px)", open_source(path).read(["Muon_Px"])
    )
    np.testing.assert_allclose(found, wanted, rtol=1e-9)


GAPPY = pl.DataFrame({"v": [[0.5, 2], [1, None], None, []], "k": [[0, 1], [1, 1], None, []]})


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("Max$(v / k)", [NAN, NAN, 0, 0]),
        ("Sum$(int(v / k))", [NAN, NAN, 0, 0]),
        ("sum(v)", [2.5, NAN, NAN, 0]),
        ("min(v[!isnan(v)])", [0.5, 1, NAN, NAN]),
        ("length(2 * v)", [2, 2, NAN, 0]),
        (migrated("sum(v) + max(v)", {"v"}), [4.5, 2, NAN, NAN]),
    ],
)
def test_a_missing_element_carries_through_a_list(text, wanted):
    np.testing.assert_allclose(values(text, GAPPY), wanted)


def test_further_functions_of_tmath():
    text = "TMath::Prob(2, 2) + TMath::Erf(0.5) + TVector2::Phi_mpi_pi(4) * TMath::RadToDeg()"
    wanted = math.exp(-1) + math.erf(0.5) + math.degrees(4) - 360
    np.testing.assert_allclose(values(text), wanted)
