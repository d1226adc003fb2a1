"""The vertex and start time that best line up the prompt light."""

import numpy as np
from numba import njit


f32 = np.float32
Point = tuple[float, float, float]
PlacedHits = tuple[np.ndarray, ...]  # x, y, z, charge and time

CENTRE_OF_CHARGE_SHRINK = 0.75
OUTERMOST = 0.97  # of the farthest PMT's radius
WIDTHS_NS = (30.0, 20.0, 14.0, 10.0, 8.0, 7.0, 6.0, 6.0, 6.0, 6.0)
OVERSTEP = 1.6  # reweighted least squares falls short by about this factor


@njit(cache=True, nogil=True, error_model="numpy")
def fit_vertex(
    event: PlacedHits, centre: Point, median: float, ns_per_m: float, size: float
) -> tuple[float, float, float, float]:
    """Fit x, y, z and the time of the peak, with weights that narrow on to the prompt hits.

    `centre` is the centre of charge and `median` the median hit time.
    """
    x, y, z = centre
    grow = 1 / CENTRE_OF_CHARGE_SHRINK
    x, y, z = _inside(x * grow, y * grow, z * grow, size)
    peak = _busiest_residual(event, (x, y, z), ns_per_m, median)
    for width in WIDTHS_NS:
        dx, dy, dz, dt = _improvement(event, (x, y, z), peak, ns_per_m, width)
        x, y, z = _inside(x + OVERSTEP * dx, y + OVERSTEP * dy, z + OVERSTEP * dz, size)
        peak += OVERSTEP * dt
    return x, y, z, peak


@njit(cache=True, nogil=True, error_model="numpy")
def _inside(x: float, y: float, z: float, size: float) -> Point:
    shrink = min(1.0, OUTERMOST * size / np.sqrt(x * x + y * y + z * z + 1e-12))
    return x * shrink, y * shrink, z * shrink


@njit(cache=True, nogil=True, error_model="numpy", fastmath=True)
def distances(x: np.ndarray, y: np.ndarray, z: np.ndarray, point: Point) -> np.ndarray:
    out = np.empty(len(x), np.float32)
    for i in range(len(x)):
        dx, dy, dz = x[i] - f32(point[0]), y[i] - f32(point[1]), z[i] - f32(point[2])
        out[i] = np.sqrt(dx * dx + dy * dy + dz * dz)
    return out


@njit(cache=True, nogil=True, error_model="numpy")
def _busiest_residual(event: PlacedHits, point: Point, ns_per_m: float, median: float) -> float:
    """The middle of the fullest 30 ns, within 1 µs of the median hit time."""
    paths, time = distances(event[0], event[1], event[2], point), event[4]
    counts = np.zeros(202, np.int32)
    for i in range(len(time)):
        counts[int(min(max((time[i] - median - paths[i] * ns_per_m) / 10 + 101, 0), 201))] += 1
    most, fullest = 0, 101
    for b in range(2, 200):
        count = counts[b - 1] + counts[b] + counts[b + 1]
        if count > most:
            most, fullest = count, b
    return median + (fullest - 100.5) * 10


@njit(cache=True, nogil=True, error_model="numpy", fastmath={"reassoc", "nsz", "contract"})
def _improvement(
    event: PlacedHits, point: Point, peak: float, ns_per_m: float, width: float
) -> tuple[float, float, float, float]:
    """One step of weighted least squares, with the time eliminated."""
    x, y, z, _, time = event
    s = su = sv = sw = sr = uu = uv = uw = vv = vw = ww = ur = vr = wr = f32(0)
    for i in range(len(time)):
        dx, dy, dz = f32(point[0]) - x[i], f32(point[1]) - y[i], f32(point[2]) - z[i]
        path = np.sqrt(dx * dx + dy * dy + dz * dz + f32(1e-4))
        r = min(time[i] - f32(peak) - path * f32(ns_per_m), f32(1e4))
        spread = f32(1) + r * r * f32(1 / width**2)
        weight, inverse = f32(1) / (spread * spread), f32(1) / path
        u, v, w = dx * inverse, dy * inverse, dz * inverse
        wu, wv, wz = weight * u, weight * v, weight * w
        s, su, sv, sw, sr = s + weight, su + wu, sv + wv, sw + wz, sr + weight * r
        uu, uv, uw, vv, vw, ww = (
            uu + wu * u, uv + wu * v, uw + wu * w, vv + wv * v, vw + wv * w, ww + wz * w,
        )  # fmt: skip
        ur, vr, wr = ur + wu * r, vr + wv * r, wr + wz * r

    n = np.float64(s) + 1e-9
    ridge = 1e-3 * n  # a handful of hits leaves directions open
    a, b, c = uu - su * su / n + ridge, vv - sv * sv / n + ridge, ww - sw * sw / n + ridge
    d, e, f = uv - su * sv / n, uw - su * sw / n, vw - sv * sw / n
    p, q, t = ur - su * sr / n, vr - sv * sr / n, wr - sw * sr / n
    da, db, dc = b * c - f * f, a * c - e * e, a * b - d * d
    dd, de, df = e * f - d * c, d * f - e * b, d * e - a * f
    determinant = a * da + d * dd + e * de
    along_x = (da * p + dd * q + de * t) / determinant
    along_y = (dd * p + db * q + df * t) / determinant
    along_z = (de * p + df * q + dc * t) / determinant
    later = (sr - su * along_x - sv * along_y - sw * along_z) / n
    return along_x / ns_per_m, along_y / ns_per_m, along_z / ns_per_m, later
