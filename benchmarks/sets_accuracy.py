"""Untuned deep sets against trees on the lists' summaries, over five folds without the test set."""

import os
from pathlib import Path

import hit_tables
import polars as pl
from timing import TABLE, header, row, scratch

import recolab

tables = {
    "jets": hit_tables.jets(12_000, seed=2),
    "tracks": hit_tables.tracks(12_000, seed=2),
    "cells": hit_tables.cells(8000, seed=2),
    "blocks": hit_tables.blocks().tail(20_000),
}
if reference := os.getenv("RECOLAB_REFERENCE_DATA"):
    beast = pl.read_parquet(Path(reference, "tables/beast_hits.parquet"))
    tables = {"BEAST": beast.select("event_id", "^hit_.*$", y="label")} | tables
header("table", "metric", "deep_sets", "s a fold", "bdt")
for name, frame in tables.items():
    task, metric = ("regression", "mape") if name == "cells" else ("classification", "auc")
    lists = ",".join(column.name for column in frame if column.dtype.is_nested())
    settings = [*TABLE, f"dataset.task={task}", f"features.sets.hits=[{lists}]", "cv.folds=5"]
    with scratch():
        frame.write_parquet("table.parquet")
        sets, trees = (recolab.train(*settings, f"model={m}").metrics for m in ("deep_sets", "bdt"))
    mean = f"cv/{metric}_mean"
    row(name, metric, f"{sets[mean]:.3f}", sets["cv/fit_seconds_mean"], f"{trees[mean]:.3f}")
