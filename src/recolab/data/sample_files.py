"""One file with the settings of its sample, streamed as rows that pass the cuts."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from recolab.data.context import NONE, Context, category_of
from recolab.data.dataset import Dataset, Sample
from recolab.data.formulas.operations import count_gaps
from recolab.data.formulas.scope import Columns, Scope
from recolab.data.hit_lists import read_sets, summary_columns
from recolab.data.inputs import Hits, SetColumns, list_names
from recolab.data.labels import spelled
from recolab.data.splits import event_keys, mix
from recolab.io.column_names import event_id_columns
from recolab.io.source import Source
from recolab.runtime.errors import InputError


@dataclass(frozen=True)
class Rows:
    """`keys` holds row, place, event, target and both weights.

    `inputs` ends with the summaries of the `sets`.
    `passed` counts rows after each cut, and `undefined` those without a value, by formula.
    They come from so many `entries` of the file.
    """

    inputs: pl.DataFrame
    sets: dict[str, Hits]
    context: dict[str, np.ndarray]
    keys: pl.DataFrame
    spectators: pl.DataFrame
    passed: pl.DataFrame
    undefined: Counter[str]
    entries: int

    def filtered(self, keep: np.ndarray) -> Rows:
        def kept(frame: pl.DataFrame) -> pl.DataFrame:
            return frame.filter(keep) if frame.width else frame

        return replace(
            self,
            inputs=kept(self.inputs),
            sets={
                n: Hits.in_order(h[keep].gathered(), h.counts[keep]) for n, h in self.sets.items()
            },
            context={name: values[keep] for name, values in self.context.items()},
            keys=kept(self.keys),
            spectators=kept(self.spectators),
        )


@dataclass(frozen=True)
class SampleFile:
    """`source` is the `stored` table or, where that holds hits, their features.

    A variation's file gives only the rows that are `wanted`.
    """

    dataset: Dataset
    sample: Sample
    source: Source
    is_test: bool
    salt: int
    stored: Source
    wanted: Callable[[Rows], np.ndarray] | None = None

    @cached_property
    def scope(self) -> Scope:
        return scope_of(self.dataset, self.source.schema, str(self.source))

    @property
    def weight(self) -> str | None:
        return self.sample.weight or self.dataset.weight

    @property
    def event_id(self) -> list[str]:
        return event_id_of(self.dataset, self.source.schema)

    def rows(
        self,
        features: Sequence[str],
        sets: SetColumns | None = None,
        context: Context | None = None,
        of_model: Dataset | None = None,
    ) -> Iterator[Rows]:
        """`of_model` has the inputs' formulas and objects, where they are another model's."""
        own, first, sets = self.scope, 0, sets or {}
        lists, context = list_names(sets), context or Context()
        scope = own if of_model is None else scope_of(of_model, own.schema, own.where)
        self._values(own.blank, scope.blank, features, lists)
        needed = [*self._sources(), *scope.sources([*features, *lists, *context.formulas])]
        if set(needed).isdisjoint(own.of_objects):
            needed += own.of_objects[:1]  # to count the objects by
        for chunk in self.source.chunks(needed):
            columns = own.on(chunk, first)
            inputs = columns if scope is own else scope.on(chunk, first)
            if inputs is not columns and not np.array_equal(inputs.entries, columns.entries):
                raise InputError(f"The model predicts for other objects of {self.source}.")
            first += len(chunk)
            values = self._values(columns, inputs, features, lists)
            rows = self._rows(columns, values, sets, context.values(inputs))
            yield rows.filtered(self.wanted(rows)) if self.wanted else rows

    def _rows(
        self,
        columns: Columns,
        values: dict[str, pl.DataFrame],
        sets: SetColumns,
        context: dict[str, np.ndarray],
    ) -> Rows:
        entries = columns.entries
        starts, weights = np.array(self.source.weights).T
        if (weights != 1).any():
            own_weight = weights[np.searchsorted(starts, entries, side="right") - 1]
            values["keys"] = values["keys"].with_columns(pl.col("weight") * own_weight)
        undefined = Counter({f"cut {cut.name}": cut.null_count() for cut in values["cuts"]})
        undefined.update(
            {n: count_gaps(v) for n, v in columns.derived().items() if n not in values["inputs"]}
        )
        keep, passed = _cut(values.pop("cuts"), values["keys"]["weight"])
        if not keep.all():
            values = {n: f.filter(keep) if f.width else f for n, f in values.items()}
        entries = entries[keep]
        own = mix(entries, self.salt)
        ids = event_keys(values["ids"], str(self.source)) if self.event_id else None
        row, place = own, mix(entries, 0) if ids is None else ids
        if objects := columns.objects:
            row, place = objects.keys(row, keep), objects.keys(place, keep)
        keys = values["keys"].with_columns(row=row, place=place, event=own if ids is None else ids)
        hits = read_sets(
            values["lists"].to_dict(), sets, lambda row: columns.describe(entries[row])
        )
        return Rows(
            pl.DataFrame([*values["inputs"], *summary_columns(sets, hits)])
            if sets
            else values["inputs"],
            hits,
            {name: column[keep] for name, column in context.items()},
            self._checked(keys, entries),
            values["spectators"],
            passed,
            undefined,
            columns.n_entries,
        )

    @cached_property
    def cuts(self) -> dict[str, str]:
        return self.dataset.cuts_for(self.sample)

    @property
    def _spectators(self) -> list[str]:
        watched = [*self.dataset.spectators, *self.dataset.spectator_bins]
        watched += filter(None, [self.dataset.group, self.dataset.split_by])
        return [name for name in dict.fromkeys(watched) if name in self.scope]

    def _sources(self) -> list[str]:
        texts = [*self.cuts.values(), *self.event_id, *self._spectators]
        texts += self.dataset.categories.values()
        texts += filter(None, [self.weight, self.dataset.training_weight])
        texts += self.dataset.targets if self.sample.label is None else []
        return self.scope.sources(texts)

    def _values(
        self, columns: Columns, inputs: Columns, features: Sequence[str], lists: Sequence[str]
    ) -> dict[str, pl.DataFrame]:
        def factor(text: str | None) -> pl.Series:
            return columns.number(text) if text else columns.constant(1.0)

        binned = self.dataset.spectator_bins
        cuts = {name: columns.condition(text) for name, text in self.cuts.items()}
        if categories := self.dataset.categories:
            cuts["in a category"] = pl.Series(category_of(categories, columns) != NONE)
        groups = {
            "cuts": cuts,
            "ids": {name: columns.column(name) for name in self.event_id},
            "keys": {
                "target": self._target(columns),
                **{key: columns.number(name) for name, key in target_keys(self.dataset).items()},
                "weight": factor(self.weight) * self.sample.scale,
                "training_weight": factor(self.dataset.training_weight),
            },
            "spectators": {
                name: columns.number(name) if name in binned else columns.column(name)
                for name in self._spectators
            },
            "inputs": {name: inputs.input(name) for name in features},
            "lists": {name: inputs.numbers(name) for name in lists},
        }
        return {name: pl.DataFrame(group) for name, group in groups.items()}

    def _target(self, columns: Columns) -> pl.Series:
        if self.sample.label is not None:
            return columns.constant(self.sample.label)
        if self.dataset.target is None:
            raise InputError("dataset.target is not set. Name the column to learn.")
        target = columns.column(self.dataset.first_target)
        is_label = task_of(self.dataset) != "regression" and not target.dtype.is_nested()
        return target if is_label else columns.number(self.dataset.first_target)

    def _checked(self, keys: pl.DataFrame, entries: np.ndarray) -> pl.DataFrame:
        if task_of(self.dataset) == "regression":
            has_target = keys["target"].is_finite()
        else:
            keys = keys.with_columns(spelled(keys["target"]))
            has_target = keys["target"].is_not_null()
        for name, good in (
            (self.dataset.first_target, has_target),
            *((name, keys[key].is_finite()) for name, key in target_keys(self.dataset).items()),
            (self.weight, keys["weight"].is_finite()),
            (self.dataset.training_weight, keys["training_weight"].is_finite()),
        ):
            if not good.all():
                raise InputError(
                    f"{name!r} is missing or infinite in row {entries[good.arg_min() or 0] + 1} of "
                    f"{self.source}. Mend it, or remove such rows with dataset.cuts."
                )
        return keys


def target_keys(dataset: Dataset) -> dict[str, str]:
    """Where there are several targets, the column that holds each beside the predictions."""
    return {name: f"target_{name}" for name in dataset.targets if len(dataset.targets) > 1}


def event_id_of(dataset: Dataset, schema: pl.Schema) -> list[str]:
    return event_id_columns(schema) if dataset.event_id is None else dataset.event_id


def scope_of(dataset: Dataset, schema: pl.Schema, where: str) -> Scope:
    return Scope(schema, dataset.derived, where, dataset.per_object, event_id_of(dataset, schema))


def task_of(dataset: Dataset) -> str:
    is_labelled = any(sample.label is not None for sample in dataset.samples)
    if is_labelled and dataset.task == "regression":
        raise InputError("dataset.samples have class labels, but dataset.task is regression.")
    if target_keys(dataset):
        if is_labelled or dataset.signal is not None or dataset.task == "classification":
            raise InputError("Several targets need a regression, and this is a classification.")
        return "regression"
    if dataset.task is None and not is_labelled and dataset.signal is None:
        raise InputError("Set dataset.task to regression or classification.")
    return dataset.task or "classification"


def _cut(cuts: pl.DataFrame, weight: pl.Series) -> tuple[np.ndarray, pl.DataFrame]:
    weights = np.nan_to_num(weight.to_numpy(), posinf=0, neginf=0)
    keep = np.ones(len(weights), bool)
    counts = [("all rows", len(keep), float(weights.sum()))]
    for cut in cuts:
        keep &= cut.fill_null(False).to_numpy()
        counts.append((cut.name, int(keep.sum()), float(weights[keep].sum())))
    return keep, pl.DataFrame(counts, schema=["cut", "rows", "weight"], orient="row")
