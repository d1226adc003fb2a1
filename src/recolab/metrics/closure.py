"""How far simulation and data differ, before and after reweighting."""

import numpy as np
import polars as pl

from recolab.data.table import Table
from recolab.metrics.roc import effective_count, largest_gap
from recolab.metrics.sculpting import MEAN_DISTANCE


def gaps(before: Table, after: Table) -> pl.DataFrame:
    """For each column, the largest gap between the two samples' cumulative shares."""
    samples = [np.flatnonzero(before.target == index) for index in (0, 1)]
    chance = MEAN_DISTANCE * np.sqrt(sum(1 / effective_count(after.weight[r]) for r in samples))

    def gap(table: Table, name: str) -> float:
        first, second = (np.nan_to_num(table.values(name, r), nan=-np.inf) for r in samples)
        return largest_gap(first, table.weight[samples[0]], second, table.weight[samples[1]])

    rows = [(name, gap(before, name), gap(after, name), chance) for name in before.features]
    return pl.DataFrame(rows, ["column", "gap_before", "gap_after", "gap_by_chance"], orient="row")
