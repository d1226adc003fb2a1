"""From a table and a config to a bundle: one head for each target, then one for each error."""

from dataclasses import dataclass

import numpy as np

from recolab.config.schema import Config
from recolab.data.dataset import Dataset
from recolab.data.table import Table
from recolab.models.bundle import Bundle
from recolab.models.card import Card
from recolab.models.heads import FittedHead, fit_error_head, fit_head
from recolab.models.predictor import Shap
from recolab.models.target_scale import scaled_target
from recolab.runtime.report import Report
from recolab.tasks.choice import task_on
from recolab.tasks.problem import Problem, Reporter


@dataclass(frozen=True)
class Fold:
    """A problem for each target, and the rows that their model is judged on."""

    table: Table
    problems: list[Problem]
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
        task, singles = task_on(config, table), table.single_targets
        return cls(
            table,
            [task.problem(t, scaled_target(config, t), train, holdout) for t in singles],
            judged,
        )

    @property
    def train(self) -> np.ndarray:
        return self.problems[0].train.index

    @property
    def holdout(self) -> np.ndarray:
        return self.problems[0].holdout.index


@dataclass(frozen=True)
class Fit:
    """`shaps` has one for each target, where the family gives SHAP values."""

    bundle: Bundle
    report: Report
    shaps: list[Shap]


def fit(config: Config, fold: Fold, report: Reporter | None = None) -> Fit:
    """`report` and the returned curves follow the first head."""
    table, model, seed = fold.table, config.model, config.seed
    task = task_on(config, table)
    error_model = model.for_errors() if config.target.uncertainty else None
    found: list[FittedHead] = []
    for problem in fold.problems:
        found.append(fit_head(model, task, problem, config.target, seed, None if found else report))
        if len(fold.problems) > 1:
            problem.prepared.clear()  # each would hold its own copy of the inputs
    if error_model:
        pairs = list(zip(fold.problems, found, strict=True))
        found += [fit_error_head(error_model, task, p, one.head, seed) for p, one in pairs]
    heads, reports, shaps = zip(*found, strict=True)
    card = Card(
        dataset=Dataset(**table.dataset.model_dump(include=set(Dataset.model_fields))),
        features=table.features,
        sets=table.sets,
        sources=table.sources,
        origins=dict(table.origins),
        may_be_missing=np.array(table.columns)[table.has_missing].tolist(),
        classes=table.classes,
        has_errors=config.target.uncertainty,
        output=heads[0].output,
        further_outputs=[head.output for head in heads[1:]],
        extractor=table.extractor,
    )
    bundle = Bundle([head.predictor for head in heads], card)
    settled = task.described(
        table, fold.train, lambda: bundle.judged_on(table, fold.holdout), config.signal_efficiency
    )
    seconds = sum(one.metrics["fit_seconds"] for one in reports)
    return Fit(
        bundle.described(**settled),
        reports[0] | Report({"fit_seconds": seconds}),
        list(filter(None, shaps)),
    )
