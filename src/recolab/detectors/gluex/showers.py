"""From clusters to showers: corrected energy, depth, time, and the tracks around them."""

import math
from typing import NamedTuple

import numpy as np
from pydantic import Field

from recolab.detectors.gluex.clustering import Clusters
from recolab.detectors.gluex.events import Hits, Tracks
from recolab.detectors.gluex.geometry import BLOCK_LENGTH, FACE_Z, LIGHT_SPEED_IN_GLASS
from recolab.detectors.gluex.jagged import offsets_of, owners
from recolab.runtime.kernels import kernel
from recolab.runtime.settings import Settings

LEAST_ENERGY = 0.05
RADIATION_LENGTH = 3.1
CRITICAL_ENERGY = 0.035
MATCH_TIME_WINDOW = 35.0

SIGNAL, CHARGED, BACKGROUND = 0, 1, 2  # the paper's shower types


class EnergyCorrection(Settings):
    """A cluster of raw energy E shows `plateau - deficit * exp(-decay * E)` of the photon's."""

    plateau: float = Field(default=1.008, gt=0.6, lt=2)
    deficit: float = Field(default=0.078, ge=-0.5, le=0.5)
    decay: float = Field(default=1.15, ge=0, allow_inf_nan=False)

    def __call__(self, raw: np.ndarray) -> np.ndarray:
        return raw / (self.plateau - self.deficit * np.exp(-self.decay * raw))


class Showers(NamedTuple):
    """Shower `s` holds the hits `members[offsets[s]:offsets[s + 1]]`, the top block first.

    `path` leads from the vertex to the shower at its depth; `light_delay` is the time that light
    takes from there to the end of the block.
    """

    event: np.ndarray
    energy: np.ndarray
    x: np.ndarray
    y: np.ndarray
    z: np.ndarray
    time: np.ndarray
    path: np.ndarray
    light_delay: np.ndarray
    offsets: np.ndarray
    members: np.ndarray
    shares: np.ndarray


class NearestTracks(NamedTuple):
    """For each shower. Without a track, `distance` and `time` are NaN and `u` is radial."""

    matched: np.ndarray
    distance: np.ndarray
    time: np.ndarray
    u: np.ndarray


def make_showers(
    clusters: Clusters, hits: Hits, vertex_z: np.ndarray, correct: EnergyCorrection
) -> Showers:
    energy, sizes = correct(clusters.energy), np.diff(clusters.offsets)
    kept = (sizes > 1) & (energy >= LEAST_ENERGY)
    event, energy, x, y = clusters.event[kept], energy[kept], clusters.x[kept], clusters.y[kept]
    offsets, in_kept = offsets_of(sizes[kept]), np.repeat(kept, sizes)
    members, shares = clusters.members[in_kept], clusters.shares[in_kept]

    to_face = FACE_Z - vertex_z[event]
    cos_theta = to_face / np.sqrt(x**2 + y**2 + to_face**2)
    depth = RADIATION_LENGTH * (1 + np.log(energy / CRITICAL_ENERGY)) * cos_theta
    delay = (BLOCK_LENGTH - depth) / LIGHT_SPEED_IN_GLASS

    shower, weight = owners(offsets), hits.energy[members]
    time = np.bincount(shower, weight * hits.time[members]) / np.bincount(shower, weight) - delay
    path = np.column_stack([x, y, to_face + depth])
    return Showers(event, energy, x, y, FACE_Z + depth, time, path, delay, offsets, members, shares)


def shower_types(matched: np.ndarray, is_photon: np.ndarray) -> np.ndarray:
    return np.select([matched, is_photon], [CHARGED, SIGNAL], BACKGROUND).astype(np.int8)


def match_tracks(showers: Showers, hits: Hits, tracks: Tracks) -> NearestTracks:
    px, py, pz = tracks.momentum.T
    theta = np.degrees(np.arctan2(np.hypot(px, py), pz))
    reach = (2.75 + 0.5 / np.sqrt(px**2 + py**2 + pz**2)) * (1 + 0.002 * theta**2)
    return NearestTracks(*_match_tracks(showers, hits, tracks, reach))


@kernel()
def _match_tracks(showers: Showers, hits: Hits, tracks: Tracks, reach: np.ndarray) -> tuple:
    count = len(showers.event)
    matched, u = np.zeros(count, np.bool_), np.empty((count, 2))
    distance, time = np.empty(count), np.empty(count)
    for s in range(count):
        x, y, event = showers.x[s], showers.y[s], showers.event[s]
        distance[s] = time[s] = math.nan
        ux, uy = x, y
        for track in range(tracks.offsets[event], tracks.offsets[event + 1]):
            if math.isnan(tracks.x[track]):
                continue
            dx, dy = x - tracks.x[track], y - tracks.y[track]
            closest = math.sqrt(dx * dx + dy * dy)
            if not closest >= distance[s]:
                distance[s], time[s], ux, uy = closest, tracks.time[track], dx, dy
            for hit in showers.members[showers.offsets[s] : showers.offsets[s + 1]]:
                dx, dy = hits.x[hit] - tracks.x[track], hits.y[hit] - tracks.y[track]
                closest = min(closest, math.sqrt(dx * dx + dy * dy))
            in_time = abs(showers.time[s] - tracks.time[track]) < MATCH_TIME_WINDOW
            matched[s] |= in_time and closest < reach[track]
        length = math.sqrt(ux * ux + uy * uy)
        u[s, 0], u[s, 1] = (ux / length, uy / length) if length > 0 else (1.0, 0.0)
    return matched, distance, time, u
