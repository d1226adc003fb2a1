"""What a model leans on: a ranking of its inputs, and their SHAP values."""

import numpy as np
import polars as pl
from matplotlib import colormaps
from matplotlib.figure import Figure

from recolab.plots.canvas import canvas, plain

MAX_INPUTS = 20


def ranking(ranked: pl.DataFrame) -> Figure:
    figure, axes = canvas()
    shown, change = ranked.head(MAX_INPUTS).reverse(), ranked.columns[1]
    axes.barh(range(len(shown)), shown[change], tick_label=list(map(plain, shown["input"])))
    metric, _, verb = change.rpartition("_")
    axes.set_xlabel(
        f"{metric if '_' in metric else metric.upper()} {verb} when the input is shuffled"
    )
    return figure


def shap_summary(shares: np.ndarray, inputs: np.ndarray, names: list[str], unit: str) -> Figure:
    """A swarm for each input, with a point for each row, coloured by the rank of its value."""
    figure, axes = canvas()
    shown = np.argsort(-np.abs(shares).mean(axis=0), kind="stable")[:MAX_INPUTS][::-1]
    ranks = pl.from_numpy(inputs[:, shown], orient="row").fill_nan(None)
    colours = ranks.select((pl.all().rank() - 0.5) / pl.all().count()).to_numpy()
    edges = np.linspace(shares[:, shown].min(), shares[:, shown].max(), 80)
    heights = np.arange(len(shown)) + np.column_stack([_swarm(x, edges) for x in shares.T[shown]])
    style = {"s": 7, "linewidths": 0, "vmin": 0, "vmax": 1, "plotnonfinite": True}
    palette = colormaps["coolwarm"].with_extremes(bad="black")
    points = axes.scatter(shares[:, shown], heights, c=colours, cmap=palette, **style)
    axes.axvline(0, color="grey", linewidth=0.5, zorder=0)
    axes.set_yticks(range(len(shown)), [plain(names[position]) for position in shown])
    axes.set_xlabel(f"SHAP value: the input's effect on {plain(unit)}")
    bar = figure.colorbar(points, label="the input's value (black: missing)", aspect=40)
    bar.set_ticks([0, 1], labels=["low", "high"])
    return figure


def _swarm(values: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """Offsets that spread the points further where more of them lie."""
    bins = np.digitize(values, edges)
    counts = np.bincount(bins)
    return np.random.default_rng(0).uniform(-0.4, 0.4, len(values)) * counts[bins] / counts.max()
