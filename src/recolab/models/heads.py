"""From a problem to a checked head, whatever the family."""

import time
from dataclasses import replace
from importlib import import_module
from typing import NamedTuple

import numpy as np

from recolab.config.family import FAMILIES, Family
from recolab.config.schema import Target
from recolab.data.inputs import Inputs
from recolab.metrics.roc import effective_count
from recolab.models.bundle import ROWS_PER_CALL, Head
from recolab.models.predictor import Fitted, Shap
from recolab.runtime.errors import InputError, RecolabError
from recolab.runtime.report import Report
from recolab.tasks.calibration import fit_error_calibration
from recolab.tasks.problem import Problem, Reporter
from recolab.tasks.task import Task

CHECKED_ROWS = 500
TOLERANCE = 2e-4
SMALLEST_RESIDUALS = 0.05
MIN_FLATTENING_ROWS, FLATTENING_ROWS = 20, 400_000


class FittedHead(NamedTuple):
    head: Head
    report: Report
    shap: Shap | None = None


def fit_head(
    model: Family,
    task: Task,
    problem: Problem,
    target: Target,
    seed: int,
    report: Reporter | None = None,
) -> FittedHead:
    # Each trainer's library takes seconds to import, so only the one in use is.
    trainer = import_module(f"recolab.models.{FAMILIES[model.kind][0]}.trainer")
    started = time.perf_counter()
    fitted: Fitted = trainer.train(model, problem, seed, report or (lambda step, loss: None))
    seconds, holdout = time.perf_counter() - started, problem.holdout.index
    _check(fitted, problem.table.inputs_of(holdout[:: 1 + len(holdout) // CHECKED_ROWS]))
    output = task.calibrated(problem, fitted.output or problem.output, fitted.predictor, target)
    training = Report(fitted.metrics | {"fit_seconds": seconds}, fitted.series)
    return FittedHead(Head(fitted.predictor, output), training, fitted.shap)


def fit_error_head(
    model: Family, task: Task, problem: Problem, head: Head, seed: int
) -> FittedHead:
    """A model of its own, so that the value stays as it is.

    It learns the logarithm of the residual's size, and is scaled on the hold-out.
    """
    table, train, holdout = problem.table, problem.train.index, problem.holdout.index
    misses = np.zeros(len(table.target))
    for part in np.array_split(known := np.r_[train, holdout], 1 + len(known) // ROWS_PER_CALL):
        misses[part] = np.abs(head(table.inputs_of(part))[:, 0] - table.target[part])
    # The logarithm of a chance hit would be a huge outlier.
    floor = max(np.quantile(misses[known], SMALLEST_RESIDUALS), 1e-6 * misses[known].mean(), 1e-300)
    settings = Target(scale="log")
    sizes = task.problem(replace(table, target=misses.clip(floor)), settings, train, holdout)
    (predictor, *_), report, _ = fit_head(model, task, sizes, settings, seed)
    logarithm = Head(predictor, sizes.output.model_copy(update={"exponential": False}))
    found = logarithm(table.inputs_of(holdout))[:, 0]
    knots, shifts = fit_error_calibration(misses[holdout], found, table.weight[holdout])
    scaled = sizes.output.model_copy(update={"knots": knots, "shifts": shifts})
    return FittedHead(Head(predictor, scaled), report)


def flattened(head: Head, problem: Problem) -> Head:
    """The training rows are many, but their scores are too good. So the hold-out corrects them."""
    from recolab.models.flattening.fitting import Scored, fit_flattening

    table, context = problem.table, problem.table.context
    score = head._replace(output=head.output.model_copy(update={"link": "identity"}))
    variables, samples = table.context_values["flat_in"], []
    is_usable = np.isfinite(variables).all(axis=1) & (
        table.target == (context.flat_for == "signal")
    )
    for part in problem.train, problem.holdout:
        rows = part.index[is_usable[part.index]]
        rows = rows[:: 1 + len(rows) // FLATTENING_ROWS]
        scores = score(table.inputs_of(rows))[:, 0]
        rows, scores = rows[np.isfinite(scores)], scores[np.isfinite(scores)]
        weight = _tamed(table.weight[rows]) if part is problem.train else table.weight[rows]
        if not (weight.sum() > 0 and effective_count(weight) >= MIN_FLATTENING_ROWS):
            names = [
                n for n, own in table.by_category(problem.train.index).items() if n and len(own)
            ]
            whose = f"The category {names[0]!r}" if names else "One"
            raise InputError(
                f"target.flat_in needs {MIN_FLATTENING_ROWS} {context.flat_for} rows with "
                f"{' and '.join(context.flat_in)}, or weights worth as many, to validate each "
                f"model. {whose} has {len(rows):,}."
            )
        samples.append(Scored(scores, variables[rows], weight))
    return score._replace(flattening=fit_flattening(samples))


def _tamed(weight: np.ndarray) -> np.ndarray:
    """A model learns its few heaviest rows by heart, so their scores mislead."""
    if not len(sizes := np.abs(weight)):
        return weight
    most = max(sizes.mean(), np.quantile(sizes, 0.9))
    return weight.clip(-most, most)


def _check(fitted: Fitted, inputs: Inputs) -> None:
    ours, theirs = fitted.predictor(inputs), fitted.reference(inputs)
    is_gap = np.isnan(inputs.matrix).any(axis=1, keepdims=True) & np.isnan(ours) & np.isnan(theirs)
    difference = np.abs(np.where(is_gap, 0, ours - theirs)).max()
    if not difference <= TOLERANCE * (1 + np.abs(np.nan_to_num(theirs)).max()):
        raise RecolabError(
            f"The stored model differs from the trained one by {difference:.3g}; it was not kept."
        )
