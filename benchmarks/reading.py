"""Reading each binary format through recolab, and with the format's own library.

python benchmarks/reading.py [ROWS]
"""

import sys
import tempfile
import time
import warnings
from pathlib import Path

import awkward as ak
import h5py
import numpy as np
import pandas as pd
import pyarrow.feather
import pyarrow.parquet as pq
import uproot

from recolab.io.opening import open_source


def root_file(path, columns, make):
    with uproot.recreate(path) as file:
        parts = [
            {n: c[i : i + 100_000] for n, c in columns.items()} for i in range(0, ROWS, 100_000)
        ]
        table = getattr(file, make)("events", parts[0])
        for part in parts[1:]:
            table.extend(part)


def hdf5_file(path, columns):
    with h5py.File(path, "w") as file:
        file.update(columns)


def from_uproot(path):
    return uproot.open(path)["events"].arrays()


def formats():
    """Each with its writer, and the library's call that reads all of it."""
    random = np.random.default_rng(0)
    flat = {f"x{n}": random.normal(size=ROWS).astype("f4" if n % 2 else "f8") for n in range(10)}
    counts = random.poisson(3, ROWS)
    lists = {
        f"v{n}": ak.unflatten(random.normal(size=counts.sum()).astype("f4"), counts)
        for n in range(3)
    }
    frame, records = pd.DataFrame(flat), ak.Array({"jet": ak.zip(lists)})
    blosc = {"complib": "blosc", "complevel": 5}
    return {
        "flat.root": (lambda p: root_file(p, flat, "mktree"), from_uproot),
        "lists.root": (lambda p: root_file(p, lists, "mktree"), from_uproot),
        "rntuple.root": (lambda p: root_file(p, flat, "mkrntuple"), from_uproot),
        "flat.parquet": (frame.to_parquet, pq.read_table),
        "records.parquet": (lambda p: ak.to_parquet(records, p), pq.read_table),
        "folder.parquet": (
            lambda p: frame.assign(part=np.arange(ROWS) * 8 // ROWS).to_parquet(
                p, partition_cols=["part"]
            ),
            pq.read_table,
        ),
        "flat.feather": (frame.to_feather, pyarrow.feather.read_table),
        "columns.h5": (
            lambda p: hdf5_file(p, flat),
            lambda p: [d[:] for d in h5py.File(p).values()],
        ),
        "fixed.h5": (lambda p: frame.to_hdf(p, key="df"), pd.read_hdf),
        "table.h5": (
            lambda p: frame.to_hdf(p, key="df", format="table", index=False, **blosc),
            pd.read_hdf,
        ),
        "flat.npz": (lambda p: np.savez(p, **flat), lambda p: dict(np.load(p))),
        "records.npy": (
            lambda p: np.save(p, frame.to_records(index=False)),
            np.load,
        ),
    }


def through_recolab(path):
    assert sum(map(len, open_source(path).chunks())) == ROWS


def seconds(read, path):
    started = time.perf_counter()
    read(path)
    return time.perf_counter() - started


ROWS = int(sys.argv[1]) if sys.argv[1:] else 2_000_000
warnings.filterwarnings("ignore", ".*pickle")
print("| file | library, ms | recolab, ms | ratio |\n|---|---|---|---|")
for name, (write, read) in formats().items():
    with tempfile.TemporaryDirectory() as folder:
        write(path := Path(folder, name))
        turns = [(seconds(read, path), seconds(through_recolab, path)) for _ in range(15)]
        theirs, ours = 1000 * np.median(turns, axis=0)
        print(f"| `{name}` | {theirs:.0f} | {ours:.0f} | {ours / theirs:.2f} |", flush=True)
