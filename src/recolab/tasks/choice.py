"""A question's task, and its metrics together with the user's."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from recolab.config.schema import Config, Yields
from recolab.data.table import Table
from recolab.metrics.metric import Metric
from recolab.metrics.question import Question
from recolab.metrics.users import user_metric
from recolab.runtime.errors import InputError, unknown
from recolab.tasks.classification import Classification
from recolab.tasks.regression import Regression
from recolab.tasks.several_targets import SeveralTargets
from recolab.tasks.task import Task


def task_for(question: Question) -> Task:
    if question.classes:
        return Classification(question)
    return SeveralTargets(question) if len(question.dataset.targets) > 1 else Regression(question)


def task_on(config: Config, table: Table) -> Task:
    question = Question(
        dataset=table.dataset,
        classes=table.classes,
        has_errors=config.target.uncertainty,
        yields=_yields(config, table),
    )
    return task_for(question)


def _yields(config: Config, table: Table) -> Yields:
    given = config.yields
    if len(table.classes) != 2:
        if given != Yields():
            raise InputError("The keys under `yields` need signal against background.")
        return given
    background, signal = table.class_weights
    return given.model_copy(
        update={"signal": given.signal or signal, "background": given.background or background}
    )


def metrics_of(task: Task, users: Mapping[str, Mapping[str, Any]]) -> dict[str, Metric]:
    metrics = {metric.name: metric for metric in task.metrics()}
    for name, settings in users.items():
        if (
            (name in metrics and name != "significance")
            or name == "loss"
            or name.endswith(("_error", "_curve", "_mean", "_std"))
        ):
            raise InputError(f"metrics.{name}: a run logs that name already. Choose another.")
        metrics[name] = user_metric(name, settings)
    headlines = [name for name, metric in metrics.items() if metric.is_headline]
    each = [
        replace(metric, is_headline=name in headlines[:1]).in_category(category)
        for category in task.question.dataset.categories
        for name, metric in metrics.items()
        if name != "significance" or name in users  # the yields are those of all categories
    ]
    return metrics | {metric.name: metric for metric in each}


def objective(wanted: str | None, config: Config, table: Table) -> Metric:
    """The validation metric to optimise."""
    task = task_on(config, table)
    metrics = metrics_of(task, config.metrics)
    if wanted and wanted.startswith("test/"):
        raise InputError(f"{wanted} is a test metric, and the test set chooses nothing.")
    if (name := (wanted or task.ranking_metric(table)).removeprefix("val/")) not in metrics:
        raise unknown("metric", wanted, metrics)
    if metrics[name].better is None:
        raise InputError(f"Neither a higher nor a lower {name} is better, so it cannot choose.")
    return metrics[name]
