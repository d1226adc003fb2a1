import json
import shutil
import subprocess

import numpy as np
import onnxruntime
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from toys import NETWORK, TREES, classification_table, fitted, regression_table, toy

from recolab import InputError, RecolabError
from recolab.models.dense import layers
from recolab.models.dense.layers import ACTIVATIONS
from recolab.models.exports.header import run_header, to_header
from recolab.models.exports.onnx_model import feeds, to_onnx
from recolab.models.exports.probes import Given, expected, probe_inputs
from recolab.workflows.export import export_model

needs_compiler = pytest.mark.skipif(not shutil.which("c++"), reason="no C++ compiler")
GAPPY = toy().with_columns(pl.when(pl.col("noise") > -1).then(pl.col("radius", "depth")))
RARE = GAPPY.filter((pl.col("kind") == "hadron") | (pl.col("energy") < 2))
THREE = {
    "target": "third",
    "signal": None,
    "task": "classification",
    "derived": {"third": "event % 3"},
}
DECADES = {"energy": "3^energy", "charge": "3^(charge / 1100)"}
CASES = {
    "ratio": (regression_table, GAPPY, {}, {"target": {"ratio_to": "charge", "calibrate": True}}),
    "rare signal": (classification_table, RARE, {}, {}),
    "three classes": (classification_table, GAPPY, THREE, {}),
    "decades": (regression_table, GAPPY, {"derived": DECADES}, {}),
    "three weighted": (classification_table, GAPPY, THREE | {"weight": "10^(event % 3)"}, {}),
}


@pytest.fixture(
    scope="module",
    params=[(case, m) for case in CASES for m in (TREES, NETWORK)],
    ids=lambda p: f"{p[0]}, {p[1]['kind']}",
)
def bundle(request, tmp_path_factory):
    case, model = request.param
    make_table, frame, dataset, settings = CASES[case]
    return fitted(
        make_table(frame, tmp_path_factory.mktemp("export"), **dataset), model, **settings
    ).bundle


def run_onnx(bundle, given):
    return onnxruntime.InferenceSession(to_onnx(bundle).SerializeToString()).run(
        None, feeds(bundle, given)
    )[0]


def assert_close(found, wanted):
    np.testing.assert_allclose(found.reshape(wanted.shape), wanted, rtol=2e-5, atol=2e-6)


def test_onnx_agrees_on_thresholds_and_for_one_row(bundle):
    inputs = probe_inputs(bundle, 2000)
    assert_close(run_onnx(bundle, inputs), expected(bundle, inputs))
    assert_close(run_onnx(bundle, Given(inputs.features[:1])), expected(bundle, inputs)[:1])


@given(
    inputs=arrays(
        np.float32,
        (5, 2),
        elements=st.floats(-(2.0**40), 2.0**40, width=32)
        | st.sampled_from([np.nan, np.inf, -np.inf]),
    )
)
def test_onnx_agrees_on_any_floats(bundle, inputs):
    assert_close(run_onnx(bundle, Given(inputs)), expected(bundle, Given(inputs)))


@needs_compiler
def test_cpp_agrees_under_fast_math(bundle, tmp_path):
    random = np.random.default_rng(0)
    wild = (random.normal(size=(500, 2)) * 10.0 ** random.integers(-20, 20, (500, 2))).astype(
        np.float32
    )
    inputs = Given(np.r_[probe_inputs(bundle, 2000).features, wild])
    (tmp_path / "out.hpp").write_text(to_header(bundle, "out"))
    flags = ["-O2", "-ffast-math", "-Wall", "-Wextra", "-Wpedantic", "-Werror"]
    assert_close(
        run_header(tmp_path / "out.hpp", "out", inputs, ["c++", *flags]), expected(bundle, inputs)
    )


@needs_compiler
@pytest.mark.parametrize("activation", [name for name in ACTIVATIONS if name != "silu"])
def test_every_activation_exports(tmp_path, activation):
    model = NETWORK | {"activation": activation, "epochs": 1, "scaling": "standard"}
    bundle = fitted(regression_table(GAPPY, tmp_path), model).bundle
    for name in "m.onnx", "m.hpp":
        assert "agrees with Python" in export_model(bundle, tmp_path / name)


