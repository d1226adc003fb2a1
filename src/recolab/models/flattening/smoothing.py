"""Smooth functions of a few variables, as values at the nodes of a grid."""

from functools import reduce

import numpy as np
from scipy import linalg, sparse
from scipy.special import softmax

from recolab.metrics.roc import effective_count

NODES = {1: 48, 2: 24, 3: 9}
STRAYS = 0.001
# The costs of a function's size and first three derivatives. It may bend in a fifth of the range.
COSTS = np.array([1, 3, 3, 1]) * 0.2 ** np.arange(0, 8, 2)
PRIOR_VARIANCES = np.geomspace(1e-6, 1e6, 49)


def spaced_nodes(values: np.ndarray, count: int) -> np.ndarray:
    """Even in the asinh that spreads the values best, so that a long tail takes few of them.

    Quantiles would leave no node in a blinded window.
    """
    shares = np.linspace(STRAYS, 1 - STRAYS, 51)
    marks = np.quantile(values, shares, method="nearest")
    low, high = (marks[0], marks[-1]) if np.ptp(marks) else (values.min(), values.max())
    widths = (high - low or abs(low) + 1) * 2.0 ** -np.arange(-2, 10)
    warps = [(centre, width) for centre in (low, marks[25], high) for width in widths]

    def unevenness(warp: tuple[float, float]) -> float:
        warped = np.arcsinh((marks - warp[0]) / warp[1])
        return np.abs(warped - warped[0] - shares * np.ptp(warped)).sum() / (np.ptp(warped) or 1)

    centre, width = min(warps, key=unevenness)
    first, last = np.arcsinh(
        (np.array([low, high if high > low else low + width]) - centre) / width
    )
    return centre + width * np.sinh(np.linspace(first, last, count))


class Smoother:
    """A penalised spline through the rows, averaged over how stiff it may be.

    Where there is no row it bends as little as it can, which bridges a gap.
    """

    def __init__(
        self, shape: tuple[int, int], points: np.ndarray, shares: np.ndarray, weight: np.ndarray
    ) -> None:
        count, size = shape
        starts = np.arange(0, points.size + 1, points.shape[1])
        self.design = sparse.csr_array(
            (shares.ravel(), points.ravel(), starts), (len(points), size**count)
        )
        self.weight = weight * effective_count(weight) / weight.sum()
        # Where weights cancel, their sizes say how many rows lie there.
        sizes = np.abs(weight) * self.weight.sum() / np.abs(weight).sum()
        gram = (self.design.T @ (self.design * sizes[:, None])).toarray()
        counts, self.modes = linalg.eigh(gram, _roughness(count, size))
        self.counts = counts.clip(0)

    def __call__(self, values: np.ndarray) -> np.ndarray:
        """The local mean less the overall one at each point of the grid, for a variance of 1."""
        values = values - np.average(values, weights=self.weight)
        sums = self.modes.T @ (self.design.T @ (self.weight * values))
        precisions = self.counts + 1 / PRIOR_VARIANCES[:, None]
        evidence = sums**2 / precisions - np.log(precisions * PRIOR_VARIANCES[:, None])
        # The likeliest alone would wipe out a faint bend, and a faint bend can pass for a peak.
        chances = softmax((evidence.sum(axis=1) + np.log(PRIOR_VARIANCES)) / 2)
        return self.modes @ (chances @ (sums / precisions))


def _roughness(count: int, size: int) -> np.ndarray:
    steps = [np.diff(np.eye(size), order, axis=0) * size**order for order in range(len(COSTS))]
    squares = [step.T @ step / size for step in steps]
    terms = (
        COSTS[sum(orders)] * reduce(np.kron, (squares[order] for order in orders))
        for orders in np.ndindex(*[len(COSTS)] * count)
        if sum(orders) < len(COSTS)
    )
    return reduce(np.add, terms)
