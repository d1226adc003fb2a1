"""Performance in the bins of a spectator, for every task."""

import math
from itertools import pairwise

import numpy as np
import polars as pl

from recolab.base.report import Report
from recolab.evaluation.gaussian import fit_gaussian
from recolab.evaluation.predictions import Predictions
from recolab.evaluation.resolution import residuals
from recolab.evaluation.roc import weighted_share

Figures = dict[str, tuple[float, float]]


def against(judged: Predictions, column: str, values: np.ndarray, edges: list[float]) -> Report:
    if len(judged.classes) == 2 and judged.card.working_point is None:
        return Report()
    from recolab.evaluation import classification_plots, regression_plots

    table = in_bins(judged, values, edges)
    if judged.classes:
        name, figure = "efficiency", classification_plots.efficiency_in_bins(table, column)
    else:
        name, figure = "resolution", regression_plots.resolution_in_bins(judged, table, column)
    return Report(tables={f"{name}_by_{column}": table}, figures={f"{name}_by_{column}": figure})


def in_bins(judged: Predictions, values: np.ndarray, edges: list[float]) -> pl.DataFrame:
    """No edges: quantiles."""
    if not edges:
        edges = np.unique(np.quantile(values[np.isfinite(values)], np.linspace(0, 1, 7))).tolist()
        edges.append(np.nextafter(edges.pop() if len(edges) > 1 else edges[0], np.inf))
    measure, rows = _efficiencies if judged.classes else _resolution, []
    for low, high in pairwise(edges):
        row = {"low": low, "high": high}
        for name, (value, error) in measure(judged, (values >= low) & (values < high)).items():
            row |= {name: value, f"{name}_error": error}
        rows.append(row)
    return pl.DataFrame(rows)


def _efficiencies(judged: Predictions, inside: np.ndarray) -> Figures:
    """At the working point or, with more than two classes, for the likeliest class."""
    if len(judged.classes) == 2:
        chosen, names = (
            judged.values >= judged.card.working_point,
            {1: "efficiency", 0: "rejection"},
        )
    else:
        chosen = np.argmax(list(judged.scores.values()), axis=0)
        names = {index: f"efficiency of {name}" for index, name in enumerate(judged.classes)}
    rows = {name: inside & (judged.target == index) for index, name in names.items()}
    is_right = chosen == judged.target
    return {name: weighted_share(is_right[own], judged.weight[own]) for name, own in rows.items()}


def _resolution(judged: Predictions, inside: np.ndarray) -> Figures:
    relative = judged.curve.relative
    rows = inside & (judged.target > (0 if relative else -math.inf))
    fit = fit_gaussian(
        residuals(judged.target[rows], judged.values[rows], relative), judged.weight[rows]
    )
    return {"resolution": (fit.sigma, fit.sigma_error), "bias": (fit.mean, fit.mean_error)}
