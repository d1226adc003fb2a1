import numpy as np
import polars as pl
import pytest
from toys import toy

from recolab.data.dataset import Dataset
from recolab.data.prepare import prepare

DATA, SIMULATION = (toy(2000, seed)["energy", "radius", "width", "depth"] for seed in (0, 1))
SIDEBANDS = {"sidebands": "abs(energy - 5) > 1"}


@pytest.fixture
def table(here):
    DATA.write_parquet("data.parquet")
    SIMULATION.write_parquet("simulation.parquet")

    def make(of_signal, of_background, keep=(), **dataset):
        samples = [
            {"path": "simulation.parquet", "label": "signal", "cuts": of_signal},
            {"path": "data.parquet", "label": "background", "cuts": of_background},
        ]
        return prepare(Dataset(samples=samples, **dataset), [], [], keep)

    return make


def test_a_samples_cuts_add_to_the_datasets(table):
    found = table({}, SIDEBANDS, cuts={"inner": "radius < 0.5"})
    data, simulation = (frame.filter(pl.col("radius") < 0.5) for frame in (DATA, SIMULATION))
    sidebands = data.filter((pl.col("energy") - 5).abs() > 1)
    assert np.bincount(found.target.astype(int)).tolist() == [len(sidebands), len(simulation)]
    assert found.cutflow["cut", "rows"].rows() == [
        ("all rows", 4000),
        ("inner", len(data) + len(simulation)),
        ("sidebands", len(sidebands) + len(simulation)),
    ]


def test_a_sample_can_turn_a_cut_off(table):
    found = table({"inner": None}, {}, cuts={"inner": "radius < 0.5"})
    assert found.target.sum() == 2000 and "radius" not in found.features


def test_what_tells_the_samples_apart_is_no_input(table):
    rest, derived = ["radius", "width", "depth"], {"twice": "2 * energy"}
    assert table({}, SIDEBANDS, derived=derived).features == rest
    assert table({}, {"sidebands": "twice > 9"}, derived=derived).features == rest
    assert table({}, SIDEBANDS, ["energy"]).features == ["energy", *rest]
    assert table(SIDEBANDS, SIDEBANDS).features == ["energy", *rest]
