"""What the detector measures of an event: block hits, tracks and barrel photons."""

import math
from typing import Any

import numpy as np
import polars as pl
from numpy.random import Generator

from recolab.detectors.gluex.events import (
    ACCIDENTAL,
    BARREL_COLUMNS,
    PRIMARY_COLUMNS,
    TRACK_COLUMNS,
)
from recolab.detectors.gluex.geometry import (
    BARREL_END_Z,
    BORE_RADIUS,
    CENTRE,
    FACE_Z,
    FIELD_END_Z,
    FIELD_TESLA,
    GRID,
    LIGHT_SPEED,
    MASS,
    PHOTON,
)
from recolab.detectors.gluex.kinematic_fit import local_axes
from recolab.detectors.gluex.resolutions import Resolutions, at_energy
from recolab.detectors.gluex.simulation.imperfections import Imperfections
from recolab.detectors.gluex.simulation.reactions import Primaries
from recolab.detectors.gluex.simulation.transport import BLOCKS, Light

LIGHT_PER_GEV = 106.8  # cm of track, such that photons of 1 to 2 GeV show their true energy
PHOTOELECTRONS_PER_GEV = 400
GAIN_SPREAD = 0.03
NOISE = 0.001
THRESHOLD = 0.012
TIME_RESOLUTION = (0.1, 0.3)
ENERGY_STEP, TIME_STEP = 1 / 2048, 1 / 16

GATE, ACCIDENTAL_ENERGY = 80.0, 0.02
_NEARNESS = 1 / ((BLOCKS - CENTRE) ** 2).sum(axis=1)
ACCIDENTAL_SHARES = _NEARNESS / _NEARNESS.sum()

LEAST_TRACK_ANGLE = math.radians(1)
BARREL_LAST_ANGLE = math.radians(126)
BARREL_THRESHOLD = 0.05
EXTRAPOLATED_RADIUS = 150.0

_FLOATS = pl.List(pl.Float32)
SCHEMA = pl.Schema(
    {
        "event_id": pl.Int64(),
        **dict.fromkeys(("beam_energy", "vertex_z"), pl.Float32()),
        "track_pdg": pl.List(pl.Int16),
        **dict.fromkeys(TRACK_COLUMNS + BARREL_COLUMNS, _FLOATS),
        "mc_pdg": pl.List(pl.Int16),
        **dict.fromkeys(PRIMARY_COLUMNS[:3], _FLOATS),
        **dict.fromkeys(("hit_row", "hit_col"), pl.List(pl.UInt8)),
        **dict.fromkeys(("hit_energy", "hit_time"), _FLOATS),
        "hit_primary": pl.List(pl.Int8),
    }
)


def measure(
    truth: Primaries,
    light: Light,
    resolutions: Resolutions,
    flaws: Imperfections,
    random: Generator,
) -> dict[str, Any]:
    """One row of an event file, less its id."""
    size = np.linalg.norm(truth.momentum, axis=1)
    theta = np.arccos(truth.momentum[:, 2] / size)
    is_track = (truth.pdg != PHOTON) & (theta > LEAST_TRACK_ANGLE)
    in_barrel = (theta > math.atan2(BORE_RADIUS, BARREL_END_Z - truth.vertex_z)) & (
        (theta < BARREL_LAST_ANGLE) & (truth.pdg == PHOTON) & (size > BARREL_THRESHOLD)
    )
    pdg, tracks, barrel = truth.pdg[is_track], truth.momentum[is_track], truth.momentum[in_barrel]
    tracks = smear(tracks, resolutions.of_tracks(tracks), random)
    barrel = smear(barrel, resolutions.of_barrel_photons(barrel), random)
    vertex_z = random.normal(truth.vertex_z, flaws.vertex)
    impacts = random.normal(
        np.reshape([impact(*track, vertex_z) for track in zip(pdg, tracks, strict=True)], (-1, 3)),
        [flaws.track_position, flaws.track_position, flaws.track_time],
    )
    lists = {
        "track_pdg": pdg,
        **dict(zip(TRACK_COLUMNS, [*tracks.T, *impacts.T], strict=True)),
        **dict(zip(BARREL_COLUMNS, barrel.T, strict=True)),
        **dict(zip(PRIMARY_COLUMNS, [*truth.momentum.T, truth.pdg], strict=True)),
        **_digitise(_with_accidentals(light, flaws.accidental_hits, random), flaws, random),
    }
    beam = truth.beam_energy * random.normal(1, resolutions.beam)
    scalars = {"beam_energy": beam, "vertex_z": vertex_z}
    return scalars | {name: values.tolist() for name, values in lists.items()}


