"""What a cut on quality does to the π⁰ peak in an inclusive sample."""

import numpy as np
import polars as pl
from matplotlib.figure import Figure

from recolab.detectors.gluex.geometry import MASS, PI0
from recolab.detectors.gluex.jagged import pairs_within
from recolab.detectors.gluex.study.peak import Peak, fit_peak
from recolab.plots.canvas import canvas
from recolab.runtime.progress import note
from recolab.runtime.report import Report

WINDOW = (MASS[PI0] - 0.05, MASS[PI0] + 0.05)
CUTS = [step / 20 for step in range(1, 20)]
FLOOR, USUAL_CUT = 0.05, 0.5
PEAK_WIDTHS = 3
PLATEAU = 0.99
SHARES = ("signal_kept", "background_removed")


def pair_masses(showers: pl.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """The mass and the lower quality of every pair of showers in one event."""
    first, second = pairs_within(showers["event_id"].rle_id().to_numpy())
    path = showers.select("x", "y", pl.col("z") - pl.col("vertex_z")).to_numpy()
    direction = path / np.linalg.norm(path, axis=1, keepdims=True)
    energy, quality = showers["energy"].to_numpy(), showers["quality"].to_numpy()
    chord = np.linalg.norm(direction[first] - direction[second], axis=1)
    mass = np.sqrt(energy[first] * energy[second]) * chord
    return mass, np.minimum(quality[first], quality[second])


def pi0_study(showers: pl.DataFrame) -> Report:
    mass, quality = pair_masses(showers)
    peaks = {cut: peak for cut in CUTS if (peak := fit_peak(mass[quality > cut], *WINDOW))}
    if FLOOR not in peaks:
        note("No π⁰ study: the peak could not be fitted.")
        return Report()
    scan = scan_cuts(peaks)
    best = scan.row(scan["merit"].arg_max() or 0, named=True)
    plateau = scan.filter(pl.col("merit") >= PLATEAU * best["merit"])["cut"]
    metrics = {
        "mass": peaks[FLOOR].mass,
        "width": peaks[FLOOR].width,
        "best_cut": best["cut"],
        **{f"best_{name}": best[name] for name in ("merit", "signal", "purity")},
        "plateau_from": plateau[0],
        "plateau_to": plateau[-1],
    }
    for usual in scan.filter(cut=USUAL_CUT).iter_rows(named=True):
        metrics |= {name: usual[name] for name in SHARES}
    if uncut := fit_peak(mass[quality > 0], *WINDOW):
        floor = scan_cuts({0.0: uncut, FLOOR: peaks[FLOOR]}).row(1, named=True)
        metrics |= {f"{name}_by_floor": floor[name] for name in SHARES}
    figure = _draw(peaks, scan, (plateau[0], plateau[-1]))
    return Report(metrics, tables={"cuts": scan}, figures={"cuts": figure})


def scan_cuts(peaks: dict[float, Peak]) -> pl.DataFrame:
    """Yields relative to the first cut, with the background counted under the floor's peak."""
    floor = peaks[FLOOR]
    under = floor.mass - PEAK_WIDTHS * floor.width, floor.mass + PEAK_WIDTHS * floor.width
    signal, background = pl.col("signal"), pl.col("background")
    return pl.DataFrame(
        [
            (
                cut,
                peak.mass,
                peak.width,
                peak.signal,
                peak.signal_error,
                peak.background_between(*under),
            )
            for cut, peak in peaks.items()
        ],
        schema=["cut", "mass", "width", "signal", "signal_error", "background"],
        orient="row",
    ).with_columns(
        signal_kept=signal / signal.first(),
        background_removed=1 - background / background.first(),
        purity=signal / (signal + background),
        merit=signal / (signal + background).sqrt(),
    )


def _draw(peaks: dict[float, Peak], scan: pl.DataFrame, plateau: tuple[float, float]) -> Figure:
    figure, (spectrum, yields, merit) = canvas(1, 3)
    for cut, colour in (FLOOR, "C0"), (USUAL_CUT, "C1"), (0.9, "C2"):
        if cut in peaks:
            peaks[cut].draw(spectrum, f"quality > {cut}", colour)
    spectrum.set(xlabel="m(γγ) [MeV]", ylabel="pairs / 2 MeV", ylim=(0, None))
    spectrum.legend(fontsize="x-small", loc="upper left")
    yields.plot(scan["cut"], scan["signal_kept"], ".-", label="π⁰ signal kept")
    yields.plot(scan["cut"], scan["background_removed"], ".-", label="background removed")
    yields.set(xlabel="quality cut", ylabel=f"relative to a cut at {FLOOR}", ylim=(0, 1.05))
    yields.legend(fontsize="small")
    merit.plot(scan["cut"], scan["merit"], ".-")
    merit.axvspan(*plateau, alpha=0.15, label=f"within {1 - PLATEAU:.0%} of the best")
    merit.set(xlabel="quality cut", ylabel="S / √(S + B)")
    merit.legend(fontsize="small", loc="lower left")
    return figure
