"""One event on the calorimeter's face: blocks, tracks, and each shower's quality and axes."""

from typing import Any

import numpy as np
import polars as pl
from matplotlib.colors import LogNorm

from recolab.detectors.gluex.events import read_hits, read_tracks
from recolab.detectors.gluex.geometry import GRID, PITCH, block_centre, is_block
from recolab.plots.canvas import canvas
from recolab.runtime.report import Report

ARROW = 9.0
MARGIN = 16.0
ROOM = 22.0


def shower_display(events: pl.DataFrame, showers: pl.DataFrame) -> Report:
    """The one among these events that shows most."""
    chosen = _clearest_event(showers.join(events, on="event_id", how="semi"))
    if chosen is None:
        return Report()
    event, showers = events.filter(event_id=chosen).head(1), showers.filter(event_id=chosen)
    hits, tracks = read_hits(event), read_tracks(event)

    figure, axes = canvas()
    edges = block_centre(np.arange(GRID + 1)) - PITCH / 2
    blocks = np.where(is_block(*np.indices((GRID, GRID))), 1.0, np.nan)
    axes.pcolormesh(edges, edges, blocks, cmap="Greys", vmin=0, vmax=8)
    energy = np.full((GRID, GRID), np.nan)
    energy[hits.row, hits.column] = hits.energy
    lit = axes.pcolormesh(edges, edges, energy, cmap="YlOrRd", norm=LogNorm(0.005, 3))
    figure.colorbar(lit, label="block energy [GeV]")
    axes.plot(tracks.x, tracks.y, "o", ms=11, mfc="none", mew=1.5, c="C0", label="track")
    for shower in showers.filter(is_matched=False).iter_rows(named=True):
        _draw_shower(axes, shower)
    axes.legend(loc="best")
    half = max(np.ptp(hits.x), np.ptp(hits.y)) / 2 + MARGIN
    for limit, values in (axes.set_xlim, hits.x), (axes.set_ylim, hits.y):
        middle = (values.min() + values.max()) / 2
        limit(middle - half, middle + half)
    title = f"Event {chosen}: quality of the unmatched showers"
    axes.set(xlabel="x [cm]", ylabel="y [cm]", aspect="equal", title=title)
    return Report(figures={"showers": figure})


def _clearest_event(showers: pl.DataFrame) -> Any:
    """Best has tracks, likely photons and likely split-offs, and room for each one's arrows."""
    matched, good = pl.col("is_matched"), pl.col("quality") > 0.5
    variety = pl.min_horizontal(matched.sum(), good.sum(), (~matched & ~good).sum(), 2)
    drawn = showers.filter(~matched).select("event_id", "x", "y")
    squared = (pl.col("x") - pl.col("x_right")) ** 2 + (pl.col("y") - pl.col("y_right")) ** 2
    crowded = drawn.join(drawn, on="event_id").filter(squared > 0, squared < ROOM**2)
    ranked = (
        showers.join(crowded, on="event_id", how="anti")
        .group_by("event_id")
        .agg(variety=variety, showers=pl.len())
        .sort("variety", "showers", "event_id", descending=[True, False, False])
    )
    return ranked["event_id"].first()


def _draw_shower(axes: Any, shower: dict[str, Any]) -> None:
    centre, u = np.array([shower["x"], shower["y"]]), np.array([shower["u_x"], shower["u_y"]])
    v = np.array([u[1], -u[0]])
    centred = {"ha": "center", "va": "center", "fontsize": "small"}
    for name, direction in ("u", u), ("v", v):
        axes.arrow(*centre, *(ARROW * direction), head_width=1.5, length_includes_head=True, fc="k")
        axes.text(*(centre + 1.3 * ARROW * direction), name, style="italic", **centred)
    axes.text(*(centre - 1.2 * ARROW * v), f"{shower['quality']:.2f}", weight="bold", **centred)
