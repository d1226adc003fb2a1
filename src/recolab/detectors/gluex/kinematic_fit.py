"""A five-constraint fit of γp → three particles + γγ: four-momentum and the π⁰ mass.

Each particle has three parameters: its momentum, and the tilt of its direction along θ and along
φ. The fit works on their shifts in units of their errors, so that χ² is the shifts' squared length.
"""

import math
from typing import NamedTuple

import numpy as np

from recolab.detectors.gluex.geometry import MASS, PI0, PROTON
from recolab.runtime.kernels import kernel

PARTICLES = 6  # the beam first, the two photons last
CONSTRAINTS = 5
TARGET_MASS, PI0_MASS = MASS[PROTON], MASS[PI0]
MAX_STEPS = 30
TOLERANCE = 1e-5
HOPELESS_CHI2 = 100.0


class Particles(NamedTuple):
    """`errors` are those of the momentum in GeV and of the two tilts in radians."""

    momentum: np.ndarray
    mass: np.ndarray
    errors: np.ndarray


class Fits(NamedTuple):
    """χ² is infinite where a fit did not converge or was given up as hopeless.

    `fitted` has shape (fits, 6, 4), as (E, px, py, pz). `pulls` has shape (fits, 6, 3), with NaN
    for a parameter without an error. Both mean nothing where χ² is infinite.
    """

    chi2: np.ndarray
    fitted: np.ndarray
    pulls: np.ndarray


def fit(particles: Particles, choices: np.ndarray) -> Fits:
    """Fit each row of `choices`, which holds the indices of six particles."""
    size, axes = np.linalg.norm(particles.momentum, axis=1), local_axes(particles.momentum)
    count = len(choices)
    fits = Fits(np.full(count, np.inf), *(np.zeros((count, PARTICLES, n)) for n in (4, 3)))
    _fit_all(size, axes, particles.mass, particles.errors, choices, fits)
    return fits


def local_axes(momentum: np.ndarray) -> np.ndarray:
    """Unit vectors along each momentum, along θ and along φ, in shape (particles, 3, 3)."""
    px, py, pz = momentum.T
    transverse = np.sqrt(px**2 + py**2)
    size, on_axis = np.sqrt(transverse**2 + pz**2), transverse == 0
    cos_phi, sin_phi = (px + on_axis) / (transverse + on_axis), py / (transverse + on_axis)
    cos, sin = pz / size, transverse / size
    along_theta, along_phi = (cos * cos_phi, cos * sin_phi, -sin), (-sin_phi, cos_phi, 0 * size)
    return np.column_stack([momentum / size[:, None], *along_theta, *along_phi]).reshape(-1, 3, 3)


def confidence_level(chi2: np.ndarray) -> np.ndarray:
    """
    >>> confidence_level(np.array([11.0705, np.inf])).round(5).tolist()
    [0.05, 0.0]
    """
    from scipy.special import chdtrc

    return chdtrc(CONSTRAINTS, chi2)


@kernel(error_model="numpy")
def _fit_all(
    size: np.ndarray,
    axes: np.ndarray,
    mass: np.ndarray,
    errors: np.ndarray,
    choices: np.ndarray,
    fits: Fits,
) -> None:
    shifts, four = np.empty((PARTICLES, 3)), np.empty((PARTICLES, 4))
    # One row per constraint: its slope in each shift, and then its value.
    rows = np.empty((CONSTRAINTS, 3 * PARTICLES + 1))
    for index in range(len(choices)):
        shifts.fill(0.0)
        for _ in range(MAX_STEPS):
            _linearise(size, axes, mass, errors, choices[index], shifts, four, rows)
            chi2, step = _solve(rows, shifts)
            if not chi2 < HOPELESS_CHI2:
                break
            if step < TOLERANCE:
                fits.chi2[index] = chi2
                for slot in range(PARTICLES):
                    for axis in range(4):
                        fits.fitted[index, slot, axis] = four[slot, axis]
                    for axis in range(3):
                        variance = 0.0
                        for row in range(CONSTRAINTS):
                            variance += rows[row, 3 * slot + axis] ** 2
                        fits.pulls[index, slot, axis] = shifts[slot, axis] / math.sqrt(variance)
                break


@kernel(error_model="numpy")
def _linearise(
    size: np.ndarray,
    axes: np.ndarray,
    mass: np.ndarray,
    errors: np.ndarray,
    chosen: np.ndarray,
    shifts: np.ndarray,
    four: np.ndarray,
    rows: np.ndarray,
) -> None:
    """Fill `four` with the shifted four-momenta, and `rows` with the constraints there."""
    rows.fill(0.0)
    rows[0, -1] = -TARGET_MASS
    for slot in range(PARTICLES):
        i, sign, first = chosen[slot], -1.0 if slot == 0 else 1.0, 3 * slot
        p = size[i] + errors[i, 0] * shifts[slot, 0]
        a, b = errors[i, 1] * shifts[slot, 1], errors[i, 2] * shifts[slot, 2]
        norm = 1 / math.sqrt(1 + a * a + b * b) if p > 0 else math.nan
        four[slot, 0] = math.sqrt(p * p + mass[i] ** 2)
        rows[0, first] = sign * errors[i, 0] * p / four[slot, 0]
        rows[0, -1] += sign * four[slot, 0]
        for k in range(3):
            direction = (axes[i, 0, k] + a * axes[i, 1, k] + b * axes[i, 2, k]) * norm
            four[slot, k + 1], turn = p * direction, sign * p * norm
            rows[k + 1, first] = sign * errors[i, 0] * direction
            rows[k + 1, first + 1] = turn * errors[i, 1] * (axes[i, 1, k] - a * norm * direction)
            rows[k + 1, first + 2] = turn * errors[i, 2] * (axes[i, 2, k] - b * norm * direction)
            rows[k + 1, -1] += sign * four[slot, k + 1]

    # The pair's mass is nearer to linear in the shifts than its square, and so converges faster.
    squared = 0.0
    for k in range(4):
        metric = 1.0 if k == 0 else -1.0
        squared += 2 * metric * four[-1, k] * four[-2, k]
        for axis in range(3):
            rows[4, -7 + axis] += metric * four[-1, k] * rows[k, -7 + axis]
            rows[4, -4 + axis] += metric * four[-2, k] * rows[k, -4 + axis]
    pair_mass = math.sqrt(squared) if squared > 0 else math.nan
    rows[4, -1] = pair_mass * (pair_mass - PI0_MASS)  # the whole row is scaled by the mass


@kernel(error_model="numpy", fastmath={"reassoc", "contract"})
def _solve(rows: np.ndarray, shifts: np.ndarray) -> tuple[float, float]:
    """Move to the shortest shifts that meet the linearised constraints. Returns χ² and the step.

    Once Gram-Schmidt has made the rows orthonormal, the constraints are met one at a time.
    """
    flat = shifts.ravel()
    count, chi2, step = 3 * PARTICLES, 0.0, 0.0
    for row in range(CONSTRAINTS):
        for j in range(count):
            rows[row, count] -= rows[row, j] * flat[j]
        for earlier in range(row + 1):
            overlap = 0.0
            for j in range(count):
                overlap += rows[row, j] * rows[earlier, j]
            part = overlap if earlier < row else 1 - 1 / math.sqrt(overlap)
            for j in range(count + 1):
                rows[row, j] -= part * rows[earlier, j]
        chi2 += rows[row, count] ** 2
    for j in range(count):
        shift = 0.0
        for row in range(CONSTRAINTS):
            shift -= rows[row, j] * rows[row, count]
        step += (shift - flat[j]) ** 2
        flat[j] = shift
    return chi2, step
