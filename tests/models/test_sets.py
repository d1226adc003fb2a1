import shutil
import subprocess
from pathlib import Path

import numpy as np
import onnxruntime
import polars as pl
import pytest
import torch
from toys import SETS, TREES, fitted, hit_events, metrics, table_of

import recolab
from recolab import InputError
from recolab.data.inputs import Hits
from recolab.models.exports.header import run_header, to_header
from recolab.models.exports.probes import Given
from recolab.models.sets import trainer
from recolab.models.sets.network import Pool
from recolab.models.sets.views import Dropout, _unscaled, fit_views
from recolab.models.storage import save_bundle
from recolab.workflows.export import export_model

needs_compiler = pytest.mark.skipif(not shutil.which("c++"), reason="no C++ compiler")
CLASSES = {"task": "classification", "target": "label"}
ENERGY = {"task": "regression", "target": "energy"}
XQ = {"hits": ["x", "q"]}
EVENTS, FRESH = hit_events(), hit_events(seed=1)
# Two sets, a clock that no float holds, missing charges, and three weighted classes.
HARD = EVENTS.with_columns(
    t=pl.col("x") + 1e12 + 1e6 * pl.col("event"),
    q=pl.col("q").list.eval(pl.when(pl.element() < 4).then(pl.element())),
)
HARD_SETS = {"hits": ["t", "q"], "right": ["log(x[x > 0])"]}
THREE = {"task": "classification", "target": "third", "derived": {"third": "event % 3"}}
CASES = {
    "hits alone": (EVENTS, [], XQ, CLASSES, SETS, {}),
    "errors": (EVENTS, ["pedestal"], XQ, ENERGY, SETS, {"target": {"uncertainty": True}}),
    "hard": (
        HARD,
        ["pedestal"],
        HARD_SETS,
        THREE | {"weight": "1 + third"},
        SETS | {"hit_depth": 1},
        {},
    ),
    "trees": (EVENTS, ["pedestal"], XQ, ENERGY, TREES, {"target": {"ratio_to": "pedestal"}}),
}


def table(frame, folder, columns=(), sets=XQ, **dataset):
    return table_of(
        frame, folder, columns, ["pedestal", "energy"][: 2 * (not columns)], sets, **dataset
    )


