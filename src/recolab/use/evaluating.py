"""`recolab evaluate`: a bundle on labelled files, or predictions that were made elsewhere."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from recolab.base.errors import InputError
from recolab.base.progress import note, progress
from recolab.base.settings import checked
from recolab.data.dataset import Dataset
from recolab.data.labels import class_indices, find_classes
from recolab.data.loading import Collected
from recolab.data.matrix import input_matrix
from recolab.data.parts import Part, open_parts, task_of
from recolab.data.production import table_source
from recolab.data.readers.location import Location, Remote
from recolab.data.splits import TEST
from recolab.data.table import check_weights
from recolab.data.targets import check_target
from recolab.evaluation.predictions import Predictions
from recolab.models.bundle import Bundle
from recolab.models.card import Card
from recolab.use.predicting import NO_RECORD, Reading, detector_for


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
        fields["weight"] = next(iter(weights), fields["weight"])
        fields |= {"samples": [], "task": "classification" if bundle.card.classes else "regression"}
    dataset = checked(Dataset, fields | changes, "dataset")
    if dataset.target is None and not dataset.samples:
        raise InputError(
            "The model's classes came from separate files. Name a label column in --target."
        )
    keys, values, spectators = predict_parts(
        bundle, open_parts(dataset, list(bundle.card.sources)), reading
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


def predict_parts(
    bundle: Bundle, parts: list[Part], reading: Reading
) -> tuple[pl.DataFrame, np.ndarray, pl.DataFrame]:
    """The keys, predictions and spectators of the rows that pass the cuts; never all their inputs.

    The key `is_new` is false for a row that the model was trained or validated on.
    """
    collected, values, splits, card, seen = Collected(), [], [], bundle.card, bundle.seen
    with progress("Evaluating", sum(part.source.n_rows for part in parts)) as advance:
        for part in parts:
            if detector := detector_for(bundle, part.source, reading):
                part = replace(part, source=table_source(detector, part.source))
            for rows in part.rows(bundle.features, card.dataset.derived):
                inputs = input_matrix(rows.inputs, card.origins)
                collected.add(rows)
                splits += [seen.splits(inputs, rows.keys["place"].to_numpy())] if seen else []
                values.append(bundle.predict_matrix(inputs))
                advance(rows.passed["rows"][0])
    collected.cutflow()
    keys = collected.keys()
    is_new = np.concatenate(splits) == TEST if seen else np.ones(len(keys), bool)
    return keys.with_columns(is_new=is_new), np.concatenate(values), collected.spectators()


def evaluate_predictions(
    paths: Sequence[Location], column: str, reading: Reading, given: dict[str, Any]
) -> Predictions:
    """The target has the quantity and unit that a dataset in `conf/` gives a target of its name."""
    from recolab.compose import Composer

    fields = {"path": _texts(paths), "tree": reading.tree, "decimal": reading.decimal}
    fields["friends"] = list(reading.friends)
    fields |= Composer(reading.config_dirs).declared(given["target"])
    dataset = checked(
        Dataset, fields | given | {"task": "classification" if "signal" in given else "regression"}
    )
    collected, values = Collected(), []
    for rows in (rows for part in open_parts(dataset, [column]) for rows in part.rows([column])):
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
        labels = keys["target"].alias(dataset.target or "label")
        card = card.model_copy(update={"classes": card.classes or find_classes(labels, dataset)})
        if len(card.classes) > 2 and not card.features:
            raise InputError(
                f"{labels.name!r} has more than two classes; name the signal in --signal."
            )
        keys = keys.with_columns(target=class_indices(labels, card.classes, dataset))
    elif not card.features and set(keys["target"].unique()) in ({0, 1}, {-1, 1}):
        raise InputError(f"{dataset.target!r} looks like a class label. Add --signal 1.")
    elif keys["target"].n_unique() > 1:
        check_target(keys["target"].to_numpy(), dataset)
    judged = Predictions.of(keys, values, spectators, card).usable()
    check_weights(judged.target, judged.weight, card.classes, "the data")
    return judged
