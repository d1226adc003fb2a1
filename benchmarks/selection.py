"""Screened against exhaustive forward selection on the 91 JUNO features: 20,000 events, 6 steps."""

import os
import shutil

from timing import command, header, row, scratch

SELECT = ["select", "experiment=juno_paper_bdt", "dataset.path=events.parquet", "features=juno_all"]
SELECT += ["model.max_depth=9", "model.max_bin=256", "selection.folds=3"]
SELECT += ["selection.min_features=6", "selection.max_features=6"]

with scratch():
    command("simulate", "juno", "events.parquet", "--events", 20_000, "--features")
    header("selection", "CPU s", "features", "MAPE, %", "with all features")
    for name, exhaustive in ("screened", "false"), ("exhaustive", "true"):
        shutil.rmtree("cache", ignore_errors=True)  # else the second would reuse the first's scores
        before = sum(os.times()[2:4])
        _, _, output = command(*SELECT, f"selection.exhaustive={exhaustive}")
        seconds = sum(os.times()[2:4]) - before
        *steps, everything = [line.split(maxsplit=1) for line in output.splitlines() if "±" in line]
        row(name, seconds, ", ".join(step[0] for step in steps), steps[-1][1], everything[1])
