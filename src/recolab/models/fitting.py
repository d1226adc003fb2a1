"""From a problem to a checked bundle, whatever the trainer."""

import importlib
import time
from dataclasses import dataclass

import numpy as np

from recolab.base.errors import RecolabError
from recolab.base.report import Report
from recolab.config import Config
from recolab.data.dataset import Dataset
from recolab.models.bundle import Bundle
from recolab.models.calibration import fit_calibration, fit_log_calibration, target_range
from recolab.models.card import Card
from recolab.models.output import Output
from recolab.models.problem import Fitted, Problem, Reporter

CHECKED_ROWS = 500
TOLERANCE = 2e-4


@dataclass(frozen=True)
class Fit:
    bundle: Bundle
    report: Report


def fit(config: Config, problem: Problem, report: Reporter | None = None) -> Fit:
    # Each trainer's library takes seconds to import, so only the one in use is.
    trainer = importlib.import_module(f"recolab.models.trainers.{config.model.kind}")
    started = time.perf_counter()
    fitted: Fitted = trainer.train(
        config.model, problem, config.seed, report or (lambda step, loss: None)
    )
    seconds = time.perf_counter() - started
    table, holdout = problem.table, problem.holdout.index
    _check(fitted, table.inputs[holdout[:: 1 + len(holdout) // CHECKED_ROWS]])

    output = problem.output
    if config.model.kind == "estimator" and table.classes:
        output = (
            output.model_copy(update={"probabilities": True}) if output.class_shifts else Output()
        )
    if config.target.calibrate or output.exponential:
        inputs, plain = table.inputs[holdout], output.model_copy(update={"exponential": False})
        calibration = fit_log_calibration if output.exponential else fit_calibration
        values = plain(fitted.form(inputs), inputs)[:, 0]
        knots, shifts = calibration(table.target[holdout], values, table.weight[holdout])
        output = output.model_copy(update={"knots": knots, "shifts": shifts})
    learnt = table.target[problem.train.index]
    card = Card(
        features=table.features,
        sources=table.sources,
        origins=dict(table.origins),
        may_be_missing=[
            name for name, m in zip(table.features, table.has_missing, strict=True) if m
        ],
        classes=table.classes,
        output=output,
        dataset=Dataset(**table.dataset.model_dump(include=set(Dataset.model_fields))),
        extractor=table.extractor,
        target_range=None if table.classes else target_range(learnt),
    )
    return Fit(
        Bundle(fitted.form, card), Report(fitted.metrics | {"fit_seconds": seconds}, fitted.series)
    )


def _check(fitted: Fitted, inputs: np.ndarray) -> None:
    ours, theirs = fitted.form(inputs), fitted.reference(inputs)
    difference = np.abs(ours - theirs).max()
    if not difference <= TOLERANCE * (1 + np.abs(theirs).max()):
        raise RecolabError(
            f"The stored model differs from the trained one by {difference:.3g}; it was not kept."
        )
