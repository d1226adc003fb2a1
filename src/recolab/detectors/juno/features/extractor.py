"""The table of features for a frame of events, with every check on the hits."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from recolab.detectors.juno.features import fitted, paper
from recolab.detectors.juno.features.kernel import DEAD, UNKNOWN, fill_fitted_rows, fill_paper_rows
from recolab.detectors.juno.features.shape import scratch
from recolab.detectors.juno.geometry import Geometry
from recolab.detectors.juno.hits import Hits, Units, batches, where
from recolab.runtime.errors import InputError
from recolab.runtime.threads import map_ranges

DIRECT_IDS_BELOW = 1 << 22
EVENTS_PER_THREAD = 16


class Extractor:
    """`ns_per_m`, the light's slowness, turns on the fitted features."""

    def __init__(
        self, geometry: Geometry, dead: Sequence[int], weight_offset: float, ns_per_m: float | None
    ) -> None:
        self.ids, self.weight_offset = geometry.ids, weight_offset
        self.names = [*paper.NAMES, *(fitted.NAMES if ns_per_m else ())]
        live = geometry.is_live(dead)

        # A channel is the PMT's id where a table that long is affordable, and else its row.
        self.by_id = self.ids[0] >= 0 and self.ids[-1] < DIRECT_IDS_BELOW
        channels = self.ids if self.by_id else np.arange(len(self.ids))
        table = np.full((channels[-1] + 2, 3), UNKNOWN, np.float32)
        table[channels] = np.where(live[:, None], geometry.positions, DEAD)
        self.positions = table.ravel()

        self.array = None
        if ns_per_m:
            x, y, z = geometry.positions[live].T.astype(np.float32, order="C")
            size = float(geometry.radii.max())
            self.array = fitted.Array(x, y, z, size, ns_per_m, fitted.expected_pe())

    def table(
        self, events: pl.DataFrame, units: Units, time_offset: float
    ) -> tuple[pl.DataFrame, int]:
        """The features, and the number of hits that were dropped for a time of 0 or less."""
        columns = np.empty((len(self.names), len(events)), np.float32)

        def work(start: int, stop: int) -> int:
            dropped = 0
            for hits in batches(events[start:stop], units, time_offset):
                rows = np.full((len(hits.offsets) - 1, len(self.names)), np.nan)
                early, bad = self._fill(hits, rows)
                if bad >= 0:
                    raise self._complaint(hits, bad, where(events, start + bad))
                with np.errstate(over="ignore"):
                    columns[:, start : start + len(rows)] = rows.T
                dropped, start = dropped + early, start + len(rows)
            return dropped

        dropped = sum(map_ranges(work, len(events), EVENTS_PER_THREAD))
        return pl.DataFrame(columns.T, self.names, orient="row"), dropped

    def _fill(self, hits: Hits, rows: np.ndarray) -> tuple[int, int]:
        hits = hits._replace(pmt=self._channels_of(hits.pmt))
        for values in hits:
            values.flags.writeable = False  # so that numba compiles for one kind of array only
        most = int(np.diff(hits.offsets).max())
        early, bad = fill_paper_rows(hits, self.positions, self.weight_offset, scratch(most), rows)
        if self.array and bad < 0:
            fill_fitted_rows(hits, self.positions, self.array, rows)
        return early, bad

    def _channels_of(self, ids: np.ndarray) -> np.ndarray:
        """Any channel outside the table counts as unknown."""
        if not self.by_id:
            rows = np.searchsorted(self.ids, ids).clip(max=len(self.ids) - 1)
            return np.where(self.ids[rows] == ids, rows, -1).astype(np.int32)
        with np.errstate(invalid="ignore"):
            channels = ids.astype(np.int32, copy=False)
        if np.can_cast(ids.dtype, np.int32) or np.array_equal(channels, ids):
            return channels
        return np.where(channels == ids, channels, np.int32(-1))

    def _complaint(self, hits: Hits, row: int, event: str) -> InputError:
        ids, charge, _ = (values[hits.offsets[row] : hits.offsets[row + 1]] for values in hits[1:])
        if np.isnan(ids).any():
            return InputError(f"Column 'pmt_id' has a null or NaN in {event}.")
        if len(strangers := ids[~np.isin(ids, self.ids)]):
            return InputError(
                f"Unknown PMT id {strangers[0]} in {event}. The geometry has {len(self.ids):,} "
                f"PMTs, with ids from {self.ids[0]} to {self.ids[-1]}."
            )
        column = "time" if np.isfinite(charge).all() else "charge"
        return InputError(f"Column {column!r} has a null, NaN or infinite value in {event}.")
