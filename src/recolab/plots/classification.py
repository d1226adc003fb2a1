"""A classifier's plots, as TMVA's users know them."""

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from recolab.metrics import diagnostics
from recolab.metrics.predictions import Predictions
from recolab.metrics.question import Question
from recolab.metrics.sculpting import background_in
from recolab.plots.canvas import canvas, grid, mark_bins, plain
from recolab.plots.histograms import bin_edges, density

MAX_CLASSES = 4


def roc_curves(judged: Predictions) -> Figure:
    figure, axes = canvas()
    for name, curve in judged.rocs.items():
        shown = slice(None, None, 1 + len(curve.cut) // 2000)
        label = f"class {plain(name)}: AUC = {curve.auc:.4f} ± {curve.auc_error:.4f}"
        axes.plot(curve.signal[shown], 1 - curve.background[shown], label=label)
    axes.set(xlabel="signal efficiency", ylabel="background rejection", xlim=(0, 1), ylim=(0, 1.02))
    axes.legend(loc="lower left")
    return figure


def input_distributions(inputs: np.ndarray, names: list[str], judged: Predictions) -> Figure:
    figure, panels = grid(len(names))
    for axes, name, column in zip(panels, names, inputs.T.astype(float), strict=True):
        edges = bin_edges(column)
        for index, label in enumerate(judged.classes):
            rows = judged.target == index
            counts, _ = density(column[rows], judged.weight[rows], edges)
            axes.stairs(counts, edges, label=f"class {plain(label)}")
        axes.set_title(plain(name), size=9, y=1)
    panels[0].legend(fontsize=8)
    return figure


def correlation_matrices(inputs: np.ndarray, names: list[str], judged: Predictions) -> Figure:
    classes = judged.classes[:MAX_CLASSES]
    figure, panels = canvas(1, len(classes))
    figure.set_size_inches(1.5 + 4.5 * len(classes), 5.5)
    for index, (axes, label) in enumerate(zip(panels, classes, strict=True)):
        rows = judged.target == index
        matrix = diagnostics.correlations(inputs[rows], judged.weight[rows])
        image = axes.imshow(matrix, vmin=-1, vmax=1, cmap="RdBu_r")
        axes.set_xticks(range(len(names)), map(plain, names), rotation=90, size=8)
        axes.set_yticks(
            *((range(len(names)), map(plain, names)) if index == 0 else ([], [])), size=8
        )
        axes.set_title(f"class {plain(label)}")
    figure.colorbar(image, label="linear correlation", shrink=0.7)
    return figure


def overtraining(
    training: Predictions, test: Predictions, probabilities: dict[str, float]
) -> Figure:
    figure, axes = canvas()
    edges = diagnostics.score_steps(test, 41)
    for index, name in enumerate(test.classes):
        shares, _ = density(*training.own_scores(index), edges)
        axes.stairs(shares, edges, fill=True, alpha=0.35, color=f"C{index}")
        label = f"class {plain(name)}: KS probability {probabilities[name]:.2g}"
        points = density(*test.own_scores(index), edges)
        axes.errorbar(
            (edges[1:] + edges[:-1]) / 2, *points, fmt=".", color=f"C{index}", label=label
        )
    axes.set(xlabel="score (filled: training, points: held out)", ylabel="share of the class")
    _score_axis(axes, edges)
    axes.set_ylim(0, 1.2 * axes.get_ylim()[1])
    axes.legend(loc="upper center")
    return figure


def _score_axis(axes: Axes, steps: np.ndarray) -> None:
    if steps[0] > 0 and steps[-1] < 1:
        axes.set_xscale("logit")
        axes.locator_params("x", nbins=5)
    axes.set_xlim(steps[0], steps[-1])


def cut_scan(scan: pl.DataFrame, question: Question) -> Figure:
    figure, (top, bottom) = canvas(ratio=True)
    for name in ("signal", "background"):
        top.plot(scan["cut"], scan[name], label=name)
    if (working_point := question.working_point) is not None:
        top.axvline(
            working_point, color="grey", linestyle=":", label=f"working point {working_point:.3g}"
        )
    top.set_ylabel("efficiency")
    top.legend()
    bottom.plot(scan["cut"], scan["significance"], color="C2", label="S / √(S + B)")
    bottom.plot(scan["cut"], scan["asimov"], color="C3", label="Asimov")
    if (best := question.best_cut) is not None:
        bottom.axvline(best, color="C3", linestyle=":", label=f"best cut {best:.3g}")
    bottom.set(xlabel="cut on the score", ylabel="significance")
    bottom.legend(fontsize=8)
    _score_axis(bottom, scan["cut"].to_numpy())
    return figure


def efficiency_in_bins(bins: pl.DataFrame, column: str) -> Figure:
    figure, axes = canvas()
    labels = {"efficiency": "signal efficiency", "rejection": "background rejection"}
    for name in bins.columns[2::2]:
        label = labels.get(name, plain(name))
        axes.errorbar(range(len(bins)), bins[name], bins[f"{name}_error"], 0.5, "o", label=label)
    mark_bins(axes, bins, column)
    rule = "at the working point" if "rejection" in bins else "as the likeliest class"
    axes.set(ylabel=rule, ylim=(0, 1.05))
    axes.legend(loc="lower right")
    return figure


def sculpting(judged: Predictions, column: str) -> Figure | None:
    """The background's shape after the working point's cut, and after one ten times as tight."""
    values, score, weight = background_in(judged, column)
    passes = score >= judged.question.working_point
    if not passes.any() or not np.ptp(values):
        return None
    limits = judged.dataset.spectator_bins[column] or np.quantile(values, [0.005, 0.995])
    edges = np.histogram_bin_edges(values, 25, (limits[0], limits[-1]))
    figure, (top, bottom) = canvas(ratio=True)
    before, _ = density(values, weight, edges)
    top.stairs(before, edges, fill=True, color="lightgrey", label="no cut")
    centres, divisor = (edges[1:] + edges[:-1]) / 2, np.where(before > 0, before, np.nan)
    for kept in passes, score >= np.quantile(score[passes], 0.9):
        if weight[kept].sum() > 0:
            share, error = density(values[kept], weight[kept], edges)
            label = f"score ≥ {score[kept].min():.3g}: {weight[kept].sum() / weight.sum():.1%} kept"
            top.errorbar(centres, share, error, fmt=".", label=label)
            bottom.errorbar(centres, share / divisor, error / divisor, fmt=".")
    top.set_ylabel("share of the background")
    top.legend()
    bottom.axhline(1, color="grey", linewidth=0.5)
    low, high = bottom.get_ylim()
    bottom.set(xlabel=plain(column), ylabel="after / before", ylim=(max(low, 0), min(high, 10)))
    return figure


def confusion_matrix(shares: np.ndarray, classes: list[str]) -> Figure:
    figure, axes = canvas()
    figure.colorbar(
        axes.imshow(shares, vmin=0, vmax=1, cmap="Blues"), label="share of the true class"
    )
    for (row, column), share in np.ndenumerate(shares if len(classes) <= 12 else []):
        axes.text(column, row, f"{share:.2f}", ha="center", color="w" if share > 0.6 else "k")
    axes.set_xticks(range(len(classes)), map(plain, classes), rotation=90)
    axes.set_yticks(range(len(classes)), map(plain, classes))
    axes.set(xlabel="likeliest class", ylabel="true class")
    return figure