def smear(momentum: np.ndarray, errors: np.ndarray, random: Generator) -> np.ndarray:
    """Gaussian errors on the size of each momentum and on its tilts along θ and φ."""
    shifts = random.normal(0, errors)
    size = np.abs(np.linalg.norm(momentum, axis=1) + shifts[:, 0])
    shifts[:, 0] = 1
    direction = np.einsum("pa,pak->pk", shifts, local_axes(momentum))
    return direction * (size / np.linalg.norm(direction, axis=1))[:, None]


def impact(pdg: int, momentum: np.ndarray, vertex_z: float) -> tuple[float, float, float]:
    """x, y and time at the face, along a helix to the end of the field and straight from there."""
    lost = (math.nan,) * 3
    px, py, pz = momentum
    if pz <= 0:
        return lost
    slope = complex(px, py) / pz
    turn_per_cm = -math.copysign(1e-4 * LIGHT_SPEED * FIELD_TESLA / pz, pdg)
    turn = turn_per_cm * (FIELD_END_Z - vertex_z)
    furthest = 2 * abs(slope / turn_per_cm) * math.sin(min(abs(turn), math.pi) / 2)
    turned = slope * np.exp(1j * turn)
    place = (turned - slope) / (1j * turn_per_cm) + turned * (FACE_Z - FIELD_END_Z)
    if furthest > BORE_RADIUS or abs(place) > EXTRAPOLATED_RADIUS:
        return lost
    speed_along_z = LIGHT_SPEED * pz / math.hypot(px, py, pz, MASS[pdg])
    return place.real, place.imag, (FACE_Z - vertex_z) / speed_along_z


def _with_accidentals(light: Light, mean: float, random: Generator) -> Light:
    """Soft hits from the beam, at any time in the gate, and mostly near the beam hole."""
    count = random.poisson(mean)
    row, column = random.choice(BLOCKS, count, p=ACCIDENTAL_SHARES).T
    amount = (THRESHOLD + random.exponential(ACCIDENTAL_ENERGY, count)) * LIGHT_PER_GEV
    stray = Light(row, column, amount, random.uniform(0, GATE, count), np.full(count, ACCIDENTAL))
    both = Light(*map(np.concatenate, zip(light, stray, strict=True)))
    # A block that is lit twice sums the light, and counts as the brighter source's.
    order = np.argsort(-both.amount)
    both = Light(*(values[order] for values in both))
    _, first, block = np.unique(both.row * GRID + both.column, True, True)
    total = np.bincount(block, both.amount)
    time = np.bincount(block, both.amount * both.time) / total
    return Light(both.row[first], both.column[first], total, time, both.primary[first])


def _digitise(light: Light, flaws: Imperfections, random: Generator) -> dict[str, np.ndarray]:
    own_gain, offset = (values[light.row, light.column] for values in flaws.blocks)
    photoelectrons = random.poisson(light.amount / LIGHT_PER_GEV * PHOTOELECTRONS_PER_GEV)
    gain = own_gain * random.normal(1, GAIN_SPREAD, len(photoelectrons))
    energy = random.normal(gain * photoelectrons / PHOTOELECTRONS_PER_GEV, NOISE)
    energy = np.rint(energy / ENERGY_STEP) * ENERGY_STEP
    seen = energy > THRESHOLD
    arrival = light.time + offset + random.normal(0, flaws.start_time)
    time = random.normal(arrival[seen], at_energy(TIME_RESOLUTION, energy[seen]))
    return {
        "hit_row": light.row[seen],
        "hit_col": light.column[seen],
        "hit_energy": energy[seen],
        "hit_time": np.rint(time / TIME_STEP) * TIME_STEP,
        "hit_primary": light.primary[seen],
    }
