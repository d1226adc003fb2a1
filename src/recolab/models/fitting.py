"""From a table and a config to a bundle: for each category, the targets' heads and the errors'."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import batched

import numpy as np

from recolab.config.schema import Config
from recolab.data.table import Table, check_weights
from recolab.models.bundle import Bundle
from recolab.models.card import Card
from recolab.models.heads import FittedHead, fit_error_head, fit_head, flattened
from recolab.models.predictor import Shap
from recolab.models.target_scale import scaled_target
from recolab.runtime.errors import InputError
from recolab.runtime.report import Report
from recolab.tasks.choice import task_on
from recolab.tasks.problem import Problem, Reporter

MIN_ROWS_PER_CATEGORY = 3


@dataclass(frozen=True)
class Fold:
    """A problem for each target in each category, and the rows that their model is judged on."""

    table: Table
    problems: list[Problem]
    train: np.ndarray
    holdout: np.ndarray
    judged: np.ndarray

    @classmethod
    def of(
        cls,
        config: Config,
        table: Table,
        train: np.ndarray,
        holdout: np.ndarray,
        judged: np.ndarray,
    ) -> Fold:
        task, learnt = task_on(config, table), table.varied or table
        training = _shares(learnt, table.with_variations(train), "training")
        problems = [
            task.problem(single, scaled_target(config, nominal), *rows)
            for rows in zip(training, _shares(table, holdout, "validation"), strict=True)
            for single, nominal in zip(learnt.single_targets, table.single_targets, strict=True)
        ]
        return cls(table, problems, train, holdout, judged)


@dataclass(frozen=True)
class Fit:
    """`shaps` has one for each head, where the family gives SHAP values."""

    bundle: Bundle
    report: Report
    shaps: list[Shap | None]


def fit(config: Config, fold: Fold, report: Reporter | None = None) -> Fit:
    """`report` and the returned curves follow the first head."""
    table, found = fold.table, list[FittedHead]()
    for problems in batched(fold.problems, len(table.single_targets), strict=True):
        found += _member(config, problems, None if found else report, len(fold.problems) > 1)
    heads, reports, shaps = zip(*found, strict=True)
    unfolded = {"folds": 0, "fold_of": None, "flat_in": config.target.flat_in}
    own = {"context": table.context.model_copy(update=unfolded)}
    card = Card.on(table).model_copy(update=own | {"has_errors": config.target.uncertainty})
    bundle = _settled(config, Bundle.of(heads, card), table, fold.train, fold.holdout)
    return Fit(bundle, _summed(reports), list(shaps))


def deployed(config: Config, table: Table, fits: Sequence[Fit]) -> Fit:
    """The folds' models as one."""
    card = fits[0].bundle.card.model_copy(update={"context": table.context})
    bundle = Bundle.of([head for one in fits for head in one.bundle.heads], card)
    return Fit(
        _settled(config, bundle, table, table.rows("train"), table.rows("val")),
        _summed([one.report for one in fits]),
        [shap for one in fits for shap in one.shaps],
    )


def _member(
    config: Config, problems: Sequence[Problem], report: Reporter | None, has_others: bool
) -> list[FittedHead]:
    model, seed, task = config.model, config.seed, task_on(config, problems[0].table)
    error_model = model.for_errors() if config.target.uncertainty else None
    found: list[FittedHead] = []
    for problem in problems:
        found.append(fit_head(model, task, problem, config.target, seed, None if found else report))
        if has_others:
            problem.prepared.clear()  # each would hold its own copy of the inputs
    if config.target.flat_in:
        return [found[0]._replace(head=flattened(found[0].head, problems[0]))]
    if error_model:
        pairs = list(zip(problems, found, strict=True))
        found += [fit_error_head(error_model, task, p, one.head, seed) for p, one in pairs]
    return found


def _shares(table: Table, rows: np.ndarray, purpose: str) -> list[np.ndarray]:
    shares = table.by_category(rows)
    for name in table.context.categories:
        own, where = shares[name], f"the {purpose} rows of the category {name!r}"
        if len(own) < MIN_ROWS_PER_CATEGORY:
            raise InputError(f"The category {name!r} has {len(own)} {purpose} rows. Widen it.")
        check_weights(table.target[own], table.weight[own], table.classes, where)
    return list(shares.values())


def _settled(
    config: Config, bundle: Bundle, table: Table, train: np.ndarray, holdout: np.ndarray
) -> Bundle:
    task = task_on(config, table)
    return bundle.described(
        **task.described(
            table, train, lambda: bundle.judged_on(table, holdout), config.signal_efficiency
        )
    )


def _summed(reports: Sequence[Report]) -> Report:
    return reports[0] | Report({"fit_seconds": sum(one.metrics["fit_seconds"] for one in reports)})
