import h5py
import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from toys import classification_table, regression_table, table_of, toy

from recolab import InputError
from recolab.data import memory, splits
from recolab.io import source
from recolab.io.writers import write_table


@given(st.lists(st.integers(-(2**53), 2**53), min_size=1), st.integers(0, 99), st.randoms())
def test_an_events_split_depends_on_its_id_alone(ids, seed, random):
    def split_of(column):
        keys = splits.event_keys(pl.DataFrame({"id": column}), "")
        return dict(zip(column, splits.assign(keys, 0.3, 0.3, seed), strict=True))

    some = random.sample(ids, len(ids) // 2 + 1)
    assert split_of(pl.Series(some, dtype=pl.Float64)).items() <= split_of(pl.Series(ids)).items()


def test_split_shares_and_known_hash():
    shares = np.bincount(splits.assign(np.arange(100_000), 0.2, 0.1, 0)) / 100_000
    np.testing.assert_allclose(shares, [0.7, 0.2, 0.1], atol=0.005)
    assert splits.mix(np.array([1]), 0)[0] == 0xE220A8397B1DCDAF  # SplitMix64's first output


@pytest.mark.parametrize("ids", [["event"], []])
def test_format_order_cuts_features_and_chunks_move_no_row(tmp_path, monkeypatch, ids):
    first, second = toy(400), toy(300, seed=1)
    write_table([first], tmp_path / "a.parquet")
    write_table([first], tmp_path / "a.csv")
    write_table([second], tmp_path / "b.root")

    def split_by_energy(names, columns, **dataset):
        paths = [str(tmp_path / name) for name in names]
        table = regression_table(first, tmp_path, columns, path=paths, event_id=ids, **dataset)
        return dict(zip(table.target, table.split, strict=True))

    whole = split_by_energy(["a.parquet", "b.root"], ["charge"])
    monkeypatch.setattr(source, "VALUES_PER_CHUNK", 500)
    part = split_by_energy(["b.root", "a.csv"], ["radius", "noise"], cuts={"near": "radius < 0.5"})
    assert 300 < len(part) < 400 and part.items() <= whole.items()


@pytest.mark.parametrize(
    "name", ["EventNumber", "EventInfo.eventNumber", "__event__", "iev", "entry"]
)
def test_rows_of_one_event_stay_together_without_being_told(tmp_path, name):
    frame = toy().with_columns((pl.col("event") // 5).alias(name)).drop("event")
    table = regression_table(frame, tmp_path)
    assert frame.with_columns(split=table.split).n_unique([name, "split"]) == 600


def test_default_inputs_hold_no_leak(tmp_path):
    extra = dict.fromkeys(
        ["Run", "genWeight", "w", "mc_energy", "E_true", "Etrue", "genpt", "Unnamed: 0"],
        pl.col("noise"),
    )
    derived = {
        "goal": "log(energy)",
        "cheat": "energy * 2",
        "peek": "mc_energy + 1",
        "fair": "charge^2",
    }
    frame = toy().with_columns(**extra).with_columns(Run=1)
    table = table_of(
        frame, tmp_path, task="regression", target="goal", weight="abs(w)", derived=derived
    )
    assert table.features == ["charge", "radius", "width", "depth", "noise", "fair"]


def test_a_copy_of_the_target_is_refused(tmp_path):
    with pytest.raises(InputError, match="'pdg' repeats the target"):
        pdg = pl.when(kind="photon").then(22).otherwise(211)
        classification_table(toy().with_columns(pdg=pdg), tmp_path, columns=())
    with pytest.raises(InputError, match="'pid' repeats the target"):
        three = toy().with_columns(kind=pl.col("event") % 3, pid=pl.col("event") % 3 + 10)
        classification_table(three, tmp_path, columns=(), signal="1")
    with pytest.raises(InputError, match="also among"):
        regression_table(toy(), tmp_path, ["energy"])


def test_samples_weights_scales_and_the_count_table(tmp_path):
    signal, background = toy(300), toy(200, seed=1).with_columns(w=2.0)
    write_table([signal], tmp_path / "s.root")
    write_table([background], tmp_path / "b.csv")
    samples = [
        {"path": str(tmp_path / "s.root"), "label": "signal", "scale": 0.5},
        {"path": str(tmp_path / "b.csv"), "label": "background", "weight": "w", "scale": 3},
    ]
    table = table_of(
        signal,
        tmp_path,
        ["width"],
        path=None,
        samples=samples,
        cuts={"near": "radius < 0.5", "off": None},
    )
    kept = [(frame["radius"] < 0.5).sum() for frame in (signal, background)]
    assert table.cutflow.rows() == [
        ("all rows", 500, 1350),
        ("near", sum(kept), 0.5 * kept[0] + 6 * kept[1]),
    ]
    assert set(zip(table.target, table.weight, strict=True)) == {(1, 0.5), (0, 6)}


@pytest.mark.parametrize(
    ("background", "signal"),
    [(0, 1), (-1, 1), (-1.0, 1.0), (False, True), ("Background", " SIGNAL")],
)
def test_usual_labels_need_no_signal_setting(tmp_path, background, signal):
    is_photon = toy()["kind"] == "photon"
    frame = toy().with_columns(kind=pl.Series([signal if yes else background for yes in is_photon]))
    table = classification_table(frame, tmp_path, task="classification", signal=None)
    assert (table.target == is_photon.to_numpy()).all()


def test_infinite_inputs_and_zero_over_zero_are_missing(tmp_path):
    frame = toy().with_columns(n=pl.col("event") % 2, m=pl.col("event") % 3)
    table = regression_table(frame, tmp_path, ["ratio"], derived={"ratio": "m / n"})
    np.testing.assert_array_equal(table.inputs[:4, 0], [np.nan, 1, np.nan, 0])


@pytest.mark.parametrize(
    ("change", "dataset", "message"),
    [
        ({"kind": pl.lit("photon")}, {}, "one class only"),
        ({}, {"signal": "electron"}, "No class 'electron'"),
        ({}, {"signal": None, "task": "classification"}, "Set dataset.signal"),
        ({}, {"weight": "if(kind == 'photon', -1, 1)"}, "class 'photon' sum to -"),
        ({}, {"weight": "1 / event"}, "infinite in row 1 "),
        ({}, {"cuts": {"tight": "radius > 2"}}, "No row passes the cut 'tight'"),
        ({"kind": pl.when(pl.col("event") != 6).then("kind")}, {}, "missing or infinite in row 7"),
        ({"event": pl.lit(1)}, {}, "check dataset.event_id"),
        ({"kind": pl.concat_list("event")}, {}, "holds a list"),
        ({"ids": pl.concat_list("event")}, {"event_id": "ids"}, "holds a list"),
        ({}, {"spectator_bins": {"kind": []}}, "numbers are needed"),
        ({}, {"spectator_bins": {"radius": [5]}}, "rising bin edges"),
        ({}, {"samples": [{"path": "a.csv"}]}, "has its own"),
        ({}, {"samples": [{"test_path": "a.csv"}, {}]}, "a test_path, or none"),
        ({}, {"spectators": ["radios"]}, "No column 'radios'"),
    ],
)
def test_bad_classification_data_is_named(tmp_path, change, dataset, message):
    with pytest.raises(InputError, match=message):
        classification_table(toy().with_columns(**change), tmp_path, **dataset)


def test_a_sentinel_in_the_target_is_named(tmp_path):
    with pytest.raises(InputError, match="-999"):
        regression_table(toy(), tmp_path, derived={"energy": "if(event < 9, -999, energy)"})


def test_an_unreadable_file_among_many_is_never_skipped(tmp_path):
    (tmp_path / "broken.parquet").write_bytes(b"PAR1 and no more")
    with pytest.raises(InputError, match=r"broken\.parquet"):
        regression_table(toy(), tmp_path, path=str(tmp_path / "*.parquet"))


def test_overlap_with_the_test_file_is_judged_by_content(tmp_path):
    test_path = tmp_path / "test.csv"
    fresh = toy(500, seed=1).with_columns(event=pl.arange(500))  # counts from 0 too
    fresh.write_csv(test_path)
    assert len(regression_table(toy(), tmp_path, test_path=str(test_path)).rows("test")) == 500
    pl.concat([fresh, toy()[:3].with_columns(pl.col("event") + 9000)]).write_csv(test_path)
    with pytest.raises(InputError, match="3 of the 503 rows"):
        regression_table(toy(), tmp_path, test_path=str(test_path))


def test_parts_beside_their_merged_file_are_refused(tmp_path):
    toy()[:1000].write_parquet(tmp_path / "part.parquet")
    with pytest.raises(InputError, match=r"part\.parquet and .*table\.parquet hold the same rows"):
        regression_table(toy(), tmp_path, path=str(tmp_path / "*.parquet"))


def test_coarse_inputs_that_repeat_by_chance_are_no_overlap(tmp_path):
    toy(1000, seed=1).write_csv(tmp_path / "test.csv")
    derived = {name: f"floor(10 * {name})" for name in ("width", "depth")}
    table = classification_table(
        toy(), tmp_path, derived=derived, test_path=str(tmp_path / "test.csv")
    )
    assert len(table.rows("test")) == 1000


def test_a_table_too_large_is_refused_with_an_estimate(tmp_path, monkeypatch):
    with pytest.raises(InputError, match=r"need about 1060000\.0 GB"):
        memory.check_fits(10**12, 91)
    monkeypatch.setattr(memory, "memory_limit", lambda: 200_000)
    with pytest.raises(InputError, match="3,000 rows of 2 inputs"):
        regression_table(toy(), tmp_path)
    assert len(regression_table(toy(), tmp_path, cuts={"few": "event < 500"}).target) == 500


@pytest.mark.parametrize("suffix", ["parquet", "csv", "h5"])
def test_a_table_of_1200_columns_is_read(tmp_path, suffix):
    values, path = np.random.default_rng(0).normal(size=(60, 1200)), tmp_path / f"wide.{suffix}"
    wide = pl.from_numpy(values)
    if suffix == "h5":
        with h5py.File(path, "w") as file:
            file.update({column.name: column.to_numpy() for column in wide})
    else:
        write_table([wide], path)
    table = table_of(toy(), tmp_path, path=str(path), task="regression", target="column_0")
    np.testing.assert_array_equal(table.inputs, wide[table.features].cast(pl.Float32))
    assert len(table.features) == 1199


def test_too_many_columns_are_refused(tmp_path):
    wide = pl.from_numpy(np.ones((2, 5002)))
    with pytest.raises(InputError, match="limit of 5,000"):
        table_of(wide, tmp_path, task="regression", target="column_0")
