"""How the features follow the true energy and radius: the paper's figures 3 to 6."""

from itertools import permutations
from typing import Any

import numpy as np
import polars as pl

from recolab.detectors.juno.features.shape import LEVELS
from recolab.plots.canvas import canvas
from recolab.runtime.report import Report

BINS = 40
ROWS_PER_BIN = 50
SCATTERED_ROWS = 5_000
QUANTITIES = {"pe": "charge in a fired PMT [p.e.]", "ht": "first-hit time [ns]"}
TRUTH = {"edep_r": "R = {:.1f} to {:.1f} m", "edep": "E = {:.1f} to {:.1f} MeV"}
SLICES = ((0.0, 0.2), (0.4, 0.6), (0.9, 1.0))  # quantiles of the varied quantity


def response_report(table: pl.DataFrame) -> Report:
    if not set(TRUTH) <= set(table.columns):
        return Report()
    table = table.filter(pl.col("edep").is_between(1e-9, 1e9), pl.col("edep_r").is_finite())
    report = Report()
    for part in (_charge_by_radius, _centres, _distributions) if len(table) >= ROWS_PER_BIN else ():
        report |= part(table)
    return report


def _charge_by_radius(table: pl.DataFrame) -> Report:
    if "AccumCharge" not in table.columns:
        return Report()
    bins = min(BINS, len(table) // ROWS_PER_BIN)
    per_mev = pl.col("AccumCharge") / pl.col("edep")
    profile = (
        table.sort("edep_r")
        .group_by(bin=pl.int_range(pl.len()) * bins // pl.len(), maintain_order=True)
        .agg(r3_m3=(pl.col("edep_r") ** 3).mean(), pe_per_mev=per_mev.mean(), std=per_mev.std())
        .drop("bin")
    )
    volume, mean, spread = profile.to_numpy().T
    figure, axes = canvas()
    axes.fill_between(volume, mean - spread, mean + spread, alpha=0.25, label="standard deviation")
    axes.plot(volume, mean, "o-", ms=3, label="mean, dark noise included")
    axes.set(xlabel="R³ [m³]", ylabel="charge per deposited energy [p.e./MeV]")
    axes.legend(loc="upper left")
    return Report(tables={"charge_per_mev": profile}, figures={"charge_per_mev": figure})


def _centres(table: pl.DataFrame) -> Report:
    if not {"R_cc", "R_cht"} <= set(table.columns):
        return Report()
    by_charge, by_time, radius = table.head(SCATTERED_ROWS)["R_cc", "R_cht", "edep_r"]
    figure, axes = canvas()
    figure.colorbar(axes.scatter(by_charge, by_time, 4, radius, lw=0), label="true R [m]")
    axes.set(xlabel="R_cc [m]", ylabel="R_cht [m]")
    return Report(figures={"centres": figure})


def _distributions(table: pl.DataFrame) -> Report:
    """Densities between the mean percentiles: by radius at low energy, and by energy inside."""
    if not {f"{name}_{level}p" for name in QUANTITIES for level in LEVELS} <= set(table.columns):
        return Report()
    figure, grid = canvas(2, 2)
    for column, (varied, held) in zip(grid.T, permutations(TRUTH), strict=True):
        rows = _slice(table.fill_nan(None), held, *SLICES[0])
        column[0].set_title(_span(rows[held]), size="medium")
        for quantiles in SLICES:
            part = _slice(rows, varied, *quantiles)
            for axes, name in zip(column, QUANTITIES, strict=True):
                edges = part.select(f"{name}_{level}p" for level in LEVELS).mean().to_numpy()[0]
                _density(axes, edges, _span(part[varied]))
                axes.set(xlabel=QUANTITIES[name], ylabel="density")
        column[0].legend(fontsize="small")
    return Report(figures={"distributions": figure})


def _slice(table: pl.DataFrame, by: str, low: float, high: float) -> pl.DataFrame:
    return table.sort(by)[int(low * len(table)) : int(np.ceil(high * len(table)))]


def _span(ordered: pl.Series) -> str:
    return TRUTH[ordered.name].format(ordered[0], ordered[-1])


def _density(axes: Any, edges: np.ndarray, label: str) -> None:
    if np.isfinite(edges).all() and (np.diff(edges) > 0).all():
        axes.stairs(np.diff(LEVELS) / 100 / np.diff(edges), edges, label=label)
    else:
        axes.plot([], [], label=label)
