"""One number for each row, with or without its error."""

import math
from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from recolab.config.schema import Target
from recolab.data.matrix import Origin
from recolab.data.table import Table, check_weights
from recolab.data.targets import is_wide
from recolab.metrics import overtraining
from recolab.metrics.gaussian import fit_gaussian
from recolab.metrics.metric import Metric
from recolab.metrics.of_values import MAPE, MAX_BIAS, OF_ENERGY, OF_ERRORS, RMSE
from recolab.metrics.predictions import Predictions
from recolab.metrics.resolution import residuals
from recolab.metrics.scores import weighted_quantile
from recolab.runtime.errors import InputError, unknown
from recolab.runtime.report import Report
from recolab.tasks.calibration import fit_calibration, fit_log_calibration, target_range
from recolab.tasks.output import Baseline, Output
from recolab.tasks.problem import Problem, make_problem
from recolab.tasks.task import Figures, Predict, Task, in_spectator_bins

FEW_VALUES = range(4, 31)
MIN_ROWS_PER_VALUE = 30


class Regression(Task):
    def problem(
        self, table: Table, settings: Target, train: np.ndarray, holdout: np.ndarray
    ) -> Problem:
        target, weight, baseline = table.target, table.training_weight, None
        check_weights(target[train], weight[train], [], "training")
        if is_log := settings.scale == "log":
            if settings.ratio_to or target[train].min() < 0 or not target[train].any():
                raise InputError(
                    "target.scale=log needs a positive target, and no target.ratio_to."
                )
            target = np.log(target.clip(target[train][target[train] > 0].min()))
        if settings.ratio_to:
            baseline = _fit_baseline(table, settings.ratio_to, train)
            estimate = baseline(table.inputs[:, baseline.input])
            target, weight = target / estimate, weight * estimate**settings.weight_power
        mean = np.average(target[train], weights=np.abs(weight[train]))
        spread = np.average((target[train] - mean) ** 2, weights=np.abs(weight[train])) ** 0.5
        output = Output(scale=spread or 1.0, offset=mean, baseline=baseline, exponential=is_log)
        return make_problem(table, (target - mean) / output.scale, weight, output, train, holdout)

    def calibrated(
        self, problem: Problem, output: Output, predictor: Predict, settings: Target
    ) -> Output:
        if not (settings.calibrate or output.exponential):
            return output
        table, rows = problem.table, problem.holdout.index
        inputs, plain = table.inputs_of(rows), output.model_copy(update={"exponential": False})
        values = plain(predictor(inputs), inputs.matrix)[:, 0]
        calibration = fit_log_calibration if output.exponential else fit_calibration
        knots, shifts = calibration(table.target[rows], values, table.weight[rows])
        return output.model_copy(update={"knots": knots, "shifts": shifts})

    def described(
        self,
        table: Table,
        train: np.ndarray,
        validation: Callable[[], Predictions],
        efficiency: float,
    ) -> dict[str, Any]:
        ranges = {name: target_range(values[train]) for name, values in table.targets.items()}
        return {"target_range": target_range(table.target[train]), "target_ranges": ranges}

    def metrics(self) -> list[Metric]:
        energy = OF_ENERGY if self.question.dataset.is_energy_in_mev else []
        return [MAPE, RMSE, *energy, MAX_BIAS, *(OF_ERRORS if self.question.has_errors else [])]

    def ranking_metric(self, table: Table) -> str:
        """MAPE ranks nothing where the target comes near zero or crosses it."""
        return "mape" if table.target[table.known].min() > 0 else "rmse"

    def constant(self, metric: str, judged: Predictions) -> dict[str, float]:
        target, weight = judged.target, judged.weight
        if metric != "mape":
            return {"prediction": float(np.average(target, weights=weight))}
        target, weight = target[target != 0], weight[target != 0]
        return {"prediction": weighted_quantile(target, weight / np.abs(target), 0.5)[0]}

    def curves(self, judged: Predictions) -> Report:
        """A step is the target in thousandths of its unit."""
        points = judged.curve.inner
        steps = [round(1000 * target) for target in points["target"]]
        if len(set(steps)) < len(steps) or any(abs(step) > 2**53 for step in steps):
            steps = list(range(len(steps)))
        return Report(
            series={
                f"{n}_curve": list(zip(steps, points[n], strict=True))
                for n in ("resolution", "bias")
            }
        )

    def plots(self, judged: Predictions) -> Report:
        from recolab.plots import regression as plots

        figures = {"prediction": plots.prediction_against_target(judged)}
        tables = {"resolution": judged.curve.points}
        if judged.curve.rows:
            figures |= {
                "resolution": plots.resolution(judged),
                "residuals": plots.gaussian_fits(judged),
            }
        if judged.terms:
            tables["resolution_terms"] = pl.DataFrame([asdict(judged.terms)])
        if self.question.has_errors:
            figures["pulls"] = plots.pulls(judged)
        for column, bins in in_spectator_bins(judged, partial(_resolution, judged)).items():
            tables[f"resolution_by_{column}"] = bins
            figures[f"resolution_by_{column}"] = plots.resolution_in_bins(judged, bins, column)
        return Report(tables=tables, figures=figures)

    def overlay(self, runs: dict[str, Predictions], split: str) -> Any:
        from recolab.plots.regression import residual_unit, target_label
        from recolab.plots.runs import overlay

        columns, first = ["target", "resolution", "resolution_error"], next(iter(runs.values()))
        return overlay(
            {name: judged.curve.inner[columns].to_numpy().T for name, judged in runs.items()},
            split,
            ".-",
            xlabel=target_label(first),
            ylabel=f"resolution{residual_unit(first)}",
            xscale="log" if is_wide(first.target) else "linear",
        )

    def overtraining(self, training: Predictions, held_out: Predictions) -> Report:
        (first, first_weight), (second, second_weight) = (
            _residuals(judged, held_out.curve.relative) for judged in (training, held_out)
        )
        found = overtraining.kolmogorov_smirnov(
            abs(first), first_weight, abs(second), second_weight
        )
        return Report({overtraining.METRIC: found})

    def may_suit_logarithm(self, target: np.ndarray) -> bool:
        return is_wide(target)

    def unseen_values(self, table: Table) -> np.ndarray | None:
        """Every third value but the ends, since no model can be asked to know what lies beyond."""
        values, counts = np.unique(table.target[table.known], return_counts=True)
        if (
            table.dataset.split_by
            or len(values) not in FEW_VALUES
            or np.median(counts) < MIN_ROWS_PER_VALUE
        ):
            return None
        return np.isin(table.target, values[1:-1:3])


