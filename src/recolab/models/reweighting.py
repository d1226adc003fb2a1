"""Weights that make simulation look like data: the odds of trees that tell the two apart."""

from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from recolab.config.schema import Target
from recolab.data.splits import TRAIN, VALIDATION, uniform
from recolab.data.table import Table
from recolab.metrics.question import Question
from recolab.metrics.roc import Roc, effective_count, roc
from recolab.models.bundle import Bundle
from recolab.models.card import Card
from recolab.models.heads import fit_head
from recolab.models.trees.predictor import Forest
from recolab.models.trees.settings import Trees
from recolab.runtime.errors import InputError
from recolab.tasks.classification import Classification
from recolab.tasks.output import Output

COLUMN = "reweight"
FOLDS, CLOSURE_FOLDS = 5, 3
MIN_ROWS = 200
LOWEST_CAP = 10.0
# Large leaves, since a leaf's noise goes straight into the weights.
TREES = Trees(learning_rate=0.2, patience=8, min_child_weight=30)
FAR = 100.0  # in log odds


@dataclass(frozen=True)
class Reweighting:
    """`factors` has one for each row of the table, from trees that never saw it; for data it is 1.

    The `bundle` is the mean of all folds' trees, for other rows. `scores` are the log odds.
    """

    bundle: Bundle
    factors: np.ndarray
    scores: np.ndarray
    capped: int


def fit_reweighting(table: Table, cap: float | None = None) -> Reweighting:
    """For a balanced table whose first class is the simulation."""
    for index, name in enumerate(table.classes):
        if (count := effective_count(table.weight[table.target == index])) < MIN_ROWS:
            raise InputError(
                f"The {name} is worth {count:,.0f} unweighted rows; reweighting needs {MIN_ROWS}."
            )
    scores, forests = _out_of_fold(table, np.arange(len(table.target)), FOLDS)
    simulated = table.target == 0
    output = _tamed(scores[simulated], table.weight[simulated], cap)
    factors = np.where(simulated, output(scores[:, None], table.inputs)[:, 0], 1)
    card = Card.on(table).model_copy(update={"output": output, "column": COLUMN})
    seen = replace(table, split=np.full_like(table.split, TRAIN)).seen
    bundle = Bundle([Forest.mean_of(forests)], card, seen)
    capped = scores[simulated] + output.offset > output.knots[0]
    return Reweighting(bundle, factors, scores, int(capped.sum()))


def with_factors(table: Table, factors: np.ndarray) -> Table:
    return replace(table, weight=table.weight * factors, training_weight=table.weight * factors)


def closure(table: Table, rows: np.ndarray) -> Roc:
    """How well fresh trees tell the two samples apart in these rows."""
    return roc(
        table.target[rows] == 1, _out_of_fold(table, rows, CLOSURE_FOLDS)[0], table.weight[rows]
    )


def closure_on_new_rows(table: Table, cap: float | None) -> Roc:
    """Weights from one half of the rows, tried on the other.

    Out of fold they still follow the chance bumps of the data as a whole, which flatters `closure`.
    """
    is_new = uniform(table.block, "closure") < 0.5
    scores = _forest(table, np.flatnonzero(~is_new), 0)(table.inputs_of(slice(None)))
    simulated = is_new & (table.target == 0)
    output = _tamed(scores[simulated, 0], table.weight[simulated], cap)
    factors = np.where(simulated, output(scores, table.inputs)[:, 0], 1)
    return closure(with_factors(table, factors), np.flatnonzero(is_new))


def _out_of_fold(table: Table, rows: np.ndarray, count: int) -> tuple[np.ndarray, list[Forest]]:
    """Each row's log odds of being data, from the trees of its fold, and those trees."""
    fold = (uniform(table.block[rows], "reweighting", count) * count).astype(int)
    scores, forests = (
        np.zeros(len(rows)),
        [_forest(table, rows[fold != n], n) for n in range(count)],
    )
    for number, forest in enumerate(forests):
        scores[fold == number] = forest(table.inputs_of(rows[fold == number]))[:, 0]
    return scores, forests


def _forest(table: Table, rows: np.ndarray, seed: int) -> Forest:
    task = Classification(Question(dataset=table.dataset, classes=table.classes))
    stops = table.split[rows] == VALIDATION
    problem = task.problem(table, Target(), rows[~stops], rows[stops])
    return cast(Forest, fit_head(TREES, task, problem, Target(), seed).head.predictor)


def _tamed(scores: np.ndarray, weight: np.ndarray, cap: float | None) -> Output:
    """From log odds to factors that stay below the cap and keep the simulation's total."""
    from scipy.optimize import brentq

    # No row may then carry more than a small share, however many there are.
    limit = float(np.log(cap or max(LOWEST_CAP, effective_count(weight) ** (1 / 3))))

    def excess(offset: float) -> float:
        return float(weight @ np.expm1(np.minimum(scores + offset, limit)))

    offset = brentq(excess, -FAR / 2, FAR / 2, xtol=1e-14)
    return Output(offset=offset, exponential=True, knots=[limit, limit + FAR], shifts=[0, -FAR])
