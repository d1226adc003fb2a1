"""More of a shower's shape and timing, from its own hits.

`docs/gluex_reference.md` defines each variable.
"""

import math

import numpy as np
import polars as pl

from recolab.data.formulas.lists import regrouped
from recolab.detectors.gluex.events import Hits
from recolab.detectors.gluex.geometry import LIGHT_SPEED
from recolab.detectors.gluex.showers import Showers
from recolab.runtime.kernels import kernel

SHARING = (
    *("log_least_share", "mean_log_share", "entropy"),
    *("beyond_third", "outside_quad", "outside_nine", "behind_top"),
)
SPREAD = (
    *("offset_large", "offset_small", "mean_distance", "block_moment", "radial_block_offset"),
    *("radial_moment", "azimuthal_moment", "minor_width", "soft_u_moment", "u_skew"),
)
TIMING = (
    *("delay", "soft_delay", "latest_delay", "time_spread"),
    *("time_tilt_radial", "time_tilt_u", "time_tilt_outward"),
)
SHAPE = SHARING + SPREAD + TIMING
LISTED = ("energy", "share", "delay", "radial", "azimuthal", "u", "step_x", "step_y")
BLOCK_LISTS = tuple(f"block_{part}" for part in LISTED)

# One of a shower's hits. Distances count from the centroid of these hits at their full energy.
_PARTS = (
    "energy",
    "share",
    "soft",
    "delay",
    "distance",
    "radial",
    "azimuthal",
    "u",
    "step_x",
    "step_y",
)
BLOCK = np.dtype([(name, np.float64) for name in _PARTS])


def shape_variables(
    showers: Showers, hits: Hits, u: np.ndarray, with_blocks: bool
) -> dict[str, np.ndarray | pl.Series]:
    photon_time = np.linalg.norm(showers.path, axis=1) / LIGHT_SPEED + showers.light_delay
    blocks = np.empty(len(showers.members), BLOCK)
    values = np.empty((len(SHAPE), len(u)), np.float32)
    _fill(showers.offsets, showers.members, hits, photon_time, u, blocks, values)
    found: dict[str, np.ndarray | pl.Series] = dict(zip(SHAPE, values, strict=True))
    for name, part in zip(BLOCK_LISTS, LISTED, strict=True) if with_blocks else ():
        found[name] = regrouped(
            pl.Series(blocks[part].astype(np.float32)), np.diff(showers.offsets)
        )
    return found


@kernel(error_model="numpy")
def _fill(
    offsets: np.ndarray,
    members: np.ndarray,
    hits: Hits,
    photon_time: np.ndarray,
    u: np.ndarray,
    described: np.ndarray,
    values: np.ndarray,
) -> None:
    for s in range(len(photon_time)):
        own = members[offsets[s] : offsets[s + 1]]
        blocks = described[offsets[s] : offsets[s + 1]]
        offset = _describe(own, hits, photon_time[s], u[s, 0], u[s, 1], blocks)
        for row, value in enumerate(_sharing(blocks) + offset + _spread(blocks) + _timing(blocks)):
            values[row, s] = value


@kernel(error_model="numpy")
def _describe(
    own: np.ndarray, hits: Hits, photon_time: float, ux: float, uy: float, blocks: np.ndarray
) -> tuple[float, float]:
    """Fill `blocks`. Returns the centroid's larger and smaller offset within the top block."""
    top, total, soft_total, off_x, off_y = own[0], 0.0, 0.0, 0.0, 0.0
    for hit in own:
        total += hits.energy[hit]
        soft_total += math.sqrt(hits.energy[hit])
        off_x += hits.energy[hit] * (hits.x[hit] - hits.x[top])
        off_y += hits.energy[hit] * (hits.y[hit] - hits.y[top])
    off_x, off_y = off_x / total, off_y / total
    x, y = hits.x[top] + off_x, hits.y[top] + off_y
    radius = math.sqrt(x * x + y * y)
    cos, sin = (x / radius, y / radius) if radius > 0 else (1.0, 0.0)
    for i in range(len(own)):
        hit, block = own[i], blocks[i]
        dx, dy = hits.x[hit] - x, hits.y[hit] - y
        block.energy = hits.energy[hit]
        block.share = hits.energy[hit] / total
        block.soft = math.sqrt(hits.energy[hit]) / soft_total
        block.delay = hits.time[hit] - photon_time
        block.distance = math.sqrt(dx * dx + dy * dy)
        block.radial, block.azimuthal = dx * cos + dy * sin, dy * cos - dx * sin
        block.u = dx * ux + dy * uy
        # Steps from the top block along the grid, positive on the side of the centroid.
        block.step_x = (hits.column[hit] - hits.column[top]) * (1 if off_x >= 0 else -1)
        block.step_y = (hits.row[hit] - hits.row[top]) * (1 if off_y >= 0 else -1)
    return max(abs(off_x), abs(off_y)), min(abs(off_x), abs(off_y))


@kernel(error_model="numpy")
def _sharing(blocks: np.ndarray) -> tuple[float, ...]:
    log_share = mean_log = entropy = beyond_third = outside_quad = outside_nine = behind = 0.0
    for i in range(len(blocks)):
        block = blocks[i]
        low, high = min(block.step_x, block.step_y), max(block.step_x, block.step_y)
        log_share = math.log(block.share)
        mean_log += log_share / len(blocks)
        entropy -= block.share * log_share
        beyond_third += block.share * (i > 2)
        outside_quad += block.share * (low < 0 or high > 1)
        outside_nine += block.share * (low < -1 or high > 1)
        behind += block.share * (low < 0)
    tails = math.sqrt(beyond_third), math.sqrt(outside_quad), math.sqrt(outside_nine)
    return (log_share, mean_log, entropy, *tails, math.sqrt(behind))


@kernel(error_model="numpy")
def _spread(blocks: np.ndarray) -> tuple[float, ...]:
    distance = block_moment = block_offset = radial = azimuthal = mixed = soft_u = u_cubed = 0.0
    for i in range(len(blocks)):
        block = blocks[i]
        distance += block.share * block.distance
        block_moment += block.distance**2 / len(blocks)
        block_offset += block.radial / len(blocks)
        radial += block.share * block.radial**2
        azimuthal += block.share * block.azimuthal**2
        mixed += block.share * block.radial * block.azimuthal
        soft_u += block.soft * block.u**2
        u_cubed += block.share * block.u**3
    minor = (radial + azimuthal) / 2 - math.sqrt((radial - azimuthal) ** 2 / 4 + mixed**2)
    minor, skew = math.sqrt(max(minor, 0.0)), math.copysign(abs(u_cubed) ** (1 / 3), u_cubed)
    return distance, block_moment, block_offset, radial, azimuthal, minor, soft_u, skew


@kernel(error_model="numpy")
def _timing(blocks: np.ndarray) -> tuple[float, ...]:
    delay, soft_delay, latest = 0.0, 0.0, -math.inf
    for i in range(len(blocks)):
        delay += blocks[i].share * blocks[i].delay
        soft_delay += blocks[i].soft * blocks[i].delay
        latest = max(latest, blocks[i].delay)
    variance = radial = along_u = outward = 0.0
    for i in range(len(blocks)):
        block = blocks[i]
        lag = block.delay - soft_delay
        variance += block.soft * lag**2
        radial += block.soft * lag * block.radial
        along_u += block.soft * lag * block.u
        outward += block.soft * lag * block.distance
    return delay, soft_delay, latest, math.sqrt(variance), radial, along_u, outward
