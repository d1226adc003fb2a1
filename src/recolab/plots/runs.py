"""Learning curves, and several runs' curves over one another."""

from typing import Any

import numpy as np
import polars as pl
from matplotlib.figure import Figure

from recolab.plots.canvas import canvas, plain
from recolab.runtime.report import Series


def learning_curves(series: dict[str, Series]) -> Figure:
    figure, axes = canvas()
    for name, points in series.items():
        axes.plot(*zip(*points, strict=True), label=name)
    losses = np.array([loss for points in series.values() for _, loss in points])
    losses = losses[np.isfinite(losses)]
    if losses.min() > 0 and losses.max() > 10 * losses.min():
        axes.set_yscale("log")
    axes.set(xlabel="tree or epoch", ylabel="loss")
    axes.legend()
    return figure


def variations(values: pl.DataFrame, nominal: dict[str, float]) -> Figure:
    """A panel for each metric, and a line in it for each variation."""
    names, *metrics = values.get_columns()
    figure, panels = canvas(1, len(metrics))
    figure.set_size_inches(1.5 + 2.6 * len(metrics), 1.5 + 0.35 * len(names))
    for number, (axes, metric) in enumerate(zip(np.atleast_1d(panels), metrics, strict=True)):
        centre, error = nominal[metric.name], np.nan_to_num(nominal.get(f"{metric.name}_error", 0))
        axes.axvspan(centre - error, centre + error, color="lightgrey")
        axes.axvline(centre, color="grey")
        axes.plot(metric.cast(pl.Float64), range(len(names)), "o")
        axes.set_yticks(range(len(names)), [""] * len(names) if number else map(plain, names))
        axes.set(xlabel=plain(metric.name), ylim=(len(names) - 0.5, -0.5))
        axes.locator_params("x", nbins=4)
    figure.suptitle("The test set under each variation. Grey: unchanged, with its error", size=10)
    return figure


def overlay(curves: dict[str, np.ndarray], split: str, style: str, **labels: Any) -> Figure:
    """Each curve is its x, y and error. Beneath is each one's ratio to the first."""
    figure, (top, bottom) = canvas(ratio=True)
    reference_x, reference_y, _ = next(iter(curves.values()))
    for name, (x, y, error) in curves.items():
        (line,) = top.plot(x, y, style, label=plain(name))
        top.fill_between(x, y - error, y + error, color=line.get_color(), alpha=0.2, linewidth=0)
        if len(reference_x):
            bottom.plot(x, y / np.interp(x, reference_x, reference_y), color=line.get_color())
    bottom.set(xlabel=labels.pop("xlabel"), ylabel="ratio to the first")
    top.set(**labels)
    if bottom.get_ylim()[1] > 10:
        bottom.set_yscale("log")
    top.legend(title=f"{split} data", fontsize=8)
    return figure
