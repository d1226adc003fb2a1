import numpy as np
import polars as pl
import pytest
from toys import hit_events, table_of

from recolab import InputError
from recolab.data import hit_lists
from recolab.io import source

EVENTS = hit_events(300)
ENERGY = {"task": "regression", "target": "energy"}


def table(frame, folder, lists=("x", "q"), **dataset):
    return table_of(frame, folder, ["pedestal"], sets={"hits": list(lists)}, **ENERGY | dataset)


def uneven(frame):
    return frame.with_columns(q=pl.when(event=207).then(pl.col("q").list.head(2)).otherwise("q"))


def test_hits_and_summaries_follow_cuts_across_chunks(tmp_path, monkeypatch):
    monkeypatch.setattr(source, "VALUES_PER_CHUNK", 1000)
    found = table(EVENTS, tmp_path, ["x", "2 * q"], cuts={"odd": "event % 2"})
    kept, hits = EVENTS[1::2], found.hits["hits"]
    flat = kept.select("x", pl.col("q") * 2).explode("x", "q", empty_as_null=False)
    np.testing.assert_array_equal(hits.gathered(), flat)
    np.testing.assert_array_equal(hits[[5]].gathered()[:, 0], kept["x"][5])
    assert isinstance(hits.values.base, np.memmap)
    x = pl.col("x").list
    wanted = {"length(hits)": x.len(), "sum(x)": x.sum(), "mean(x)": x.mean(), "std(x)": x.std(0)}
    for column in kept.select(**wanted).fill_null(0):
        np.testing.assert_allclose(found.values(column.name, np.arange(150)), column, atol=1e-6)


def test_the_fingerprint_follows_which_values_share_a_hit(tmp_path):
    def fingerprint(*names):
        return table(
            EVENTS.with_columns(pl.col(n).list.reverse() for n in names), tmp_path
        ).fingerprint

    assert fingerprint() == fingerprint("x", "q") != fingerprint("q")


def test_copied_events_share_a_split_in_any_order_of_their_hits(tmp_path):
    floats = hit_events().cast({"q": pl.List(pl.Float32)}).drop("event")
    again = floats.with_columns(pl.col("x", "q").list.reverse())
    found = table(pl.concat([floats, again]), tmp_path)
    assert (found.split[:1500] == found.split[1500:]).all()


@pytest.mark.parametrize("lists", [["x", "q"], ["x * q"]], ids=["in a set", "in a formula"])
def test_unequal_lists_name_the_event(tmp_path, monkeypatch, lists):
    monkeypatch.setattr(source, "VALUES_PER_CHUNK", 1000)
    with pytest.raises(
        InputError, match=r"row 208 of .*\(event 207\), the lists x and q .* against 2"
    ):
        table(uneven(EVENTS), tmp_path, lists, cuts={"odd": "event % 2"})


def test_a_cut_removes_an_event_with_unequal_lists(tmp_path):
    assert len(table(uneven(EVENTS), tmp_path, cuts={"even": "length(x) == length(q)"}).row) == 299


@pytest.mark.parametrize(
    ("lists", "message"),
    [
        (["x", "label"], "'label' .* needs a list of numbers"),
        (["x", "x"], "lists 'x' twice"),
        (["x[x > 9]"], "no hit in any training row"),
        (["int(x) + 4611686018427387904"], "more digits than a double"),
        (["y"], "No column 'y'"),
    ],
)
def test_bad_sets_are_refused(tmp_path, lists, message):
    with pytest.raises(InputError, match=message):
        table(EVENTS, tmp_path, lists)


def test_too_many_hits_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(hit_lists, "MAX_HITS", 28)
    with pytest.raises(InputError, match=r"29 values in row .* The limit is 28"):
        table(EVENTS, tmp_path)