@pytest.fixture(scope="module")
def bundles(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sets")
    return {
        name: fitted(table(frame, folder, columns, sets, **dataset), model, **settings).bundle
        for name, (frame, columns, sets, dataset, model, settings) in CASES.items()
    }


def test_it_learns_what_no_summary_shows(bundles, tmp_path):
    has_hits = FRESH.filter(pl.col("x").list.len() > 0)
    assert (
        np.mean((bundles["hits alone"].predict(has_hits) > 0.5) == has_hits["label"].to_numpy())
        > 0.95
    )
    summarised = table(EVENTS, tmp_path, **CLASSES)
    trees = fitted(summarised, TREES).bundle
    assert metrics(trees.judged_on(summarised, summarised.rows("test")))["auc"] < 0.62


def test_a_regression_sums_over_hits_and_gives_errors(bundles):
    value, error = bundles["errors"].predict(FRESH).T
    misses = value - FRESH["energy"].to_numpy()
    assert misses.std() < 0.25 * FRESH["energy"].std()
    assert np.mean(abs(misses) < error) == pytest.approx(0.68, abs=0.08)


def test_a_clock_with_a_large_offset_loses_nothing(tmp_path):
    clocked = table(HARD, tmp_path, ["pedestal"], {"hits": ["t", "q"]}, **CLASSES)
    assert (
        metrics(fitted(clocked, SETS).bundle.judged_on(clocked, clocked.rows("test")))["auc"] > 0.95
    )


def test_order_and_neighbours_change_nothing(bundles):
    bundle = bundles["hits alone"]
    wanted = bundle.predict(FRESH)
    reversed_hits = FRESH.with_columns(pl.col("x", "q").list.reverse())
    np.testing.assert_allclose(bundle.predict(reversed_hits), wanted, atol=1e-6)
    np.testing.assert_allclose(bundle.predict(FRESH.reverse())[::-1], wanted, atol=1e-6)
    np.testing.assert_allclose(bundle.predict(FRESH[7].to_pandas()), wanted[7:8], atol=1e-6)
    assert bundle.predict(FRESH[:0]).shape == (0,)


@pytest.mark.parametrize("model", [SETS | {"epochs": 1}, TREES], ids=["sets", "trees"])
def test_the_rounding_of_sums_is_not_learnt(tmp_path, model):
    """The x are centred, and the q add up to 1."""
    shares = EVENTS.with_columns(pl.col("q") / pl.col("q").list.sum())
    bundle = fitted(table(shares, tmp_path, **CLASSES), model).bundle
    found = bundle.predict(shares.with_columns(pl.col("x", "q").list.reverse()))
    np.testing.assert_allclose(found, bundle.predict(shares), atol=1e-6)


def test_an_event_without_hits_works_and_one_with_a_new_gap_is_nan(tmp_path):
    full = table(EVENTS.filter(pl.col("x").list.len() > 0), tmp_path, **CLASSES)
    bundle = fitted(full, SETS | {"epochs": 1}).bundle
    found = bundle.predict(pl.DataFrame({"x": [[], None, [1.0, None]], "q": [[], None, [1, 2]]}))
    assert 0 < found[0] == found[1] < 1 and np.isnan(found[2])
    assert bundle.predict(pl.DataFrame({"x": [[]], "q": [[]]})) == pytest.approx(found[0])


def test_the_views_of_a_hit():
    hits = Hits.in_order(np.array([[1.0], [2], [np.nan], [9], [-5]]), np.array([4, 0, 1]))
    found = _unscaled(hits, 0, np.array([1.0]), np.array([2.0]), np.array([0.5])).T
    x, spread = np.array([1, 2, np.nan, 9]), np.std([1, 2, 9])
    wanted = np.c_[x - 1, np.log1p((x - 1) / 2), x - 4, (x - 4) / (spread + 0.5), 3 * x / 12 - 1]
    wanted = np.c_[wanted, wanted[:, 3] ** 2]
    np.testing.assert_allclose(found, [*wanted, [-6, -np.log(4), 0, 0, 0, 0]], rtol=1e-6, atol=1e-7)


def test_dropout_spares_small_events_and_changes_no_view():
    counts = np.array([20, 0, 4000, 30])
    hits = Hits.in_order(np.random.default_rng(0).normal(size=(counts.sum(), 1)), counts)
    views = fit_views(hits, np.zeros(1, bool), "robust")
    whole, thinned = views(hits), views(hits, Dropout(0.75, 1))
    assert thinned.counts.tolist() == [20, 0, pytest.approx(1000, abs=100), 30]
    assert set(map(tuple, thinned.views.T)) < set(map(tuple, whole.views.T))
    np.testing.assert_array_equal(thinned.views[:, -30:], whole.views[:, -30:])
    np.testing.assert_array_equal(thinned.sizes, whole.sizes)


@pytest.mark.parametrize("depth", [1, 2, 3])
def test_the_kernels_and_their_gradient_equal_torchs(depth):
    random, counts = np.random.default_rng(0), np.array([0, 1, 300, 0, 5000, 17, 0])
    hits = Hits.in_order(random.normal(size=(counts.sum(), 3)), counts)
    torch.manual_seed(0)
    pool = Pool(fit_views(hits, np.zeros(3, bool), "robust"), depth, 13)
    pool.score.data *= 30
    pull, results = torch.randn(len(counts), 39), []
    for pool.is_plain in False, True:
        pooled = pool(hits)
        gradient = torch.autograd.grad(
            (pooled * pull).sum(), [*pool.parameters()], materialize_grads=True
        )
        results.append([pooled, *gradient])
    torch.testing.assert_close(*results, rtol=1e-3, atol=1e-4)


def test_threads_and_pieces_give_the_same_model(tmp_path, monkeypatch):
    def trained():
        model = SETS | {"epochs": 1, "batch_size": 512}
        return fitted(table(EVENTS, tmp_path, **CLASSES), model).bundle.predict(FRESH)

    wanted = trained()
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    np.testing.assert_array_equal(trained(), wanted)
    monkeypatch.setattr(trainer, "PIECE_HITS", 1000)
    np.testing.assert_allclose(trained(), wanted, atol=1e-4)


@pytest.mark.parametrize("case", CASES)
def test_exports_agree_for_0_1_and_5000_hits_in_any_order(bundles, case, here):
    save_bundle(bundles[case], Path("bundle"))
    bundle, random = recolab.load("bundle"), np.random.default_rng(0)
    x, q = ([random.uniform(low, 1, n) for n in (0, 1, 5000, 20, 0)] for low in (-1, 0))
    orders = [random.permutation(len(one)) for one in x]
    x, q = ([*map(list, v), *(list(a[o]) for a, o in zip(v, orders, strict=True))] for v in (x, q))
    frame = pl.DataFrame({"x": x, "q": q}).with_columns(pedestal=1.5, t=pl.col("x") + 1.0005e12)
    wanted = bundle.predict(frame).reshape(10, -1)
    assert np.isfinite(wanted).all()
    np.testing.assert_allclose(wanted[5:], wanted[:5], rtol=1e-5, atol=1e-6)

    given = Given(np.full((10, len(bundle.features)), 1.5), bundle.read(frame, "")[0].sets)
    feeds = {"features": given.features.astype(np.float32)} if bundle.features else {}
    for name, hits in given.sets.items():
        feeds |= {f"{name}_values": hits.values, f"{name}_counts": hits.counts}
    assert "agrees" in export_model(bundle, Path("m.onnx"))
    session = onnxruntime.InferenceSession("m.onnx")
    found = [session.run(None, feeds)[0]]
    empty = {n: v[: 0 if n.endswith("values") else 1] for n, v in feeds.items()}
    np.testing.assert_allclose(session.run(None, empty)[0], wanted[:1], rtol=1e-4, atol=1e-6)
    if shutil.which("c++"):
        Path("m.hpp").write_text(to_header(bundle, "m"))
        flags = ["-O1", "-ffast-math", "-Wall", "-Wextra", "-Wpedantic", "-Werror"]
        found.append(run_header(Path("m.hpp"), "m", given, ["c++", *flags]))
    for one in found:
        np.testing.assert_allclose(one.reshape(wanted.shape), wanted, rtol=1e-4, atol=1e-6)


@needs_compiler
def test_the_header_takes_what_an_analysis_has(bundles, here):
    assert "agrees" in export_model(bundles["hits alone"], Path("m.hpp"))
    Path("main.cpp").write_text(
        """#include "m.hpp"
        #include <cstdio>
        int main() {
          const std::vector<float> x = {-0.5f, 0.25f};
          int n = 2;
          const short q[] = {1, 3, 7};
          std::printf("%.7f|%.7f|", m::predict({}, {x, {q, n}}), m::predict({}, {{}, {}}));
          try { m::predict({}, {x, q}); }
          catch (const std::exception& error) { std::printf("%s", error.what()); }
        }"""
    )
    subprocess.run(["c++", "-std=c++17", "-Werror", "main.cpp"], check=True)
    *found, error = subprocess.check_output(["./a.out"], text=True).split("|")
    wanted = bundles["hits alone"].predict(
        pl.DataFrame({"x": [[-0.5, 0.25], []], "q": [[1, 3], []]})
    )
    assert list(map(float, found)) == pytest.approx(wanted, abs=1e-6)
    assert error == "q differs in length from x"


def test_damaged_sets_are_refused(bundles, here):
    save_bundle(bundles["hits alone"], Path("bundle"))
    stored = dict(np.load("bundle/set0.npz"))
    np.savez("bundle/set0.npz", **stored | {"first": stored["first"][1:]})
    with pytest.raises(InputError, match="damaged"):
        recolab.load("bundle")
    Path("bundle/set0.npz").unlink()
    with pytest.raises(InputError, match="damaged"):
        recolab.load("bundle")
