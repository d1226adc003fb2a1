import numpy as np
import polars as pl
import pytest

from recolab.detectors.juno import Juno


@pytest.fixture(scope="session")
def simulated():
    return pl.concat(Juno().simulate(0, 12, seed=1))


@pytest.fixture(scope="session")
def pmts():
    """A small sphere whose ids are shuffled and have gaps."""
    random = np.random.default_rng(0)
    directions = random.normal(size=(600, 3))
    positions = 6 * directions / np.linalg.norm(directions, axis=1, keepdims=True)
    table = pl.DataFrame(positions.round(4), schema=["x_m", "y_m", "z_m"])
    return table.with_columns(pmt_id=100 + 3 * random.permutation(600))


@pytest.fixture(scope="session")
def geometry(pmts, tmp_path_factory):
    path = tmp_path_factory.mktemp("geometry") / "pmts.csv"
    pmts.write_csv(path)
    return str(path)


@pytest.fixture
def events(pmts):
    """Five events of a user's own, on the small sphere."""
    random = np.random.default_rng(1)
    sizes = [150, 300, 120, 500, 200]
    return pl.DataFrame(
        {
            "event_id": [10, 11, 12, 13, 14],
            "pmt_id": [random.choice(pmts["pmt_id"], n, replace=False).tolist() for n in sizes],
            "charge": [random.gamma(3, 0.5, n).tolist() for n in sizes],
            "time": [(100 + random.exponential(60, n)).tolist() for n in sizes],
            "edep": [1.0, 2.0, 0.8, 3.5, 1.5],
            "edep_x": [3.0] * 5,
            "edep_y": [0.0] * 5,
            "edep_z": [4.0] * 5,
        }
    )
