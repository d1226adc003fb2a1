import numpy as np
import polars as pl
import pytest
from scipy.stats import norm
from sklearn.metrics import roc_curve
from toys import CLASSIFICATION, FEW_TREES, REGRESSION, bundle_for, hit_events, toy

import recolab
from recolab import InputError
from recolab.config.composer import Composer
from recolab.data.changed_source import ChangedSource
from recolab.data.dataset import Dataset
from recolab.io.opening import open_source
from recolab.metrics.cells import IN_CELLS
from recolab.metrics.predictions import Predictions
from recolab.metrics.question import Question
from recolab.models.folds import one_of_folds
from recolab.search.tables import Tables


def test_a_shift_acts_at_the_unchanged_working_point_and_gates_see_it(project, cli):
    toy(40_000).write_parquet("toy.parquet")
    changes = ["dataset.variations.up.width=width + 0.25", "dataset.variations.same.width=width"]
    changes += ["dataset.variations.tight.energy=energy - 1", "dataset.cuts.hard=energy > 3"]
    score = ["model=column", "model.column=score", "dataset.derived.score=2 * width"]
    run = recolab.train(*CLASSIFICATION, *score, *changes)
    found, cut = run.metrics, run.bundle.working_point / 2
    assert found["variation/up/background"] == pytest.approx(norm.sf(cut - 0.25), abs=0.03)
    moved = norm.sf(cut - 0.25 - 2**0.5) - norm.sf(cut - 2**0.5)
    assert found["variation/up/efficiency_shift"] == pytest.approx(moved, abs=0.012)
    assert found["variation/up/auc_ratio"] == pytest.approx(1)
    assert found["variation/same/efficiency"] == found["test/efficiency"]
    assert found["variation/tight/auc_error"] > 1.05 * found["test/auc_error"]
    assert "variations.png" in [file.path for file in run.client.list_artifacts(run.run_id)]

    (project / "conf/promotion").mkdir(parents=True)
    (project / "conf/promotion/steady.yaml").write_text(
        "limits: {variation/*/efficiency_shift: {max: 0.03}}"
    )
    gates = "--name", "x", "--gates", "steady", "--config-dir", "conf"
    assert (
        "failed: variation/up/efficiency_shift ≤ 0.03. "
        in cli("promote", run.run_id, *gates, status=1).err
    )


def test_a_regression_without_event_ids(project):
    toy().drop("event").with_columns(pl.col("energy").alias("charge")).write_parquet("toy.parquet")
    run = recolab.train(*REGRESSION, "model=linear", "dataset.variations.gain.charge=1.02 * charge")
    assert run.metrics["variation/gain/mape"] == pytest.approx(2, abs=0.05)


def test_training_on_a_variation_teaches_the_model_to_ignore_it(here):
    """`width` is the better input until it drifts."""
    frame = toy(8000).with_columns(pl.col("width") + 2 * (pl.col("kind") == "photon"))
    drifts = ["dataset.variations.up.width=width + 4", "dataset.variations.down.width=width - 4"]
    hadrons = toy(4000, seed=1).filter(kind="hadron").with_columns(pl.col("width") + 4)

    def passing(*overrides):
        bundle = bundle_for(frame, *CLASSIFICATION, *FEW_TREES, *drifts, *overrides)
        return np.mean(bundle.predict(hadrons) > 0.9)

    assert passing() > 0.7 and passing("dataset.train_on_variations=true") < 0.25


def test_no_changed_row_reaches_the_model_of_its_own_fold(here):
    frame = toy().with_columns(kind=toy(seed=1)["kind"])
    memorising = [
        "model=random_forest",
        "model.options.n_estimators=10",
        "model.options.min_samples_leaf=1",
    ]
    varied = ["dataset.variations.slight.width=width + 1e-6", "dataset.train_on_variations=true"]
    scores = bundle_for(frame, *CLASSIFICATION, *memorising, *varied, "cv.deploy=true").predict(
        frame
    )
    assert abs(np.corrcoef(scores, frame["kind"] == "photon")[0, 1]) < 0.06


