"""Several numbers for each row: a regression for each, and the distance over all."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from recolab.data.table import Table
from recolab.metrics import overtraining
from recolab.metrics.metric import Metric
from recolab.metrics.of_values import OF_DISTANCES, OF_ERRORS
from recolab.metrics.predictions import Predictions
from recolab.runtime.report import Report
from recolab.tasks.regression import Regression


class SeveralTargets(Regression):
    @property
    def singles(self) -> dict[str, Regression]:
        return {
            name: Regression(self.question.about(name)) for name in self.question.dataset.targets
        }

    def metrics(self) -> list[Metric]:
        each = [
            replace(metric, is_headline=metric.name == "rmse").of_target(name)
            for name, task in self.singles.items()
            for metric in task.metrics()
        ]
        return [*OF_DISTANCES, *each, *(OF_ERRORS if self.question.has_errors else [])]

    def ranking_metric(self, table: Table) -> str:
        return "distance_68"

    def constant(self, metric: str, judged: Predictions) -> dict[str, float]:
        return {
            f"prediction_{name}": task.constant("rmse", judged.by_target[name])["prediction"]
            for name, task in self.singles.items()
        }

    def curves(self, judged: Predictions) -> Report:
        return self._of_each(Regression.curves, judged)

    def plots(self, judged: Predictions) -> Report:
        return self._of_each(Regression.plots, judged)

    def overlay(self, runs: dict[str, Predictions], split: str) -> Any:
        name, task = next(iter(self.singles.items()))
        return task.overlay({run: judged.by_target[name] for run, judged in runs.items()}, split)

    def overtraining(self, training: Predictions, held_out: Predictions) -> Report:
        found = self._of_each(Regression.overtraining, training, held_out)
        return Report({overtraining.METRIC: min(found.metrics.values())})

    def _of_each(self, method: Callable[..., Report], *judged: Predictions) -> Report:
        report = Report()
        for name, task in self.singles.items():
            report |= method(task, *(one.by_target[name] for one in judged)).renamed(
                suffix=f"_{name}"
            )
        return report
