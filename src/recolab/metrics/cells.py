"""A classifier with a cut of its own in each cell of `spectator_bins`.

One cut for all can get by on selecting energy. This asks what is told apart at a given energy.
"""

import math

import numpy as np

from recolab.metrics.bootstrap import Scorer
from recolab.metrics.metric import Metric
from recolab.metrics.of_classes import REFERENCE_EFFICIENCY
from recolab.metrics.predictions import Predictions
from recolab.metrics.roc import Ranking, Roc


def cells_of(judged: Predictions) -> list[np.ndarray]:
    """Each one's rows. Those below the edges, and those above them or missing, have their own."""
    places = [
        np.digitize(values.to_numpy(), edges)
        for name, edges in judged.dataset.spectator_bins.items()
        if edges and (values := judged.spectator(name)) is not None
    ]
    cell = np.unique(np.array(places or [judged.target * 0]), axis=1, return_inverse=True)[1]
    order = np.argsort(cell, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(cell[order])) + 1)


class _Cells:
    def __init__(self, judged: Predictions) -> None:
        self._is_signal, self._weight = judged.target == 1, judged.weight
        self._cells = [(r, Ranking(self._is_signal[r], judged.values[r])) for r in cells_of(judged)]

    def curves(self, draws: np.ndarray) -> list[tuple[float, Roc]]:
        """For the cells that have both classes, each one's share of their background."""
        weight, found = self._weight * draws, []
        for rows, ranking in self._cells:
            background, signal = np.bincount(self._is_signal[rows], weight[rows], 2)
            if min(background, signal) > 0:
                found.append((background, ranking.roc(weight[rows])))
        total = sum(background for background, _ in found)
        return [(background / total, curve) for background, curve in found]

    def kept(self, draws: np.ndarray) -> float:
        each = [share * c.background_at(REFERENCE_EFFICIENCY) for share, c in self.curves(draws)]
        return sum(each) if each else math.nan


def _measure(judged: Predictions) -> tuple[float, float]:
    cells, once = _Cells(judged), np.ones(len(judged.frame))
    errors = (
        share * c.background_error_at(REFERENCE_EFFICIENCY) for share, c in cells.curves(once)
    )
    return cells.kept(once), math.hypot(*errors)


def _quick(judged: Predictions) -> Scorer:
    return _Cells(judged).kept


IN_CELLS = Metric("background_at_85_in_cells", "lower", _measure, is_headline=True, quick=_quick)
