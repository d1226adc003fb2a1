"""Applying a bundle to files of any length, as tables or straight from hits."""

import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from recolab.backends.backend import Backend, in_process
from recolab.data.context import NONE
from recolab.data.dataset import Dataset, Detector
from recolab.data.extraction import check_same_extractor, hit_chunks, recorded_extractor
from recolab.data.formulas.lists import elements
from recolab.data.formulas.objects import Objects
from recolab.data.formulas.scope import Scope
from recolab.data.sample_files import event_id_of, scope_of
from recolab.data.shards import Shard, produce, ranges
from recolab.data.splits import TRAIN, VALIDATION, event_keys, mix
from recolab.io.friends import is_tree_name
from recolab.io.location import Location, expand, state_of
from recolab.io.opening import open_sources, with_rows
from recolab.io.source import NoSuchTree, Source
from recolab.io.writers import check_format, write_table
from recolab.models.bundle import Bundle
from recolab.runtime.errors import InputError, unknown
from recolab.runtime.files import digest
from recolab.runtime.settings import checked

ROWS_PER_SHARD = 2_000_000
SPLIT, OUTSIDE = "\0split", "\0outside"
NO_RECORD = "This model, of format 1, has no record of the rows that it was trained on."


@dataclass(frozen=True)
class Reading:
    """How to read the files that a model is applied to."""

    tree: str | None = None
    decimal: str | None = None
    geometry: Path | None = None
    config_dirs: Sequence[Path] = ()
    friends: Sequence[str] = ()

    def friends_for(self, dataset: Dataset, paths: Sequence[Location]) -> list[str]:
        """By default the training's friend trees and, for its own files, its friend files."""
        if self.friends or not dataset.friends:
            return list(self.friends)
        with suppress(InputError):
            if [*map(state_of, expand(dataset.path + dataset.test_path))] == [
                *map(state_of, paths)
            ]:
                return dataset.friends
        return list(filter(is_tree_name, dataset.friends))


@dataclass
class Counts:
    """`lost` rows are NaN; of them, those `outside` are in no category.

    The model learnt from `trained` rows and stopped on `validated` ones.

    With `dataset.per_object`, those four count the `objects`.
    """

    rows: int = 0
    objects: int = 0
    lost: int = 0
    outside: int = 0
    trained: int = 0
    validated: int = 0


def detector_for(bundle: Bundle, source: Source, reading: Reading) -> Detector | None:
    """The model's own extractor if the file holds hits, or None if it holds the model's inputs."""
    expected = bundle.card.extractor
    if expected is None:
        return None
    if all(name in source.schema for name in bundle.card.sources):
        check_same_extractor(expected, recorded_extractor(source) or expected, str(source))
        return None
    from recolab.config.composer import Composer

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
    paths: Sequence[Location],
    output: Path,
    reading: Reading,
    keep: Sequence[str] | None = None,
    name: str | None = None,
    backend: Backend = in_process,
    shard_size: int | None = None,
    given: Mapping[str, np.ndarray] | None = None,
) -> Counts:
    """Write every row with its prediction. A file's `given` values go first, where not NaN."""
    check_format(output)
    name = name or bundle.card.column
    names = [column.replace("prediction", name, 1) for column in bundle.card.output_names]
    if bundle.card.context.folds:
        names.append("fold" if name == "prediction" else f"{name}_fold")
    shards, sources = [], _opened(bundle, paths, reading, keep or ())
    for source in sources:
        detector = detector_for(bundle, source, reading)
        source.keep_padding(set(bundle.card.dataset.targets) - set(bundle.card.sources))
        ids = _id_sources(bundle, source)
        kept = None if keep is None else [n for name in keep for n in _fields(name, source)]
        columns = None if kept is None else [*kept, *bundle.card.sources, *ids]
        chunks = (
            partial(hit_chunks, detector, source) if detector else partial(source.chunks, columns)
        )
        step = shard_size or (detector.events_per_shard if detector else ROWS_PER_SHARD)
        own = (given or {}).get(str(source))
        for start, stop in ranges(source, detector, step):
            transform = _Predicting(bundle, detector, kept, names, str(source), start, own)
            shards.append(Shard(partial(chunks, start, stop), stop - start, transform))
    counts = Counts()

    def write(chunks: Iterator[pl.DataFrame]) -> None:
        write_table(_counted(chunks, names[0], counts), output)

    # A run id names one model; without one, no earlier shard is trusted.
    model = bundle.card.run_id or uuid.uuid4().hex
    key = digest(model, [source.state() for source in sources], reading, keep, names, shard_size)
    produce("Predicting", shards, key, output, write, backend)
    return counts


