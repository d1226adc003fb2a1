"""From a dataset to its checked table."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from recolab.data import repeats, splits
from recolab.data.blocks import find_blocks
from recolab.data.context import NONE, Context
from recolab.data.dataset import Dataset, Detector, as_list
from recolab.data.dataset_files import open_sample_files
from recolab.data.extraction import check_same_extractor, recorded_extractor
from recolab.data.formulas.objects import object_columns
from recolab.data.input_choice import choose_inputs, input_sources
from recolab.data.inputs import SetColumns, list_names
from recolab.data.labels import MAX_CLASSES, find_classes, target_values
from recolab.data.leaks import refuse_leaks
from recolab.data.loading import Collected, Loaded, load
from recolab.data.sample_files import SampleFile, target_keys, task_of
from recolab.data.table import Table, check_weights
from recolab.data.targets import check_target
from recolab.data.variations import Variations, origins
from recolab.io.column_names import matches
from recolab.runtime.errors import InputError, unknown
from recolab.runtime.progress import listed, note

MIN_ROWS_PER_SPLIT = 3


def prepare(
    dataset: Dataset,
    columns: list[str],
    exclude: list[str],
    keep: Sequence[str] = (),
    sets: SetColumns | None = None,
    context: Context | None = None,
) -> Table:
    task, sets = task_of(dataset), dict(sets or {})
    context = context or Context(categories=dataset.categories)
    bins = {name: list[float]() for name in context.flat_in} | dataset.spectator_bins
    dataset = dataset.model_copy(update={"spectator_bins": bins})
    files = open_sample_files(dataset, [*columns, *list_names(sets), *context.formulas])
    context = _with_fold_formula(context, files[0])
    for file in files:
        dataset.check_table(file.source.schema.names(), str(file.source))
    for pattern in dataset.per_object:
        object_columns(files[0].source.schema, [pattern], str(files[0].source))  # a slip in any
    features = choose_inputs(files, columns, exclude, list(keep), sets, context)
    sources = input_sources(files[0], [*features, *list_names(sets)], context)
    _check_spectators(files)
    if not isinstance(dataset, Detector):
        ids = (
            dataset.split_by
            or ", ".join(files[0].event_id)
            or f"{'entry' if dataset.per_object else 'row'}, since no dataset.event_id is known"
        )
        named = [*(f"the set {key} [{listed(lists)}]" for key, lists in sets.items()), *features]
        note(f"Inputs: {listed(named)}\nSplit by {ids}")
    blocks = find_blocks(files)
    variations = Variations.of(files, blocks)
    varied = variations.for_training()
    loaded = load([*files, *varied], features, sets, context, blocks)
    cutflow, keys = loaded.rest.cutflow(), loaded.rest.keys()
    split, labels = keys["split"].to_numpy(), keys["target"].alias(dataset.first_target)
    left = {files[number].sample.label for number in keys["file"].unique()}
    for label in {file.sample.label for file in files} - left if len(left) == 1 else ():
        raise InputError(f"No row of the sample {label!r} passes the cuts.")
    _check_sizes(split, keys["event"].to_numpy())
    classes = []
    if task == "classification":
        find_classes(labels, dataset)  # a fault is named wherever its rows fall
        known = labels.filter(split != splits.TEST)
        classes = find_classes(known if known.n_unique() > 1 else labels, dataset)
    table = Table(
        dataset=dataset,
        features=features,
        sets=sets,
        inputs=loaded.inputs[: len(keys)],
        hits={name: hits[: len(keys)] for name, hits in loaded.hits.items()},
        hit_checksums=loaded.hit_checksums,
        context=context,
        origins=loaded.origins,
        **_by_row(keys, loaded.rest, classes, dataset),
        is_dealt=blocks.dealt is not None,
        classes=classes,
        spectators=loaded.rest.spectators(),
        variations=variations,
        cutflow=cutflow,
        sources=sources,
        files=[str(file.source) for file in files],
        has_test_files=any(file.is_test for file in files),
        extractor=_extractor(files),
    )
    for key, hits in table.hits.items():
        if not hits.counts[table.rows("train")].any():
            raise InputError(f"The set {key!r} has no hit in any training row.")
    _note_counts(table)
    table, originals = _with_copies_together(table, files, keys["file"].to_numpy())
    _check_splits(table)
    _check_context(table)
    for single in [] if classes else table.single_targets:
        check_target(single.target, single.dataset.first_target, dataset)
    if not columns:
        unvouched = [name for name in features if not matches(name, list(keep))]
        rows = originals[table.split[originals] != splits.TEST]
        # A code for the class may follow the labels, of which one class can hold several.
        if classes and len(classes) < labels.n_unique() <= MAX_CLASSES:
            refuse_leaks(table.values, unvouched, rows, labels.rank("dense").to_numpy(), True)
        for single in table.single_targets:
            refuse_leaks(table.values, unvouched, rows, single.target, bool(classes))
    return replace(table, varied=_with_varied_rows(table, loaded)) if varied else table


def _by_row(
    keys: pl.DataFrame, rows: Collected, classes: list[str], dataset: Dataset
) -> dict[str, Any]:
    return {
        "target": target_values(keys["target"].alias(dataset.first_target), classes, dataset),
        "targets": {name: keys[key].to_numpy() for name, key in target_keys(dataset).items()},
        "training_weight": (keys["weight"] * keys["training_weight"]).to_numpy(),
        "context_values": rows.context(),
        "origin": origins(keys["event"].to_numpy(), keys["block"].to_numpy()),
        **{n: keys[n].to_numpy() for n in ("weight", "row", "place", "event", "block", "split")},
    }


def _with_varied_rows(table: Table, loaded: Loaded) -> Table:
    def joined(first: Any, second: Any) -> Any:
        if isinstance(first, dict):
            return {name: joined(values, second[name]) for name, values in first.items()}
        return np.concatenate([first, second])

    further = _by_row(loaded.varied.keys(), loaded.varied, table.classes, table.dataset)
    both = joined({name: getattr(table, name) for name in further}, further)
    return replace(table, inputs=loaded.inputs, hits=loaded.hits, **both)


def _with_fold_formula(context: Context, file: SampleFile) -> Context:
    """A hash, since the numbers themselves may all be even, or follow the class."""
    if context.fold_of or not context.folds:
        return context
    if not (names := as_list(file.dataset.split_by) or file.event_id):
        raise InputError(
            f"cv.deploy must know each event's fold in any file, and {file.source} has no event "
            "id. Name one in dataset.event_id, or give cv.fold_of, such as 'number % 5'."
        )
    quoted = (n if n.isidentifier() else '"{}"'.format(n.replace('"', '""')) for n in names)
    return context.model_copy(update={"fold_of": f"hash({', '.join(quoted)}) % {context.folds}"})


def _check_context(table: Table) -> None:
    context, values = table.context, table.context_values
    if context.flat_in and len(table.classes) != 2:
        raise InputError("target.flat_in needs a classification of signal against background.")
    if not context.folds:
        return
    strays, *counts = np.bincount(values["fold"] - NONE, minlength=1 + context.folds)
    if strays or not min(counts):
        fault = (
            f"{strays:,} rows get another or none, as a negative id does"
            if strays
            else f"no row gets {np.argmin(counts)}"
        )
        raise InputError(
            f"With cv.folds={context.folds}, cv.fold_of must give the numbers 0 to "
            f"{context.folds - 1}. From {context.fold_of!r}, {fault}."
        )


def _note_counts(table: Table) -> None:
    if negative := int((table.weight < 0).sum()):
        share = -table.weight[table.weight < 0].sum() / np.abs(table.weight).sum()
        note(f"Negative weights: {negative:,} of {len(table.weight):,} rows, {share:.1%} of Σ|w|")
    gappy = np.flatnonzero(np.isnan(table.inputs.min(axis=0)))
    counts = Counter({table.columns[j]: int(np.isnan(table.inputs[:, j]).sum()) for j in gappy})
    if counts:
        found = (f"{name} {count:,}" for name, count in counts.most_common())
        note(f"Missing or infinite inputs, of {len(table.weight):,} rows: {listed(found, '; ')}")


def _with_copies_together(
    table: Table, files: list[SampleFile], file: np.ndarray
) -> tuple[Table, np.ndarray]:
    """A copy joins the event of its first row. Also returns the rows that are no copies."""
    if len(files) > 1:
        is_test = np.array([one.is_test for one in files])[file]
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
        if not table.dataset.split_by:
            first = repeats.with_whole_events(first, table.event)
        table = replace(
            table, event=table.event[first], block=table.block[first], split=table.split[first]
        )
        _check_sizes(table.split, table.event)
    return table, originals


def _check_no_rounded_copy(table: Table, rows: np.ndarray) -> None:
    found = table.seen.splits(table.inputs[rows], table.place[rows])
    if 2 * (copies := int((found != splits.TEST).sum())) > len(rows):
        raise InputError(
            f"{copies:,} of the {len(rows):,} rows in dataset.test_path are training rows, if "
            "rounded otherwise. Give a test file of other events, or none."
        )


def _check_spectators(files: list[SampleFile]) -> None:
    """A detector lists truth that measured files lack; in a plain table it must be a slip."""
    dataset = files[0].dataset
    for name in [*dataset.spectators, *dataset.spectator_bins, dataset.group]:
        if name and not isinstance(dataset, Detector) and not any(name in p.scope for p in files):
            raise unknown("column", name, files[0].source.schema, str(files[0].source))


def _extractor(files: list[SampleFile]) -> dict[str, Any] | None:
    recorded = [(found, file) for file in files if (found := recorded_extractor(file.source))]
    for found, file in recorded:
        check_same_extractor(recorded[0][0], found, str(file.source))
    if recorded:
        return recorded[0][0]
    if not isinstance(files[0].dataset, Detector):
        return None
    note(f"{files[0].source} does not say how it was made; the dataset's settings are assumed.")
    return files[0].dataset.extractor()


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
        for index, name in enumerate(table.classes):
            if not (table.target[rows] == index).any():
                events = table.event[table.target == index]
                raise InputError(
                    f"The class {name!r} has no row in the {split} split. Its {len(events):,} rows "
                    f"belong to {len(np.unique(events)):,} events. Give more, or check their ids."
                )
        check_weights(table.target[rows], table.weight[rows], table.classes, f"the {split} split")
