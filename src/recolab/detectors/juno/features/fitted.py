"""Features built on a fitted vertex, which take out charge smearing and dark noise.

PMTs at one distance from the vertex form a ring and see about the same light. Where that is
little, a hit is nearly always one p.e. whatever its charge, so each hit counts as the number of
p.e. expected from its charge and its ring's light. Hits long after the flight time are mostly
dark noise, so they are summed apart.
"""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from recolab.detectors.juno.features.vertex import PlacedHits, Point, distances, fit_vertex
from recolab.runtime.kernels import kernel

f32 = np.float32

RINGS = 36
BANDS = 12
DELAY_EDGES_NS = (-25, -5, 5, 20, 60, 150, 300, 500)
IN_TIME_WEIGHTS = (0.0, 1.0, 1.0, 1.0, 1.0, 1.0, 0.8, 0.35, 0.0)
DELAYS = len(IN_TIME_WEIGHTS)
HIDDEN_DELAY = 4
DELAY_STEP_NS = 5
DELAY_OF_STEP = np.searchsorted(
    DELAY_EDGES_NS, np.arange(DELAY_EDGES_NS[0] - DELAY_STEP_NS, 501, DELAY_STEP_NS), "right"
)

# A generic large PMT. A model corrects for the difference from the real ones.
CHARGE_WIDTH, TAIL_SHARE, TAIL_LENGTH = 0.3, 0.06, 1.0
CHARGE_STEP, COUNTED_BELOW = 1 / 16, 12.0
FAINTEST, BRIGHTEST, LIGHT_STEPS = 0.01, 10.0, 256

NAMES = (
    "light",
    "log_light",
    *("x_fit", "y_fit", "z_fit", "R_fit", "cos_theta_fit", "t_fit", "acceptance"),
    *("charge_per_light", "occupancy_per_light"),
    *(f"delay_{i}" for i in range(DELAYS)),
    *(f"band_{i}" for i in range(BANDS)),
)
PER_LIGHT, BY_DELAY, BY_BAND = map(NAMES.index, ("charge_per_light", "delay_0", "band_0"))


class Array(NamedTuple):
    """The live PMTs, and what the fit needs to know about them."""

    x: np.ndarray
    y: np.ndarray
    z: np.ndarray
    size: float
    ns_per_m: float
    expected_pe: np.ndarray


@cache
def expected_pe() -> np.ndarray:
    """The mean number of p.e. in a fired PMT, by step of light and step of charge."""
    q = np.arange(0, 2 * COUNTED_BELOW, CHARGE_STEP)
    peak = np.exp(-(((q - 1) / CHARGE_WIDTH) ** 2) / 2)
    tail = np.exp(-q / TAIL_LENGTH) * (q > 1)
    spectra = [(1 - TAIL_SHARE) * peak / peak.sum() + TAIL_SHARE * tail / tail.sum()]
    for _ in range(23):
        spectra.append(np.convolve(spectra[-1], spectra[0])[: len(q)])
    n = np.arange(1, len(spectra) + 1)
    prior = np.cumprod(np.geomspace(FAINTEST, BRIGHTEST, LIGHT_STEPS)[:, None] / n, axis=1)
    return ((prior * n) @ spectra / (prior @ spectra)).astype(np.float32)


