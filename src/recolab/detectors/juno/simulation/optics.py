"""Photons through scintillator and water to the PMTs.

Only photons that a PMT would convert are traced. They move in a small pool, one array row per
coordinate, by steps without branches or library calls, which the compiler turns into SIMD code.
"""

from typing import NamedTuple

import numpy as np

from recolab.detectors.juno.simulation.draws import bits_at, reserve
from recolab.runtime.kernels import kernel

f32 = np.float32
ZERO, HALF, ONE, TWO = f32(0), f32(0.5), f32(1), f32(2)

POOL = 512
X, Y, Z, U, V, W, TIME, FREE, CHANCE, FATE = (row * (POOL + 16) for row in range(10))
CARRIED_ROWS = 7
FLYING, LOST = f32(-1), f32(-2)  # any other fate is the map's cell in which the photon arrived
MAP_SIDE = 640


class Optics(NamedTuple):
    """All in float32, metres and ns."""

    radius: np.float32
    pmt_sphere: np.float32
    free_path: np.float32
    albedo: np.float32
    water_path: np.float32
    index_ratio: np.float32
    liquid_ns_per_m: np.float32
    water_ns_per_m: np.float32


def pmt_map(positions: np.ndarray, pmt_radius: float) -> np.ndarray:
    """For each direction from the centre, the PMT that covers it, or -1. `_cell` indexes it."""
    from scipy.spatial import KDTree

    middles = (np.arange(MAP_SIDE) + 0.5) * 2 / MAP_SIDE - 1
    side, total, difference = np.meshgrid([1, -1], middles, middles, indexing="ij")
    x, y = (total + difference) / 2, (total - difference) / 2
    cells = np.stack([x, y, side * (1 - abs(x) - abs(y))], axis=-1).reshape(-1, 3)
    radii = np.linalg.norm(positions, axis=1, keepdims=True)
    _, nearest = KDTree(positions / radii).query(
        cells / np.linalg.norm(cells, axis=1, keepdims=True),
        distance_upper_bound=pmt_radius / radii.mean(),
    )
    return np.where(nearest < len(positions), nearest, -1).astype(np.int32)


