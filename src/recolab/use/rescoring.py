"""A champion's predictions for the test rows of a candidate that was trained on other data."""

import numpy as np
import polars as pl

from recolab.base.errors import InputError
from recolab.base.progress import note
from recolab.base.settings import checked
from recolab.compose import Composer
from recolab.data.dataset import Dataset, Detector
from recolab.data.labels import class_indices
from recolab.data.parts import open_parts
from recolab.evaluation.predictions import Predictions
from recolab.models.card import Card
from recolab.tracking.runs import Run
from recolab.tracking.stored_config import stored_config
from recolab.use.evaluating import predict_parts
from recolab.use.predicting import NO_RECORD, Reading


def rescored(champion: Run, candidate: Run, composer: Composer) -> Predictions:
    """With the candidate's targets and weights, less the rows that the champion learnt from."""
    tested, bundle = candidate.judged("test"), champion.bundle
    _check_same_question(bundle.card, tested.card)
    dataset = _with_extractor_of(bundle.card, composer.restored(stored_config(candidate)).dataset)
    parts = open_parts(dataset, list(bundle.card.sources))
    reading = Reading(config_dirs=composer.folders)
    keys, values, _ = predict_parts(bundle, parts, reading)
    found = tested.frame.select("row").join(
        keys.with_row_index(), "row", "left", maintain_order="left"
    )
    target = found["target"].drop_nulls()
    targets = (
        class_indices(target, tested.classes, dataset) if tested.classes else target.to_numpy()
    )
    if not np.array_equal(targets, tested.target):
        raise InputError("Its files no longer give the rows that it was tested on. Train it again.")
    if bundle.seen is None:
        note(f"{NO_RECORD} Any such row favours the champion.")
    outputs = values.reshape(len(keys), -1)[found["index"].to_numpy()]
    frame = tested.frame.with_columns(map(pl.Series, bundle.card.output_names, outputs.T))
    return Predictions(
        frame.filter(found["is_new"].to_numpy() & np.isfinite(outputs[:, 0])), bundle.card
    )


def _check_same_question(champion: Card, candidate: Card) -> None:
    def question(card: Card) -> str:
        if len(card.classes) == 2:
            return f"the class {card.classes[1].lower()}"
        units = [f"in {card.dataset.unit}"] * bool(champion.dataset.unit and candidate.dataset.unit)
        return ", ".join(card.classes).lower() or " ".join([str(card.dataset.target), *units])

    if question(champion) != question(candidate):
        raise InputError(f"It predicts {question(champion)}, and the run {question(candidate)}.")


def _with_extractor_of(card: Card, dataset: Dataset) -> Dataset:
    """So that hits become the champion's inputs.

    What describes the files stays the dataset's; a switch that adds columns is on if either's is.
    """
    if not (
        isinstance(dataset, Detector) and card.extractor and card.extractor["name"] == dataset.name
    ):
        return dataset
    own = dataset.model_dump()
    kept = {key: own[key] for key in dataset.file_keys if own[key] is not False}
    return checked(type(dataset), own | card.extractor["settings"] | kept, "dataset")
