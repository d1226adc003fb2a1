"""The vertex and start time that best line up the prompt light."""

import numpy as np

from recolab.runtime.kernels import kernel

f32 = np.float32
Point = tuple[float, float, float]
Point4 = tuple[float, float, float, float]
Equations = tuple[tuple[np.float32, ...], ...]
PlacedHits = tuple[np.ndarray, ...]  # x, y, z, charge and time

CENTRE_OF_CHARGE_SHRINK = 0.75
OUTERMOST = 0.97  # of the farthest PMT's radius
WIDTHS_NS = (30.0, 20.0, 14.0, 10.0, 8.0, 7.0, 6.0, 6.0, 6.0, 6.0)
RIDGE = 1e-3
OVERSTEP = 1.6  # reweighted least squares falls short by about this factor


@kernel(error_model="numpy")
def fit_vertex(
    hits: PlacedHits, centre: Point, median: float, ns_per_m: float, size: float
) -> Point4:
    """Fit x, y, z and the time of the peak, with weights that narrow on to the prompt hits.

    `centre` is the centre of charge and `median` the median hit time.
    """
    x, y, z = centre
    grow = 1 / CENTRE_OF_CHARGE_SHRINK
    x, y, z = _inside(x * grow, y * grow, z * grow, size)
    peak = _busiest_residual(hits, (x, y, z), ns_per_m, median)
    for width in WIDTHS_NS:
        dx, dy, dz, dt = _solve(_normal_equations(hits, (x, y, z), peak, ns_per_m, width))
        metres = OVERSTEP / ns_per_m
        x, y, z = _inside(x + metres * dx, y + metres * dy, z + metres * dz, size)
        peak += OVERSTEP * dt
    return x, y, z, peak


@kernel(error_model="numpy")
def _inside(x: float, y: float, z: float, size: float) -> Point:
    shrink = min(1.0, OUTERMOST * size / np.sqrt(x * x + y * y + z * z + 1e-12))
    return x * shrink, y * shrink, z * shrink


@kernel(error_model="numpy", fastmath=True)
def distances(x: np.ndarray, y: np.ndarray, z: np.ndarray, point: Point) -> np.ndarray:
    out = np.empty(len(x), np.float32)
    for i in range(len(x)):
        dx, dy, dz = x[i] - f32(point[0]), y[i] - f32(point[1]), z[i] - f32(point[2])
        out[i] = np.sqrt(dx * dx + dy * dy + dz * dz)
    return out


@kernel(error_model="numpy")
def _busiest_residual(hits: PlacedHits, point: Point, ns_per_m: float, median: float) -> float:
    """The middle of the fullest 30 ns, within 1 µs of the median hit time."""
    paths, time = distances(hits[0], hits[1], hits[2], point), hits[4]
    counts = np.zeros(202, np.int32)
    for i in range(len(time)):
        counts[int(min(max((time[i] - median - paths[i] * ns_per_m) / 10 + 101, 0), 201))] += 1
    most, fullest = 0, 101
    for b in range(2, 200):
        count = counts[b - 1] + counts[b] + counts[b + 1]
        if count > most:
            most, fullest = count, b
    return median + (fullest - 100.5) * 10


@kernel(error_model="numpy", fastmath={"reassoc", "nsz", "contract"})
def _normal_equations(
    hits: PlacedHits, point: Point, peak: float, ns_per_m: float, width: float
) -> Equations:
    """Of the weighted residuals r, for steps in ns along x, y and z (u, v, w) and in time."""
    x, y, z, _, time = hits
    s = su = sv = sw = sr = uu = uv = uw = vv = vw = ww = ur = vr = wr = f32(0)
    for i in range(len(time)):
        dx, dy, dz = f32(point[0]) - x[i], f32(point[1]) - y[i], f32(point[2]) - z[i]
        path = np.sqrt(dx * dx + dy * dy + dz * dz + f32(1e-4))
        r = min(time[i] - f32(peak) - path * f32(ns_per_m), f32(1e4))
        spread = f32(1) + r * r * f32(1 / width**2)
        weight, inverse = f32(1) / (spread * spread), f32(1) / path
        u, v, w = dx * inverse, dy * inverse, dz * inverse
        a, b, c = weight * u, weight * v, weight * w
        s, su, sv, sw, sr = s + weight, su + a, sv + b, sw + c, sr + weight * r
        uu, uv, uw, ur = uu + a * u, uv + a * v, uw + a * w, ur + a * r
        vv, vw, vr = vv + b * v, vw + b * w, vr + b * r
        ww, wr = ww + c * w, wr + c * r
    return (uu, uv, uw, su, ur), (uv, vv, vw, sv, vr), (uw, vw, ww, sw, wr), (su, sv, sw, s, sr)


@kernel(error_model="numpy")
def _solve(equations: Equations) -> Point4:
    """By elimination, since a call to LAPACK would cost more than the whole sum."""
    matrix = np.empty((4, 5))
    for row in range(4):
        for column in range(5):
            matrix[row, column] = equations[row][column]
        # A handful of hits leaves directions open.
        matrix[row, row] += 1e-9 + (RIDGE * equations[3][3] if row < 3 else 0)
    for pivot in range(4):
        for row in range(4):
            factor = matrix[row, pivot] / matrix[pivot, pivot] if row != pivot else 0.0
            for column in range(5):
                matrix[row, column] -= factor * matrix[pivot, column]
    for row in range(4):
        matrix[row, 4] /= matrix[row, row]
    return matrix[0, 4], matrix[1, 4], matrix[2, 4], matrix[3, 4]
