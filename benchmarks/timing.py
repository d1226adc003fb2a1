"""What the benchmarks share: clocks, made-up tables and a scratch working directory."""

import os
import resource
import subprocess
import sys
import tempfile
import time
from contextlib import chdir, contextmanager
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from recolab.config.composer import Composer
from recolab.models.folds import plain_split
from recolab.search.tables import Tables

TABLE = ["dataset.path=table.parquet", "dataset.task=regression", "dataset.target=y"]
# A small parent in between, since a process starts with its parent's peak memory as its own.
MEASURING = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=2)
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def best_times(*jobs, repeats=5):
    """The least seconds of each job. They take turns, so that a busy spell hits all alike."""
    times = np.empty((repeats, len(jobs)))
    for repeat, number in np.ndindex(times.shape):
        started = time.perf_counter()
        jobs[number]()
        times[repeat, number] = time.perf_counter() - started
    return times.min(axis=0)


def command(*arguments, cap=None):
    """Run `recolab` as a process. Return its seconds, its peak memory in GB and its output.

    It may allocate `cap` bytes at most.
    """
    program = [
        sys.executable,
        "-c",
        MEASURING,
        sys.executable,
        "-m",
        "recolab",
        *map(str, arguments),
    ]
    limit = cap and partial(resource.setrlimit, resource.RLIMIT_DATA, (cap, cap))
    result = subprocess.run(program, capture_output=True, text=True, preexec_fn=limit)
    if result.returncode:
        raise SystemExit(result.stderr)
    seconds, kilobytes = map(float, result.stdout.split())
    return seconds, kilobytes / 1e6, result.stderr


def made_up(rows, columns, seed=0):
    """A positive target that depends smoothly on up to ten columns, with 2% noise."""
    random = np.random.default_rng(seed)
    x = random.standard_normal((columns, rows), np.float32)
    a = [x[index % columns] for index in range(10)]
    shape = np.sin(a[0] * a[1]) + a[2] ** 2 / 3 + np.tanh(a[3] + a[4] * a[5]) + sum(a[6:]) / 4
    y = np.exp(shape / 4) * random.normal(1, 0.02, rows)
    return pl.DataFrame({f"x{index}": column for index, column in enumerate(x)}).with_columns(y=y)


def prepared(*overrides):
    """The config and the fold of a run on `table.parquet`."""
    config = Composer().config([*TABLE, *overrides])
    return config, plain_split(config, Tables().of(config))


@contextmanager
def scratch():
    """An empty working directory, store and cache."""
    os.environ.pop("MLFLOW_TRACKING_URI", None)
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        os.environ["RECOLAB_CACHE"] = str(Path(folder, "cache"))
        yield


def header(*names):
    print(f"\n| {' | '.join(names)} |\n{'|---' * len(names)}|")


def row(*cells):
    print(f"| {' | '.join(map(_text, cells))} |", flush=True)


def _text(cell):
    if isinstance(cell, str):
        return cell
    return f"{cell:,.0f}" if cell >= 100 else f"{cell:.3g}"
