"""From a positron to the places where light is made, and how much.

Slow electrons give less light per MeV: they are quenched and make no Cherenkov light. So the
response is not linear, and it fluctuates with every δ ray, bremsstrahlung photon and Compton
electron. Energies are in MeV. Charged tracks are a few cm long and count as points.
"""

import math
from typing import NamedTuple

import numpy as np

from recolab.detectors.juno.simulation.draws import Vector, direction, uniform
from recolab.runtime.kernels import kernel

ELECTRON_MASS = 0.510999
ELECTRON, POSITRON, GAMMA = -1.0, 1.0, 0.0

# Linear alkylbenzene, 0.859 g/cm³
COLLISION_MEV_PER_CM = 0.0741  # 2π r² m c² times the density of electrons
THOMSON_PER_CM = COLLISION_MEV_PER_CM / (2 * ELECTRON_MASS)  # π r² times that density
EXCITATION = 60e-6
PLASMA_ENERGY = 20e-6
RADIATED_PER_CM = 0.6 / 52  # a few MeV are too little for the whole radiation length to count

SECONDARY_ABOVE = 0.03
GAMMA_ABSORBED_BELOW = 0.025
LONGEST_STEP = 0.05
STOPPED_BELOW = 0.002

Particle = tuple[float, float, Vector]  # kind, kinetic energy, position
Site = tuple[Vector, float, float]  # position, deposited energy, light


class Scintillator(NamedTuple):
    radius: float
    refractive_index: float
    birks: float
    cherenkov: float


@kernel(error_model="numpy")
def deposit(stream: np.ndarray, liquid: Scintillator, ekin: float, vertex: Vector) -> list[Site]:
    """The sites that a positron and all its secondaries light up. Light is in unquenched MeV."""
    waiting = [(POSITRON, ekin, vertex)]
    sites = [(vertex, 0.0, 0.0)]
    while waiting:
        kind, energy, position = waiting.pop()
        if kind == GAMMA:
            _fly(stream, liquid.radius, energy, position, direction(stream), waiting)
        else:
            sites.append(_slow_down(stream, liquid, (kind, energy, position), waiting))
    return sites


@kernel(error_model="numpy")
def _slow_down(
    stream: np.ndarray, liquid: Scintillator, particle: Particle, waiting: list[Particle]
) -> Site:
    kind, energy, position = particle
    deposited = light = 0.0
    while energy > 0:
        loss = energy if energy < STOPPED_BELOW else min(LONGEST_STEP, energy / 2)
        gamma = 1 + max(energy - loss / 2, STOPPED_BELOW / 2) / ELECTRON_MASS
        beta2 = 1 - 1 / (gamma * gamma)
        stopping = stopping_power(gamma)
        hard_span = max(1.0, energy / 2 / SECONDARY_ABOVE)
        length = loss / (stopping - COLLISION_MEV_PER_CM / beta2 * math.log(hard_span))
        light += loss / (1 + liquid.birks * stopping)
        threshold = 1 / liquid.refractive_index**2
        light += liquid.cherenkov * length * max(0.0, 1 - threshold / beta2) / (1 - threshold)
        deposited += loss
        energy -= loss
        if energy <= 2 * SECONDARY_ABOVE:
            continue

        hard_rate = 1 / SECONDARY_ABOVE - 2 / energy
        if uniform(stream) < length * COLLISION_MEV_PER_CM / beta2 * hard_rate:
            knocked_on = 1 / (2 / energy + uniform(stream) * hard_rate)
            waiting.append((ELECTRON, knocked_on, position))
            energy -= knocked_on
        elif uniform(stream) < length * RADIATED_PER_CM * math.log(energy / SECONDARY_ABOVE):
            radiated = SECONDARY_ABOVE * (energy / SECONDARY_ABOVE) ** uniform(stream)
            waiting.append((GAMMA, radiated, position))
            energy -= radiated
        elif kind == POSITRON and uniform(stream) < length * _annihilation_per_cm(gamma):
            break
    if kind == POSITRON:
        _annihilate(stream, liquid.radius, energy, position, waiting)
    return position, deposited, light


@kernel(error_model="numpy")
def stopping_power(gamma: float) -> float:
    """An electron's collision loss in MeV/cm: Bethe's formula, with the density effect's limit."""
    tau, beta2 = gamma - 1, 1 - 1 / (gamma * gamma)
    logarithm = math.log(tau * tau * (tau + 2) / 2 * (ELECTRON_MASS / EXCITATION) ** 2)
    moller = 1 - beta2 + (tau * tau / 8 - (2 * tau + 1) * math.log(2.0)) / (gamma * gamma)
    density = math.log(1 + (gamma * gamma - 1) * (PLASMA_ENERGY / EXCITATION) ** 2 / math.e)
    return COLLISION_MEV_PER_CM / beta2 * (logarithm + moller - density)


@kernel(error_model="numpy")
def _annihilation_per_cm(gamma: float) -> float:
    """Heitler's cross section."""
    momentum = math.sqrt(gamma * gamma - 1)
    leading = (gamma * gamma + 4 * gamma + 1) / momentum**2 * math.log(gamma + momentum)
    return THOMSON_PER_CM / (gamma + 1) * (leading - (gamma + 3) / momentum)


@kernel(error_model="numpy")
def _annihilate(
    stream: np.ndarray, radius: float, ekin: float, position: Vector, waiting: list[Particle]
) -> None:
    """Two gammas, back to back. In flight they share the energy unevenly."""
    total = ekin + 2 * ELECTRON_MASS
    least = (1 - math.sqrt(ekin / total)) / 2
    first = total * least * (1 / least - 1) ** uniform(stream)
    u, v, w = direction(stream)
    _fly(stream, radius, first, position, (u, v, w), waiting)
    _fly(stream, radius, total - first, position, (-u, -v, -w), waiting)


@kernel(error_model="numpy")
def _fly(
    stream: np.ndarray,
    radius: float,
    energy: float,
    position: Vector,
    heading: Vector,
    waiting: list[Particle],
) -> None:
    """Compton-scatter a gamma until it is absorbed or leaves the scintillator.

    Collisions are proposed isotropically at a rate above Klein and Nishina's, then thinned to it.
    """
    (x, y, z), (u, v, w) = position, heading
    while energy > GAMMA_ABSORBED_BELOW:
        metres = -math.log(uniform(stream)) / (400 * THOMSON_PER_CM)
        x, y, z = x + metres * u, y + metres * v, z + metres * w
        if x * x + y * y + z * z > radius * radius:
            return
        turned = direction(stream)
        cosine = u * turned[0] + v * turned[1] + w * turned[2]
        kept = 1 / (1 + energy / ELECTRON_MASS * (1 - cosine))
        if 2 * uniform(stream) < kept * kept * (kept + 1 / kept - 1 + cosine * cosine):
            waiting.append((ELECTRON, energy * (1 - kept), (x, y, z)))
            energy *= kept
            u, v, w = turned
    waiting.append((ELECTRON, energy, (x, y, z)))
