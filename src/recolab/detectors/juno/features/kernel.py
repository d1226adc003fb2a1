"""The loops over events. `positions` has x, y and z for each channel, or `DEAD` or `UNKNOWN`."""

import numpy as np

from recolab.detectors.juno.features.fitted import Array, fitted_features
from recolab.detectors.juno.features.paper import (
    CHARGE_CENTRE,
    NAMES,
    Event,
    paper_features,
    position,
)
from recolab.detectors.juno.features.shape import Scratch
from recolab.detectors.juno.hits import Hits
from recolab.runtime.kernels import kernel

DEAD, UNKNOWN = np.inf, np.nan
MEDIAN_TIME = NAMES.index("ht_50p")
PAPER = len(NAMES)


@kernel()
def fill_paper_rows(
    hits: Hits, positions: np.ndarray, weight_offset: float, work: Scratch, out: np.ndarray
) -> tuple[int, int]:
    """Return the number of hits dropped for their time, and the first bad event or -1."""
    dropped = 0
    for row in range(len(out)):
        event = _event(hits, row)
        for _ in range(2):  # most events have nothing to drop, and are spared the second turn
            if paper_features(event, positions, weight_offset, work, out[row]):
                break
            event, early = _valid(event, positions)
            if early < 0:
                return dropped, row
            dropped += early
    return dropped, -1


@kernel()
def fill_fitted_rows(hits: Hits, positions: np.ndarray, array: Array, out: np.ndarray) -> None:
    """Complete the rows in which `fill_paper_rows` found a centre of charge."""
    for row in range(len(out)):
        centre = out[row, CHARGE_CENTRE], out[row, CHARGE_CENTRE + 1], out[row, CHARGE_CENTRE + 2]
        if not abs(centre[0] + centre[1] + centre[2]) < np.inf:
            continue
        channel, charge, time = _event(hits, row)
        if len(channel) != out[row, 1]:
            (channel, charge, time), _ = _valid((channel, charge, time), positions)
        placed = np.empty((5, len(channel)), np.float32)
        for i in range(len(channel)):
            placed[0, i], placed[1, i], placed[2, i] = position(positions, channel[i])
            placed[3, i], placed[4, i] = charge[i], time[i]
        event = placed[0], placed[1], placed[2], placed[3], placed[4]
        fitted_features(event, centre, out[row, MEDIAN_TIME], array, out[row, PAPER:])


@kernel()
def _event(hits: Hits, row: int) -> Event:
    start, stop = hits.offsets[row], hits.offsets[row + 1]
    return hits.pmt[start:stop], hits.charge[start:stop], hits.time[start:stop]


@kernel()
def _valid(event: Event, positions: np.ndarray) -> tuple[Event, int]:
    """The hits on live PMTs after time 0, and how many were too early; -1 if any hit is bad."""
    channel, charge, time = event
    channels = np.empty(len(channel), np.int32)
    charges, times = np.empty(len(channel), np.float32), np.empty(len(channel), np.float32)
    kept = early = 0
    for i in range(len(channel)):
        x = position(positions, channel[i])[0]
        if x == DEAD:
            continue
        if not abs(np.float64(x) + charge[i] + time[i]) < np.inf:
            early = -1
            break
        channels[kept], charges[kept], times[kept] = channel[i], charge[i], time[i]
        kept += time[i] > 0
        early += time[i] <= 0
    return (channels[:kept], charges[:kept], times[:kept]), early
