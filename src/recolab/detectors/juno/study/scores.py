"""A model's resolution beside the photon-count floor, and shell by shell."""

from itertools import pairwise

import numpy as np
import polars as pl

from recolab.detectors.juno.study.floor import floor_energy
from recolab.metrics.resolution import Curve, fit_resolution, resolution_curve
from recolab.plots.canvas import canvas
from recolab.runtime.report import Report
from recolab.tasks.calibration import target_range

SHELLS = 10
ROWS_PER_SHELL = 1_400


def curve_of(train: pl.DataFrame, test: pl.DataFrame) -> Curve:
    test = test.filter(pl.col("prediction").is_finite())
    group = test["ekin"].to_numpy() if "ekin" in test.columns else None
    limits = target_range(train["edep"].to_numpy())
    target, prediction = test.select("edep", "prediction").cast(pl.Float64).to_numpy().T
    return resolution_curve(target, prediction, group=group, limits=limits)


def floor_report(train: pl.DataFrame, test: pl.DataFrame) -> Report:
    if len(test) < ROWS_PER_SHELL or (floor := floor_energy(train, test)) is None:
        return Report()
    curves = {
        "model": curve_of(train, test),
        "floor: true p.e. count and vertex": curve_of(train, test.with_columns(prediction=floor)),
    }
    figure, axes = canvas()
    for label, curve in curves.items():
        energy, resolution, error = curve.inner.to_numpy().T[:3]
        fit = fit_resolution(curve)
        if not fit.valid:
            return Report()
        label = f"{label}, ã = {fit.a_tilde:.3f} ± {fit.a_tilde_error:.3f}%"
        colour = axes.errorbar(energy, resolution, error, fmt="o", ms=4, label=label)[0].get_color()
        grid = np.linspace(energy.min(), energy.max(), 200)
        axes.plot(grid, fit(grid), color=colour, lw=1)
    axes.set(xlabel="deposited energy [MeV]", ylabel="resolution [%]")
    axes.legend()
    return Report(
        metrics={"floor_a_tilde": fit.a_tilde, "floor_a_tilde_error": fit.a_tilde_error},
        tables={"floor": curve.points},
        figures={"floor": figure},
    )


def shell_table(train: pl.DataFrame, test: pl.DataFrame, radius: float) -> pl.DataFrame:
    """ã in shells of equal volume: ten, or as many as the test set can fill."""
    count = min(SHELLS, len(test) // ROWS_PER_SHELL)
    rows = []
    for inner, outer in pairwise(radius * np.linspace(0, 1, count + 1) ** (1 / 3)):
        shell = test.filter(pl.col("edep_r").is_between(inner, outer, closed="left"))
        if len(shell) and (fit := fit_resolution(curve_of(train, shell))).valid:
            rows.append((inner, outer, len(shell), fit.a_tilde, fit.a_tilde_error))
    names = ["inner_m", "outer_m", "events", "a_tilde", "a_tilde_error"]
    return pl.DataFrame(rows, schema=names, orient="row")


def shell_report(train: pl.DataFrame, test: pl.DataFrame, radius: float) -> Report:
    if "edep_r" not in test.columns or len(table := shell_table(train, test, radius)) < 2:
        return Report()
    inner, outer, _, a_tilde, error = table.to_numpy().T
    figure, axes = canvas()
    axes.errorbar((inner**3 + outer**3) / 2, a_tilde, error, (outer**3 - inner**3) / 2, fmt="o")
    edges = np.union1d(inner, outer)
    axes.set_xticks(edges**3, [f"{edge:.1f}" for edge in edges])
    axes.set(xlabel="R [m], on a scale of volume", ylabel="ã [%]")
    return Report(tables={"a_tilde_by_shell": table}, figures={"a_tilde_by_shell": figure})
