"""Applying a bundle to files of any length, as tables or straight from hits."""

import uuid
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from recolab.base.errors import InputError, unknown
from recolab.base.executor import Executor, in_process
from recolab.base.files import check_output, digest
from recolab.base.settings import checked
from recolab.data.cache import file_state
from recolab.data.dataset import Detector
from recolab.data.extraction import check_same_extractor, hit_chunks, recorded_extractor
from recolab.data.readers import open_source
from recolab.data.readers.source import Source
from recolab.data.shards import Shard, produce, ranges
from recolab.data.writers import check_format, write_table
from recolab.models.bundle import Bundle

ROWS_PER_SHARD = 2_000_000


@dataclass(frozen=True)
class Reading:
    """How to read the files that a model is applied to."""

    tree: str | None = None
    decimal: str | None = None
    geometry: Path | None = None
    config_dirs: Sequence[Path] = ()


def detector_for(bundle: Bundle, source: Source, reading: Reading) -> Detector | None:
    """The model's own extractor if the file holds hits, or None if it holds the model's inputs."""
    expected = bundle.card.extractor
    if expected is None:
        return None
    if all(name in source.schema for name in bundle.card.sources):
        check_same_extractor(expected, recorded_extractor(source) or expected, str(source))
        return None
    from recolab.compose import Composer

    base = Composer(reading.config_dirs).detector(expected["name"])
    geometry = {"geometry": str(reading.geometry)} if reading.geometry else {}
    detector = checked(type(base), base.model_dump() | expected["settings"] | geometry)
    if not detector.hit_columns(source.schema.names()):
        made_with = (recorded_extractor(source) or expected)["settings"]
        changes = [f"{k}={v}" for k, v in expected["settings"].items() if made_with.get(k) != v]
        if changes:
            raise InputError(
                f"{source} lacks some of the model's inputs. Give the hits, or extract the "
                f"features with {' '.join(changes)}."
            )
        return None
    check_same_extractor(expected, detector.extractor(), str(source))
    return detector


def predict_files(
    bundle: Bundle,
    paths: Sequence[Path],
    output: Path,
    reading: Reading,
    keep: Sequence[str] | None = None,
    name: str = "prediction",
    executor: Executor = in_process,
    shard_size: int | None = None,
) -> tuple[int, int]:
    """Write every row with its prediction. Return the number of rows, and of those left NaN."""
    check_output(output, paths)
    check_format(output)
    names = [column.replace("prediction", name, 1) for column in bundle.card.output_names]
    shards = []
    for path in paths:
        source = open_source(
            path, reading.tree, decimal=reading.decimal, spellings=bundle.card.sources
        )
        detector = detector_for(bundle, source, reading)
        transform = partial(_with_prediction, bundle, detector, keep, names, str(source))
        step = shard_size or (detector.events_per_shard if detector else ROWS_PER_SHARD)
        for start, stop in ranges(source, detector, step):
            columns = None if keep is None else [*keep, *bundle.card.sources]
            chunks = (
                partial(hit_chunks, detector, source)
                if detector
                else partial(source.chunks, columns)
            )
            shards.append(Shard(partial(chunks, start, stop), stop - start, transform))
    counts = np.zeros(2, int)

    def write(chunks: Iterator[pl.DataFrame]) -> None:
        write_table(_counted(chunks, names[0], counts), output)

    # A run id names one model; without one, no earlier shard is trusted.
    model = bundle.card.run_id or uuid.uuid4().hex
    key = digest(model, [file_state(path) for path in paths], reading, keep, name, shard_size)
    produce("Predicting", shards, key, output, write, executor)
    return int(counts[0]), int(counts[1])


def _with_prediction(
    bundle: Bundle,
    detector: Detector | None,
    keep: Sequence[str] | None,
    names: list[str],
    where: str,
    chunk: pl.DataFrame,
) -> pl.DataFrame:
    table = detector.extract(chunk) if detector else chunk
    values = bundle.predict(table, where).reshape(len(table), len(names))
    for column in keep or ():
        if column not in table:
            raise unknown("column", column, table.columns, where)
    kept = table.get_columns() if keep is None else [table[column] for column in keep]
    if any(column.name in names for column in kept):
        raise InputError(
            f"{where} has a column {names[0]!r} already. Name the new one with --column."
        )
    return pl.DataFrame([*kept, *map(pl.Series, names, values.T)])


def _counted(
    chunks: Iterator[pl.DataFrame], column: str, counts: np.ndarray
) -> Iterator[pl.DataFrame]:
    for chunk in chunks:
        counts += len(chunk), int(chunk[column].is_nan().sum())
        yield chunk
