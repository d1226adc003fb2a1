"""The reconstruction's constants, the kinematic fit's pulls, and the generator against the sample.

python benchmarks/gluex_checks.py [events.parquet]

The constants come from that file, which needs truth, or else from the ω events in the package.
"""

import sys

import numpy as np
import polars as pl
from scipy import optimize, stats

from recolab.detectors.gluex import GlueX
from recolab.detectors.gluex.detector import SAMPLE
from recolab.detectors.gluex.kinematic_fit import confidence_level, fit
from recolab.detectors.gluex.resolutions import at_energy
from recolab.detectors.gluex.simulation.toy import smeared_events
from recolab.detectors.gluex.variables import EIGHT

ENERGY_EDGES = [0.15, 0.2, 0.3, 0.4, 0.55, 0.7, 1, 1.4, 2, 2.7, 3.5, 4.5]


def half_width(values):
    return (values.quantile(0.8413) - values.quantile(0.1587)) / 2


def calibrate(events):
    """From medians and 68% intervals in bins of true energy, without fragments."""
    showers = GlueX(energy_correction={"plateau": 1, "deficit": 0}).extract(events)
    true = (pl.col("true_px") ** 2 + pl.col("true_py") ** 2 + pl.col("true_pz") ** 2).sqrt()
    ratio = pl.col("energy") / true
    miss = pl.col("x") - pl.col("true_px") / pl.col("true_pz") * (pl.col("z") - pl.col("vertex_z"))
    photons = showers.filter(~pl.col("is_fragment"), truth_type=0)
    bins = photons.group_by(pl.lit(pl.Series(ENERGY_EDGES)).search_sorted(true).alias("bin")).agg(
        pl.median("energy"), pl.len(), a=ratio.median(), b=half_width(ratio), c=half_width(miss)
    )
    energy, count, response, spread, position = bins.drop("bin").to_numpy().T

    def correction(raw, plateau, deficit, decay):
        return plateau - deficit * np.exp(-decay * raw)

    constants, _ = optimize.curve_fit(
        correction, energy, response, (1, 0.1, 1), spread / count**0.5
    )
    print("energy_correction (plateau, deficit, decay):", constants.round(3))
    for name, widths in ("forward_energy", spread / response), ("forward_position", position):
        terms, _ = optimize.curve_fit(lambda e, *t: at_energy(t, e), energy, widths, (0.1, 0.1))
        print(f"resolutions.{name}:", terms.round(3))


def check_pulls(count=20_000):
    _, measured = smeared_events(count, seed=1)
    fits = fit(measured, np.arange(6 * count).reshape(-1, 6))
    pulls = np.delete(fits.pulls[np.isfinite(fits.chi2)].reshape(-1, 18), [1, 2], axis=1)
    means, widths, levels = pulls.mean(axis=0), pulls.std(axis=0), confidence_level(fits.chi2)
    print(f"\n{len(pulls):,} of {count:,} smeared events converge. Over the 16 pulls:")
    print(f"means {means.min():.3f} to {means.max():.3f} (± {count**-0.5:.3f})")
    print(f"widths {widths.min():.3f} to {widths.max():.3f} (± {(2 * count) ** -0.5:.3f})")
    flat = stats.kstest(levels, "uniform").pvalue
    print(f"confidence level: {(levels < 0.05).mean():.2%} below 5%, flat with p = {flat:.2f}")


def compare_generators():
    """One shower of each type per event, since those of one event are not independent."""
    samples = []
    for name in "omega", "omega_second":
        events = pl.read_parquet(SAMPLE / f"{name}.parquet")
        showers = GlueX().extract(events)
        selected = showers.drop_nulls("kinematic_fit_type")["event_id"].implode()
        sample = {
            "hits per event": events["hit_energy"].list.len(),
            "energy per event": events["hit_energy"].list.sum(),
            "passes as ω": events["event_id"].is_in(selected).cast(int),
        }
        for kind in 0, 2:
            chosen = showers.filter(truth_type=kind).unique("event_id", keep="first")
            sample |= {f"Type {kind} {c}": chosen[c].drop_nans() for c in ("energy", *EIGHT)}
        samples.append(sample)
    print("\n| | omega | omega_second | Kolmogorov-Smirnov p |\n|---|---|---|---|")
    for name in samples[0]:
        first, second = (sample[name] for sample in samples)
        agreement = stats.ks_2samp(first, second, method="asymp").pvalue
        print(f"| {name} | {first.mean():.4g} | {second.mean():.4g} | {agreement:.3f} |")


if __name__ == "__main__":
    calibrate(pl.read_parquet(sys.argv[1] if sys.argv[1:] else SAMPLE / "omega.parquet"))
    check_pulls()
    compare_generators()
