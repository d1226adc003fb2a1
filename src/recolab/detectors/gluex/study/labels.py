"""Checks of the ω selection: its mass peak, its labels against truth, and two samples under it."""

import numpy as np
import polars as pl

from recolab.detectors.gluex.omega import LEAST_CONFIDENCE, MASS_WINDOW
from recolab.detectors.gluex.showers import BACKGROUND, SIGNAL
from recolab.detectors.gluex.study.peak import fit_peak
from recolab.metrics.roc import binomial_error
from recolab.plots.canvas import canvas
from recolab.runtime.report import Report

FIT_TYPE = "kinematic_fit_type"
CUTS = np.arange(1, 20) / 20


def label_agreement(showers: pl.DataFrame) -> Report:
    """How many of the showers that the fit gives a type have that type in truth."""
    if not {FIT_TYPE, "truth_type"} <= set(showers.columns):
        return Report()
    both = showers.select(FIT_TYPE, "truth_type").drop_nulls()
    agrees = (pl.col(FIT_TYPE) == pl.col("truth_type")).mean()
    purities = both.group_by(FIT_TYPE).agg(agrees.alias("purity"))
    counts = both.group_by(both.columns).len("showers").sort(both.columns)
    return Report(
        {f"type_{kind}_purity": purity for kind, purity in purities.rows()},
        tables={"label_agreement": counts},
    )


def omega_peak(events: pl.DataFrame) -> Report:
    """From `fit_confidence` and `three_pion_mass`, with one row for each event."""
    confidence = events["fit_confidence"].to_numpy()
    mass = events["three_pion_mass"].to_numpy()[confidence > LEAST_CONFIDENCE]
    figure, (spectrum, levels) = canvas(1, 2)
    spectrum.stairs(*np.histogram(1000 * mass, 150, (600, 900)))
    spectrum.axvspan(*(1000 * edge for edge in MASS_WINDOW), alpha=0.15, label="selected")
    spectrum.set(xlabel="m(π⁺π⁻π⁰) after the fit [MeV]", ylabel="events / 2 MeV")
    spectrum.legend(loc="upper left")
    levels.stairs(*np.histogram(confidence[confidence > 0], 40, (0, 1)))
    levels.axvspan(LEAST_CONFIDENCE, 1, alpha=0.15)
    levels.set(xlabel="confidence level of the best pairing", ylabel="events", xlim=(0, 1))
    peak = fit_peak(mass, *MASS_WINDOW)
    return Report({"omega_mass": peak.mass} if peak else {}, figures={"three_pion_mass": figure})


def two_samples(held_out: pl.DataFrame, other: pl.DataFrame, working_point: float) -> Report:
    """The share of each type that passes a cut on quality, under the same ω selection."""
    if FIT_TYPE not in held_out.columns or FIT_TYPE not in other.columns:
        return Report()
    figure, (top, bottom) = canvas(ratio=True)
    metrics: dict[str, float] = {}
    table = {"cut": CUTS}
    for kind, name, colour in (SIGNAL, "efficiency", "C0"), (BACKGROUND, "background", "C1"):
        samples = [rows.filter(pl.col(FIT_TYPE) == kind)["quality"] for rows in (held_out, other)]
        if not all(map(len, samples)):
            return Report()
        (ours, our_error), (theirs, their_error) = (
            _passing(quality.to_numpy(), np.append(CUTS, working_point)) for quality in samples
        )
        difference, error = theirs - ours, np.hypot(our_error, their_error)
        metrics |= {f"{name}_difference": difference[-1], f"{name}_difference_error": error[-1]}
        table |= {f"{name}_held_out": ours[:-1], f"{name}_comparison": theirs[:-1]}
        table[f"{name}_difference_error"] = error[:-1]
        top.plot(CUTS, ours[:-1], c=colour, label=f"Type {kind}, held-out events")
        label = f"Type {kind}, comparison sample"
        top.errorbar(CUTS, theirs[:-1], their_error[:-1], fmt=".", c=colour, label=label)
        bottom.errorbar(CUTS + 0.003 * kind, difference[:-1], error[:-1], fmt=".", c=colour)
    top.set(ylabel="share that passes", ylim=(0, 1.02))
    top.legend(loc="center")
    bottom.axhline(0, c="grey", lw=0.8)
    bottom.set(xlabel="quality cut", ylabel="difference")
    return Report(metrics, {}, {"two_samples": pl.DataFrame(table)}, {"two_samples": figure})


def _passing(quality: np.ndarray, cuts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    shares = (quality >= cuts[:, None]).mean(axis=1)
    return shares, np.array([binomial_error(share, len(quality)) for share in shares])
