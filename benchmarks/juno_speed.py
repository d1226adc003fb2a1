"""Time JUNO's features beside per-event NumPy, and time the simulation. About two minutes.

python benchmarks/juno_speed.py
"""

import os
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
from timing import command

from recolab.data import production
from recolab.detectors.juno import Juno
from recolab.detectors.juno.features.paper import NAMES
from recolab.detectors.juno.features.shape import LEVELS
from recolab.io.opening import open_source
from recolab.io.writers import write_table

EVENTS = 4_000
SHARES = np.array(LEVELS) / 100


def seconds(work, threads=1, repeats=5):
    os.environ["OMP_NUM_THREADS"] = str(threads)
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return min(times)


def numpy_features(events, positions):
    """The 91 features with one sort per array. What can wait is done for all events at once."""
    ids, charges, times = (
        events[name].explode().to_numpy() for name in ("pmt_id", "charge", "time")
    )
    ends = events["pmt_id"].list.len().cum_sum().to_list()
    centres, shapes = np.empty((2, len(ends), 3)), np.empty((2, len(ends), 4 + len(LEVELS)))
    for row, (start, stop) in enumerate(zip([0, *ends], ends, strict=False)):
        count, places = stop - start, positions.take(ids[start:stop], axis=0)
        charge, hit_time = charges[start:stop], times[start:stop]
        ranks = SHARES * (count - 1)
        below = ranks.astype(int)
        above = np.minimum(below + 1, count - 1)
        for i, (values, weights) in enumerate([(charge, charge), (hit_time, 1 / (hit_time + 50))]):
            centres[i, row] = weights @ places / weights.sum()
            mean = values.sum() / count
            off = values - mean
            square = off * off
            shapes[i, row, :4] = mean, square.sum(), square @ off, square @ square
            ordered = np.sort(values)
            shapes[i, row, 4:] = ordered[below] + (ordered[above] - ordered[below]) * (
                ranks - below
            )
    counts = np.diff([0, *ends])
    columns = [shapes[0, :, 0] * counts, counts]
    for x, y, z in centres.transpose(0, 2, 1):
        rho = np.hypot(x, y)
        r = np.hypot(rho, z)
        columns += [x, y, z, r, rho, np.arctan2(rho, z), np.arctan2(y, x), r * rho]
        columns += [x / np.hypot(y, z), y / np.hypot(x, z), z / rho]
    for shape in shapes:
        second, third, fourth = shape[:, 1:4].T / counts
        columns += [shape[:, 0], second**0.5, third / second**1.5, fourth / second**2 - 3]
        columns += list(shape[:, 4:].T)
    return np.column_stack([*columns, np.diff(shapes[1, :, 4:])])


def in_memory(label, events):
    detector, positions = Juno(), Juno().pmts.positions.astype(np.float32)
    ours = detector.extract(events).select(NAMES).to_numpy()
    np.testing.assert_allclose(ours, numpy_features(events, positions), rtol=1e-2, atol=1e-3)
    peer = seconds(lambda: numpy_features(events, positions), repeats=3)
    one, two = (seconds(lambda: detector.extract(events), threads, 9) for threads in (1, 2))
    fitted = seconds(lambda: Juno(fitted=True).extract(events), repeats=2)
    print(
        f"{label}, {events['time'].list.len().mean():,.0f} hits an event: "
        f"NumPy {len(events) / peer:,.0f}/s; recolab {len(events) / one:,.0f}/s "
        f"({peer / one:.1f}x), "
        f"{one / two:.2f}x more on two threads; with fitted features {len(events) / fitted:,.0f}/s"
    )
    return one


def from_file(events, kernel, path):
    write_table(events.iter_slices(500), path, {})
    reading = seconds(lambda: sum(map(len, open_source(path).chunks())), repeats=2)
    output = path.with_name("features.parquet")
    whole = seconds(lambda: production.extract(Juno(), [open_source(path)], output), repeats=2)
    print(
        f"{path.suffix}: reading {len(events) / reading:,.0f}/s; file to file "
        f"{len(events) / whole:,.0f}/s, {whole / (reading + kernel):.2f} of reading plus kernel"
    )


def main():
    events = pl.concat(Juno().simulate(0, EVENTS, seed=77))
    kernel = in_memory("flat spectrum", events)
    in_memory("0 MeV", pl.concat(Juno().simulating(energies=[0]).simulate(0, EVENTS, seed=78)))
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for suffix in "parquet", "root":
            from_file(events, kernel, folder / f"hits.{suffix}")
        for fitted in False, True:
            arguments = Juno(fitted=fitted), folder / "table.parquet", EVENTS, 79
            cost = seconds(lambda a=arguments: production.simulate(*a, features=True), repeats=2)
            print(f"simulation with features, fitted={fitted}: {EVENTS / cost:,.0f}/s")

        os.environ["OMP_NUM_THREADS"] = "2"
        for copies in 1, 6:
            count, hits, table = copies * EVENTS, folder / "long.parquet", folder / "table.parquet"
            write_table(pl.concat([events] * copies).iter_slices(500), hits, {})
            reading = command("features", "juno", hits, table)[1]
            making = command("simulate", "juno", table, "--events", count, "--features")[1]
            print(
                f"peak memory, {count:,} events: features {reading:.2f}, simulate {making:.2f} GB"
            )


if __name__ == "__main__":
    main()
