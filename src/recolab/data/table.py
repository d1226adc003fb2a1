"""The prepared table: cut, weighted, split, and in memory."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from recolab.base.errors import InputError, unknown
from recolab.base.files import digest
from recolab.base.progress import note, progress
from recolab.data import splits
from recolab.data.dataset import Dataset, Detector
from recolab.data.extraction import check_same_extractor, recorded_extractor
from recolab.data.inputs import choose_inputs, input_sources
from recolab.data.labels import class_indices, find_classes
from recolab.data.leaks import refuse_copies
from recolab.data.memory import check_fits, max_rows
from recolab.data.parts import Part, open_parts, task_of

MIN_ROWS_PER_SPLIT = 3
SENTINELS = (99, 999, 9999, 99_999, 999_999, 1e6)


@dataclass(frozen=True)
class Table:
    """`target` is the value to regress, or the index of the class in `classes`."""

    dataset: Dataset
    features: list[str]
    inputs: np.ndarray
    target: np.ndarray
    weight: np.ndarray
    training_weight: np.ndarray
    row: np.ndarray
    event: np.ndarray
    split: np.ndarray
    classes: list[str]
    spectators: pl.DataFrame
    cutflow: pl.DataFrame
    sources: dict[str, str]
    files: list[str]
    extractor: dict[str, Any] | None

    def rows(self, split: str) -> np.ndarray:
        return np.flatnonzero(self.split == splits.SPLITS.index(split))

    def with_features(self, names: list[str]) -> "Table":
        inputs = self.inputs.take([self.features.index(name) for name in names], axis=1)
        return replace(self, features=names, inputs=inputs)

    @cached_property
    def content(self) -> np.ndarray:
        return splits.content_keys(self.inputs, self.target)

    @cached_property
    def has_missing(self) -> np.ndarray:
        return np.isnan(self.inputs.min(axis=0))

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

    def frame(self, rows: np.ndarray) -> pl.DataFrame:
        """These rows with their inputs, spectators and target, each under its own name."""
        frame = pl.from_numpy(self.inputs[rows], self.features, orient="row")
        extra = [column[rows] for column in self.spectators if column.name not in self.features]
        name = self.dataset.target or "label"
        target = [] if name in self.spectators else [pl.Series(name, self.target[rows])]
        return frame.with_columns(*extra, *target)


def prepare(dataset: Dataset, columns: list[str], exclude: list[str]) -> Table:
    task = task_of(dataset)
    parts = open_parts(dataset, columns)
    for part in parts:
        dataset.check_table(part.source.schema.names(), str(part.source))
    features = choose_inputs(parts, columns, exclude)
    sources = input_sources(parts[0], features)
    _check_spectators(parts)
    if not isinstance(dataset, Detector):
        shown = ", ".join(features[:30]) + (
            f" and {len(features) - 30} more" if features[30:] else ""
        )
        ids = ", ".join(parts[0].event_id)
        note(f"Inputs: {shown}\nSplit by {ids or 'row, since no dataset.event_id is known'}")
    inputs, keys, spectators, cutflow = _read(parts, features)

    classes = []
    if task == "classification":
        classes = find_classes(keys["target"].alias(dataset.target or "label"), dataset.signal)
    target = class_indices(keys["target"], classes) if classes else keys["target"].to_numpy()
    event, is_test = keys["event"].to_numpy(), keys["is_test"].to_numpy()
    has_test_files = any(part.is_test for part in parts)
    test_fraction = 0 if has_test_files else dataset.test_fraction
    split = splits.assign(event, dataset.validation_fraction, test_fraction, dataset.split_seed)
    split[is_test] = splits.TEST
    table = Table(
        dataset=dataset,
        features=features,
        inputs=inputs,
        target=target,
        weight=keys["weight"].to_numpy(),
        training_weight=(keys["weight"] * keys["training_weight"]).to_numpy(),
        row=keys["row"].to_numpy(),
        event=event,
        split=split,
        classes=classes,
        spectators=spectators,
        cutflow=cutflow,
        sources=sources,
        files=[str(part.source) for part in parts],
        extractor=_extractor(parts),
    )
    _check_splits(table)
    if has_test_files:
        splits.check_overlap(table.content[~is_test], table.content[is_test])
    if len(parts) > 1:
        splits.check_repeated_files(table.content, keys["part"].to_numpy(), table.files)
    if not classes:
        check_target(target, str(dataset.target))
    if not columns:
        labels = keys["target"].rank("dense").to_numpy() if classes else target
        refuse_copies(inputs, features, labels, bool(classes))
    return table


def count_table(passed: list[pl.DataFrame]) -> pl.DataFrame:
    """Rows and summed weights left after each cut. No row left is an error."""
    counts = passed[0].with_columns(
        rows=np.sum([part["rows"] for part in passed], axis=0),
        weight=np.sum([part["weight"] for part in passed], axis=0),
    )
    for position, (cut, rows, _) in enumerate(counts.iter_rows()):
        if rows == 0:
            raise InputError(
                f"No row passes the cut {cut!r}." if position else "The data has no rows."
            )
    return counts


def _read(parts: list[Part], features: list[str]) -> tuple[Any, ...]:
    total = sum(part.source.n_rows for part in parts)
    if not any(parts[0].dataset.cuts.values()):
        check_fits(total, len(features))
    # Pages that no row reaches cost nothing, and the table is never in memory twice.
    inputs = np.empty((min(total, max_rows(len(features))), len(features)), np.float32)
    keys, spectators, passed, kept = [], [], [], 0
    with progress("Reading", total) as advance:
        for number, part in enumerate(parts):
            for rows in part.rows(features):
                start, kept = kept, kept + len(rows.keys)
                check_fits(kept, len(features))
                inputs[start:kept] = rows.inputs
                keys.append(rows.keys.with_columns(is_test=part.is_test, part=number))
                spectators.append(rows.spectators)
                passed.append(rows.passed)
                advance(rows.passed["rows"][0])
    cutflow = count_table(passed)
    return (
        inputs[:kept],
        pl.concat(keys, rechunk=True),
        joined_spectators(spectators, keys),
        cutflow,
    )


def joined_spectators(chunks: list[pl.DataFrame], keys: list[pl.DataFrame]) -> pl.DataFrame:
    """Empty where a file lacks the column."""
    padded = [
        pl.DataFrame([key["row"].alias("\0"), *chunk])
        for chunk, key in zip(chunks, keys, strict=True)
    ]
    return pl.concat(padded, how="diagonal_relaxed", rechunk=True).drop("\0")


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


def _check_splits(table: Table) -> None:
    for index, split in enumerate(splits.SPLITS):
        chosen = table.split == index
        if chosen.sum() < MIN_ROWS_PER_SPLIT:
            raise InputError(
                f"The {split} split has {chosen.sum()} of the {len(chosen):,} rows, which belong "
                f"to {len(np.unique(table.event)):,} events. Give more, or check dataset.event_id."
            )
        check_weights(
            table.target[chosen], table.weight[chosen], table.classes, f"the {split} split"
        )


def check_weights(target: np.ndarray, weight: np.ndarray, classes: list[str], where: str) -> None:
    for index, name in enumerate(classes):
        if not (target == index).any():
            raise InputError(f"The class {name!r} has no row in {where}.")
        if (total := weight[target == index].sum()) <= 0:
            raise InputError(f"The weights of the class {name!r} sum to {total:g} in {where}.")
    if weight.sum() <= 0:
        raise InputError(f"The weights sum to {weight.sum():g} in {where}.")


def check_target(target: np.ndarray, name: str) -> None:
    for end in target.min(), target.max():
        others = target[target != end]
        if not len(others):
            raise InputError(f"The target {name!r} is {end:g} in every row.")
        if abs(end) in SENTINELS and (others / end).max() < (0.5 if end < 0 else 0.1):
            raise InputError(
                f"The target {name!r} is {end:g}, far from all other values, in "
                f"{len(target) - len(others):,} rows. Remove them with a cut."
            )
