import polars as pl
import pytest

from recolab.detectors.gluex import GlueX
from recolab.detectors.gluex.detector import SAMPLE
from recolab.detectors.gluex.events import HIT_COLUMNS, TRACK_COLUMNS


@pytest.fixture(scope="session")
def omega_events():
    return pl.read_parquet(SAMPLE / "omega.parquet", n_rows=4000)


@pytest.fixture(scope="session")
def omega_showers(omega_events):
    return GlueX().extract(omega_events)


@pytest.fixture(scope="session")
def showers_of():
    """The showers of one event, with no energy correction.

    Hits are (row, column, energy, time), and tracks (px, py, pz, x, y, time).
    """
    detector = GlueX(energy_correction={"plateau": 1, "deficit": 0})

    def extract(hits, tracks=()):
        columns = {"event_id": [7], "vertex_z": [65.0]}
        for names, rows in (HIT_COLUMNS, hits), (TRACK_COLUMNS, tracks):
            for position, name in enumerate(names):
                values = [float(row[position]) for row in rows]
                columns[name] = pl.Series([values], dtype=pl.List(pl.Float64))
        return detector.extract(pl.DataFrame(columns))

    return extract