@needs_compiler
def test_the_tmva_style_class_with_awkward_names(tmp_path):
    odd = 'a "b" */ \\n ??/ é$x\n'
    frame = toy().rename({"width": odd})
    bundle = fitted(classification_table(frame, tmp_path, [odd, "depth"]), TREES).bundle
    export_model(
        bundle.described(working_point=0.25, signal_efficiency=0.85, run_id="abc"),
        tmp_path / "out.hpp",
    )
    (tmp_path / "other.cpp").write_text('#include "out.hpp"\n')
    (tmp_path / "main.cpp").write_text(
        """#include "out.hpp"
        #include <cstdio>
        int main() {
          const out::Reader reader({"spare", "depth", out::feature_names[0]});
          const float features[] = {0.5f, 1.5f};
          std::printf("%.7f|%.7f|%s|%s|%g|", reader.GetMvaValue({9, 1.5, 0.5}),
                      out::predict(features), out::feature_names[0], out::run_id,
                      out::working_point);
          try { out::Reader({"spare", out::feature_names[0]}); }
          catch (const std::exception& error) { std::printf("%s", error.what()); }
        }"""
    )
    subprocess.run(["c++", "-std=c++17", "main.cpp", "other.cpp"], cwd=tmp_path, check=True)
    by_name, by_position, *texts = subprocess.check_output([tmp_path / "a.out"], text=True).split(
        "|"
    )
    wanted = bundle.predict(pl.DataFrame({odd: [0.5], "depth": [1.5]}))[0]
    assert [float(by_name), float(by_position)] == pytest.approx([wanted] * 2, abs=1e-6)
    assert texts == [odd, "abc", "0.25", "The model needs the input depth"]


@needs_compiler
@pytest.mark.parametrize("model", [TREES, NETWORK], ids=["trees", "network"])
def test_large_offsets_export_as_doubles(tmp_path, model):
    frame = toy().with_columns(pl.col("charge") + 1e13, pl.col("energy") + 1e9)
    bundle = fitted(regression_table(frame, tmp_path), model).bundle
    for name in "out.hpp", "out.onnx":
        assert "agrees with Python" in export_model(bundle, tmp_path / name)
    inputs, energy = (
        Given(frame["charge", "radius"].to_numpy(order="c")),
        frame["energy"].to_numpy(),
    )
    compiler = ["c++", "-O2", "-ffast-math", "-Wall", "-Wextra", "-Werror"]
    for found in (
        run_onnx(bundle, inputs),
        run_header(tmp_path / "out.hpp", "out", inputs, compiler),
    ):
        np.testing.assert_allclose(found.ravel(), bundle.predict(frame), rtol=0, atol=1e-4)
        assert (found.ravel() - energy).std() < 0.2


@needs_compiler
def test_an_export_that_disagrees_is_not_written(tmp_path, monkeypatch):
    bundle = fitted(regression_table(toy(), tmp_path), NETWORK).bundle
    monkeypatch.setitem(layers.CPP_ACTIVATIONS, "silu", "x")
    with pytest.raises(RecolabError, match="not written"):
        export_model(bundle, tmp_path / "out.hpp")
    assert [path.name for path in tmp_path.iterdir()] == ["table.parquet"]


def test_onnx_lists_derived_inputs_and_other_models_are_refused(tmp_path):
    table = classification_table(
        toy(),
        tmp_path,
        ["both"],
        derived={"both": "twice + depth", "twice": "2 * width", "unused": "noise"},
    )
    facts = {
        p.key: json.loads(p.value) for p in to_onnx(fitted(table, TREES).bundle).metadata_props
    }
    assert facts["derived"] == {"both": "twice + depth", "twice": "2 * width"}
    with pytest.raises(InputError, match="scikit-learn"):
        export_model(
            fitted(table, {"kind": "estimator", "method": "fisher"}).bundle, tmp_path / "m.onnx"
        )
