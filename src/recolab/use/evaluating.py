"""`recolab evaluate`: a bundle on labelled files, or predictions that were made elsewhere."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from recolab.base.errors import InputError
from recolab.base.progress import note, progress
from recolab.base.settings import checked
from recolab.data.dataset import Dataset
from recolab.data.labels import class_indices, find_classes
from recolab.data.parts import Part, Rows, open_parts, task_of
from recolab.data.production import table_source
from recolab.data.table import check_target, check_weights, count_table, joined_spectators
from recolab.evaluation.predictions import Predictions
from recolab.models.bundle import Bundle
from recolab.models.card import Card
from recolab.use.predicting import Reading, detector_for


def evaluate_model(
    bundle: Bundle, paths: Sequence[Path], reading: Reading, changes: dict[str, Any]
) -> Predictions:
    """With the cuts, weights and target of the model's training, except where `changes` says."""
    fields: dict[str, Any] = bundle.card.dataset.model_dump() | {
        "path": list(map(str, paths)),
        "test_path": [],
    }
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
    parts = []
    for part in open_parts(dataset, list(bundle.card.sources)):
        detector = detector_for(bundle, part.source, reading)
        source = table_source(detector, part.source) if detector else part.source
        parts.append(Part(dataset, part.sample, source))
    card = bundle.card.model_copy(update={"dataset": dataset})
    return _judged(parts, bundle.features, lambda rows: bundle.predict_matrix(rows.inputs), card)


def evaluate_predictions(
    paths: Sequence[Path], column: str, reading: Reading, given: dict[str, Any]
) -> Predictions:
    """The target has the quantity and unit that a dataset in `conf/` gives a target of its name."""
    from recolab.compose import Composer

    fields = {"path": list(map(str, paths)), "tree": reading.tree, "decimal": reading.decimal}
    fields |= Composer(reading.config_dirs).declared(given["target"])
    dataset = checked(
        Dataset, fields | given | {"task": "classification" if "signal" in given else "regression"}
    )
    # As a spectator the column keeps its double precision.
    parts = open_parts(dataset.model_copy(update={"spectators": [column]}), [column])
    return _judged(
        parts,
        [column],
        lambda rows: rows.spectators[column].cast(pl.Float64).to_numpy(),
        Card(dataset=dataset),
    )


def _judged(
    parts: list[Part], features: list[str], predict: Callable[[Rows], np.ndarray], card: Card
) -> Predictions:
    """Only keys and predictions are held, never the inputs."""
    keys, values, spectators, passed = [], [], [], []
    with progress("Evaluating", sum(part.source.n_rows for part in parts)) as advance:
        for rows in (rows for part in parts for rows in part.rows(features)):
            keys.append(rows.keys)
            values.append(predict(rows))
            spectators.append(rows.spectators)
            passed.append(rows.passed)
            advance(rows.passed["rows"][0])
    count_table(passed)
    frame = pl.concat(keys)
    if task_of(card.dataset) == "classification":
        labels = frame["target"].alias(card.dataset.target or "label")
        card = card.model_copy(
            update={"classes": card.classes or find_classes(labels, card.dataset.signal)}
        )
        if len(card.classes) > 2 and not card.features:
            raise InputError(
                f"{labels.name!r} has more than two classes; name the signal in --signal."
            )
        frame = frame.with_columns(target=class_indices(labels, card.classes))
    elif not card.features and set(frame["target"].unique()) in ({0, 1}, {-1, 1}):
        raise InputError(f"{card.dataset.target!r} looks like a class label. Add --signal 1.")
    elif frame["target"].n_unique() > 1:
        check_target(frame["target"].to_numpy(), str(card.dataset.target))
    judged = Predictions.of(
        frame, np.concatenate(values), joined_spectators(spectators, keys), card
    )
    usable = judged.frame.filter(pl.col(card.output_names[0]).is_finite())
    if usable.is_empty():
        raise InputError("No row could be predicted: each lacks an input that the model needs.")
    if lost := len(frame) - len(usable):
        note(f"{lost:,} of {len(frame):,} rows have no prediction and are left out.")
    check_weights(
        usable["target"].to_numpy(), usable["weight"].to_numpy(), card.classes, "the data"
    )
    return Predictions(usable, card)
