"""Events per second from block hits to the shower table, in memory and on one core.

python benchmarks/gluex_speed.py [events.parquet ...]
"""

import os
import sys
import time
from pathlib import Path

os.environ["OMP_NUM_THREADS"] = os.environ["POLARS_MAX_THREADS"] = "1"

import polars as pl

from recolab.detectors.gluex import GlueX
from recolab.detectors.gluex.detector import SAMPLE
from recolab.detectors.gluex.events import SHOWER_COLUMNS


def rate(events):
    """The best of five passes in chunks, by CPU time. The first pass compiles."""
    detector, seconds = GlueX(), []
    for _ in range(5):
        started = time.process_time()
        for chunk in events.iter_slices(detector.events_per_shard):
            detector.extract(chunk)
        seconds.append(time.process_time() - started)
    return len(events) / min(seconds)


if __name__ == "__main__":
    print("| file | with the kinematic fit and truth labels | without labels |\n|---|---|---|")
    for path in [*map(Path, sys.argv[1:])] or [SAMPLE / "omega.parquet", SAMPLE / "mixed.parquet"]:
        events = pl.read_parquet(path)
        print(f"| {path.name} | {rate(events):,.0f} | {rate(events.select(SHOWER_COLUMNS)):,.0f} |")
