"""A dataset's files, each with the settings of its sample, streamed as rows that pass the cuts."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl

from recolab.base.errors import InputError
from recolab.data.dataset import Dataset, Sample
from recolab.data.formulas.scope import Columns, Scope
from recolab.data.labels import spelled
from recolab.data.leaks import event_id_columns
from recolab.data.matrix import input_matrix
from recolab.data.production import table_source
from recolab.data.readers import expand, open_source
from recolab.data.readers.source import Source
from recolab.data.splits import content_salt, event_keys, mix

NAME = re.compile(r"'[^']*'|(\w+)\b(?!\s*\()")  # in a formula: no text, and no function


@dataclass(frozen=True)
class Rows:
    """`keys` holds row, event, target and both weights. `passed` counts rows after each cut."""

    inputs: np.ndarray
    keys: pl.DataFrame
    spectators: pl.DataFrame
    passed: pl.DataFrame


@dataclass(frozen=True)
class Part:
    dataset: Dataset
    sample: Sample
    source: Source
    is_test: bool = False

    @cached_property
    def scope(self) -> Scope:
        return Scope(self.source.schema, self.dataset.derived, str(self.source))

    @property
    def weight(self) -> str | None:
        return self.sample.weight or self.dataset.weight

    @property
    def event_id(self) -> list[str]:
        given = self.dataset.event_id
        return event_id_columns(self.source.schema) if given is None else given

    def rows(self, features: Sequence[str]) -> Iterator[Rows]:
        salt, first = content_salt(self.source), 0
        self._values(self.scope.blank, features)
        for chunk in self.source.chunks(self._sources(features)):
            columns = self.scope.on(chunk)
            values = self._values(columns, features)
            entries = np.arange(first, first + len(chunk))
            first += len(chunk)
            values["keys"] = values["keys"].with_columns(row=mix(entries, salt))
            keep, passed = _cut(values.pop("cuts"), values["keys"]["weight"])
            if not keep.all():
                values = {n: f.filter(keep) if f.width else f for n, f in values.items()}
            kept = values["keys"]
            ids = event_keys(values["ids"], str(self.source)) if self.event_id else kept["row"]
            kept = self._checked(kept.with_columns(event=ids), entries[keep])
            yield Rows(input_matrix(values["inputs"]), kept, values["spectators"], passed)

    @property
    def _cuts(self) -> dict[str, str]:
        return {name: text for name, text in self.dataset.cuts.items() if text is not None}

    @property
    def _spectators(self) -> list[str]:
        watched = [*self.dataset.spectators, *self.dataset.spectator_bins, self.dataset.group]
        return [name for name in dict.fromkeys(watched) if name and name in self.scope]

    def _sources(self, features: Sequence[str]) -> list[str]:
        target = self.dataset.target if self.sample.label is None else None
        texts = [*self._cuts.values(), *self.event_id, *self._spectators, *features]
        texts += filter(None, [target, self.weight, self.dataset.training_weight])
        return self.scope.sources(texts)

    def _values(self, columns: Columns, features: Sequence[str]) -> dict[str, pl.DataFrame]:
        def factor(text: str | None) -> pl.Series:
            return columns.number(text) if text else columns.constant(1.0)

        binned = self.dataset.spectator_bins
        groups = {
            "cuts": {name: columns.condition(text) for name, text in self._cuts.items()},
            "ids": {name: columns.column(name) for name in self.event_id},
            "keys": {
                "target": self._target(columns),
                "weight": factor(self.weight) * self.sample.scale,
                "training_weight": factor(self.dataset.training_weight),
            },
            "spectators": {
                name: columns.number(name) if name in binned else columns.column(name)
                for name in self._spectators
            },
            "inputs": {name: columns.input(name) for name in features},
        }
        return {name: pl.DataFrame(group) for name, group in groups.items()}

    def _target(self, columns: Columns) -> pl.Series:
        if self.sample.label is not None:
            return columns.constant(self.sample.label)
        if self.dataset.target is None:
            raise InputError("dataset.target is not set. Name the column to learn.")
        target = columns.column(self.dataset.target)
        is_label = task_of(self.dataset) != "regression" and not target.dtype.is_nested()
        return target if is_label else columns.number(self.dataset.target)

    def _checked(self, keys: pl.DataFrame, entries: np.ndarray) -> pl.DataFrame:
        if task_of(self.dataset) == "regression":
            has_target = keys["target"].is_finite()
        else:
            keys = keys.with_columns(spelled(keys["target"]))
            has_target = keys["target"].is_not_null()
        for name, good in (
            (self.dataset.target, has_target),
            (self.weight, keys["weight"].is_finite()),
            (self.dataset.training_weight, keys["training_weight"].is_finite()),
        ):
            if not good.all():
                raise InputError(
                    f"{name!r} is missing or infinite in row {entries[good.arg_min() or 0] + 1} of "
                    f"{self.source}. Mend it, or remove such rows with dataset.cuts."
                )
        return keys


def task_of(dataset: Dataset) -> str:
    is_labelled = any(sample.label is not None for sample in dataset.samples)
    if is_labelled and dataset.task == "regression":
        raise InputError("dataset.samples have class labels, but dataset.task is regression.")
    if dataset.task is None and not is_labelled and dataset.signal is None:
        raise InputError("Set dataset.task to regression or classification.")
    return dataset.task or "classification"


def open_parts(dataset: Dataset, features: Sequence[str] = ()) -> list[Part]:
    """Every file, opened before any is read, so that a bad one stops the run at once."""
    texts = [*dataset.derived.values(), *dataset.cuts.values(), dataset.weight, dataset.target]
    texts += [*features, *(dataset.event_id or ()), *dataset.spectators, dataset.group]
    texts += [dataset.training_weight]
    spellings = {word for text in texts if text for word in [text, *NAME.findall(text)]}
    _check_samples(dataset)
    parts = []
    for sample in dataset.samples or [Sample()]:
        for is_test, paths in zip((False, True), _paths(dataset, sample), strict=True):
            for path in paths:
                tree = sample.tree or dataset.tree
                source = open_source(path, tree, decimal=dataset.decimal, spellings=spellings)
                parts.append(Part(dataset, sample, table_source(dataset, source), is_test))
    return parts


def _check_samples(dataset: Dataset) -> None:
    if dataset.path and dataset.samples and all(sample.path for sample in dataset.samples):
        raise InputError("dataset.path is given, but every one of dataset.samples has its own.")
    tested = [s.test_path or (not s.path and dataset.test_path) for s in dataset.samples]
    if dataset.samples and (dataset.test_path or any(tested)) and not all(tested):
        raise InputError("Give every one of dataset.samples a test_path, or none of them.")


def _paths(dataset: Dataset, sample: Sample) -> tuple[list[Path], list[Path]]:
    if sample.path:
        return expand(sample.path), expand(sample.test_path)
    test = expand(sample.test_path or dataset.test_path)
    if dataset.path:
        return expand(dataset.path), test
    training, default_test = dataset.default_paths()
    return training, test or default_test


def _cut(cuts: pl.DataFrame, weight: pl.Series) -> tuple[np.ndarray, pl.DataFrame]:
    weights = np.nan_to_num(weight.to_numpy(), posinf=0, neginf=0)
    keep = np.ones(len(weights), bool)
    counts = [("all rows", len(keep), float(weights.sum()))]
    for cut in cuts:
        keep &= cut.fill_null(False).to_numpy()
        counts.append((cut.name, int(keep.sum()), float(weights[keep].sum())))
    return keep, pl.DataFrame(counts, schema=["cut", "rows", "weight"], orient="row")
