"""Plots of a regression's residuals, resolution and bias."""

import math

import numpy as np
import polars as pl
from matplotlib.figure import Figure

from recolab.data.targets import is_wide
from recolab.metrics.predictions import Predictions
from recolab.metrics.resolution import residuals
from recolab.metrics.roc import weighted_share
from recolab.metrics.scores import ONE_SIGMA
from recolab.plots.canvas import canvas, grid, mark_bins, plain

MAX_PANELS = 15


def target_label(judged: Predictions) -> str:
    unit = judged.dataset.unit
    return plain(
        f"{judged.dataset.first_target} [{unit}]" if unit else str(judged.dataset.first_target)
    )


def residual_unit(judged: Predictions) -> str:
    unit = "%" if judged.curve.relative else plain(judged.dataset.unit)
    return f" [{unit}]" if unit else ""


def resolution(judged: Predictions) -> Figure:
    figure, (top, bottom) = canvas(ratio=True)
    points, terms = judged.curve.points, judged.terms
    for at_edge, face, label in (False, "C0", None), (True, "none", "edge of the training range"):
        shown = points.filter(at_edge=at_edge)
        for axes, name in (top, "resolution"), (bottom, "bias"):
            x, y, error = shown.select("target", name, f"{name}_error").to_numpy().T
            axes.errorbar(x, y, error, fmt="o", color="C0", mfc=face, label=label)
    if terms and terms.valid:
        energy = np.linspace(min(points["target"]), max(points["target"]), 200)
        label = (
            f"a = {terms.a:.2f}, b = {terms.b:.2f}, c = {terms.c:.2f}\n"
            f"ã = {terms.a_tilde:.3f} ± {terms.a_tilde_error:.3f} %, "
            f"χ²/ndf = {terms.chi2:.0f}/{terms.ndf}"
        )
        top.plot(energy, terms(energy), color="C1", label=label)
    top.legend()
    top.set_ylabel(f"resolution{residual_unit(judged)}")
    bottom.axhline(0, color="grey", linewidth=0.8)
    bottom.set(xlabel=target_label(judged), ylabel=f"bias{residual_unit(judged)}")
    bottom.set_xscale("log" if is_wide(judged.target) else "linear")
    return figure


def resolution_in_bins(judged: Predictions, bins: pl.DataFrame, column: str) -> Figure:
    figure, panels = canvas(ratio=True)
    for axes, name in zip(panels, ("resolution", "bias"), strict=True):
        axes.errorbar(range(len(bins)), bins[name], bins[f"{name}_error"], 0.5, "o")
        axes.set_ylabel(f"{name}{residual_unit(judged)}")
    panels[1].axhline(0, color="grey", linewidth=0.8)
    mark_bins(panels[1], bins, column)
    return figure


def gaussian_fits(judged: Predictions) -> Figure:
    curve = judged.curve
    shown = range(0, len(curve.rows), math.ceil(len(curve.rows) / MAX_PANELS))
    figure, panels = grid(len(shown))
    for axes, index in zip(panels, shown, strict=True):
        rows, point = curve.rows[index], curve.points.row(index, named=True)
        mean, sigma = point["bias"], point["resolution"]
        values = residuals(judged.target[rows], judged.values[rows], curve.relative)
        edges = np.linspace(-5, 5, int(np.clip(2 * len(rows) ** 0.4, 15, 80))) * sigma + mean
        counts, _ = np.histogram(values, edges, weights=judged.weight[rows])
        axes.stairs(counts, edges, fill=True, alpha=0.5)
        z = np.linspace(-3, 3, 60)
        inside = judged.weight[rows][np.abs(values - mean) < 3 * sigma].sum()
        height = inside * (edges[1] - edges[0]) / sigma / math.sqrt(2 * math.pi)
        axes.plot(mean + sigma * z, height * np.exp(-(z**2) / 2), color="C1")
        axes.set_title(f"{point['target']:.4g}: μ = {mean:.2g}, σ = {sigma:.3g}", size=9, y=1)
    figure.supxlabel(f"residual{residual_unit(judged)} at each {target_label(judged)}")
    return figure


def prediction_against_target(judged: Predictions) -> Figure:
    figure, axes = canvas()
    values, is_log = np.r_[judged.target, judged.values], is_wide(judged.target)
    low, high = np.quantile(values[values > 0] if is_log else values, [0.001, 0.999])
    edges = (np.geomspace if is_log else np.linspace)(low, high if high > low else low + 1, 101)
    counts, *_ = np.histogram2d(judged.values, judged.target, [edges, edges])
    image = axes.pcolormesh(edges, edges, np.log10(np.where(counts > 0, counts, np.nan)))
    figure.colorbar(image, label="log₁₀ rows")
    axes.plot(edges, edges, color="grey", linewidth=0.6)
    if is_log:
        axes.set(xscale="log", yscale="log")
    axes.set(xlabel=target_label(judged), ylabel="prediction")
    return figure


def pulls(judged: Predictions) -> Figure:
    """Right errors give a unit Gaussian, and cover 68% of the rows whatever their size."""
    figure, (left, right) = canvas(1, 2)
    edges, weight = np.linspace(-5, 5, 41), judged.weight / judged.weight.sum()
    left.stairs(
        np.histogram(judged.pulls, edges, weights=4 * weight)[0], edges, fill=True, alpha=0.5
    )
    z = np.linspace(-4, 4, 100)
    left.plot(z, np.exp(-(z**2) / 2) / math.sqrt(2 * math.pi), color="C1", label="unit Gaussian")
    left.set(xlabel=f"pull of {target_label(judged).split(' [')[0]}", ylabel="density")
    left.legend(loc="upper left", fontsize=8)
    errors = judged.frame["prediction_error"].to_numpy()
    fifths = np.array_split(np.argsort(errors), min(5, len(errors)))
    shares = [
        weighted_share(np.abs(judged.pulls[rows]) < 1, judged.weight[rows]) for rows in fifths
    ]
    right.errorbar([np.median(errors[rows]) for rows in fifths], *np.transpose(shares), fmt="o")
    right.axhline(ONE_SIGMA, color="C1")
    right.set(xlabel="predicted error, by fifths", ylabel="share within one error", ylim=(0.4, 1))
    return figure
