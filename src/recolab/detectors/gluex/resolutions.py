"""The measurement errors that the kinematic fit assumes, and that the simulation applies."""

from typing import Annotated

import numpy as np
from pydantic import Field

from recolab.runtime.settings import Settings

Error = Annotated[float, Field(gt=0, lt=10)]


class Resolutions(Settings):
    """Momenta and energies relative, angles in radians, positions in cm.

    A pair (a, b) stands for a/√E ⊕ b.
    """

    beam: Error = 0.001
    track_momentum: Error = 0.02
    track_theta: Error = 0.001
    track_phi: Error = 0.005
    barrel_energy: tuple[Error, Error] = (0.052, 0.036)
    barrel_angle: Error = 0.008
    forward_energy: tuple[Error, Error] = (0.062, 0.047)
    forward_position: tuple[Error, Error] = (0.4, 0.7)

    def of_tracks(self, momentum: np.ndarray) -> np.ndarray:
        """The errors of the momentum and of the tilts along θ and φ, in shape (particles, 3)."""
        return _errors(momentum, self.track_momentum, self.track_theta, self.track_phi)

    def of_barrel_photons(self, momentum: np.ndarray) -> np.ndarray:
        relative = at_energy(self.barrel_energy, np.linalg.norm(momentum, axis=1))
        return _errors(momentum, relative, self.barrel_angle, self.barrel_angle)

    def of_forward_photons(self, energy: np.ndarray, distance: np.ndarray) -> np.ndarray:
        tilt = at_energy(self.forward_position, energy) / distance
        return np.column_stack([energy * at_energy(self.forward_energy, energy), tilt, tilt])

    def of_beam(self, energy: np.ndarray) -> np.ndarray:
        return np.outer(energy, [self.beam, 0, 0])


def at_energy(terms: tuple[float, float], energy: np.ndarray) -> np.ndarray:
    return np.sqrt(terms[0] ** 2 / energy + terms[1] ** 2)


def _errors(
    momentum: np.ndarray, relative: float | np.ndarray, theta: float, phi: float
) -> np.ndarray:
    size = np.linalg.norm(momentum, axis=1)
    sin_theta = np.hypot(momentum[:, 0], momentum[:, 1]) / size
    return np.column_stack([relative * size, np.full(len(size), theta), phi * sin_theta])
