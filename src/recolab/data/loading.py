"""A dataset's rows, read into memory once."""

from collections import Counter
from collections.abc import Mapping
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass

import numpy as np
import polars as pl

from recolab.data import splits
from recolab.data.blocks import Blocks
from recolab.data.context import Context
from recolab.data.hit_cache import HitCache, hit_cache
from recolab.data.hit_lists import number_for
from recolab.data.inputs import Hits, SetColumns, summary_names
from recolab.data.matrix import Origin, find_origins, input_matrix
from recolab.data.memory import check_fits, max_rows
from recolab.data.sample_files import Rows, SampleFile
from recolab.runtime.errors import InputError
from recolab.runtime.progress import listed, note, progress

SAMPLE_ROWS = 1000


class Collected:
    """All of the rows but their inputs."""

    def __init__(self) -> None:
        self._keys: list[pl.DataFrame] = []
        self._spectators: list[pl.DataFrame] = []
        self._passed: list[pl.DataFrame] = []
        self._context: list[dict[str, np.ndarray]] = []
        self._undefined: Counter[str] = Counter()

    def add(self, rows: Rows, **columns: np.ndarray | int) -> None:
        self._keys.append(rows.keys.with_columns(**columns))
        self._spectators.append(pl.DataFrame([rows.keys["row"].alias("\0"), *rows.spectators]))
        self._passed.append(rows.passed)
        self._context.append(rows.context)
        self._undefined += rows.undefined

    def context(self) -> dict[str, np.ndarray]:
        return {name: np.concatenate([c[name] for c in self._context]) for name in self._context[0]}

    def keys(self) -> pl.DataFrame:
        return pl.concat(self._keys, rechunk=True)

    def spectators(self) -> pl.DataFrame:
        """Empty where a file lacks the column."""
        return pl.concat(self._spectators, how="diagonal_relaxed", rechunk=True).drop("\0")

    def cutflow(self) -> pl.DataFrame:
        """Rows and summed weights left after each cut, which it prints. No row left is an error."""
        counts = self._passed[0].with_columns(
            rows=np.sum([file["rows"] for file in self._passed], axis=0),
            weight=np.sum([file["weight"] for file in self._passed], axis=0),
        )
        if len(counts) > 1:
            note("Cuts: " + "; ".join(f"{cut} {rows:,}" for cut, rows, _ in counts.rows()))
        if self._undefined:
            found = (f"{name} {count:,}" for name, count in self._undefined.most_common())
            note(f"Rows without a finite value, before cuts: {listed(found, '; ')}")
        for position, (cut, rows, _) in enumerate(counts.iter_rows()):
            if rows == 0:
                raise InputError(
                    f"No row passes the cut {cut!r}."
                    if position
                    else "The data has no rows or objects."
                )
        return counts


@dataclass(frozen=True)
class Loaded:
    """The keys have the further columns `file`, `block` and `split`.

    The rows of variations are not in `rest` but in `varied`, and come last in the inputs and hits.
    """

    inputs: np.ndarray
    origins: Mapping[str, Origin]
    rest: Collected
    varied: Collected
    hits: dict[str, Hits]
    hit_checksums: list[int]


def load(
    files: list[SampleFile], features: list[str], sets: SetColumns, context: Context, blocks: Blocks
) -> Loaded:
    """Read a second time in the rare case that float32 has erased an input."""
    loaded, sample = _read(files, features, sets, context, blocks, {})
    if not (origins := find_origins(sample, summary_names(sets))):
        return loaded
    del loaded
    return _read(files, features, sets, context, blocks, origins)[0]


def _read(
    files: list[SampleFile],
    features: list[str],
    sets: SetColumns,
    context: Context,
    blocks: Blocks,
    origins: Mapping[str, Origin],
) -> tuple[Loaded, pl.DataFrame]:
    """The rows, and the exact inputs of some training rows, chosen by their events' hashes."""
    dataset, total = files[0].dataset, sum(file.source.n_rows for file in files)
    width = len(features) + len(summary_names(sets))
    if not (
        any(file.cuts or file.wanted for file in files) or dataset.per_object or dataset.categories
    ):
        check_fits(total, width)
    # Pages that no row reaches cost nothing, and the table is never in memory twice.
    inputs = np.empty((min(total, max_rows(width)), width), np.float32)
    rest, varied, kept, sample = Collected(), Collected(), 0, pl.DataFrame()
    with progress("Reading", total) as advance, ExitStack() as stack:
        caches = {key: stack.enter_context(_cache(files, lists)) for key, lists in sets.items()}
        for number, file in enumerate(files):
            for rows in file.rows(features, sets, context):
                start, kept = kept, kept + len(rows.keys)
                check_fits(kept, width)
                if kept > len(inputs):  # events have several objects
                    inputs.resize((min(kept * 5 // 4, max_rows(width)), width), refcheck=False)
                inputs[start:kept] = input_matrix(rows.inputs, origins)
                for key, cache in caches.items():
                    cache.add(rows.sets[key])
                block = blocks.of(rows)
                split = blocks.splits(block)
                split[:] = splits.TEST if file.is_test else split
                (varied if file.wanted else rest).add(rows, file=number, block=block, split=split)
                sample = _sampled(sample, rows, np.flatnonzero(split == splits.TRAIN))
                advance(rows.entries)
        hits = {key: cache.mapped() for key, cache in caches.items()}
    checksums = [cache.checksum for cache in caches.values()]
    return Loaded(inputs[:kept], origins, rest, varied, hits, checksums), sample.drop(
        "\0", strict=False
    )


def _cache(files: list[SampleFile], lists: list[str]) -> AbstractContextManager[HitCache]:
    types = (file.scope.blank.numbers(name).dtype for file in files for name in lists)
    return hit_cache(len(lists), number_for(types))


def _sampled(sample: pl.DataFrame, rows: Rows, candidates: np.ndarray) -> pl.DataFrame:
    event = rows.keys["event"].alias("\0")
    if len(sample) == SAMPLE_ROWS:
        candidates = candidates[event.to_numpy()[candidates] < sample["\0"][-1]]
    chosen = candidates[np.argsort(event.to_numpy()[candidates], kind="stable")[:SAMPLE_ROWS]]
    if not len(chosen):
        return sample
    wide = (column for column in rows.inputs if column.dtype != pl.Float32)
    joined = pl.concat([sample, pl.DataFrame([event, *wide])[chosen]], how="diagonal_relaxed")
    return joined.sort("\0", maintain_order=True).head(SAMPLE_ROWS)
