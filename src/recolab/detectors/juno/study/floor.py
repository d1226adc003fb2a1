"""The photon-count floor: the energy from the true number of p.e. and the true vertex.

What remains is photon statistics and the scintillator's own fluctuations, which no
reconstruction removes.
"""

import numpy as np
import polars as pl
from scipy.interpolate import BSpline

COLUMNS = ("true_pe", "edep", "edep_r", "edep_z")
FEWEST_ROWS, MOST_ROWS = 2_000, 60_000
ENERGY_KNOTS = 8
RADIUS_QUANTILES = (0, 0.1, 0.35, 0.6, 0.72, 0.8, 0.86, 0.92, 1)  # closer where light is trapped
COS_THETA_KNOTS = (-1, -0.85, -0.5, 0.3, 0.85, 1)


def floor_energy(train: pl.DataFrame, test: pl.DataFrame) -> np.ndarray | None:
    """Fit log p.e. = f(E) + g(R, θ) + h(R) / E on `train` and solve it for `test`'s energies."""
    if not set(COLUMNS) <= set(train.columns) & set(test.columns):
        return None
    train = train.select(COLUMNS).drop_nans().drop_nulls()
    train = train.filter(pl.col("true_pe") > 0, pl.col("edep") > 0, pl.col("edep_r") > 0)
    count, energy, radius, z = train.head(MOST_ROWS).cast(pl.Float64).to_numpy().T
    if len(energy) < FEWEST_ROWS or np.quantile(energy, 0.9) < 1.5 * np.quantile(energy, 0.1):
        return None
    span = np.log(np.quantile(energy, [0.001, 1]))
    radius_knots = np.quantile(radius, RADIUS_QUANTILES)

    def terms(energy: np.ndarray, radius: np.ndarray, z: np.ndarray) -> np.ndarray:
        radial = _splines(radius, radius_knots)
        polar = _splines(z / np.maximum(radius, 1e-9), np.array(COS_THETA_KNOTS, float))
        place = (radial[:, :, None] * polar[:, None, :]).reshape(len(radius), -1)
        linearity = _splines(np.log(energy), np.linspace(span[0], span[1], ENERGY_KNOTS))
        return np.hstack([linearity, place, radial / energy[:, None]])

    weight = np.sqrt(energy)
    design = terms(energy, radius, z) * weight[:, None]
    normal = design.T @ design
    normal += 1e-9 * np.trace(normal) / len(normal) * np.eye(len(normal))  # the terms overlap
    coefficients = np.linalg.solve(normal, design.T @ (np.log(count / energy) * weight))

    def solve(rows: pl.DataFrame) -> np.ndarray:
        count, _, radius, z = np.nan_to_num(rows.select(COLUMNS).cast(pl.Float64).to_numpy().T)
        estimate = np.maximum(count, 1) / mean_yield
        for _ in range(4):
            estimate = np.maximum(count, 1) / np.exp(terms(estimate, radius, z) @ coefficients)
        return estimate

    mean_yield = count.sum() / energy.sum()
    return np.concatenate([solve(rows) for rows in test.iter_slices(MOST_ROWS)])


def _splines(values: np.ndarray, knots: np.ndarray) -> np.ndarray:
    """Quadratic B-splines, constant beyond the knots."""
    knots = np.unique(np.append(knots, knots[-1] + 1e-6 * (knots[0] == knots[-1])))
    padded = np.pad(knots, 2, mode="edge")
    return BSpline.design_matrix(values.clip(knots[0], knots[-1]), padded, 2).toarray()
