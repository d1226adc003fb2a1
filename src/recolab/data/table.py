"""The prepared table: cut, weighted, split, and in memory."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from recolab.data import repeats, splits
from recolab.data.context import Context, ContextValues
from recolab.data.dataset import Dataset
from recolab.data.hit_lists import summary_columns
from recolab.data.inputs import SUMMARIES, Hits, Inputs, summary_names
from recolab.data.matrix import Origin, input_matrix
from recolab.data.seen import Seen, record_rows
from recolab.data.variations import Variations
from recolab.runtime.errors import InputError
from recolab.runtime.files import digest

MARKED_ROWS = MARKED_INPUTS = 200


@dataclass(frozen=True, eq=False)
class Table:
    """`target` is the value to regress, or the index of the class in `classes`.

    Where there are several, it is the first of `targets`. No `block` spans two splits; where the
    blocks were dealt, they are numbered in the order of their values. The matrix `inputs` has the
    `columns`: the flat `features`, and then the summaries of the `sets`.

    To train on the variations, `varied` has the same rows, and then changed ones of their events.
    """

    dataset: Dataset
    features: list[str]
    sets: dict[str, list[str]]
    inputs: np.ndarray
    hits: dict[str, Hits]
    hit_checksums: list[int]
    context: Context
    context_values: ContextValues
    origins: Mapping[str, Origin]
    target: np.ndarray
    targets: dict[str, np.ndarray]
    weight: np.ndarray
    training_weight: np.ndarray
    row: np.ndarray
    place: np.ndarray
    event: np.ndarray
    block: np.ndarray
    origin: np.ndarray
    is_dealt: bool
    split: np.ndarray
    classes: list[str]
    spectators: pl.DataFrame
    cutflow: pl.DataFrame
    sources: dict[str, str]
    files: list[str]
    has_test_files: bool
    extractor: dict[str, Any] | None
    variations: Variations
    varied: Table | None = None

    def rows(self, split: str) -> np.ndarray:
        return np.flatnonzero(self.split == splits.SPLITS.index(split))

    @cached_property
    def columns(self) -> list[str]:
        return [*self.features, *summary_names(self.sets)]

    def inputs_of(self, rows: np.ndarray | slice) -> Inputs:
        return Inputs(self.inputs, self.hits, self.context_values)[rows]

    def by_category(self, rows: np.ndarray) -> dict[str, np.ndarray]:
        """Without categories, all are in one that has no name."""
        if not self.context.categories:
            return {"": rows}
        category = self.context_values["category"][rows]
        return {name: rows[category == n] for n, name in enumerate(self.context.categories)}

    def standing_for(self, name: str) -> list[str]:
        """The columns that show an input: itself, or a list's summaries."""
        return [name] if name in self.features else [f"{kind}({name})" for kind in SUMMARIES]

    def shuffled(self, rows: np.ndarray) -> Iterator[tuple[str, Inputs]]:
        """In turn, each input shuffled among these rows, and each list among all their hits."""
        intact, random = self.inputs_of(rows), np.random.default_rng(0)
        matrix, order = intact.matrix.copy(), random.permutation(len(rows))
        for position, name in enumerate(self.features):
            matrix[:, position] = intact.matrix[order, position]
            yield name, replace(intact, matrix=matrix)
            matrix[:, position] = intact.matrix[:, position]
        for key, lists in self.sets.items():
            for position, name in enumerate(lists):
                values = intact.sets[key].gathered()
                values[:, position] = random.permutation(values[:, position])
                sets = {**intact.sets, key: Hits.in_order(values, intact.sets[key].counts)}
                summaries = pl.DataFrame(summary_columns(self.sets, sets))
                matrix[:, len(self.features) :] = input_matrix(summaries, self.origins)
                yield name, Inputs(matrix, sets, intact.context)

    def with_features(self, names: list[str]) -> Table:
        columns = [*names, *summary_names(self.sets)]
        inputs = self.inputs.take([self._positions[name] for name in columns], axis=1)
        origins = {name: origin for name, origin in self.origins.items() if name in columns}
        varied = self.varied and self.varied.with_features(names)
        return replace(self, features=names, inputs=inputs, origins=origins, varied=varied)

    def with_variations(self, rows: np.ndarray) -> np.ndarray:
        """These rows and, in `varied`, the changed ones of their events."""
        if self.varied is None:
            return rows
        is_held = ~((self.split == splits.TEST) & self.has_test_files)  # those count ids anew
        is_held[rows] = False
        changed = self.varied.origin[len(self.origin) :]
        is_free = np.isin(changed, self.origin[rows]) & ~np.isin(changed, self.origin[is_held])
        return np.r_[rows, len(self.origin) + np.flatnonzero(is_free)]

    @property
    def single_targets(self) -> list[Table]:
        return self._by_target if self.targets else [self]

    @cached_property
    def _by_target(self) -> list[Table]:
        return [
            replace(
                self,
                target=values,
                targets={},
                dataset=self.dataset.model_copy(update={"target": name}),
            )
            for name, values in self.targets.items()
        ]

    @cached_property
    def ranks_by_folds(self) -> bool:
        """One or two values of `split_by` in validation would rank models by luck."""
        return self.is_dealt and len(np.unique(self.block[self.known])) > 2

    def thinned(self, rows: np.ndarray, step: Callable[[int], int]) -> np.ndarray:
        """Every `step`th row of each class, where that follows from the class's size."""
        kinds = strata(self.target[rows], self.classes)
        groups = (rows[kinds == kind] for kind in np.unique(kinds))
        return np.concatenate([group[:: step(len(group))] for group in groups])

    def values(self, name: str, rows: np.ndarray) -> np.ndarray:
        """An input in the file's own units."""
        column = self.inputs[rows, self._positions[name]]
        return self.origins[name].restored(column) if name in self.origins else column

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self.columns)}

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
    def class_weights(self) -> list[float]:
        """Of the whole table, as the known rows tell."""
        sums = np.bincount(strata(self.target[self.known], self.classes), self.weight[self.known])
        return (sums / (1 if self.has_test_files else 1 - self.dataset.test_fraction)).tolist()

    @cached_property
    def has_missing(self) -> np.ndarray:
        gappy = np.flatnonzero(np.isnan(self.inputs.min(axis=0)))
        found = np.zeros(len(self.columns), bool)
        found[gappy] = [np.isnan(self.inputs[self.known, column]).any() for column in gappy]
        return found

    @cached_property
    def seen(self) -> Seen:
        return record_rows(self.inputs, self.input_keys, self.place, self.event, self.split)

    @cached_property
    def fingerprint(self) -> str:
        """Changes with any value, weight or split that a model could learn from."""
        keys = self.content + self.split.astype(np.uint64)
        for values in self.weight, self.training_weight, *self.targets.values():
            keys = splits.mix(values.view(np.uint64), keys)
        for values in self.context_values.values():
            for column in np.atleast_2d(values.T):
                keys = splits.mix(column.astype(float).view(np.uint64), keys)
        others = [*self.hit_checksums, *([self.varied.fingerprint] if self.varied else [])]
        return digest(self.columns, self.classes, int(keys.sum()), *others)

    def judged_on(self, rows: np.ndarray) -> str:
        """Equal for the same rows, targets and weights, whatever the inputs."""
        keys = splits.mix(self.target[rows].view(np.uint64), self.row[rows])
        for values in self.targets.values():
            keys = splits.mix(values[rows].view(np.uint64), keys)
        return digest(int(splits.mix(self.weight[rows].view(np.uint64), keys).sum()))

    @cached_property
    def input_marks(self) -> list[str]:
        """NAME:VALUES as hashes, which tell two productions of the same events apart."""
        rows = self.rows("val")
        rows = rows[np.argsort(self.row[rows])[:MARKED_ROWS]]
        names = sorted(set(self.columns) - set(self.dataset.derived))[:MARKED_INPUTS]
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
        frame = pl.from_numpy(self.inputs[rows], self.columns, orient="row")
        frame = frame.with_columns(pl.Series(n, self.values(n, rows)) for n in self.origins)
        extra = [column[rows] for column in self.spectators if column.name not in self.columns]
        targets = self.targets or {self.dataset.first_target: self.target}
        target = [
            pl.Series(n, values[rows]) for n, values in targets.items() if n not in self.spectators
        ]
        return frame.with_columns(*extra, *target)


def check_weights(target: np.ndarray, weight: np.ndarray, classes: list[str], where: str) -> None:
    for index, name in enumerate(classes):
        if not (target == index).any():
            raise InputError(f"The class {name!r} has no row in {where}.")
        if (total := weight[target == index].sum()) <= 0:
            raise InputError(f"The weights of the class {name!r} sum to {total:g} in {where}.")
    if weight.sum() <= 0:
        raise InputError(f"The weights sum to {weight.sum():g} in {where}.")


def strata(target: np.ndarray, classes: list[str]) -> np.ndarray:
    """Each row's class. A regression has one."""
    return target.astype(int) if classes else np.zeros(len(target), int)
