"""Compare the simulator with the official JUNO Monte Carlo. Exits with 1 if a limit is missed.

RECOLAB_REFERENCE_DATA=DIR python benchmarks/juno_validation.py [picture.png] [--geometry F]
"""

import argparse
import os
import sys
from pathlib import Path

import numpy as np
import polars as pl

from recolab.detectors.juno import Juno
from recolab.plots.canvas import canvas

SEED = 2024  # not the one used for tuning
SHELLS = 10
DECILES = np.arange(1, 9) / 10


def charge_by_radius(detector, reference, axes):
    """The deviation in percent, in each equal-volume shell."""
    quiet = detector.simulating(dark_noise=False)
    ours = pl.concat(quiet.extract(chunk) for chunk in quiet.simulate(0, 20_000, SEED))
    theirs = pl.read_csv(reference / "charge_per_mev_by_radius.csv")
    edges = np.linspace(0, detector.fiducial_radius**3, SHELLS + 1)
    volume, charge = (
        (ours["edep_r"] ** 3).to_numpy(),
        (ours["AccumCharge"] / ours["edep"]).to_numpy(),
    )

    def means(volume, values, counts, edges=edges):
        total = np.histogram(volume, edges, weights=values * counts)[0]
        return total / np.histogram(volume, edges, weights=counts)[0]

    fine, ones = np.linspace(0, edges[-1], 41), np.ones(len(volume))
    axes.plot(theirs["r3_m3"], theirs["mean_pe_per_mev"], "k", label="official Monte Carlo")
    axes.plot(
        (fine[1:] + fine[:-1]) / 2, means(volume, charge, ones, fine), "o", ms=3, label="recolab"
    )
    axes.set(xlabel="R³ [m³]", ylabel="charge [p.e./MeV]", title="flat spectrum, no dark noise")
    official = means(*theirs.select("r3_m3", "mean_pe_per_mev", "n").to_numpy().T)
    return 100 * (means(volume, charge, ones) / official - 1)


def nonlinearity(detector, reference, axes):
    """The deviation in percent, up to a common scale."""
    energies = (0, 0.3, 0.6, 1, 2, 3, 5, 7, 10)
    central = detector.simulating(energies=energies, radius_range=(0, 0), dark_noise=False)
    truth = pl.concat(chunk["edep", "true_pe"] for chunk in central.simulate(0, 3_600, SEED))
    energy, count = truth.to_numpy().reshape(-1, len(energies), 2).mean(axis=0).T
    table = pl.read_csv(reference / "positron_nonlinearity.csv").to_numpy().T
    ratio = count / energy / np.interp(energy, *table)
    axes.plot(*table, "k")
    axes.plot(energy, count / energy / ratio.mean(), "o", ms=3)
    axes.set(xlabel="deposited energy [MeV]", ylabel="visible / deposited", title="at the centre")
    return 100 * (ratio / ratio.mean() - 1)


def profile(events, column, table, axes):
    """Fired PMTs per event in the table's bins, theirs and ours. The last bin is an overflow."""
    lows, theirs = table.filter(series="e+ Real").drop("series").to_numpy().T[:2]
    ours = np.histogram(events[column].explode(), [*lows, np.inf])[0] / len(events)
    edges = np.append(lows, 2 * lows[-1] - lows[-2])
    axes.stairs(theirs, edges, color="k")
    axes.plot((edges[1:] + edges[:-1]) / 2, ours, "o", ms=3)
    axes.set(yscale="log", ylabel="PMTs per event", title="4 MeV at R = 16 m")
    return edges, theirs, ours


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("picture", nargs="?")
    parser.add_argument("--geometry")
    arguments = parser.parse_args()
    if "RECOLAB_REFERENCE_DATA" not in os.environ:
        parser.error("set RECOLAB_REFERENCE_DATA to the folder that holds juno/")
    reference = Path(os.environ["RECOLAB_REFERENCE_DATA"]) / "juno"
    detector = Juno(geometry=arguments.geometry)
    figure, ((by_radius, by_energy), (by_time, by_charge)) = canvas(2, 2)

    shells = charge_by_radius(detector, reference, by_radius)
    linearity = nonlinearity(detector, reference, by_energy)
    events = pl.concat(
        detector.simulating(energies=[4], radius_range=(16, 16)).simulate(0, 1000, SEED)
    )
    profile(events, "charge", pl.read_csv(reference / "charge_profile_r16m.csv"), by_charge)
    times = pl.read_csv(reference / "hit_time_profile_r16m.csv")
    edges, theirs, ours = profile(events, "time", times, by_time)
    official = np.interp(DECILES, np.cumsum(theirs) / theirs.sum(), edges[1:])
    checks = {
        "charge per MeV by shell, %": (shells, 3),
        "fired PMTs, %": (np.array([100 * (ours.sum() / theirs.sum() - 1)]), 5),
        "first-hit-time deciles, ns": (
            np.quantile(events["time"].explode(), DECILES) - official,
            20,
        ),
        "non-linearity, %": (linearity, 1),
    }
    for name, (deviations, limit) in checks.items():
        print(f"{name} (limit {limit}):", *(f"{value:+.1f}" for value in deviations))
    if arguments.picture:
        by_radius.legend()
        by_time.set_xlabel("first-hit time [ns]")
        by_charge.set_xlabel("charge [p.e.]")
        figure.savefig(arguments.picture, dpi=100)
    return int(any(np.abs(deviations).max() > limit for deviations, limit in checks.values()))


if __name__ == "__main__":
    sys.exit(main())
