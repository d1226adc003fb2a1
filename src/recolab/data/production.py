"""Simulation and feature extraction in shards. A finished shard is never made again."""

import json
import shutil
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import polars as pl
from filelock import FileLock

from recolab.base.executor import Executor, in_process
from recolab.base.files import atomic, check_output, digest
from recolab.base.progress import progress
from recolab.data.cache import cache_path, code_state, file_state
from recolab.data.dataset import Dataset, Detector
from recolab.data.extraction import EXTRACTOR_KEY, hit_chunks
from recolab.data.readers import open_source
from recolab.data.readers.source import Source
from recolab.data.writers import check_format, write_table

Stream = Callable[[], Iterator[pl.DataFrame]]


@dataclass(frozen=True)
class Shard:
    events: Stream
    size: int
    extractor: Detector | None

    def write(self, folder: Path, advance: Callable[[int], None] | None) -> None:
        with atomic(folder) as draft:
            draft.mkdir()
            for number, chunk in enumerate(self.events()):
                table = self.extractor.extract(chunk) if self.extractor else chunk
                with (draft / f"{number:08}.arrow").open("wb") as file:
                    table.write_ipc(file, compression="uncompressed" if self.extractor else "lz4")
                if advance:
                    advance(len(chunk))


def simulate(
    detector: Detector,
    output: Path,
    events: int,
    seed: int,
    *,
    features: bool = False,
    shard_size: int | None = None,
    executor: Executor = in_process,
) -> None:
    """Write simulated events or, with `features`, only the table extracted from them."""
    step = shard_size or detector.events_per_shard
    sizes = {first: min(step, events - first) for first in range(0, events, step)}
    extractor = detector if features else None
    shards = [
        Shard(partial(detector.simulate, first, size, seed), size, extractor)
        for first, size in sizes.items()
    ]
    key = digest(_simulation_key(detector, events, seed), step, features)
    _produce(f"Simulating {detector.name}", shards, key, output, executor)


def extract(
    detector: Detector,
    paths: Sequence[Path],
    output: Path,
    *,
    shard_size: int | None = None,
    executor: Executor = in_process,
) -> None:
    """Write the features of all events in these files, in order."""
    check_output(output, paths)
    step, shards = shard_size or detector.events_per_shard, []
    for path in paths:
        source = open_source(path, detector.tree, decimal=detector.decimal)
        spans_rows = detector.event_column(source.schema) is not None
        for start, stop in [(0, source.n_rows)] if spans_rows else source.shards(step):
            events = partial(hit_chunks, detector, source, start, stop)
            shards.append(Shard(events, stop - start, detector))
    key = digest([_extraction_key(detector, path) for path in paths], step)
    _produce(f"Extracting {detector.name} features", shards, key, output, executor)


def _produce(title: str, shards: list[Shard], key: str, output: Path, executor: Executor) -> None:
    check_output(output)
    check_format(output)
    parts = output.absolute().with_name(f".{output.name}.parts-{key}")
    folders = [parts / f"{number:06}" for number in range(len(shards))]
    missing = {folder: shard for folder, shard in zip(folders, shards, strict=True) if not folder.exists()}
    try:
        with progress(title, sum(shard.size for shard in missing.values())) as advance:
            report = advance if executor is in_process else None
            executor([partial(shard.write, folder, report) for folder, shard in missing.items()])
    finally:
        if parts.exists() and not any(parts.iterdir()):
            parts.rmdir()
    extractor = shards[0].extractor
    metadata = {EXTRACTOR_KEY: json.dumps(extractor.extractor())} if extractor else {}
    files = (file for folder in folders for file in sorted(folder.iterdir()))
    write_table((pl.read_ipc(file.read_bytes()) for file in files), output, metadata)
    # Renamed first, so that a kill cannot leave a shard with some of its files gone.
    shutil.rmtree(parts.rename(parts.with_name(f"{parts.name}-{digest(file_state(output))}")))


def simulated_table(detector: Detector, events: int, seed: int) -> Path:
    """The cached features of simulated events."""
    path = cache_path("simulations", _simulation_key(detector, events, seed))
    return _cached(path, partial(simulate, detector, path, events, seed, features=True))


def table_source(dataset: Dataset, source: Source) -> Source:
    """The source itself or, if it holds a detector's hits, their cached features."""
    if not isinstance(dataset, Detector) or not dataset.hit_columns(source.schema.names()):
        return source
    detector = dataset.model_copy(update={"tree": source.tree})
    path = cache_path("features", _extraction_key(detector, source.path))
    return open_source(_cached(path, partial(extract, detector, [source.path], path)))


def feature_table(detector: Detector, path: Path | str) -> pl.DataFrame:
    return table_source(detector, open_source(path, detector.tree)).read()


def _cached(path: Path, make: Callable[[], None]) -> Path:
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_suffix(".lock")):
            if not path.exists():
                make()
    return path


def _simulation_key(detector: Detector, events: int, seed: int) -> list[object]:
    return [detector.extractor(), code_state(detector), detector.simulation_settings(), events, seed]


def _extraction_key(detector: Detector, path: Path) -> list[object]:
    reading = [detector.tree, detector.decimal, file_state(path)]
    return [detector.extractor(), code_state(detector), reading]
