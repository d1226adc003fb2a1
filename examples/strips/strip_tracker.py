"""A silicon strip sensor: learn where a particle crossed it from the charge on its strips."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from recolab.data.dataset import Detector


class StripTracker(Detector):
    extraction_keys = ("threshold",)
    threshold: float = 0.05

    @property
    def measured(self) -> list[str]:
        return ["centroid", "cluster_size", "total"]

    def hit_columns(self, available: Sequence[str]) -> list[str]:
        wanted = [name for name in ("event_id", "charge", "position") if name in available]
        return wanted if "charge" in available else []

    def extract(self, events: pl.DataFrame) -> pl.DataFrame:
        charge = events["charge"].list.to_array(8).to_numpy()
        charge = np.where(charge > self.threshold, charge, 0)
        return events.drop("charge").with_columns(
            centroid=charge @ np.arange(8) / charge.sum(axis=1),
            cluster_size=(charge > 0).sum(axis=1),
            total=charge.sum(axis=1),
        )

    def simulate(self, first: int, count: int, seed: int) -> Iterator[pl.DataFrame]:
        random = np.random.default_rng([seed, first])
        position = random.uniform(2, 5, count)
        charge = np.exp(-4 * (np.arange(8) - position[:, None]) ** 2)
        noisy = pl.Series(random.normal(charge, 0.01)).arr.to_list()
        ids = np.arange(first, first + count)
        yield pl.DataFrame({"event_id": ids, "charge": noisy, "position": position})