def test_gauss_is_standard_normal_for_each_value_however_the_file_is_read(here):
    events = hit_events(3000)
    events.write_parquet("hits.parquet")
    changes = {"x": "x + gauss()", "q": "q + gauss(abs(event))", "pedestal": "gauss() - gauss()"}
    changes["energy"] = "gauss(abs(event))"
    source = ChangedSource(open_source("hits.parquet"), changes, "name", 0, "changed")
    changed = source.read()
    assert pl.concat(source.chunks(["x"], 1234, 1300)).equals(changed[1234:1300, ["x"]])
    x, q = ((changed[name] - events[name]).filter(events["x"].list.len() > 0) for name in "xq")
    assert [x.list.std().mean(), x.explode().mean()] == pytest.approx([1, 0], abs=0.03)
    assert q.list.std().max() < 1e-9 and q.list.first().std() == pytest.approx(1, abs=0.05)
    np.testing.assert_allclose(q.list.first(), changed["energy"].filter(events["x"].list.len() > 0))
    assert changed["pedestal"].std() == pytest.approx(2**0.5, abs=0.06)


@pytest.mark.parametrize(
    "change, message",
    [
        ("width=gauss(0,1)", "MEAN"),
        ("widht=1", "'widht'"),
        ("width=widht + 1", "'widht'"),
        ("event=event + 1", "decides the split"),
    ],
)
def test_a_slip_costs_no_training(here, change, message):
    with pytest.raises(InputError, match=message):
        bundle_for(toy(), *CLASSIFICATION, f"dataset.variations.a.{change}")


def test_a_cut_in_every_cell_does_not_reward_selecting_energy():
    frame = toy(20_000).with_columns(target=pl.col("kind") == "photon", weight=1.0)
    frame = frame.with_columns(energy=pl.col("energy") + 3 * pl.col("target"))
    frame = frame.with_columns(prediction=pl.col("width") + 100 * (pl.col("energy") > 7))
    question = Question(dataset=Dataset(spectator_bins={"energy": [0, 7, 20]}), classes=["b", "s"])
    value, error = IN_CELLS.measure(Predictions(frame.cast({"target": float}), question))
    assert value == pytest.approx(norm.sf(2**0.5 + norm.ppf(0.15)), abs=3 * error) and error < 0.012
    kept = 0
    for cell in frame.with_columns(high=pl.col("energy") > 7).partition_by("high"):
        background, signal, _ = roc_curve(cell["target"], cell["prediction"])
        kept += np.interp(0.85, signal, background) * (~cell["target"]).sum()
    assert value == pytest.approx(kept / (~frame["target"]).sum(), abs=0.002)


@pytest.mark.parametrize(
    "frame, overrides",
    [
        (
            toy().with_columns(pl.col("event") % 300, place=pl.col("event") // 300),
            ["dataset.split_by=place"],
        ),
        (pl.concat([toy(), toy()[:1000].with_columns(pl.col("event") + 3000)]), []),
        (pl.concat([toy(), toy()[:1000]]).drop("event"), []),
    ],
    ids=["ids that restart", "copies", "copies without ids"],
)
def test_changed_rows_stay_with_the_rows_that_they_come_from(here, frame, overrides):
    frame.write_parquet("toy.parquet")
    same = ["dataset.variations.same.width=width", "dataset.train_on_variations=true"]
    config = Composer().config([*CLASSIFICATION, *same, *overrides])
    table = Tables().of(config)
    (file,) = table.variations.for_testing("same", table)
    assert np.array_equal(next(file.rows(["width"])).keys["row"], table.row[table.rows("test")])
    fold = one_of_folds(config, table, 0, 3)
    learnt = table.varied.inputs[fold.problems[0].train.index, 0]
    assert len(learnt) > 1.6 * len(fold.train) and set(learnt) == set(table.inputs[fold.train, 0])


def test_rows_that_are_lost_are_counted_and_one_failure_spares_the_rest(project):
    changes = ["gaps.width=if(noise > 0, nan, width)", "empty.energy=energy + 100"]
    changes = [f"dataset.variations.{change}" for change in changes]
    found = recolab.train(
        *CLASSIFICATION, *FEW_TREES, "dataset.cuts.soft=energy < 50", *changes
    ).metrics
    assert found["variation/gaps/lost"] == pytest.approx(0.5, abs=0.06)
    assert found["variation/empty/lost"] == 1 and "variation/empty/auc" not in found