def _residuals(
    judged: Predictions, relative: bool, inside: Any = True
) -> tuple[np.ndarray, np.ndarray]:
    rows = inside & (judged.target > (0 if relative else -math.inf))
    return residuals(judged.target[rows], judged.values[rows], relative), judged.weight[rows]


def _resolution(judged: Predictions, inside: np.ndarray) -> Figures:
    fit = fit_gaussian(*_residuals(judged, judged.curve.relative, inside))
    return {"resolution": (fit.sigma, fit.sigma_error), "bias": (fit.mean, fit.mean_error)}


def _fit_baseline(table: Table, name: str, train: np.ndarray) -> Baseline:
    """The least-squares line if it is positive on every known row, or else a plain proportion."""
    if name not in table.columns:
        raise unknown("input", name, table.columns, "the features, for target.ratio_to")
    column = table.values(name, table.known).astype(np.float64)
    x, y = table.values(name, train).astype(np.float64), table.target[train]
    if np.isfinite(column).all() and x.std() > 0:
        slope = np.mean((x - x.mean()) * y) / x.var()
        proportion = np.abs(y).mean() / np.abs(x).mean()
        # Over several decades, the noise of the large values would set the intercept.
        lines = [] if is_wide(y) and x.min() > 0 else [(slope, y.mean() - slope * x.mean())]
        for factor, intercept in *lines, (proportion, 0.0):
            # A line that comes close to zero would make a few ratios huge.
            if (factor * column + intercept > 0.5 * proportion * np.abs(column)).all():
                origin = table.origins.get(name, Origin())
                return Baseline(
                    input=table.columns.index(name),
                    slope=factor / origin.factor,
                    intercept=intercept + factor * origin.shift,
                )
    raise InputError(
        f"target.ratio_to needs a positive input that varies, and {name!r} is missing, zero or "
        f"negative in {(~(column > 0)).sum():,} rows. Remove them with dataset.cuts."
    )