def _opened(
    bundle: Bundle, paths: Sequence[Location], reading: Reading, keep: Sequence[str]
) -> list[Source]:
    dataset, asked = bundle.card.dataset, [*bundle.card.sources, *keep]
    friends = reading.friends_for(dataset, paths)
    opener = partial(open_sources, paths, friends=friends, decimal=reading.decimal, spellings=asked)
    try:
        return with_rows(opener(tree=reading.tree or dataset.tree))
    except NoSuchTree:  # the training's tree is only a first choice
        return with_rows(opener(tree=reading.tree))


def _fields(name: str, source: Source) -> list[str]:
    """A record's name stands for its fields."""
    fields = [column for column in source.schema if column.startswith(f"{name}.")]
    return fields if fields and name not in source.schema else [name]


def seen_rows(bundle: Bundle, counts: Counts) -> str:
    if bundle.seen is None:
        return NO_RECORD
    if not counts.trained + counts.validated:
        if bundle.card.context.folds:
            return "Each was scored by the model of its fold, which never saw it."
        return "The model was trained on none of them."
    if fold_of := bundle.card.context.fold_of:
        return (
            f"{counts.trained + counts.validated:,} of them were in another fold in the training, "
            f"so their predictions are too good. Has {fold_of} changed for them?"
        )
    return (
        f"The model was trained on {counts.trained:,} of them, whose predictions are too good, "
        f"and validated on {counts.validated:,}."
    )


@dataclass
class _Predicting:
    """For one shard's chunks, in order. `entry` is the next one's first row in its file."""

    bundle: Bundle
    detector: Detector | None
    keep: Sequence[str] | None
    names: list[str]
    where: str
    entry: int
    given: np.ndarray | None

    def __call__(self, chunk: pl.DataFrame) -> pl.DataFrame:
        table = self.detector.extract(chunk) if self.detector else chunk
        inputs, objects = self.bundle.read(table, self.where, self.entry)
        values = self.bundle.predict_inputs(inputs)
        card, outputs = self.bundle.card, self.bundle.output_names
        if self.given is not None:
            given = self.given[self.entry :][: len(values)]
            values = np.where(np.isnan(given), values, given)
        columns = values.reshape(len(inputs), len(outputs)).T
        found = list(map(pl.Series, self.names[: len(outputs)], columns, strict=True))
        for column in self.keep or ():
            if column not in table:
                raise unknown("column", column, table.columns, self.where)
        # Lists that an extractor makes are the hits again, and no CSV could hold them.
        whole = (c.name for c in table if not (self.detector and c.dtype.is_nested()))
        kept = [table[name] for name in (whole if self.keep is None else self.keep)]
        if card.context.folds and not any(
            card.context.fold_of == c.name == self.names[-1] for c in kept
        ):
            found.append(pl.Series(self.names[-1], inputs.context["fold"], pl.Int32))
        for name in {column.name for column in kept} & {column.name for column in found}:
            raise InputError(
                f"{self.where} has a column {name!r} already. Name the new one with --column."
            )
        places = self._places(table, objects)
        split = self.bundle.seen_in(inputs, objects.keys(places) if objects else places)
        outside = inputs.context.get("category", np.zeros(len(inputs))) == NONE
        found += [pl.Series(SPLIT, split), pl.Series(OUTSIDE, outside)]
        self.entry += len(table)
        return pl.DataFrame([*kept, *(map(objects.by_event, found) if objects else found)])

    def _places(self, table: pl.DataFrame, objects: Objects | None) -> np.ndarray:
        dataset = self.bundle.card.dataset
        with suppress(InputError):  # predicting needs no event id
            if names := event_id_of(dataset, table.schema):
                columns = scope_of(dataset, table.schema, self.where).on(table)
                return event_keys(pl.DataFrame({n: columns.column(n) for n in names}), self.where)
        return mix(self.entry + (objects.events if objects else np.arange(len(table))), 0)


def _id_sources(bundle: Bundle, source: Source) -> list[str]:
    dataset = bundle.card.dataset
    with suppress(InputError):
        scope = Scope(source.schema, dataset.derived, str(source))
        return scope.sources(event_id_of(dataset, source.schema))
    return []


def _counted(chunks: Iterator[pl.DataFrame], column: str, counts: Counts) -> Iterator[pl.DataFrame]:
    for chunk in chunks:
        counts.rows += len(chunk)
        values, split, outside = chunk[column, SPLIT, OUTSIDE]
        if values.dtype.is_nested():
            values, split, outside = map(elements, (values, split, outside))
            counts.objects += len(values)
        counts.lost += int(values.is_nan().sum())
        counts.outside += int(outside.sum())
        counts.trained += int((split == TRAIN).sum())
        counts.validated += int((split == VALIDATION).sum())
        yield chunk.drop(SPLIT, OUTSIDE)
