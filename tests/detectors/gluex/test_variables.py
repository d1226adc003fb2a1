"""Showers small enough to work out by hand."""

import math

import pytest

from recolab.detectors.gluex.shape import SHAPE

P = 4.0157
# 1 GeV around the block at x = 10 P, y = 0. The centroid is at x = 10.18 P, y = 0.1 P.
HITS = [
    (29, 39, 0.66, 21.0),
    (29, 40, 0.18, 21.5),
    (30, 39, 0.10, 22.0),
    (29, 38, 0.04, 20.0),
    (29, 41, 0.02, 23.0),
]
X, Y = 10.18 * P, 0.1 * P
XX = (0.18 + 0.04 + 0.02 * 4 - 0.18**2) * P**2
YY = (0.10 - 0.10**2) * P**2
XY = -0.18 * 0.10 * P**2
DEPTH = 3.1 * (1 + math.log(1 / 0.035)) * 559.9 / math.hypot(X, Y, 559.9)
PATH = math.hypot(X, Y, 559.9 + DEPTH)
TIME = 21.19 - (45 - DEPTH) / 15


def track_at(x, y, time=19.0, momentum=(0.0, 0.0, 2.0)):
    return (*momentum, x, y, time)


def exactly(row, expected, tolerance=1e-12):
    assert {name: row[name] for name in expected} == pytest.approx(expected, abs=tolerance)


def test_the_eight_variables(showers_of):
    tracks = [track_at(X + 90, Y, 25.0), track_at(X - 30, Y - 40), track_at(*[math.nan] * 3)]
    (row,) = showers_of(HITS, tracks).rows(named=True)
    u, v = 0.36 * XX + 0.64 * YY + 0.96 * XY, 0.64 * XX + 0.36 * YY - 0.96 * XY
    exactly(row, {"energy": 1.0, "x": X, "y": Y, "z": 624.9 + DEPTH, "time": TIME})
    exactly(row, {"track_distance": 50, "u_x": 0.6, "u_y": 0.8})
    exactly(row, {"nHits": 5, "e9e25Sh": 0.98, "e1e9Sh": 0.66 / 0.98})
    exactly(row, {"sumUSh": u, "sumVSh": v, "asymUVSh": (u - v) / (u + v)})
    exactly(row, {"speedSh": PATH / TIME, "dtTrSh": TIME - 19})
    assert not row["is_matched"]


def test_shape_variables(showers_of):
    (row,) = showers_of(HITS, [track_at(X - 30, Y)]).rows(named=True)
    shares, steps = [hit[2] for hit in HITS], [hit[1] - 39.18 for hit in HITS]
    soft = [share**0.5 / sum(s**0.5 for s in shares) for share in shares]
    mean_time = sum(weight * hit[3] for weight, hit in zip(soft, HITS, strict=True))
    lags = [hit[3] - mean_time for hit in HITS]
    delay = TIME - PATH / 29.9792458
    expected = {
        "log_least_share": math.log(0.02),
        "mean_log_share": math.log(math.prod(shares)) / 5,
        "entropy": -sum(share * math.log(share) for share in shares),
        "beyond_third": 0.06**0.5,
        "outside_quad": 0.06**0.5,
        "outside_nine": 0.02**0.5,
        "behind_top": 0.04**0.5,
        "offset_large": 0.18 * P,
        "offset_small": 0.10 * P,
        "minor_width": math.sqrt((XX + YY) / 2 - math.hypot((XX - YY) / 2, XY)),
        "u_skew": P * sum(w * step**3 for w, step in zip(shares, steps, strict=True)) ** (1 / 3),
        "delay": delay,
        "soft_delay": delay + mean_time - 21.19,
        "latest_delay": delay + 23 - 21.19,
        "time_spread": sum(w * lag**2 for w, lag in zip(soft, lags, strict=True)) ** 0.5,
        "time_tilt_u": P * sum(map(math.prod, zip(soft, lags, steps, strict=True))),
    }
    exactly(row, expected, 1e-6)


def test_shape_knows_neither_the_energy_nor_other_clusters_nor_the_distance(showers_of):
    def shape(hits, distance):
        table = showers_of(hits, [track_at(X - distance, Y)]).sort("energy")
        return table.select(SHAPE).row(-1, named=True)

    plain = shape(HITS, 30)
    assert shape([*HITS, (29, 46, 0.3, 20), (29, 47, 0.1, 20)], 80) == pytest.approx(plain)
    scaled = shape([(row, column, 1.5 * energy, t) for row, column, energy, t in HITS], 30)
    # The delays count from the expected depth, as the shower's time does.
    same = [name for name in SHAPE if not name.endswith("delay")]
    assert [scaled[name] for name in same] == pytest.approx([plain[name] for name in same])


def test_shape_is_the_same_in_a_turned_or_mirrored_grid(showers_of):
    plain = showers_of(HITS).select(SHAPE).row(0)
    for moved in [(c, r, e, t) for r, c, e, t in HITS], [(58 - r, c, e, t) for r, c, e, t in HITS]:
        assert showers_of(moved).select(SHAPE).row(0) == pytest.approx(plain, abs=1e-6)


def test_two_blocks_and_no_track(showers_of):
    (row,) = showers_of([(29, 39, 0.3, 21), (29, 40, 0.1, 21)]).rows(named=True)
    exactly(row, {"nHits": 2, "e9e25Sh": 1, "e1e9Sh": 0.75, "u_x": 1, "u_y": 0})
    exactly(row, {"sumUSh": 0.75 * 0.25 * P**2, "sumVSh": 0, "asymUVSh": 1})
    assert [name for name, value in row.items() if math.isnan(value)] == [
        "track_distance",
        "dtTrSh",
    ]


@pytest.mark.parametrize(
    ("blocks", "x", "y"),
    [
        ([(29, 31), (30, 31)], 2, 0.25),  # at the beam hole
        ([(29, 58), (30, 58)], 29, 0.25),  # at the rim
        ([(0, 29), (0, 28)], -0.25, -29),
    ],
)
def test_edges_of_the_calorimeter(showers_of, blocks, x, y):
    table = showers_of([(*blocks[0], 0.3, 21), (*blocks[1], 0.1, 21)], [track_at(70, 70)])
    exactly(table.row(0, named=True), {"x": x * P, "y": y * P, "e1e9Sh": 0.75, "e9e25Sh": 1})
    assert all(map(math.isfinite, table.row(0)))


@pytest.mark.parametrize(
    "hits", [[], [(29, 39, 2.0, 21)], [(29, 39, 0.036, 21), (29, 40, 0.013, 21)]]
)
def test_no_hits_one_block_or_too_little_energy_give_no_shower(showers_of, hits):
    table = showers_of(hits)
    assert table.is_empty()
    assert table.schema == showers_of(HITS).schema


@pytest.mark.parametrize(
    ("momentum", "reach"), [((0, 0, 2), 3.0), ((0.0871557, 0, 0.9961947), 3.4125)]
)
def test_a_track_matches_within_its_reach_of_any_block(showers_of, momentum, reach):
    def matched(beyond, time=19):
        return showers_of(HITS, [track_at(12 * P + beyond, 0, time, momentum)])["is_matched"].item()

    assert matched(reach - 0.001)
    assert not matched(reach + 0.001)
    assert matched(0, TIME + 34.9)
    assert not matched(0, TIME + 35.1)


def test_a_track_through_the_centroid(showers_of):
    centre = showers_of(HITS).select("x", "y").row(0)
    assert all(map(math.isfinite, showers_of(HITS, [track_at(*centre)]).row(0)))
