"""An epoch of deep sets on 20 and on 200 million hits, with 4 GB to allocate."""

from pathlib import Path

import hit_tables
import polars as pl
from timing import TABLE, command, header, row, scratch

from recolab.io.writers import write_table
from recolab.tracking.comparison import list_runs

MODEL = ["model=deep_sets", "model.epochs=1", "model.batch_size=256", "model.hit_dropout=0"]
MODEL += ["dataset.task=classification", "features.sets.hits=[pt,d0,z0]"]

header("events", "hits", "whole run, s", "an epoch, s")
for events in 100_000, 1_000_000:
    with scratch():
        parts = (hit_tables.tracks(10_000, seed, mean=198) for seed in range(events // 10_000))
        floats = pl.col(pl.List(pl.Float64)).cast(pl.List(pl.Float32))
        write_table((part.with_columns(floats) for part in parts), Path("table.parquet"))
        hits = pl.scan_parquet("table.parquet").select(pl.col("pt").list.len().sum()).collect()
        seconds, _, _ = command("train", *TABLE, *MODEL, cap=4 * 10**9)
        row(events, hits.item(), seconds, list_runs()[0].metrics["epoch_seconds"])
