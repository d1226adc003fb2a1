"""The 91 aggregated features of Gavrikov, Malyshkin and Ratnikov, EPJC 82, 1021 (2022)."""

import math
from itertools import pairwise

import numpy as np

from recolab.detectors.juno.features.shape import LEVELS, Scratch, describe
from recolab.runtime.kernels import kernel

CENTRE = ("x", "y", "z", "R", "rho", "theta", "phi", "J", "gamma_x", "gamma_y", "gamma_z")
SHAPE = ("mean", "std", "skew", "kurtosis", *(f"{level}p" for level in LEVELS))
NAMES = (
    "AccumCharge",
    "nPMTs",
    *(f"{name}_{centre}" for centre in ("cc", "cht") for name in CENTRE),
    *(f"{quantity}_{name}" for quantity in ("pe", "ht") for name in SHAPE),
    *(f"ht_{high}_{low}p" for low, high in pairwise(LEVELS)),
)
CHARGE_CENTRE, TIME_CENTRE, CHARGES, TIMES, EARLIEST, STEPS = (
    NAMES.index(name) for name in ("x_cc", "x_cht", "pe_mean", "ht_mean", "ht_2p", "ht_5_2p")
)

Event = tuple[np.ndarray, np.ndarray, np.ndarray]
"""The channel, charge and time of one event's hits."""


@kernel(error_model="numpy")
def paper_features(
    event: Event, positions: np.ndarray, weight_offset: float, work: Scratch, out: np.ndarray
) -> bool:
    """Write `NAMES`, unless a hit has no position, no finite charge or no time after 0."""
    _, charge, time = event
    by_charge, by_time, usable = _weighted_sums(event, positions, weight_offset)
    if not usable:
        return False
    out[0], out[1] = by_charge[3], len(charge)
    if len(charge):
        _describe_centre(by_charge, out[CHARGE_CENTRE:])
        _describe_centre(by_time, out[TIME_CENTRE:])
        describe(charge, work, out[CHARGES:])
        describe(time, work, out[TIMES:])
        for i in range(len(LEVELS) - 1):
            out[STEPS + i] = out[EARLIEST + i + 1] - out[EARLIEST + i]
    return True


@kernel(forceinline=True)
def position(positions: np.ndarray, channel: int) -> tuple[np.float32, np.float32, np.float32]:
    """`positions` is flat, and its last entry serves every channel that it lacks."""
    at = np.uint64(3) * min(np.uint32(channel), np.uint32(len(positions) // 3 - 1))
    return positions[at], positions[at + np.uint64(1)], positions[at + np.uint64(2)]


@kernel(error_model="numpy", fastmath={"reassoc", "nsz", "contract"})
def _weighted_sums(
    event: Event, positions: np.ndarray, weight_offset: float
) -> tuple[tuple[float, ...], tuple[float, ...], bool]:
    channel, charge, time = event
    qx = qy = qz = qs = wx = wy = wz = ws = 0.0
    for i in range(len(charge)):
        x, y, z = position(positions, channel[i])
        q, w = np.float64(charge[i]), 1 / (time[i] + weight_offset)
        qx, qy, qz, qs = qx + q * x, qy + q * y, qz + q * z, qs + q
        wx, wy, wz, ws = wx + w * x, wy + w * y, wz + w * z, ws + w
    timely = True
    for i in range(len(time)):
        timely &= (time[i] > np.float32(0)) & (time[i] < np.float32(np.inf))
    return (qx, qy, qz, qs), (wx, wy, wz, ws), timely and abs(qx) < np.inf


@kernel(error_model="numpy")
def _describe_centre(sums: tuple[float, ...], out: np.ndarray) -> None:
    x, y, z = sums[0] / sums[3], sums[1] / sums[3], sums[2] / sums[3]
    rho = math.hypot(x, y)
    radius = math.hypot(rho, z)
    angles = math.atan2(rho, z), math.atan2(y, x)
    gammas = x / math.hypot(y, z), y / math.hypot(x, z), z / rho
    for i, value in enumerate((x, y, z, radius, rho, *angles, radius * rho, *gammas)):
        out[i] = value
