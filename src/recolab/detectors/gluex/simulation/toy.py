"""ω events with exactly Gaussian errors and no transport, to check the kinematic fit."""

import numpy as np

from recolab.detectors.gluex.geometry import FACE_Z, MASS, TARGET_Z
from recolab.detectors.gluex.kinematic_fit import Particles
from recolab.detectors.gluex.resolutions import Resolutions
from recolab.detectors.gluex.simulation.reactions import REACTIONS, generate
from recolab.detectors.gluex.simulation.response import smear

LEAST_PHOTON_ENERGY = 0.1  # below it, a Gaussian error would often make the energy negative


def smeared_events(count: int, seed: int) -> tuple[Particles, Particles]:
    """True and measured particles, six for each event, in the order that the fit takes them."""
    random, resolutions = np.random.default_rng(seed), Resolutions()
    events: list[Particles] = []
    while len(events) < count:
        event = generate(REACTIONS["omega"], random)
        energy = np.linalg.norm(event.momentum[3:], axis=1)
        if energy.min() > LEAST_PHOTON_ENERGY:
            errors = [
                resolutions.of_beam(np.array([event.beam_energy])),
                resolutions.of_tracks(event.momentum[:3]),
                resolutions.of_forward_photons(energy, np.full(2, FACE_Z - TARGET_Z)),
            ]
            momentum = np.vstack([[0, 0, event.beam_energy], event.momentum])
            mass = np.array([0, *(MASS[pdg] for pdg in event.pdg)])
            events.append(Particles(momentum, mass, np.vstack(errors)))
    truth = Particles(*map(np.concatenate, zip(*events, strict=True)))
    return truth, truth._replace(momentum=smear(truth.momentum, truth.errors, random))
