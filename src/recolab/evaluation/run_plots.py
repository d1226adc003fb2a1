"""Learning curves, and several runs' curves over one another."""

import numpy as np
from matplotlib.figure import Figure

from recolab.base.report import Series
from recolab.data.targets import is_wide
from recolab.evaluation.canvas import canvas, plain
from recolab.evaluation.predictions import Predictions
from recolab.evaluation.regression_plots import residual_unit, target_label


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


def overlay(runs: dict[str, Predictions], split: str) -> Figure:
    """ROC or resolution curves, with each one's ratio to the first beneath."""
    figure, (top, bottom) = canvas(ratio=True)
    first = next(iter(runs.values()))
    reference_x, reference_y, _ = _curve(first)
    for name, judged in runs.items():
        x, y, error = _curve(judged)
        (line,) = top.plot(x, y, "-" if first.classes else ".-", label=plain(name))
        top.fill_between(x, y - error, y + error, color=line.get_color(), alpha=0.2, linewidth=0)
        if len(reference_x):
            bottom.plot(x, y / np.interp(x, reference_x, reference_y), color=line.get_color())
    if first.classes:
        top.set(ylabel="background kept", yscale="log")
        bottom.set(xlabel="signal efficiency")
        if bottom.get_ylim()[1] > 10:
            bottom.set_yscale("log")
    else:
        top.set_ylabel(f"resolution{residual_unit(first)}")
        bottom.set(xlabel=target_label(first), xscale="log" if is_wide(first.target) else "linear")
    top.legend(title=f"{split} data", fontsize=8)
    bottom.set_ylabel("ratio to the first")
    return figure


def _curve(judged: Predictions) -> np.ndarray:
    if not judged.classes:
        return judged.curve.inner.select("target", "resolution", "resolution_error").to_numpy().T
    efficiency = np.linspace(0.3, 0.995, 70)
    per_class = [
        [(curve.background_at(e), curve.background_error_at(e)) for e in efficiency]
        for curve in judged.rocs.values()
    ]
    background, error = np.mean(per_class, axis=0).T
    return np.array([efficiency, np.where(background > 0, background, np.nan), error])
