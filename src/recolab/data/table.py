"""The prepared table: cut, weighted, split, and in memory."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from recolab.base.errors import InputError, unknown
from recolab.base.files import digest
from recolab.base.progress import listed, note
from recolab.data import repeats, splits
from recolab.data.dataset import Dataset, Detector
from recolab.data.extraction import check_same_extractor, recorded_extractor
from recolab.data.inputs import choose_inputs, input_sources, matches
from recolab.data.labels import MAX_CLASSES, class_indices, find_classes
from recolab.data.leaks import refuse_leaks
from recolab.data.loading import load
from recolab.data.matrix import Origin
from recolab.data.parts import Part, open_parts, task_of
from recolab.data.seen import Seen, record_rows
from recolab.data.targets import check_target

MIN_ROWS_PER_SPLIT = 3
MARKED_ROWS = MARKED_INPUTS = 200


@dataclass(frozen=True, eq=False)
class Table:
    """`target` is the value to regress, or the index of the class in `classes`."""

    dataset: Dataset
    features: list[str]
    inputs: np.ndarray
    origins: Mapping[str, Origin]
    target: np.ndarray
    weight: np.ndarray
    training_weight: np.ndarray
    row: np.ndarray
    place: np.ndarray
    event: np.ndarray
    split: np.ndarray
    classes: list[str]
    spectators: pl.DataFrame
    cutflow: pl.DataFrame
    sources: dict[str, str]
    files: list[str]
    has_test_files: bool
    extractor: dict[str, Any] | None

    def rows(self, split: str) -> np.ndarray:
        return np.flatnonzero(self.split == splits.SPLITS.index(split))

    def with_features(self, names: list[str]) -> "Table":
        inputs = self.inputs.take([self.features.index(name) for name in names], axis=1)
        origins = {name: origin for name, origin in self.origins.items() if name in names}
        return replace(self, features=names, inputs=inputs, origins=origins)

    def values(self, name: str, rows: np.ndarray) -> np.ndarray:
        """An input in the file's own units."""
        column = self.inputs[rows, self._positions[name]]
        return self.origins[name].restored(column) if name in self.origins else column

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self.features)}

    @cached_property
    def input_keys(self) -> np.ndarray:
        return repeats.input_keys(self.inputs)

    @cached_property
    def content(self) -> np.ndarray:
        """A hash of each row's inputs and target."""
        with np.errstate(over="ignore"):
            target = self.target.astype(np.float32)
        return splits.mix(splits.mix(target.view(np.uint32), 0) + self.input_keys, 0)

    @cached_property
    def known(self) -> np.ndarray:
        """The training and validation rows. Nothing else may shape a model."""
        return np.flatnonzero(self.split != splits.TEST)

    @cached_property
    def has_missing(self) -> np.ndarray:
        gappy = np.flatnonzero(np.isnan(self.inputs.min(axis=0)))
        found = np.zeros(len(self.features), bool)
        found[gappy] = [np.isnan(self.inputs[self.known, column]).any() for column in gappy]
        return found

    @cached_property
    def seen(self) -> Seen:
        return record_rows(self.inputs, self.input_keys, self.place, self.event, self.split)

    @cached_property
    def fingerprint(self) -> str:
        """Changes with any value, weight or split that a model could learn from."""
        keys = self.content + self.split.astype(np.uint64)
        for weight in self.weight, self.training_weight:
            keys = splits.mix(weight.view(np.uint64), keys)
        return digest(self.features, self.classes, int(keys.sum()))

    def judged_on(self, rows: np.ndarray) -> str:
        """Equal for the same rows, targets and weights, whatever the inputs."""
        keys = splits.mix(self.target[rows].view(np.uint64), self.row[rows])
        return digest(int(splits.mix(self.weight[rows].view(np.uint64), keys).sum()))

    @cached_property
    def input_marks(self) -> list[str]:
        """NAME:VALUES as hashes, which tell two productions of the same events apart."""
        rows = self.rows("val")
        rows = rows[np.argsort(self.row[rows])[:MARKED_ROWS]]
        names = sorted(set(self.features) - set(self.dataset.derived))[:MARKED_INPUTS]
        columns = {name: self.values(name, rows) for name in names}
        return [
            f"{digest(name)[:6]}:{digest(values.tolist())[:6]}"
            for name, values in columns.items()
            if len(np.unique(values)) > 1
        ]

    @property
    def has_few_targets(self) -> bool:
        sample = self.target[self.known[:: 1 + len(self.known) // 5000]]
        return 4 * len(np.unique(sample)) < len(sample) or bool(self.classes)

    def frame(self, rows: np.ndarray) -> pl.DataFrame:
        """These rows with their inputs, spectators and target, each under its own name."""
        frame = pl.from_numpy(self.inputs[rows], self.features, orient="row")
        frame = frame.with_columns(pl.Series(n, self.values(n, rows)) for n in self.origins)
        extra = [column[rows] for column in self.spectators if column.name not in self.features]
        name = self.dataset.target or "label"
        target = [] if name in self.spectators else [pl.Series(name, self.target[rows])]
        return frame.with_columns(*extra, *target)


def prepare(
    dataset: Dataset, columns: list[str], exclude: list[str], keep: Sequence[str] = ()
) -> Table:
    task = task_of(dataset)
    parts = open_parts(dataset, columns)
    for part in parts:
        dataset.check_table(part.source.schema.names(), str(part.source))
    features = choose_inputs(parts, columns, exclude, list(keep))
    sources = input_sources(parts[0], features)
    _check_spectators(parts)
    if not isinstance(dataset, Detector):
        ids = ", ".join(parts[0].event_id) or "row, since no dataset.event_id is known"
        note(f"Inputs: {listed(features)}\nSplit by {ids}")
    loaded = load(parts, features)
    cutflow, keys = loaded.rest.cutflow(), loaded.rest.keys()
    split, labels = keys["split"].to_numpy(), keys["target"].alias(dataset.target or "label")
    _check_sizes(split, keys["event"].to_numpy())
    classes = []
    if task == "classification":
        find_classes(labels, dataset)  # a fault is named wherever its rows fall
        known = labels.filter(split != splits.TEST)
        classes = find_classes(known if known.n_unique() > 1 else labels, dataset)
    table = Table(
        dataset=dataset,
        features=features,
        inputs=loaded.inputs,
        origins=loaded.origins,
        target=class_indices(labels, classes, dataset) if classes else labels.to_numpy(),
        weight=keys["weight"].to_numpy(),
        training_weight=(keys["weight"] * keys["training_weight"]).to_numpy(),
        row=keys["row"].to_numpy(),
        place=keys["place"].to_numpy(),
        event=keys["event"].to_numpy(),
        split=split,
        classes=classes,
        spectators=loaded.rest.spectators(),
        cutflow=cutflow,
        sources=sources,
        files=[str(part.source) for part in parts],
        has_test_files=any(part.is_test for part in parts),
        extractor=_extractor(parts),
    )
    _note_counts(table)
    table, originals = _with_copies_together(table, parts, keys["part"].to_numpy())
    _check_splits(table)
    if not classes:
        check_target(table.target, dataset)
    if not columns:
        unvouched = [name for name in features if not matches(name, list(keep))]
        rows = originals[table.split[originals] != splits.TEST]
        # A code for the class may follow the labels, of which one class can hold several.
        if classes and len(classes) < labels.n_unique() <= MAX_CLASSES:
            refuse_leaks(table.values, unvouched, rows, labels.rank("dense").to_numpy(), True)
        refuse_leaks(table.values, unvouched, rows, table.target, bool(classes))
    return table


def _note_counts(table: Table) -> None:
    if negative := int((table.weight < 0).sum()):
        share = -table.weight[table.weight < 0].sum() / np.abs(table.weight).sum()
        note(f"Negative weights: {negative:,} of {len(table.weight):,} rows, {share:.1%} of Σ|w|")
    gappy = np.flatnonzero(np.isnan(table.inputs.min(axis=0)))
    counts = Counter({table.features[j]: int(np.isnan(table.inputs[:, j]).sum()) for j in gappy})
    if counts:
        found = (f"{name} {count:,}" for name, count in counts.most_common())
        note(f"Missing or infinite inputs, of {len(table.weight):,} rows: {listed(found, '; ')}")


def _with_copies_together(
    table: Table, parts: list[Part], file: np.ndarray
) -> tuple[Table, np.ndarray]:
    """A copy joins the event of its first row. Also returns the rows that are no copies."""
    if len(parts) > 1:
        is_test = np.array([part.is_test for part in parts])[file]
        if is_test.any():
            training = np.flatnonzero(~is_test)
            first = repeats.first_copies(table.inputs, table.input_keys, table.target, training)
            originals = training[np.unique(first[training], return_index=True)[1]]
            repeats.check_overlap(table.content[originals], table.content[is_test])
            _check_no_rounded_copy(table, np.flatnonzero(is_test))
        repeats.check_repeated_files(table.content, file, table.files)
    first = repeats.first_copies(table.inputs, table.input_keys, table.target, table.known)
    originals = np.flatnonzero(first == np.arange(len(first)))
    if copies := len(first) - len(originals):
        note(f"{copies:,} rows repeat an earlier row, and take its split.")
        table = replace(table, event=table.event[first], split=table.split[first])
        _check_sizes(table.split, table.event)
    return table, originals


def _check_no_rounded_copy(table: Table, rows: np.ndarray) -> None:
    found = table.seen.splits(table.inputs[rows], table.place[rows])
    if 2 * (copies := int((found != splits.TEST).sum())) > len(rows):
        raise InputError(
            f"{copies:,} of the {len(rows):,} rows in dataset.test_path are training rows, if "
            "rounded otherwise. Give a test file of other events, or none."
        )


def _check_spectators(parts: list[Part]) -> None:
    """A detector lists truth that measured files lack; in a plain table it must be a slip."""
    dataset = parts[0].dataset
    for name in [*dataset.spectators, *dataset.spectator_bins, dataset.group]:
        if name and not isinstance(dataset, Detector) and not any(name in p.scope for p in parts):
            raise unknown("column", name, parts[0].source.schema, str(parts[0].source))


def _extractor(parts: list[Part]) -> dict[str, Any] | None:
    recorded = [(found, part) for part in parts if (found := recorded_extractor(part.source))]
    for found, part in recorded:
        check_same_extractor(recorded[0][0], found, str(part.source))
    if recorded:
        return recorded[0][0]
    if not isinstance(parts[0].dataset, Detector):
        return None
    note(f"{parts[0].source} does not say how it was made; the dataset's settings are assumed.")
    return parts[0].dataset.extractor()


def _check_sizes(split: np.ndarray, events: np.ndarray) -> None:
    for name, rows in zip(splits.SPLITS, np.bincount(split, minlength=3), strict=True):
        if rows < MIN_ROWS_PER_SPLIT:
            raise InputError(
                f"The {name} split has {rows} of the {len(split):,} rows, which belong to "
                f"{len(np.unique(events)):,} events. Give more, or check dataset.event_id."
            )


def _check_splits(table: Table) -> None:
    for split in splits.SPLITS:
        rows = table.rows(split)
        check_weights(table.target[rows], table.weight[rows], table.classes, f"the {split} split")


def check_weights(target: np.ndarray, weight: np.ndarray, classes: list[str], where: str) -> None:
    for index, name in enumerate(classes):
        if not (target == index).any():
            raise InputError(f"The class {name!r} has no row in {where}.")
        if (total := weight[target == index].sum()) <= 0:
            raise InputError(f"The weights of the class {name!r} sum to {total:g} in {where}.")
    if weight.sum() <= 0:
        raise InputError(f"The weights sum to {weight.sum():g} in {where}.")
