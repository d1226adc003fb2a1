"""`recolab evaluate`: a bundle on labelled files, or predictions that were made elsewhere."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from recolab.data.dataset import Dataset
from recolab.data.dataset_files import open_sample_files
from recolab.data.inputs import Inputs
from recolab.data.labels import class_indices, find_classes
from recolab.data.loading import Collected
from recolab.data.matrix import input_matrix
from recolab.data.production import table_source
from recolab.data.sample_files import SampleFile, target_keys, task_of
from recolab.data.splits import TEST
from recolab.data.table import check_weights
from recolab.data.targets import check_target
from recolab.io.location import Location, Remote
from recolab.metrics.predictions import Predictions
from recolab.models.bundle import Bundle
from recolab.models.card import Card
from recolab.runtime.errors import InputError
from recolab.runtime.progress import listed, note, progress
from recolab.runtime.settings import checked
from recolab.workflows.predict import NO_RECORD, Reading, detector_for


def evaluate_model(
    bundle: Bundle,
    paths: Sequence[Location],
    reading: Reading,
    changes: dict[str, Any],
    all_rows: bool = False,
) -> tuple[Predictions, int | None]:
    """With the cuts, weights and target of the model's training, except where `changes` says.

    Also returns how many rows are left out because the model learnt from them, if that is known.
    """
    fields: dict[str, Any] = bundle.card.dataset.model_dump() | {
        "path": _texts(paths),
        "test_path": [],
    }
    fields["friends"] = reading.friends_for(bundle.card.dataset, paths)
    fields |= {"tree": reading.tree or fields["tree"], "decimal": reading.decimal}
    fields["training_weight"] = None
    weights = {sample["weight"] or fields["weight"] for sample in fields["samples"]}
    if "weight" in changes:
        fields["samples"] = [sample | {"weight": None} for sample in fields["samples"]]
    # Samples that differ by tree alone carry over to another file; those with own files cannot.
    if changes.get("target") or any(sample["path"] for sample in fields["samples"]):
        if len(weights) > 1 and "weight" not in changes:
            raise InputError(
                "The model's samples had different weights. Give --weight (1 for none)."
            )
        if own_cuts := {name for sample in fields["samples"] for name in sample["cuts"]}:
            note(f"The samples' own cuts do not apply to these files: {listed(sorted(own_cuts))}.")
        fields["weight"] = next(iter(weights), fields["weight"])
        fields |= {"samples": [], "task": "classification" if bundle.card.classes else "regression"}
    count = len(bundle.card.dataset.targets)
    if count > 1 and "target" in changes:
        changes = changes | {"target": changes["target"].split(",")}
        if len(changes["target"]) != count:
            raise InputError(f"The model has {count} targets. Give --target as many, with commas.")
    dataset = checked(Dataset, fields | changes, "dataset")
    if dataset.target is None and not dataset.samples:
        raise InputError(
            "The model's classes came from separate files. Name a label column in --target."
        )
    keys, values, spectators = predict_sample_files(
        bundle, open_sample_files(dataset, list(bundle.card.sources)), reading
    )
    seen = None if bundle.seen is None else int((~keys["is_new"]).sum())
    if seen is None:
        note(f"{NO_RECORD} Any such row here makes the figures too good.")
    elif seen and all_rows:
        note(f"The model learnt from {seen:,} of these rows, so the figures are too good.")
        seen = 0
    elif seen == len(keys):
        raise InputError(
            f"The model learnt from all of these {seen:,} rows. Give others, or add --all-rows."
        )
    elif seen:
        note(f"{seen:,} of {len(keys):,} rows are left out: the model learnt from them.")
        new = np.flatnonzero(keys["is_new"])
        keys, values, spectators = (
            keys[new],
            values[new],
            pl.DataFrame([c[new] for c in spectators]),
        )
    card = bundle.card.model_copy(update={"dataset": dataset})
    return _judged(keys, values, spectators, card), seen


def predict_sample_files(
    bundle: Bundle, files: list[SampleFile], reading: Reading
) -> tuple[pl.DataFrame, np.ndarray, pl.DataFrame]:
    """The keys, predictions and spectators of the rows that pass the cuts; never all their inputs.

    The key `is_new` is false for a row that the model was trained or validated on.
    """
    collected, values, splits, card = Collected(), [], [], bundle.card
    with progress("Evaluating", sum(file.source.n_rows for file in files)) as advance:
        for file in files:
            if detector := detector_for(bundle, file.source, reading):
                file = replace(file, source=table_source(detector, file.source))
            for rows in file.rows(card.features, card.sets, card.context, card.dataset):
                inputs = Inputs(input_matrix(rows.inputs, card.origins), rows.sets, rows.context)
                collected.add(rows)
                splits.append(bundle.seen_in(inputs, rows.keys["place"].to_numpy()))
                values.append(bundle.predict_inputs(inputs))
                advance(rows.entries)
    collected.cutflow()
    labels = card.context.labels(collected.context(), slice(None))
    keys = collected.keys().with_columns(labels, is_new=np.concatenate(splits) == TEST)
    return keys, np.concatenate(values), collected.spectators()


def evaluate_predictions(
    paths: Sequence[Location], column: str, reading: Reading, given: dict[str, Any]
) -> Predictions:
    """The target has the quantity and unit that a dataset in `conf/` gives a target of its name."""
    from recolab.config.composer import Composer

    fields = {"path": _texts(paths), "tree": reading.tree, "decimal": reading.decimal}
    fields["friends"] = list(reading.friends)
    fields |= Composer(reading.config_dirs).declared(given["target"])
    dataset = checked(
        Dataset, fields | given | {"task": "classification" if "signal" in given else "regression"}
    )
    collected, values = Collected(), []
    for rows in (
        rows for file in open_sample_files(dataset, [column]) for rows in file.rows([column])
    ):
        collected.add(rows)
        values.append(rows.inputs[column].cast(pl.Float64).to_numpy())
    collected.cutflow()
    return _judged(
        collected.keys(), np.concatenate(values), collected.spectators(), Card(dataset=dataset)
    )


def _texts(paths: Sequence[Location]) -> list[str]:
    return [path.address if isinstance(path, Remote) else str(path) for path in paths]


def _judged(
    keys: pl.DataFrame, values: np.ndarray, spectators: pl.DataFrame, card: Card
) -> Predictions:
    dataset = card.dataset
    if task_of(dataset) == "classification":
        labels = keys["target"].alias(dataset.first_target)
        card = card.model_copy(update={"classes": card.classes or find_classes(labels, dataset)})
        if len(card.classes) > 2 and not card.features:
            raise InputError(
                f"{labels.name!r} has more than two classes; name the signal in --signal."
            )
        # A model from a signal and a background sample may meet a column of 0 and 1.
        is_coded = (
            len(card.classes) == 2 and set(labels.unique()) == {"0", "1"} and dataset.signal is None
        )
        classes = ["0", "1"] if is_coded and card.classes[1] != "0" else card.classes
        keys = keys.with_columns(target=class_indices(labels, classes, dataset))
    elif not card.features and set(keys["target"].unique()) in ({0, 1}, {-1, 1}):
        raise InputError(f"{dataset.target!r} looks like a class label. Add --signal 1.")
    elif keys["target"].n_unique() > 1:
        for name, key in (target_keys(dataset) or {dataset.first_target: "target"}).items():
            check_target(keys[key].to_numpy(), name, dataset)
    judged = Predictions.of(keys, values, spectators, card).usable()
    check_weights(judged.target, judged.weight, card.classes, "the data")
    return judged
