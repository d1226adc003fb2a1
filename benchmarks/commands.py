"""Every command as a whole process, and every Python entry point. Kernels are compiled already."""

import uuid
from dataclasses import replace
from functools import partial
from pathlib import Path

import polars as pl
from timing import TABLE, best_times, command, header, made_up, row, scratch

import recolab
from recolab.io.writers import write_table
from recolab.tracking.comparison import list_runs
from recolab.tracking.outbox import post
from recolab.tracking.record import Record
from recolab.tracking.upload import sync


def timed(title, *arguments, repeats=2):
    seconds, memory, _ = min(command(*arguments) for _ in range(repeats))
    row(title, seconds, memory)


def fill_store(count):
    """With copies of the runs that it has. Only the originals have models, and they rank first."""
    runs = list_runs()
    like = runs[0]
    record = Record(
        like.name,
        "table",
        {name: value for name, value in like.tags.items() if name.startswith("recolab")},
        like.params,
    )
    for number in range(count - len(runs)):
        worse = {name: value + 10 + number for name, value in like.metrics.items()}
        post(replace(record, key=uuid.uuid4().hex, metrics=worse))
    sync()


with scratch():
    small, large, wide = made_up(20_000, 10, 1), made_up(2_000_000, 10, 2), made_up(20_000, 300, 3)
    for name, frame in ("table", small), ("large", large), ("wide", wide):
        frame = frame.with_columns(label=pl.col("y") * pl.col("x0").shuffle(0).exp() > 1)
        for suffix in "parquet", "root", "csv":
            write_table([frame], Path(f"{name}.{suffix}"))
    regress = [*TABLE, "features.exclude=label"]
    classify = ["dataset.task=classification", "dataset.target=label", "features.exclude=y"]
    command("train", *regress, "model=mlp", "model.epochs=1")

    header("command", "s", "peak memory, GB")
    timed("`--help`", "--help", repeats=5)
    timed("`init`", "init", "table.root", repeats=1)
    timed(
        "`train`, 20,000 × 10, ROOT, classification, `bdt`",
        "train",
        "dataset.path=table.root",
        *classify,
    )
    timed(
        "`train`, 20,000 × 300, CSV, classification, `bdt`",
        "train",
        "dataset.path=wide.csv",
        *classify,
        repeats=1,
    )
    timed("`train`, 20,000 × 10, regression, `mlp`", "train", *regress, "model=mlp")
    timed("`train`, 20,000 × 10, regression, `bdt`", "train", *regress)
    run = list_runs()[0].run_id
    timed("`rerun` of that", "rerun", run, repeats=1)
    timed(
        "`select`, 2 steps, 3 folds",
        "select",
        *regress,
        "selection.folds=3",
        "selection.max_features=2",
        repeats=1,
    )
    timed("`promote`, the first", "promote", list_runs()[0].run_id, "--name", "m", repeats=1)
    timed("`promote`, against the champion", "promote", run, "--name", "m", repeats=1)
    timed("`rollback`", "rollback", "m", repeats=1)
    timed("`history`", "history", "m")
    for output in "bundle", "m.onnx", "m.hpp":
        timed(f"`export` to `{output}`", "export", run, output, repeats=1)
    timed(
        "`predict`, 20,000 rows, by alias", "predict", "m@champion", "table.parquet", "out.parquet"
    )
    for name, rows in ("table", "20,000"), ("large", "2,000,000"):
        for suffix in "parquet", "root", "csv":
            timed(
                f"`predict`, {rows} rows, {suffix}, bundle folder",
                "predict",
                "bundle",
                f"{name}.{suffix}",
                f"out.{suffix}",
                repeats=2 if name == "table" else 1,
            )
        timed(f"`evaluate`, {rows} rows", "evaluate", "bundle", f"{name}.parquet", repeats=1)
    command("simulate", "juno", "hits.parquet", "--events", 10, "--features")
    timed(
        "`simulate juno`, 5,000 events",
        "simulate",
        "juno",
        "hits.parquet",
        "--events",
        5000,
        repeats=1,
    )
    timed("`features juno` on them", "features", "juno", "hits.parquet", "out.parquet")
    timed("`compare`, 9 runs", "compare")
    fill_store(1000)
    timed("`compare`, 1,000 runs", "compare")
    timed("`sync`", "sync")
    timed("`cache`", "cache")

    header("Python, after the first call", "ms")
    bundle, hits = recolab.load("bundle"), pl.read_parquet("hits.parquet")
    calls = {
        "`train` on a frame of 20,000 × 10": partial(recolab.train, *TABLE[1:], data=small),
        "`load` of a folder": partial(recolab.load, "bundle"),
        "`load` of an alias": partial(recolab.load, "m@champion"),
        "`predict`, one row": partial(bundle.predict, small[:1]),
        "`predict`, 20,000 rows, polars": partial(bundle.predict, small),
        "`predict`, 20,000 rows, pandas": partial(bundle.predict, small.to_pandas()),
        "`extract_features`, one JUNO event": partial(recolab.extract_features, "juno", hits[:1]),
        "`extract_features`, 5,000 JUNO events": partial(recolab.extract_features, "juno", hits),
    }
    for title, call in calls.items():
        row(title, 1000 * best_times(call, repeats=2)[0])
