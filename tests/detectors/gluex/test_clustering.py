import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from recolab.detectors.gluex import GlueX
from recolab.detectors.gluex.clustering import find_clusters
from recolab.detectors.gluex.events import HIT_COLUMNS, read_hits
from recolab.detectors.gluex.geometry import is_block

TRACKLESS = ["energy", "x", "y", "nHits", "e9e25Sh", "e1e9Sh"]


def profile(cluster, seed_energy, places):
    """`expected` and `allowed`, straight from their definitions."""
    energy, centre = cluster
    theta, offset = np.arctan(abs(centre) / (624.9 + 22.5 - 65)), places - centre
    turned = offset * np.exp(-1j * np.angle(centre))
    a, b = turned.real, turned.imag
    core = np.exp(-0.5 * (a**2 / (3.696**2 + (8 * theta) ** 4) + b**2 / 3.696**2) ** 2)
    tail_b = 4.5 + 0.9 * np.log(energy + 0.05)
    tail = np.exp(-np.hypot(a / (tail_b + (10 * theta) ** 2), b / tail_b))
    allowed = 2 * seed_energy * core + (0.2 + 0.5 * np.log(1 + seed_energy)) * tail
    allowed = np.where(abs(offset) <= 4, np.maximum(allowed, seed_energy), allowed)
    return energy * core * (abs(offset) <= 25), allowed * (abs(offset) <= 25)


def plain_clusters(places, energy, time):
    seeds, clusters = [], []
    for _ in range(99):
        for hit in np.argsort(-energy, kind="stable"):
            shapes = [
                profile(c, energy[s], places[hit]) for c, s in zip(clusters, seeds, strict=True)
            ]
            if (
                hit not in seeds
                and energy[hit] >= 0.035
                and energy[hit] > sum(s[1] for s in shapes)
            ):
                seeds.append(hit)
                clusters.append((energy[hit], places[hit]))
        if not seeds:
            break
        expected = np.array([profile(cluster, 0, places)[0] for cluster in clusters])
        expected *= (expected > 1e-6) & (abs(time - time[seeds, None]) < 15)
        expected[:, seeds] = np.eye(len(seeds))
        shared = energy * expected / np.maximum(expected.sum(axis=0), 1e-300)
        before, clusters = clusters, [(row.sum(), row @ places / row.sum()) for row in shared]
        if (abs(np.subtract(clusters, before)) <= [0.001, 0.1]).all():
            break
    return clusters


def hits_of(blocks):
    columns = zip(*[(*block, *values) for block, values in blocks], strict=True)
    return read_hits(
        pl.DataFrame({n: [list(c)] for n, c in zip(HIT_COLUMNS, columns, strict=True)})
    )


@given(
    st.dictionaries(
        st.tuples(st.integers(31, 37), st.integers(42, 52)),
        st.tuples(st.integers(12, 3000).map(lambda mev: mev / 1000), st.floats(15, 40)),
        min_size=1,
        max_size=25,
    )
)
def test_clusters_agree_with_plain_numpy(blocks):
    hits = hits_of(sorted(blocks.items()))
    expected = plain_clusters(hits.x + 1j * hits.y, hits.energy, hits.time)
    found = find_clusters(hits_of(blocks.items()))
    assert found.energy == pytest.approx([energy for energy, _ in expected])
    assert found.x + 1j * found.y == pytest.approx([centre for _, centre in expected])


def test_a_block_between_two_equal_showers_is_halved():
    blocks = {(39, 27): (1.0, 20), (39, 29): (0.02, 20), (39, 31): (1.0, 20)}
    found = find_clusters(hits_of(blocks.items()))
    assert found.energy == pytest.approx([1.01, 1.01])
    assert found.shares == pytest.approx([1, 0.5, 1, 0.5])


def test_every_block_lit(showers_of):
    blocks = np.argwhere(is_block(*np.indices((59, 59))))
    energy = np.where((blocks % 3 == 1).all(axis=1), 1.0, 0.02)
    table = showers_of([(*block, e, 20) for block, e in zip(blocks, energy, strict=True)])
    assert len(table) == (energy == 1).sum()
    assert table["energy"].sum() == pytest.approx(energy.sum(), rel=0.002)


def test_showers_agree_with_an_independent_reconstruction(reference):
    """That one has its own depth and vertex, so the two timing variables differ a little."""
    theirs = pl.read_parquet(reference / "gluex" / "omega_first_2000_showers.parquet")
    events = pl.read_parquet(reference / "gluex" / "omega.parquet", n_rows=2000)
    correction = {"plateau": 1.10358, "deficit": np.exp(-2.02585), "decay": 0.31385}
    ours = GlueX(energy_correction=correction).extract(events)
    ours, theirs = (table.sort("event_id", pl.col("x").round(6), "y") for table in (ours, theirs))
    assert len(ours) == len(theirs)
    for name in [*TRACKLESS, "sumUSh", "sumVSh", "asymUVSh"]:
        np.testing.assert_allclose(ours[name], theirs[name], atol=1e-9)
    np.testing.assert_allclose(ours["dtTrSh"], theirs["dtTrSh"], atol=0.025)
    np.testing.assert_allclose(ours["speedSh"], theirs["speedSh"], rtol=0.03)
    assert (ours["truth_type"] == theirs["type"]).mean() > 0.999
