"""The JUNO paper's scale: time and memory of a whole run from 500,000 to 5,000,000 rows."""

from pathlib import Path

from timing import TABLE, command, header, made_up, row, scratch

from recolab.io.writers import write_table
from recolab.tracking.comparison import list_runs

# Depth and batch are fixed, since by default they grow with the table.
MODELS = {
    "tree": ["model=bdt", "model.max_depth=8", "model.n_estimators=20"],
    "epoch": ["model=mlp", "model.batch_size=1024", "model.epochs=2"],
}

header("rows × inputs", "model", "whole run, s", "s per tree or epoch", "peak memory, GB")
for rows in 500_000, 5_000_000:
    with scratch():
        write_table(
            (made_up(250_000, 91, seed) for seed in range(rows // 250_000)), Path("table.parquet")
        )
        for step, model in MODELS.items():
            seconds, memory, _ = command("train", *TABLE, *model)
            row(
                f"{rows:,} × 91",
                model[0].removeprefix("model="),
                seconds,
                list_runs()[0].metrics[f"{step}_seconds"],
                memory,
            )
