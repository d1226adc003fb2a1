"""Copies of a row share its split, and rows that are equal by chance do not."""

import numpy as np
import polars as pl
import pytest
from toys import TREES, classification_table, fitted, metrics, regression_table, table_of, toy

from recolab import InputError
from recolab.data.splits import TEST

ONCE = toy(1500)
COPIED = {
    "merged twice": pl.concat([ONCE, ONCE]),
    "oversampled": pl.concat([ONCE, *[ONCE.filter(kind="photon")] * 5]),
    "drawn with replacement": ONCE.sample(3000, with_replacement=True, seed=0),
    "a few": pl.concat([ONCE, ONCE[:20]]),
    "rounded": pl.concat([ONCE, ONCE]).with_columns(pl.col("width", "depth", "noise").round(2)),
}


@pytest.mark.parametrize("renumbered", [False, True])
@pytest.mark.parametrize("frame", COPIED.values(), ids=COPIED)
def test_a_copy_takes_the_split_of_its_first_row(tmp_path, frame, renumbered):
    numbered = frame.with_columns(event=pl.arange(len(frame)))
    given = numbered if renumbered else frame.drop("event")
    table = classification_table(given, tmp_path, ["width", "depth", "noise"])
    assert (
        frame.with_columns(split=table.split).n_unique(["event", "split"])
        == frame["event"].n_unique()
    )


def test_oversampled_noise_is_not_learnt(tmp_path):
    frame = pl.concat([ONCE.drop("event")] * 4)
    table = classification_table(frame, tmp_path, ["noise", "radius", "energy"])
    bundle = fitted(table, TREES | {"max_depth": 10}).bundle
    assert metrics(bundle.judged_on(table, table.rows("test")))["auc"] < 0.6


@pytest.mark.parametrize(("levels", "inputs"), [(2, 3), (4, 5), (10, 4), (3, 12), (300, 1)])
def test_discrete_inputs_keep_their_own_splits(tmp_path, levels, inputs):
    random = np.random.default_rng(0)
    label = random.integers(0, 2, 6000)
    counts = random.binomial(levels - 1, 0.4 + 0.1 * label[:, None], (6000, inputs))
    frame = pl.from_numpy(counts).with_columns(y=label)
    table = table_of(frame, tmp_path, task="classification", target="y")
    assert len(np.unique(table.event)) == 6000
    assert np.mean(table.split == TEST) == pytest.approx(0.15, abs=0.02)


def test_a_further_column_or_other_values_move_no_row(tmp_path):
    frame = toy().drop("event")
    before = regression_table(frame, tmp_path)
    after = regression_table(
        frame.with_columns(aaa=pl.col("noise"), charge=-pl.col("charge")), tmp_path
    )
    assert after.judged_on(after.rows("test")) == before.judged_on(before.rows("test"))


def recognised(model, other, rows=slice(None)):
    return model.seen.splits(other.inputs[rows], other.place)


def test_the_record_tells_seen_rows_by_content_and_not_by_id(tmp_path):
    table = regression_table(toy(), tmp_path)
    np.testing.assert_array_equal(recognised(table, table), table.split)
    np.testing.assert_array_equal(
        recognised(table, table, slice(None, None, -1)), table.split[::-1]
    )
    other = regression_table(toy(seed=1).with_columns(event=pl.arange(3000)), tmp_path)
    assert (recognised(table, other) == TEST).all()


@pytest.mark.parametrize("digits", [4, 6])
def test_a_rounded_copy_is_recognised(tmp_path, digits):
    table, rounded = (
        classification_table(toy(), tmp_path),
        toy().with_columns(pl.col(pl.Float64).round_sig_figs(digits)),
    )
    np.testing.assert_array_equal(
        recognised(table, classification_table(rounded, tmp_path)), table.split
    )
    rounded.write_csv(tmp_path / "copy.csv")
    with pytest.raises(InputError, match=r"rows in dataset\.test_path"):
        classification_table(toy(), tmp_path, test_path=str(tmp_path / "copy.csv"))


@pytest.mark.parametrize("step", [1, 0.1, 0.01])
def test_the_record_holds_for_inputs_that_are_equal_by_chance(tmp_path, step):
    coarse = {name: f"floor({name} / {step})" for name in ("width", "depth")}
    table, other = (
        classification_table(toy(seed=seed).drop("event"), tmp_path, derived=coarse)
        for seed in (0, 1)
    )
    np.testing.assert_array_equal(recognised(table, table), table.split)
    assert (recognised(table, other) == TEST).all()


def test_counts_that_depend_on_each_other_are_no_copies(tmp_path):
    random = np.random.default_rng(0)
    label = random.integers(0, 2, 20_000)
    hits = random.poisson(4 + 8 * label)
    counts = [
        hits,
        random.binomial(hits, 0.9),
        hits.clip(max=6),
        hits + random.poisson(0.3, 20_000),
    ]
    table = table_of(
        pl.DataFrame(counts).with_columns(y=label), tmp_path, task="classification", target="y"
    )
    assert len(np.unique(table.event)) == 20_000


@pytest.mark.parametrize(("mean", "signal_rows"), [(8, 200), (2000, 30)])
def test_oversampled_counts_are_copies(tmp_path, mean, signal_rows):
    counts = np.random.default_rng(0).poisson(mean, (4000 + signal_rows, 4))
    origin = np.r_[:4000, 4000 + np.arange(4000) % signal_rows]
    frame = pl.from_numpy(counts[origin]).with_columns(y=origin >= 4000)
    table = table_of(frame, tmp_path, task="classification", target="y")
    assert len(set(zip(origin, table.split, strict=True))) == len(counts)
