"""Learning curves, and several runs' curves over one another."""

from typing import Any

import numpy as np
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
