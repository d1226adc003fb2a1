"""The plots of a search and of a feature selection."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import optuna
import polars as pl
from matplotlib.figure import Figure
from optuna.trial import FrozenTrial, TrialState

from recolab.plots.canvas import canvas, plain
from recolab.runtime.report import Report
from recolab.search.space import Space


def search_report(
    study: optuna.Study, trials: list[FrozenTrial], space: Space, metric: str, sign: int
) -> Report:
    rows = [
        {"trial": number, "state": trial.state.name.lower()}
        | trial.params
        | {name: _logged(trial, name) for name in (metric, "n_trees")}
        for number, trial in enumerate(trials, 1)
    ]
    table = pl.DataFrame(rows, infer_schema_length=None, strict=False)
    complete = table.filter(state="complete")
    figures = {"history": _history(table, complete, metric, sign)}
    varied = [
        key for key in space.axes if key in table and complete[key].drop_nulls().n_unique() > 1
    ]
    for key in varied:
        figures[f"score_against_{key}"] = _against(
            complete.drop_nulls(key), key, metric, space.axes[key].log
        )
    if varied and complete[metric].n_unique() > 1:
        figures["importance"] = _importance(study)
    return Report(tables={"trials": table}, figures=figures)


def _logged(trial: FrozenTrial, name: str) -> float | None:
    is_complete = trial.state == TrialState.COMPLETE
    return trial.user_attrs["result"]["metrics"].get(name) if is_complete else None


def _history(table: pl.DataFrame, complete: pl.DataFrame, metric: str, sign: int) -> Figure:
    figure, axes = canvas()
    axes.plot(complete["trial"], complete[metric], "o", label="complete")
    best = sign * np.minimum.accumulate(sign * complete[metric].to_numpy())
    axes.step(
        [*complete["trial"], len(table)], [*best, best[-1]], where="post", label="best so far"
    )
    for state, marker in ("pruned", "|"), ("fail", "x"):
        if len(numbers := table.filter(state=state)["trial"]):
            at_top = axes.get_xaxis_transform()
            axes.plot(
                numbers, [0.97] * len(numbers), marker, color="grey", transform=at_top, label=state
            )
    axes.set(xlabel="trial", ylabel=metric)
    axes.legend()
    return figure


def _against(complete: pl.DataFrame, key: str, metric: str, log: bool) -> Figure:
    figure, axes = canvas()
    complete = complete.sort(key)
    x = (
        complete[key]
        if complete[key].dtype.is_numeric()
        else [plain(str(v)) for v in complete[key]]
    )
    style = "o-" if complete[key].is_unique().all() and complete[key].dtype.is_integer() else "o"
    axes.plot(x, complete[metric], style)
    axes.set(xlabel=key, **{"xscale": "log"} if log else {})
    axes.set_ylabel(metric, color="C0")
    if key == "model.max_depth":
        right = axes.twinx()
        right.plot(x, complete["n_trees"], style.replace("o", "s"), color="C1")
        right.set_ylabel("number of trees", color="C1")
    return figure


def _importance(study: optuna.Study) -> Figure:
    figure, axes = canvas()
    shares = optuna.importance.get_param_importances(study)
    axes.barh(list(shares)[::-1], list(shares.values())[::-1])
    axes.set_xlabel("importance for the score")
    return figure


def selection_figures(
    steps: pl.DataFrame, everything: dict[str, float], metric: str
) -> dict[str, Figure]:
    """The JUNO paper's Fig. 9 and, for a regression, its Fig. 10."""
    figures = {"score_by_step": _by_step(steps, everything, [metric])}
    if others := [name for name in ("a_tilde", "rmse") if f"{name}_mean" in steps]:
        figures["resolution_by_step"] = _by_step(steps, everything, others)
    return figures


def _by_step(steps: pl.DataFrame, everything: dict[str, float], metrics: Sequence[str]) -> Figure:
    figure, left = canvas()
    axes: Any = left
    for index, name in enumerate(metrics):
        axes, colour = left.twinx() if index else left, f"C{index}"
        axes.errorbar(
            range(len(steps)), steps[f"{name}_mean"], steps[f"{name}_std"], fmt="o-", color=colour
        )
        mean, spread = everything[f"{name}_mean"], everything[f"{name}_std"]
        axes.axhline(mean, color=colour, linestyle="--", label="all features")
        axes.axhspan(mean - spread, mean + spread, color=colour, alpha=0.15)
        axes.set_ylabel(name, color=colour)
    left.set_xticks(
        range(len(steps)),
        [f"+ {plain(name)}" for name in steps["feature"]],
        rotation=60,
        ha="right",
    )
    left.legend()
    return figure
