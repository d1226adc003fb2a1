import json
import os
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import skops.io
import torch
import xgboost as xgb
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from toys import NETWORK, TREES, classification_table, fitted, regression_table, toy

import recolab
from recolab import InputError
from recolab.data.inputs import Inputs
from recolab.models.dense.layers import ACTIVATIONS
from recolab.models.dense.predictor import Dense
from recolab.models.dense.settings import Network
from recolab.models.dense.trainer import build, to_layers
from recolab.models.scaling import fit_scaling
from recolab.models.storage import save_bundle
from recolab.models.trees.trainer import to_forest

FISHER = {"kind": "estimator", "method": "fisher"}


@pytest.fixture(scope="module")
def booster():
    random = np.random.default_rng(0)
    x = np.round(random.normal(size=(3000, 3)), 1).astype(np.float32)
    y = np.sin(3 * x).sum(axis=1)
    x[random.random(x.shape) < 0.1] = np.nan
    return xgb.train({"max_depth": 12, "base_score": 0}, xgb.DMatrix(x, y), 11)


@given(
    arrays(
        np.float32,
        (70, 3),
        elements=st.floats(width=32, allow_infinity=False)
        | st.integers(-20, 20).map(lambda n: np.float32(n / 10)),
    )
)
def test_the_forest_kernel_equals_xgboost(booster, inputs):
    found = to_forest(booster, np.zeros(1))(Inputs(inputs))[:, 0]
    np.testing.assert_allclose(found, booster.inplace_predict(inputs), atol=2e-6)


@given(
    st.sampled_from(ACTIVATIONS),
    arrays(np.float32, (9, 4), elements=st.floats(width=32, allow_infinity=False)),
)
def test_the_dense_kernel_equals_torch(activation, inputs):
    seen = np.array([[0, 1, 2, np.nan], [1, 1, 5, 3], [4, 1, 9, 8]], np.float32)
    scaling = fit_scaling(seen, np.arange(3), "robust")
    torch.manual_seed(0)
    network = build(Network(activation=activation, width=13, init="lecun_normal"), scaling.width, 2)
    wanted = network(torch.from_numpy(scaling(inputs))).detach().numpy()
    dense = Dense(scaling, to_layers(network, activation))
    np.testing.assert_allclose(dense(Inputs(inputs)), wanted, atol=1e-5)


def test_a_sentinel_does_not_set_the_scale():
    column = np.r_[np.random.default_rng(0).normal(5, 2, 2000), np.full(3000, -1e6)].astype(
        np.float32
    )
    scaling = fit_scaling(column[:, None], np.arange(5000), "robust")
    assert (scaling.centre[0], 1 / scaling.factor[0]) == pytest.approx((5, 2), rel=0.07)


@pytest.mark.parametrize(
    "model", [TREES, NETWORK, FISHER, FISHER | {"method": "random_forest"}], ids=str
)
def test_a_saved_bundle_finds_its_columns_by_name(tmp_path, model):
    frame = toy()
    bundle = fitted(
        classification_table(frame, tmp_path, ["width", "sum"], derived={"sum": "width + depth"}),
        model,
    ).bundle
    save_bundle(bundle, tmp_path / "bundle")
    loaded, wanted = recolab.load(tmp_path / "bundle"), bundle.predict(frame)
    assert (loaded.predict(frame.select(reversed(frame.columns))) == wanted).all()
    assert (loaded.predict(frame.to_pandas().assign(junk=object())) == wanted).all()
    np.testing.assert_allclose(loaded.predict(frame[5]), wanted[5:6], rtol=1e-5)
    assert loaded.predict(frame[:0]).shape == (0,)
    with pytest.raises(InputError, match="No column 'depth'"):
        loaded.predict(frame.drop("depth"))


def test_only_inputs_that_were_missing_in_training_may_be_missing(tmp_path):
    gappy = toy().with_columns(pl.when(pl.col("noise") > -1).then("radius"))
    bundle = fitted(regression_table(gappy, tmp_path), TREES).bundle
    found = bundle.predict(
        pl.DataFrame({"charge": [3000.0, None, np.inf], "radius": [None, 0.5, 0.5]})
    )
    assert found[0] == pytest.approx(2.7, rel=0.1) and np.isnan(found[1:]).all()


class Payload:
    def __reduce__(self):
        return os.mkdir, ("ran",)


def test_loading_runs_no_code_from_the_folder(here):
    save_bundle(fitted(classification_table(toy(), here), FISHER).bundle, Path("bundle"))
    skops.io.dump(os.mkdir, "bundle/estimator.skops")
    with pytest.raises(InputError, match="refused"):
        recolab.load("bundle")
    np.savez("bundle/arrays.npz", centre=np.array([Payload()]))
    with pytest.raises(InputError, match="damaged"):
        recolab.load("bundle")
    assert not Path("ran").exists()


def test_damaged_trees_and_newer_formats_are_refused(here):
    save_bundle(fitted(regression_table(toy(), here), TREES).bundle, Path("bundle"))
    stored = dict(np.load("bundle/arrays.npz"))
    stored["left"][0] = 10**6
    np.savez("bundle/arrays.npz", **stored)
    with pytest.raises(InputError, match="damaged"):
        recolab.load("bundle")
    Path("bundle/bundle.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(InputError, match="format 99, from a newer recolab"):
        recolab.load("bundle")
