"""Resolution and bias against the target, and the a, b, c fit of an energy resolution."""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import polars as pl

from recolab.data.targets import is_wide
from recolab.metrics.gaussian import MIN_EVENTS, fit_gaussian

MASS_ORDERING_WEIGHT = 1.6
MAX_DISCRETE_VALUES = 60
MAX_BINS = 14
ROWS_PER_BIN = 100
POINT = ["target", "resolution", "resolution_error", "bias", "bias_error", "events", "at_edge"]


@dataclass(frozen=True)
class Curve:
    """`points` has the columns in POINT: in percent if `relative`, else in the target's unit.

    A point is `at_edge` where the training range ends. A model never predicts beyond it, so the
    resolution there looks better than it is, and the fit and the largest bias leave it out.
    """

    points: pl.DataFrame
    rows: list[np.ndarray]
    relative: bool

    @property
    def inner(self) -> pl.DataFrame:
        return self.points.filter(~pl.col("at_edge"))


@dataclass(frozen=True)
class ResolutionFit:
    """In percent. Errors are scaled by √(χ²/ndf) where that is above 1."""

    a: float = math.nan
    b: float = math.nan
    c: float = math.nan
    a_tilde: float = math.nan
    a_error: float = math.nan
    b_error: float = math.nan
    c_error: float = math.nan
    a_tilde_error: float = math.nan
    chi2: float = math.nan
    ndf: int = 0
    valid: bool = False

    def __call__(self, energy: np.ndarray) -> np.ndarray:
        return np.sqrt(self.a**2 / energy + self.b**2 + (self.c / energy) ** 2)


def effective_resolution(a: float, b: float, c: float) -> float:
    """The three terms as one figure, ã, weighted by their effect on the neutrino mass ordering.

    >>> round(effective_resolution(2.573, 0.763, 0.990), 2)
    2.91
    """
    return math.hypot(a, MASS_ORDERING_WEIGHT * b, c / MASS_ORDERING_WEIGHT)


def residuals(target: np.ndarray, prediction: np.ndarray, relative: bool) -> np.ndarray:
    return 100 * (prediction / target - 1) if relative else prediction - target


def resolution_curve(
    target: np.ndarray,
    prediction: np.ndarray,
    weight: np.ndarray | None = None,
    group: np.ndarray | None = None,
    limits: tuple[float, float] | None = None,
) -> Curve:
    """Fit the residuals at each discrete value of `group` or the target, or else in bins.

    `limits` is the range that the model was trained on; by default, that of these targets.
    """
    weight = np.ones(len(target)) if weight is None else weight
    relative = bool(np.quantile(target, 0.02) > 0)  # a few empty events do not decide this
    usable = np.flatnonzero(target > 0) if relative else np.arange(len(target))
    discrete = _discrete((target if group is None else group)[usable])
    points, kept = [], []
    for members in discrete or _binned(target[usable], relative):
        rows = usable[members]
        true, w = target[rows], weight[rows]
        fit = fit_gaussian(residuals(true, prediction[rows], relative), w)
        if fit.valid:
            # The squared relative resolution goes as 1/E, so a bin sits at its harmonic mean.
            is_harmonic = relative and not discrete
            centre = np.abs(w).sum() / (np.abs(w) / true).sum() if is_harmonic else np.median(true)
            reach = (centre, centre) if discrete else (true.min(), true.max())
            width = fit.sigma * (centre / 100 if relative else 1)
            points.append(
                (
                    centre,
                    fit.sigma,
                    fit.sigma_error,
                    fit.mean,
                    fit.mean_error,
                    len(rows),
                    *reach,
                    width,
                )
            )
            kept.append(rows)
    table = np.array(points, float).reshape(-1, 9)
    lowest, highest, width = table[:, 6:].T
    low, high = limits or (lowest.min(initial=np.inf), highest.max(initial=-np.inf))
    at_edge = (lowest < low + width) | (highest > high - width)
    columns = [*table[:, :5].T, table[:, 5].astype(int), at_edge]
    return Curve(pl.DataFrame(dict(zip(POINT, columns, strict=True))), kept, relative)


def _discrete(values: np.ndarray) -> list[np.ndarray]:
    """The rows at each value, if a few values hold nearly all of them."""
    order = np.argsort(values)
    ordered = values[order].astype(float)
    if ordered[0] > 0 and is_wide(ordered):
        ordered = np.log(ordered)
    # A simulated energy is a sum of steps, so one nominal value comes with rounding noise.
    noise = 1e-4 * np.ptp(np.quantile(ordered, [0.01, 0.99]))
    edges = np.r_[0, np.flatnonzero(np.diff(ordered) > noise) + 1, len(order)]
    starts, counts = edges[:-1], np.diff(edges)
    is_narrow = ordered[starts + counts * 9 // 10] - ordered[starts + counts // 10] <= noise
    common = is_narrow & (counts >= max(MIN_EVENTS, counts.max() / 50))  # else a stray
    if common.sum() > MAX_DISCRETE_VALUES or counts[common].sum() < 0.95 * len(values):
        return []
    return [
        order[start : start + n] for start, n in zip(starts[common], counts[common], strict=True)
    ]


def _binned(target: np.ndarray, relative: bool) -> list[np.ndarray]:
    """Bins by quantile; finer at the low end for a relative resolution, which changes there."""
    count = int(np.clip(len(target) // ROWS_PER_BIN, 1, MAX_BINS))
    edges = np.unique(np.quantile(target, np.linspace(0, 1, count + 1) ** (1.5 if relative else 1)))
    edges[-1] = np.inf
    return [np.flatnonzero((target >= low) & (target < high)) for low, high in pairwise(edges)]


def fit_resolution(curve: Curve) -> ResolutionFit:
    if not curve.relative:
        return ResolutionFit()
    return fit_terms(*curve.inner.select("target", "resolution", "resolution_error").to_numpy().T)


def fit_terms(energy: np.ndarray, resolution: np.ndarray, error: np.ndarray) -> ResolutionFit:
    """Fit σ/E = √(a²/E + b² + c²/E²), with E in MeV.

    The parameters are the squares. In them ã² is linear, so its error stays finite when a term
    is zero.
    """
    from scipy.optimize import nnls

    ndf = len(energy) - 3
    if ndf < 1:
        return ResolutionFit()
    basis = np.column_stack([1 / energy, np.ones_like(energy), energy**-2.0])
    model = resolution
    for _ in range(20):  # Gauss-Newton steps
        jacobian = basis / (2 * model * error)[:, None]
        squares = nnls(jacobian, (resolution - model / 2) / error)[0]
        previous, model = model, np.sqrt(basis @ squares)
        if not model.all():
            return ResolutionFit()
        if converged := np.allclose(model, previous, rtol=1e-7):
            break
    chi2 = float((((model - resolution) / error) ** 2).sum())
    covariance = np.linalg.pinv(jacobian.T @ jacobian) * max(1, chi2 / ndf)
    terms, square_errors = np.sqrt(squares), np.sqrt(np.diag(covariance))
    errors = square_errors / np.where(terms > 0, 2 * terms, np.sqrt(square_errors))
    a_tilde = effective_resolution(*terms)
    slope = np.array([1, MASS_ORDERING_WEIGHT**2, MASS_ORDERING_WEIGHT**-2]) / (2 * a_tilde)
    a_tilde_error = math.sqrt(slope @ covariance @ slope)
    valid = bool(converged) and math.isfinite(a_tilde_error)
    return ResolutionFit(
        *terms.tolist(), a_tilde, *errors.tolist(), a_tilde_error, chi2, ndf, valid
    )  # type: ignore[call-arg]
