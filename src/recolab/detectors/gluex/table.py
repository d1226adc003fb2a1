"""From events to one row per shower: the order of the reconstruction's steps."""

import polars as pl

from recolab.detectors.gluex.clustering import find_clusters
from recolab.detectors.gluex.events import (
    FIT_COLUMNS,
    TRUTH_COLUMNS,
    read_hits,
    read_numbers,
    read_tracks,
    without_dark_blocks,
)
from recolab.detectors.gluex.omega import fit_events, fit_labels
from recolab.detectors.gluex.resolutions import Resolutions
from recolab.detectors.gluex.shape import shape_variables
from recolab.detectors.gluex.showers import EnergyCorrection, make_showers, match_tracks
from recolab.detectors.gluex.truth import truth_labels
from recolab.detectors.gluex.variables import eight_variables


def shower_table(
    events: pl.DataFrame, correction: EnergyCorrection, resolutions: Resolutions, with_blocks: bool
) -> pl.DataFrame:
    """Each kind of label is added if the events have all the columns that it needs."""
    events = without_dark_blocks(events)
    hits, tracks, vertex_z = (
        read_hits(events),
        read_tracks(events),
        read_numbers(events, "vertex_z"),
    )
    showers = make_showers(find_clusters(hits), hits, vertex_z, correction)
    nearest = match_tracks(showers, hits, tracks)
    table = pl.DataFrame(
        {
            "event_id": events["event_id"].gather(showers.event),
            "vertex_z": vertex_z[showers.event],
            **{name: getattr(showers, name) for name in ("energy", "x", "y", "z", "time")},
            "is_matched": nearest.matched,
            "track_distance": nearest.distance,
            "u_x": nearest.u[:, 0],
            "u_y": nearest.u[:, 1],
            **eight_variables(showers, hits, nearest),
            **shape_variables(showers, hits, nearest.u, with_blocks),
        }
    )
    if set(FIT_COLUMNS) <= set(events.columns):
        best = fit_events(events, tracks, showers, nearest.matched, resolutions)
        table = table.hstack(fit_labels(best, showers, nearest.matched, len(events)))
    if set(TRUTH_COLUMNS) <= set(events.columns):
        table = table.hstack(truth_labels(events, hits, showers, nearest.matched))
    return table
