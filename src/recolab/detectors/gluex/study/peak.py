"""The fit of a mass peak: a Gaussian on a quadratic background."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from iminuit import Minuit
from iminuit.cost import ExtendedBinnedNLL
from scipy.special import ndtr

BINS = 50
LEAST_ENTRIES = 100


@dataclass(frozen=True)
class Peak:
    """`background` has the entries in each of three Bernstein terms, which cannot go negative."""

    edges: np.ndarray
    counts: np.ndarray
    signal: float
    signal_error: float
    mass: float
    width: float
    background: tuple[float, ...]

    def background_between(self, low: float, high: float) -> float:
        ends = _position(np.array([low, high]), self.edges).clip(0, 1)
        return float(np.diff(_background_below(ends, *self.background))[0])

    def draw(self, axes: Any, label: str, colour: str) -> None:
        """In MeV."""
        centres = 1000 * (self.edges[1:] + self.edges[:-1]) / 2
        below = np.diff(_background_below(_position(self.edges, self.edges), *self.background))
        peak = self.signal * np.diff(ndtr((self.edges - self.mass) / self.width))
        axes.errorbar(centres, self.counts, np.sqrt(self.counts), fmt=".", c=colour, label=label)
        axes.plot(centres, below + peak, c=colour, lw=1)
        axes.plot(centres, below, c=colour, lw=1, ls="--")


def fit_peak(masses: np.ndarray, low: float, high: float, like: Peak | None = None) -> Peak | None:
    """A binned likelihood fit. None if there are too few entries or it does not converge.

    A peak on much background needs its mass and width fixed, `like` another's.
    """
    counts, edges = np.histogram(masses, BINS, (low, high))
    total, span = counts.sum(), high - low
    if total < LEAST_ENTRIES:
        return None

    def below(x: np.ndarray, *values: float) -> np.ndarray:
        signal, mass, width, *terms = values
        return signal * ndtr((x - mass) / width) + _background_below(_position(x, edges), *terms)

    names = ("signal", "mass", "width", "left", "middle", "right")
    start = (0.7 * total, edges[counts.argmax()] + span / BINS / 2, span / 12, *[0.1 * total] * 3)
    fit = Minuit(ExtendedBinnedNLL(counts, edges, below, name=names), *start)
    fit.limits = (0, None)
    fit.limits["mass"], fit.limits["width"] = (low, high), (span / 100, span / 5)
    if like:
        fit.fixto(["mass", "width"], [like.mass, like.width])
    if not fit.migrad().valid:
        return None
    signal, mass, width, *background = fit.values
    return Peak(edges, counts, signal, fit.errors["signal"], mass, width, tuple(background))


def _position(mass: np.ndarray, edges: np.ndarray) -> np.ndarray:
    return (mass - edges[0]) / (edges[-1] - edges[0])


def _background_below(t: np.ndarray, *terms: float) -> np.ndarray:
    left, middle, right = terms
    return left * (1 - (1 - t) ** 3) + middle * t**2 * (3 - 2 * t) + right * t**3
