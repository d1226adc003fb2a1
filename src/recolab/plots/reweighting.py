"""Simulation beside data, before and after reweighting."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

from recolab.data.table import Table
from recolab.plots.canvas import canvas, grid, plain
from recolab.plots.histograms import bin_edges, density


def distributions(before: Table, after: Table, names: list[str]) -> Figure:
    figure, panels = grid(len(names))
    simulated, measured = (np.flatnonzero(before.target == index) for index in (0, 1))
    for axes, name in zip(panels, names, strict=True):
        values, data = (before.values(name, rows) for rows in (simulated, measured))
        edges = bin_edges(np.r_[values, data])
        shares, _ = density(values, before.weight[simulated], edges)
        axes.stairs(shares, edges, fill=True, color="lightgrey", label="simulation")
        shares, _ = density(values, after.weight[simulated], edges)
        axes.stairs(shares, edges, color="C3", label="reweighted")
        points = density(data, before.weight[measured], edges)
        axes.errorbar((edges[1:] + edges[:-1]) / 2, *points, fmt="k.", ms=3, lw=0.7, label="data")
        axes.set_title(plain(name), size=9, y=1)
    panels[0].legend(fontsize=8)
    return figure


def factors(values: np.ndarray) -> Figure:
    figure, axes = canvas()
    edges = np.geomspace(0.9 * values.min(), 1.1 * values.max(), 60)
    axes.stairs(np.histogram(values, edges)[0], edges, fill=True)
    axes.set(xlabel="reweight", ylabel="rows of the simulation", xscale="log", yscale="log")
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5), numticks=5))
    axes.xaxis.set_major_formatter("{x:g}")
    axes.tick_params("x", which="minor", labelbottom=False)
    return figure
