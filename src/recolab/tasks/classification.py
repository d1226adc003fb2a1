"""Two classes, of which one is the signal, or more."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from recolab.config.schema import Target
from recolab.data.table import Table, check_weights
from recolab.metrics import diagnostics, importance, overtraining
from recolab.metrics.cells import IN_CELLS
from recolab.metrics.metric import Metric
from recolab.metrics.of_classes import ACCURACY, AT_WORKING_POINT, OF_CURVES, auc_of_class
from recolab.metrics.predictions import Predictions
from recolab.metrics.roc import weighted_share
from recolab.metrics.sculpting import sculpting_of
from recolab.metrics.significance import Scan, significance_for
from recolab.runtime.errors import InputError
from recolab.runtime.report import Report
from recolab.tasks.output import Output
from recolab.tasks.problem import Problem, make_problem
from recolab.tasks.task import Figures, Predict, Task, in_spectator_bins, judged_rows

MAX_CLASS_SHIFT = 30.0  # beyond it, a double would round probabilities to 1


class Classification(Task):
    @property
    def has_signal(self) -> bool:
        return len(self.question.classes) == 2

    def problem(
        self, table: Table, settings: Target, train: np.ndarray, holdout: np.ndarray
    ) -> Problem:
        if (
            settings.ratio_to
            or settings.calibrate
            or settings.uncertainty
            or settings.scale == "log"
        ):
            raise InputError(
                "That key under `target` needs a regression; this is a classification."
            )
        check_weights(table.target[train], table.training_weight[train], table.classes, "training")
        return make_problem(
            table, table.target, *_classes_on_one_scale(table, train), train, holdout
        )

    def described(
        self,
        table: Table,
        train: np.ndarray,
        validation: Callable[[], Predictions],
        efficiency: float,
    ) -> dict[str, Any]:
        if not self.has_signal:
            return {}
        judged, yields = validation(), self.question.yields
        best = (scan := Scan.of(judged, yields)).best("significance")
        return {
            "working_point": judged.rocs[self.question.classes[1]].cut_at(efficiency),
            "signal_efficiency": efficiency,
            "yields": yields,
            "best_cut": None if best is None else scan.cut_at(best),
        }

    def metrics(self) -> list[Metric]:
        if self.has_signal:
            bins = self.question.dataset.spectator_bins
            in_bins = [*[IN_CELLS] * any(bins.values()), *map(sculpting_of, bins)]
            return [
                *OF_CURVES,
                *AT_WORKING_POINT,
                significance_for(self.question.yields),
                *in_bins,
            ]
        return [*OF_CURVES, ACCURACY, *map(auc_of_class, self.question.classes)]

    def ranking_metric(self, table: Table) -> str:
        return "auc"

    def constant(self, metric: str, judged: Predictions) -> dict[str, float]:
        return dict.fromkeys(self.question.value_names, 0.5)

    def curves(self, judged: Predictions) -> Report:
        """A step is the signal efficiency in percent."""
        kept = {
            e: np.mean([c.background_at(e / 100) for c in judged.rocs.values()])
            for e in range(0, 101, 2)
        }
        return Report(series={"roc_curve": [(e, 1 - float(share)) for e, share in kept.items()]})

    def plots(self, judged: Predictions) -> Report:
        from recolab.plots import classification as plots

        figures, tables = {"roc": plots.roc_curves(judged)}, {}
        if not self.has_signal:
            shares = diagnostics.confusion(judged)
            figures["confusion"] = plots.confusion_matrix(shares, judged.classes)
            columns = {f"as {name}": shares[:, index] for index, name in enumerate(judged.classes)}
            tables["confusion"] = pl.DataFrame({"class": judged.classes} | columns)
        if not self.has_signal or self.question.working_point is not None:
            for column, bins in in_spectator_bins(
                judged, partial(self._efficiencies, judged)
            ).items():
                tables[f"efficiency_by_{column}"] = bins
                figures[f"efficiency_by_{column}"] = plots.efficiency_in_bins(bins, column)
                if self.has_signal and (figure := plots.sculpting(judged, column)):
                    figures[f"sculpting_{column}"] = figure
        return Report(tables=tables, figures=figures)

    def overlay(self, runs: dict[str, Predictions], split: str) -> Any:
        from recolab.plots.runs import overlay

        curves = {name: _background_curve(judged) for name, judged in runs.items()}
        return overlay(
            curves, split, "-", xlabel="signal efficiency", ylabel="background kept", yscale="log"
        )

    def overtraining(self, training: Predictions, held_out: Predictions) -> Report:
        from recolab.plots import classification as plots

        found = {
            name: overtraining.kolmogorov_smirnov(*training.own_scores(n), *held_out.own_scores(n))
            for n, name in enumerate(self.question.classes)
        }
        figures = {"overtraining": plots.overtraining(training, held_out, found)}
        return Report({overtraining.METRIC: min(found.values())}, figures=figures)

    def input_checks(self, predict: Predict, table: Table, validation: Predictions) -> Report:
        from recolab.plots import classification as plots
        from recolab.plots.importance import MAX_INPUTS

        rows = judged_rows(table, validation)
        few = importance.sampled(table, rows)
        report = self._ranking(predict, table, few, validation)
        ranked = report.tables["ranking"]
        alone = [importance.auc_alone(table, few, name) for name in ranked["input"]]
        best = {n for name in ranked["input"].head(MAX_INPUTS) for n in table.standing_for(name)}
        best |= {f"length({key})" for key in table.sets}
        names = [name for name in table.columns if name in best][:MAX_INPUTS]
        inputs = np.column_stack([table.values(name, rows) for name in names])
        tables = {"ranking": ranked.with_columns(auc_alone=pl.Series(alone))}
        figures = {
            "inputs": plots.input_distributions(inputs, names, validation),
            "correlations": plots.correlation_matrices(inputs, names, validation),
        }
        if self.has_signal:
            tables["cut_scan"] = diagnostics.cut_scan(validation, self.question.yields)
            figures["cut_scan"] = plots.cut_scan(tables["cut_scan"], self.question)
        return report | Report(tables=tables, figures=figures)

    def _efficiencies(self, judged: Predictions, inside: np.ndarray) -> Figures:
        """At the working point or, with more than two classes, for the likeliest class."""
        chosen: np.ndarray
        if self.has_signal:
            chosen, names = (
                judged.values >= self.question.working_point,
                {1: "efficiency", 0: "rejection"},
            )
        else:
            chosen = np.argmax(list(judged.scores.values()), axis=0)
            names = {index: f"efficiency of {name}" for index, name in enumerate(judged.classes)}
        rows = {name: inside & (judged.target == index) for index, name in names.items()}
        is_right = chosen == judged.target
        return {
            name: weighted_share(is_right[own], judged.weight[own]) for name, own in rows.items()
        }


def _background_curve(judged: Predictions) -> np.ndarray:
    efficiency = np.linspace(0.3, 0.995, 70)
    per_class = [
        [(curve.background_at(e), curve.background_error_at(e)) for e in efficiency]
        for curve in judged.rocs.values()
    ]
    background, error = np.mean(per_class, axis=0).T
    return np.array([efficiency, np.where(background > 0, background, np.nan), error])


def _classes_on_one_scale(table: Table, train: np.ndarray) -> tuple[np.ndarray, Output]:
    """Weights whose mean size is 1 in each class, and the output that puts their scales back.

    A class scaled to its cross section would otherwise count for nothing in the fit.
    """
    index, weight = table.target.astype(int), table.training_weight
    link: Any = "softmax" if len(table.classes) > 2 else "sigmoid"
    if table.dataset.balance:
        scales = np.bincount(index[train], weight[train])
        # Balanced over all categories, so that one cut suits them all.
        whole = table.known if table.context.categories else train
        priors = scales / np.bincount(index[whole], weight[whole])
    else:
        sizes = np.abs(weight[train])
        priors = scales = np.bincount(index[train], sizes) / np.bincount(index[train], sizes > 0)
    shifts = np.maximum(np.log(priors / priors.max()), -MAX_CLASS_SHIFT)
    shifts = shifts[1:] - shifts[0] if link == "sigmoid" else shifts - shifts.min()
    output = Output(link=link, class_shifts=shifts.tolist() if shifts.any() else [])
    return weight / scales[index], output