@kernel(error_model="numpy")
def trace(
    stream: np.ndarray, optics: Optics, origins: np.ndarray, counts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The cells and flight times of those photons that reach the PMTs' sphere."""
    total = counts.sum()
    cells, times = np.empty(total + 1, np.int32), np.empty(total + 1, np.float32)
    pool = np.zeros(FATE + POOL, np.float32)
    site = emitted = flying = arrived = total - total  # a literal 0 would compile callees twice
    while flying or site < len(counts):
        while flying < POOL and site < len(counts):
            fresh = min(POOL - flying, counts[site] - emitted)
            _emit(pool, flying, fresh, origins[site])
            flying, emitted = flying + fresh, emitted + fresh
            if emitted == counts[site]:
                site, emitted = site + 1, 0
        _draw(pool, flying, reserve(stream, flying), optics)
        _advance(pool, flying, optics)
        _interact(pool, flying, optics)
        flying, arrived = _sift(pool, flying, cells, times, arrived)
    return cells[:arrived], times[:arrived]


@kernel()
def _emit(pool: np.ndarray, first: int, count: int, origin: np.ndarray) -> None:
    """New photons have no direction yet, like those that have just scattered."""
    for row in range(CARRIED_ROWS):
        value, values = origin[row] if row < 3 else ZERO, pool[row * Y + first :]
        for i in range(count):
            values[i] = value


@kernel()
def _sift(
    pool: np.ndarray, count: int, cells: np.ndarray, times: np.ndarray, arrived: int
) -> tuple[int, int]:
    """Note the photons that arrived, and move those that still fly to the pool's front."""
    kept, noted = np.uint64(0), np.uint64(arrived)
    for i in range(count):
        fate = pool[FATE + i]
        cells[noted], times[noted] = np.int32(fate), pool[TIME + i]
        noted += np.uint64(fate >= 0)
        for row in range(CARRIED_ROWS):
            pool[np.uint64(row * Y) + kept] = pool[row * Y + i]
        kept += np.uint64(fate == FLYING)
    return int(np.int64(kept)), int(np.int64(noted))


# The stages of a step are separate loops, because short loops overlap better in the processor.
stage = kernel(error_model="numpy", fastmath={"contract", "nsz", "nnan"})


@stage
def _draw(pool: np.ndarray, count: int, counter: np.uint64, optics: Optics) -> None:
    """A free path and a chance for each photon, and a direction for those that have none."""
    for i in range(min(POOL, count)):
        bits = bits_at(counter, i)
        u, v, w = pool[U + i], pool[V + i], pool[W + i]
        drawn = _isotropic(_share(bits, 0), _share(bits, 16))
        pool[U + i], pool[V + i], pool[W + i] = drawn if u * u + v * v + w * w < HALF else (u, v, w)
        pool[FREE + i] = optics.free_path * _exponential(_share(bits, 32))
        pool[CHANCE + i] = _share(bits, 48)


@stage
def _advance(pool: np.ndarray, count: int, optics: Optics) -> None:
    """Move to the end of the free path or to the wall. `FREE` is left positive at the wall."""
    for i in range(min(POOL, count)):
        x, y, z = pool[X + i], pool[Y + i], pool[Z + i]
        u, v, w = pool[U + i], pool[V + i], pool[W + i]
        to_wall = _to_sphere(x, y, z, u, v, w, optics.radius)
        path = min(pool[FREE + i], to_wall)
        pool[X + i], pool[Y + i], pool[Z + i] = x + path * u, y + path * v, z + path * w
        pool[TIME + i] += path * optics.liquid_ns_per_m
        pool[FREE + i] -= to_wall


@stage
def _interact(pool: np.ndarray, count: int, optics: Optics) -> None:
    """Scatter or absorb a photon inside; reflect one at the wall, or refract it out to the PMTs."""
    inverse, ratio = ONE / optics.radius, optics.index_ratio
    for i in range(min(POOL, count)):
        x, y, z = pool[X + i], pool[Y + i], pool[Z + i]
        u, v, w = pool[U + i], pool[V + i], pool[W + i]
        cos_in = max((x * u + y * v + z * w) * inverse, f32(1e-3))
        cos_out = np.sqrt(max(ZERO, ONE - ratio * ratio * (ONE - cos_in * cos_in)))
        bend, sphere = (cos_out - ratio * cos_in) * inverse, optics.pmt_sphere
        along = optics.radius * cos_out
        wet = np.sqrt(along * along + sphere * sphere - optics.radius * optics.radius) - along
        out, on = ONE + wet * bend, wet * ratio
        cell = _cell(out * x + on * u, out * y + on * v, out * z + on * w)

        inside = pool[FREE + i] < ZERO
        staying = optics.albedo if inside else _reflectance(ratio, cos_in, cos_out)
        flies = pool[CHANCE + i] < staying
        # The exponential has no memory, so what is left of the free path serves for the water.
        arrives = pool[FREE + i] * optics.water_path > wet * optics.free_path
        keep, mirror = ZERO if inside else ONE, TWO * cos_in * inverse
        pool[U + i] = keep * (u - mirror * x)
        pool[V + i] = keep * (v - mirror * y)
        pool[W + i] = keep * (w - mirror * z)
        pool[TIME + i] += ZERO if flies else wet * optics.water_ns_per_m
        pool[FATE + i] = FLYING if flies else cell if arrives else LOST


inlined = kernel(error_model="numpy", forceinline=True)


@inlined
def _share(bits: np.uint64, shift: int) -> np.float32:
    """A uniform number from 16 of the bits."""
    return (f32(np.int32((bits >> np.uint64(shift)) & np.uint64(0xFFFF))) + HALF) * f32(2**-16)


@inlined
def _exponential(share: np.float32) -> np.float32:
    """-log(share), by the series of artanh on its eighth root."""
    root = np.sqrt(np.sqrt(np.sqrt(share)))
    s = (ONE - root) / (ONE + root)
    s2 = s * s
    return f32(16) * s * (ONE + s2 * (f32(1 / 3) + s2 * (f32(1 / 5) + s2 * f32(1 / 7))))


@inlined
def _isotropic(polar: f32, azimuth: f32) -> tuple[f32, f32, f32]:
    half = (azimuth - HALF) * f32(np.pi)
    h2 = half * half
    sine = half * (ONE + h2 * (f32(-0.16665666) + h2 * (f32(0.00831189) - h2 * f32(0.00018488))))
    cosine = np.sqrt(max(ZERO, ONE - sine * sine))
    w = TWO * polar - ONE
    rho = np.sqrt(ONE - w * w)
    return rho * (ONE - TWO * sine * sine), rho * TWO * sine * cosine, w


@inlined
def _to_sphere(x: f32, y: f32, z: f32, u: f32, v: f32, w: f32, radius: f32) -> f32:
    along = x * u + y * v + z * w
    return np.sqrt(max(ZERO, along * along + radius * radius - x * x - y * y - z * z)) - along


@inlined
def _reflectance(ratio: f32, cos_in: f32, cos_out: f32) -> f32:
    """Fresnel's, for unpolarised light. It is 1 past the critical angle, where `cos_out` is 0."""
    s = (ratio * cos_in - cos_out) / (ratio * cos_in + cos_out)
    p = (cos_in - ratio * cos_out) / (cos_in + ratio * cos_out)
    return HALF * (s * s + p * p)


@inlined
def _cell(x: f32, y: f32, z: f32) -> f32:
    """Project on an octahedron, each half of which is a square when seen along z."""
    half, last = f32(MAP_SIDE / 2), f32(MAP_SIDE - 1)
    scale = half / (abs(x) + abs(y) + abs(z) + f32(1e-6))
    row = np.floor(min(last, max(ZERO, (x + y) * scale + half)))
    column = np.floor(min(last, max(ZERO, (x - y) * scale + half)))
    return (ZERO if z > ZERO else f32(MAP_SIDE**2)) + row * f32(MAP_SIDE) + column
