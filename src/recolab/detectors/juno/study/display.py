"""One event's charges and first-hit times, on a map of the sphere."""

import numpy as np
import polars as pl
from matplotlib.colors import LogNorm, Normalize
from matplotlib.figure import Figure

from recolab.detectors.juno import hits
from recolab.detectors.juno.study.view import Sphere
from recolab.plots.canvas import canvas


def event_display(detector: Sphere, events: pl.DataFrame, row: int = 0) -> Figure:
    """Draw event number `row` of a frame of hits, with its true vertex where that is known."""
    event = detector.checked_events(events)[row]
    truth = detector.extract_checked(event).row(0, named=True)
    _, ids, charge, time = next(hits.batches(event, detector.units, detector.time_offset))
    shown = (time > 0) & ~np.isin(ids, detector.dead_channels)
    pmts = detector.pmts
    longitude, height = _on_map(pmts.positions[np.searchsorted(pmts.ids, ids[shown])].T)
    charge, time = charge[shown].clip(0.5), time[shown]

    figure, panels = canvas(1, 2)
    figure.set_size_inches(10, 3.6)
    earliest, late = np.quantile(time, [0.02, 0.85]) if len(time) else (0, 1)
    scales = (
        (charge, "charge [p.e.]", "autumn", LogNorm(0.5, charge.max(initial=1))),
        (time, "first-hit time [ns]", "viridis", Normalize(earliest, late)),
    )
    for axes, (values, label, colours, norm) in zip(panels, scales, strict=True):
        dots = axes.scatter(longitude, height, 4, values, lw=0, cmap=colours, norm=norm)
        figure.colorbar(dots, label=label)
        if None not in (vertex := [truth.get(name) for name in hits.COORDINATES]):
            axes.plot(*_on_map(np.array(vertex)), "k*", ms=11, mec="white")
        axes.set(xlabel="φ [°]", ylabel="cos θ", xlim=(-180, 180), ylim=(-1, 1))
    facts = {"edep": "{:.2f} MeV", "edep_r": "R = {:.1f} m", "nPMTs": "{:.0f} PMTs"}
    known = [name for name in facts if truth.get(name) is not None]
    figure.suptitle(", ".join(facts[name].format(truth[name]) for name in known))
    return figure


def _on_map(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """An equal-area projection."""
    x, y, z = points
    return np.degrees(np.arctan2(y, x)), z / np.maximum(np.sqrt(x * x + y * y + z * z), 1e-9)
