"""Fit the mass of the events that pass the cut, and correct the yield for the cut's efficiency.

python fit_peak.py
"""

import json
from pathlib import Path

import numpy as np
import polars as pl
from iminuit import Minuit
from iminuit.cost import ExtendedBinnedNLL
from matplotlib.figure import Figure
from scipy.stats import norm

EDGES = np.linspace(100, 160, 61)


def cumulative(mass: np.ndarray, signal: float, background: float, slope: float) -> np.ndarray:
    falling = np.expm1((100 - mass) / slope) / np.expm1(-60 / slope)
    return signal * norm.cdf(mass, 125, 1.5) + background * falling


cut = json.loads(Path("cut.json").read_text())
mass = pl.read_parquet("scored.parquet").filter(pl.col("prediction") >= cut["cut"])["mass"]
counts, _ = np.histogram(mass, EDGES)
fit = Minuit(ExtendedBinnedNLL(counts, EDGES, cumulative), 0, len(mass), 30).migrad()
passing, error = fit.values["signal"], fit.errors["signal"]
produced = passing / cut["efficiency"]
produced_error = np.hypot(error, produced * cut["efficiency_error"]) / cut["efficiency"]
print(f"The peak has {passing:.0f} ± {error:.0f} events; χ²/ndf = {fit.fval:.0f}/{fit.ndof:.0f}")
print(f"Signal events before the cut: {produced:.0f} ± {produced_error:.0f}")

figure = Figure(layout="constrained")
axes = figure.subplots()
axes.errorbar(EDGES[1:] - 0.5, counts, np.sqrt(counts), fmt="k.", label="made-up data")
axes.stairs(np.diff(cumulative(EDGES, *fit.values)), EDGES, baseline=None, label="fit")
axes.set(xlabel="mass, GeV", ylabel="events in 1 GeV", ylim=(0, None))
axes.legend(frameon=False)
figure.savefig("peak.png", dpi=100)
