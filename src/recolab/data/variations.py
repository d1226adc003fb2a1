"""A dataset's files under each of its variations, for testing or to train on."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from recolab.data.blocks import Blocks
from recolab.data.changed_source import ChangedSource
from recolab.data.dataset import Detector, as_list
from recolab.data.production import table_source
from recolab.data.sample_files import Rows, SampleFile
from recolab.data.splits import TEST, TRAIN, event_keys, mix, uniform
from recolab.io.source import Source
from recolab.runtime.errors import InputError, unknown
from recolab.runtime.progress import listed, note

Choice = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""From the rows' events and splits, those that are wanted."""


def origins(events: np.ndarray, blocks: np.ndarray) -> np.ndarray:
    """What a changed row shares with those that it comes from, even if extraction gives others."""
    return mix(blocks, events)


@dataclass(frozen=True)
class Variations:
    files: list[SampleFile]
    blocks: Blocks
    names: list[str]

    @classmethod
    def of(cls, files: list[SampleFile], blocks: Blocks) -> Variations:
        """Every slip shows now, and not after the training."""
        given = [name for name, changes in files[0].dataset.variations.items() if changes]
        names = [name for name in given if _can_vary(files, name)]
        if skipped := [name for name in given if name not in names]:
            note(f"These variations need files of hits with an event id: {listed(skipped)}")
        return cls(files, blocks, names)

    def for_testing(self, name: str, table: Any) -> list[SampleFile]:
        """The table's test rows, and those that would be but for the cuts."""

        def tested(file: SampleFile, rows: Rows) -> np.ndarray:
            own, keys, blocks = table.row, rows.keys["row"].to_numpy(), self.blocks.of(rows)
            if _changes_hits(file, name):
                own, keys = table.origin, origins(rows.keys["event"].to_numpy(), blocks)
            # A copy has the split of the row that it repeats.
            is_test = (self.blocks.splits(blocks) == TEST) | np.isin(keys, own[table.split == TEST])
            return file.is_test | (is_test & ~np.isin(keys, own[table.known]))

        files = [file for file in self.files if file.is_test] or self.files
        varied = (
            self._varied(file, name, lambda _, split: split == TEST, "test") for file in files
        )
        return [replace(v, wanted=partial(tested, f)) for v, f in zip(varied, files, strict=True)]

    def for_training(self) -> list[SampleFile]:
        """Each training event once more, under one of the variations that are to be learnt."""
        dataset = self.files[0].dataset
        asked = self.names if dataset.train_on_variations is True else dataset.train_on_variations
        for name in set(asked or ()) - set(dataset.variations) if dataset.variations else ():
            raise unknown("variation", name, dataset.variations, "dataset.variations")
        names = [name for name in self.names if name in (asked or ())]
        if dataset.train_on_variations and not names:
            note("There is no variation to train on.")

        def drawn(number: int, events: np.ndarray, split: np.ndarray) -> np.ndarray:
            share = uniform(events, "variation") * len(names)
            return (split == TRAIN) & (share.astype(int) == number)

        return [
            self._varied(file, name, partial(drawn, number), (number, len(names)))
            for number, name in enumerate(names)
            for file in self.files
            if not file.is_test
        ]

    def _varied(self, file: SampleFile, name: str, choice: Choice, purpose: object) -> SampleFile:
        def chosen(events: np.ndarray, blocks: np.ndarray) -> np.ndarray:
            return choice(events, self.blocks.splits(blocks)) | file.is_test

        def wanted(rows: Rows) -> np.ndarray:
            return chosen(rows.keys["event"].to_numpy(), self.blocks.of(rows))

        source, dataset = _changed(file, name), file.dataset
        if _changes_hits(file, name):
            if not dataset.split_by and {*file.event_id} <= {*source.schema}:
                shares = dataset.validation_fraction, self.blocks.test_fraction, dataset.split_seed
                source = _Events(source, file.event_id, chosen, [purpose, shares, file.is_test])
            source = table_source(dataset, source)
        return replace(file, source=source, wanted=wanted)


def _changes(file: SampleFile, name: str) -> dict[str, str]:
    """A sample may lack a column, as data lacks the simulation's weight."""
    given, known = file.dataset.variations[name] or {}, {*file.stored.schema, *file.source.schema}
    return {column: text for column, text in given.items() if column in known}


def _changes_hits(file: SampleFile, name: str) -> bool:
    changed = {*_changes(file, name)}
    return file.stored is not file.source and bool(changed) and changed <= {*file.stored.schema}


def _changed(file: SampleFile, name: str) -> Source:
    source = file.stored if _changes_hits(file, name) else file.source
    if not {*(changes := _changes(file, name))} <= {*source.schema}:
        raise InputError(f"dataset.variations.{name} may change hits or features, and not both.")
    title = f"{source} before any derived column, for the variation {name!r}"
    return ChangedSource(source, changes, name, file.salt, title)


def _can_vary(files: list[SampleFile], name: str) -> bool:
    dataset, key = files[0].dataset, f"dataset.variations.{name}"
    for column in dataset.variations[name] or ():
        lacking = [file for file in files if column not in _changes(file, name)]
        if isinstance(dataset, Detector) and any(file.stored is file.source for file in lacking):
            return False
        if len(lacking) == len(files):
            where = f"{files[0].stored} before any derived column, for {key}"
            raise unknown("column", column, files[0].stored.schema, where)
    for file in files:
        deciding = file.scope.sources([*file.event_id, *as_list(dataset.split_by)])
        for column in {*_changes(file, name)} & {*deciding}:
            raise InputError(f"{key} cannot change {column!r}, which decides the split.")
        _changed(file, name)
    # Extraction may give other rows, which only their event's id puts into the right split.
    return all(file.event_id or not _changes_hits(file, name) for file in files)


class _Events(Source):
    """Without the events that are not wanted, which would be extracted in vain."""

    def __init__(self, inner: Source, ids: list[str], chosen: Choice, key: list[object]) -> None:
        self._inner, self._ids, self._chosen, self._key = inner, ids, chosen, key
        self.path, self.n_rows, self.weights = inner.path, inner.n_rows, inner.weights
        self.title, self.schema = inner.title, inner.schema

    def state(self) -> list[object]:
        return [*self._inner.state(), self._ids, self._key]

    def shards(self, rows: int) -> list[tuple[int, int]]:
        return self._inner.shards(rows)

    def _chunks(self, columns: list[str], start: int, stop: int) -> Iterator[pl.DataFrame]:
        for chunk in self._inner.chunks([*columns, *self._ids], start, stop):
            events = event_keys(chunk[self._ids], str(self))
            yield chunk[columns].filter(self._chosen(events, events))
