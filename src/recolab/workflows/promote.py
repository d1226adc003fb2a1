"""`recolab promote`: the gates, with the champion scored on new data where that is needed."""

from collections.abc import Callable
from functools import partial

import numpy as np
import polars as pl

from recolab.config.composer import Composer
from recolab.data.dataset import Dataset, Detector
from recolab.data.dataset_files import open_sample_files
from recolab.data.labels import target_values
from recolab.metrics.predictions import Predictions
from recolab.metrics.question import Question
from recolab.models.card import Card
from recolab.runtime.errors import InputError
from recolab.runtime.progress import note
from recolab.runtime.settings import checked
from recolab.tracking import registry
from recolab.tracking.gates import Verdict, check_gates
from recolab.tracking.record import Tag
from recolab.tracking.runs import Run
from recolab.tracking.stored_config import stored_config
from recolab.workflows.evaluate import predict_sample_files
from recolab.workflows.predict import NO_RECORD, Reading


def promote(
    run: Run,
    name: str,
    gates: str | None,
    reason: str,
    override: bool,
    composer: Composer,
    show: Callable[[list[Verdict]], None],
) -> registry.Entry:
    dataset = run.tags.get(Tag.DATASET, "")
    chosen = composer.gates(
        gates or (dataset if dataset in composer.options("promotion") else "default")
    )

    def check(champion: Run | None) -> list[Verdict]:
        verdicts = check_gates(
            run, chosen, champion, partial(rescored, composer=composer), composer
        )
        show(verdicts)
        return verdicts

    return registry.promote(run, name, check, reason, override)


def rescored(champion: Run, candidate: Run, composer: Composer) -> Predictions:
    """With the candidate's targets and weights, less the rows that the champion learnt from."""
    tested, bundle = candidate.judged("test"), champion.bundle
    _check_same_question(bundle.card, tested.question)
    dataset = _with_extractor_of(bundle.card, composer.restored(stored_config(candidate)).dataset)
    files = open_sample_files(dataset, list(bundle.card.sources))
    reading = Reading(config_dirs=composer.folders)
    keys, values, _ = predict_sample_files(bundle, files, reading)
    found = tested.frame.select("row").join(
        keys.with_row_index(), "row", "left", maintain_order="left"
    )
    target = found["target"].drop_nulls()
    targets = target_values(target, tested.classes, dataset)
    if not np.array_equal(targets, tested.target):
        raise InputError("Its files no longer give the rows that it was tested on. Train it again.")
    if bundle.seen is None:
        note(f"{NO_RECORD} Any such row favours the champion.")
    outputs = values.reshape(len(keys), -1)[found["index"].to_numpy()]
    frame = tested.frame.with_columns(
        map(pl.Series, bundle.card.output_names, outputs.T, strict=True)
    )
    return Predictions(
        frame.filter(found["is_new"].to_numpy() & np.isfinite(outputs[:, 0])), bundle.card
    )


def _check_same_question(champion: Card, candidate: Question) -> None:
    def question(card: Question) -> str:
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
