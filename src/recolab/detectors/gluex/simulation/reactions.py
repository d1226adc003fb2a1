"""γp → Xp, where a forward meson X decays to pions by phase space. Vectors are (E, px, py, pz)."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from recolab.detectors.gluex.geometry import (
    BEAM_WINDOW,
    MASS,
    OMEGA_MASS,
    OMEGA_WIDTH,
    PHOTON,
    PI0,
    PI_MINUS,
    PI_PLUS,
    PROTON,
    TARGET_LENGTH,
    TARGET_Z,
)

LEAST_TRANSFER = 0.1  # GeV² beyond the kinematic limit; slower protons stay in the target
OMEGA_RANGE = (0.70, 0.87)
PHASE_SPACE_TRIALS = 200


@dataclass(frozen=True)
class Reaction:
    """The cross-section falls as exp(-slope·|t|). All `decays` are equally likely."""

    mass: Callable[[Generator], float]
    slope: float
    decays: tuple[tuple[int, ...], ...]


@dataclass(frozen=True)
class Primaries:
    beam_energy: float
    vertex_z: float
    pdg: np.ndarray
    momentum: np.ndarray


def _omega_mass(random: Generator) -> float:
    low, high = (math.atan(2 * (edge - OMEGA_MASS) / OMEGA_WIDTH) for edge in OMEGA_RANGE)
    return OMEGA_MASS + OMEGA_WIDTH / 2 * math.tan(random.uniform(low, high))


_THREE_PIONS = (PI_PLUS, PI_MINUS, PI0)
REACTIONS = {
    "omega": Reaction(_omega_mass, 6.0, (_THREE_PIONS,)),
    "mixed": Reaction(
        lambda random: random.uniform(1.1, 2.2),
        3.0,
        (_THREE_PIONS, (*_THREE_PIONS, PI0), (PI_PLUS, PI_MINUS, *_THREE_PIONS)),
    ),
}


def generate(reaction: Reaction, random: Generator) -> Primaries:
    """The proton first, then the pions, with two photons in place of each π⁰."""
    beam, mass = random.uniform(*BEAM_WINDOW), reaction.mass(random)
    initial = np.array([beam + MASS[PROTON], 0, 0, beam])
    incoming, outgoing = (_breakup(_mass(initial), m, MASS[PROTON]) for m in (0.0, mass))
    transfer = LEAST_TRANSFER + random.exponential(1 / reaction.slope)
    cos_theta = max(-1.0, 1 - transfer / (2 * float(incoming * outgoing)))
    meson, proton = _two_body(initial, mass, MASS[PROTON], cos_theta, random)

    pions = reaction.decays[random.integers(len(reaction.decays))]
    final = [(PROTON, proton)]
    for pdg, pion in zip(pions, decay(meson, [MASS[pdg] for pdg in pions], random), strict=True):
        final += [(PHOTON, p) for p in decay(pion, [0, 0], random)] if pdg == PI0 else [(pdg, pion)]
    vertex_z = TARGET_Z + TARGET_LENGTH * random.uniform(-0.5, 0.5)
    species, vectors = zip(*final, strict=True)
    return Primaries(beam, vertex_z, np.array(species), np.array(vectors)[:, 1:])


def decay(parent: np.ndarray, masses: Sequence[float], random: Generator) -> list[np.ndarray]:
    """Uniform in phase space: daughters leave one by one, from systems of ever smaller mass.

    The chain of masses is drawn from many trials, each weighted by its breakup momenta.
    """
    shares = np.ones((PHASE_SPACE_TRIALS, len(masses)))
    shares[:, 1:-1] = np.sort(random.random((PHASE_SPACE_TRIALS, len(masses) - 2)), axis=1)
    shares[:, 0] = 0
    chains = np.cumsum(masses) + shares * (_mass(parent) - sum(masses))
    weights = _breakup(chains[:, 1:], chains[:, :-1], np.array(masses[1:])).prod(axis=1)
    chain = random.choice(chains, p=weights / weights.sum())
    daughters: list[np.ndarray] = []
    for last in range(len(masses) - 1, 0, -1):
        cos_theta = random.uniform(-1, 1)
        parent, daughter = _two_body(parent, chain[last - 1], masses[last], cos_theta, random)
        daughters.insert(0, daughter)
    return [parent, *daughters]


def _two_body(
    parent: np.ndarray, first: float, second: float, cos_theta: float, random: Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Daughters of these masses, the first at θ to the z axis in the parent's rest frame."""
    mass, phi, sin_theta = _mass(parent), random.uniform(0, math.tau), math.sqrt(1 - cos_theta**2)
    size = _breakup(mass, first, second)
    momentum = size * np.array([sin_theta * math.cos(phi), sin_theta * math.sin(phi), cos_theta])
    at_rest = math.hypot(size, first)
    energy = (at_rest * parent[0] + momentum @ parent[1:]) / mass
    boosted = np.array([energy, *(momentum + parent[1:] * (at_rest + energy) / (parent[0] + mass))])
    return boosted, parent - boosted


def _breakup(
    mass: float | np.ndarray, first: float | np.ndarray, second: float | np.ndarray
) -> np.ndarray:
    """The momentum of either daughter in the parent's rest frame."""
    product = (mass**2 - (first + second) ** 2) * (mass**2 - (first - second) ** 2)
    return np.sqrt(np.maximum(product, 0)) / (2 * mass)


def _mass(vector: np.ndarray) -> float:
    return math.sqrt(vector[0] ** 2 - vector[1:] @ vector[1:])