@kernel(error_model="numpy")
def fitted_features(
    hits: PlacedHits, centre: Point, median_time: float, array: Array, out: np.ndarray
) -> None:
    """Write `NAMES` for an event with at least one hit."""
    x, y, z, peak = fit_vertex(hits, centre, median_time, array.ns_per_m, array.size)
    radius = math.sqrt(x * x + y * y + z * z)
    to_pmts = distances(array.x, array.y, array.z, (x, y, z))
    to_hits = distances(hits[0], hits[1], hits[2], (x, y, z))
    nearest, per_m = array.size - radius, RINGS / (2 * radius + 0.1)
    rings = _steps(to_hits, nearest, per_m, RINGS)
    levels, charge, occupancy = _ring_levels(_steps(to_pmts, nearest, per_m, RINGS), rings, hits[3])
    delays = _delay_steps(hits[4], to_hits, array.ns_per_m, peak)
    counts = _expected_counts(hits[3], rings, delays, levels, array.expected_pe)

    light = 0.0
    out[PER_LIGHT:] = 0
    out[PER_LIGHT], out[PER_LIGHT + 1] = charge, occupancy
    for ring in range(RINGS):
        for delay in range(DELAYS):
            in_time = counts[ring, delay] * IN_TIME_WEIGHTS[delay]
            light += in_time
            out[BY_DELAY + delay] += counts[ring, delay]
            out[BY_BAND + ring * BANDS // RINGS] += in_time
    light = max(light, 1.0)
    for i in range(PER_LIGHT, len(NAMES)):
        out[i] /= light
    cos_theta, acceptance = z / (radius + 1e-9), _acceptance(to_pmts, array.size, radius)
    for i, value in enumerate((light, np.log(light), x, y, z, radius, cos_theta, peak, acceptance)):
        out[i] = value


@kernel(error_model="numpy")
def _ring_levels(
    ring_of_pmt: np.ndarray, ring_of_hit: np.ndarray, charge: np.ndarray
) -> tuple[np.ndarray, float, float]:
    """Each ring's step of light, the total charge, and the total p.e. by those steps.

    The share of silent PMTs gives a ring's light while there are enough, and else the charge does.
    """
    pmts, fired, collected = np.zeros(RINGS), np.zeros(RINGS), np.zeros(RINGS)
    for ring in ring_of_pmt:
        pmts[ring] += 1
    for i in range(len(charge)):
        fired[ring_of_hit[i]] += 1
        collected[ring_of_hit[i]] += charge[i]
    levels, total_charge, total_pe = np.empty(RINGS, np.uint16), 0.0, 0.0
    for ring in range(RINGS):
        count = max(pmts[ring], fired[ring], 1.0)
        by_silence = -math.log(max(1 - fired[ring] / count, 0.01))
        trust = 1 / (1 + 4 * by_silence**2)
        light = trust * by_silence + (1 - trust) * collected[ring] / count
        level = math.log(max(light, FAINTEST) / FAINTEST) / math.log(BRIGHTEST / FAINTEST)
        levels[ring] = round(min(level, 1.0) * (LIGHT_STEPS - 1))
        total_charge, total_pe = total_charge + collected[ring], total_pe + light * count
    return levels, total_charge, total_pe


@kernel(error_model="numpy")
def _delay_steps(time: np.ndarray, paths: np.ndarray, ns_per_m: float, peak: float) -> np.ndarray:
    emitted = np.empty(len(time), np.float32)
    for i in range(len(time)):
        emitted[i] = time[i] - paths[i] * f32(ns_per_m)
    earliest = peak + DELAY_EDGES_NS[0] - DELAY_STEP_NS
    return _steps(emitted, earliest, 1 / DELAY_STEP_NS, len(DELAY_OF_STEP))


@kernel()
def _expected_counts(
    charge: np.ndarray, rings: np.ndarray, steps: np.ndarray, levels: np.ndarray, table: np.ndarray
) -> np.ndarray:
    """The p.e. by ring and delay."""
    counts = np.zeros((RINGS, DELAYS))
    for i in range(len(charge)):
        q, ring, delay = max(charge[i], f32(0)), rings[i], DELAY_OF_STEP[steps[i]]
        step = np.uint32(min(q, f32(COUNTED_BELOW)) * f32(1 / CHARGE_STEP) + f32(0.5))
        pe = table[levels[ring], step] + max(f32(0), q - f32(COUNTED_BELOW))
        if delay == 0:  # a dark hit came first, and hides the time of whatever followed
            counts[ring, 0] += 1
            counts[ring, HIDDEN_DELAY] += pe - 1
        else:
            counts[ring, delay] += pe
    return counts


@kernel(error_model="numpy")
def _steps(values: np.ndarray, low: float, per_unit: float, count: int) -> np.ndarray:
    """Each value's bin. The outer bins take all beyond them, and the first takes NaN."""
    out = np.empty(len(values), np.uint16)
    for i in range(len(values)):
        step = (values[i] - f32(low)) * f32(per_unit)
        out[i] = np.int32(min(step if step > 0 else f32(0), f32(count - 1)))
    return out


@kernel(error_model="numpy", fastmath=True)
def _acceptance(paths: np.ndarray, size: float, radius: float) -> float:
    """The live PMTs' solid angle from the vertex, over that from the centre."""
    total, span = f32(0), f32(size * size - radius * radius)
    for i in range(len(paths)):
        path = paths[i] + f32(0.01)
        total += (span + path * path) / (path * path * path)
    return float(total) * size / 2 / len(paths)
