"""Simulation and feature extraction, into a file or into the cache."""

import json
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

import polars as pl
from filelock import FileLock

from recolab.backends.backend import Backend, in_process
from recolab.data.dataset import Dataset, Detector
from recolab.data.extraction import EXTRACTOR_KEY, hit_chunks
from recolab.data.shards import Shard, produce, ranges
from recolab.io.cache import cache_path, code_state
from recolab.io.location import Location, locate
from recolab.io.opening import open_source, open_sources, with_rows
from recolab.io.source import Source
from recolab.io.writers import check_format, write_table
from recolab.runtime.errors import InputError
from recolab.runtime.files import digest


def simulate(
    detector: Detector,
    output: Path,
    events: int,
    seed: int,
    *,
    features: bool = False,
    shard_size: int | None = None,
    backend: Backend = in_process,
) -> None:
    """Write simulated events or, with `features`, only the table extracted from them."""
    step = shard_size or detector.events_per_shard
    sizes = {first: min(step, events - first) for first in range(0, events, step)}
    transform = detector.extract if features else None
    shards = [
        Shard(partial(detector.simulate, first, size, seed), size, transform)
        for first, size in sizes.items()
    ]
    key = digest(_simulation_key(detector, events, seed), step, features)
    write = _writer(output, detector if features else None)
    produce(f"Simulating {detector.name}", shards, key, output, write, backend)


def extract(
    detector: Detector,
    sources: Sequence[Source],
    output: Path,
    *,
    shard_size: int | None = None,
    backend: Backend = in_process,
) -> None:
    """Write the features of all events in these tables, in order."""
    step, shards = shard_size or detector.events_per_shard, []
    for source in sources:
        for start, stop in ranges(source, detector, step):
            events = partial(hit_chunks, detector, source, start, stop)
            shards.append(Shard(events, stop - start, detector.extract))
    key = digest([_extraction_key(detector, source) for source in sources], step)
    title = f"Extracting {detector.name} features"
    produce(title, shards, key, output, _writer(output, detector), backend)


def hit_sources(detector: Detector, paths: Sequence[Location]) -> list[Source]:
    return with_rows(open_sources(paths, detector.tree, detector.friends, decimal=detector.decimal))


def _writer(output: Path, extractor: Detector | None) -> Callable[[Iterator[pl.DataFrame]], None]:
    check_format(output)
    metadata = {EXTRACTOR_KEY: json.dumps(extractor.extractor())} if extractor else {}
    return partial(write_table, path=output, metadata=metadata)


def simulated_table(detector: Detector, events: int, seed: int) -> Path:
    """The cached features of simulated events."""
    path = cache_path("simulations", _simulation_key(detector, events, seed))
    return _cached(path, partial(simulate, detector, path, events, seed, features=True))


def table_source(dataset: Dataset, source: Source) -> Source:
    """The source itself or, if it holds a detector's hits, their cached features."""
    if not isinstance(dataset, Detector) or not dataset.hit_columns(source.schema.names()):
        return source
    if len(weights := {weight for _, weight in source.weights}) > 1:
        raise InputError(f"The trees of {source} differ in weight. Give them as dataset.samples.")
    path = cache_path("features", _extraction_key(dataset, source))
    features = open_source(_cached(path, partial(extract, dataset, [source], path)))
    features.title, features.weights = f"the features of {source}", [(0, weights.pop())]
    return features


def feature_table(detector: Detector, path: Path | str) -> pl.DataFrame:
    return table_source(detector, open_sources([locate(path)], detector.tree)[0]).read()


def _cached(path: Path, make: Callable[[], None]) -> Path:
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_suffix(".lock")):
            if not path.exists():
                make()
    return path


def _simulation_key(detector: Detector, events: int, seed: int) -> list[object]:
    return [
        detector.extractor(),
        code_state(detector),
        detector.simulation_settings(),
        events,
        seed,
    ]


def _extraction_key(detector: Detector, source: Source) -> list[object]:
    return [detector.extractor(), code_state(detector), detector.decimal, source.state()]
