"""A long-lived worker: it prepares the data once and takes trials until none is left."""

import math
import time
from dataclasses import dataclass
from pathlib import Path

import optuna
from optuna.trial import TrialState

from recolab.config.schema import Config, Search
from recolab.data.table import Table
from recolab.metrics.predictions import Predictions
from recolab.models.fitting import Fold
from recolab.models.folds import (
    fold_count,
    fold_statistics,
    one_of_folds,
    out_of_fold,
    plain_split,
    run_fold,
    summary,
)
from recolab.runtime.errors import InputError
from recolab.runtime.files import digest
from recolab.runtime.progress import note
from recolab.runtime.report import Report
from recolab.search.journal import Journal
from recolab.search.pruning import Pruning
from recolab.search.space import Space
from recolab.search.tables import Tables
from recolab.tracking.outbox import post
from recolab.tracking.provenance import describe
from recolab.tracking.record import Record, Tag

STATUS = {TrialState.COMPLETE: "FINISHED", TrialState.PRUNED: "KILLED", TrialState.FAIL: "FAILED"}


@dataclass(frozen=True)
class Plan:
    """What every worker of one launch needs. `token` tells that launch from an earlier one."""

    folder: Path
    space: Space
    settings: Search
    metric: str
    sign: int
    fingerprint: str
    parent: str
    token: str
    deadline: float


def work(plan: Plan, tables: Tables, limit: float = math.inf) -> None:
    table, journal = tables.of(plan.space.base), Journal(plan.folder)
    if table.fingerprint != plan.fingerprint:
        raise InputError("The data changed while the search was running.")
    folds: dict[object, list[Fold]] = {}
    while (
        limit > 0
        and time.time() < plan.deadline
        and journal.study.user_attrs["token"] == plan.token
    ):
        trial = journal.ask(plan.space, plan.settings.sampler, plan.settings.trials)
        if trial is None:
            return
        limit -= 1
        _run_trial(plan, journal, trial, table, folds)


def _run_trial(
    plan: Plan, journal: Journal, trial: optuna.Trial, table: Table, folds: dict[object, list[Fold]]
) -> None:
    trial.set_user_attr("begun", True)
    config, started = plan.space.config(trial.params), time.time()
    pruning = Pruning(trial, config)
    report, state, error = Report(), TrialState.COMPLETE, None
    try:
        if (key := config.target.model_dump_json()) not in folds:
            folds.clear()
            folds[key] = _folds(config, table)
        if plan.settings.prune:
            pruning.begin(folds[key][0])
        report = _evaluate(config, folds[key], pruning)
        if not math.isfinite(report.metrics.get(plan.metric, math.nan)):
            raise ArithmeticError(f"{plan.metric} is not finite")
        pruning.finish()
    except optuna.TrialPruned:
        report, state = Report(series={"val/loss": pruning.curve}), TrialState.PRUNED
    except Exception as failure:
        state, error = (
            TrialState.FAIL,
            f"{failure}".splitlines()[0] if str(failure) else repr(failure),
        )
    score = report.metrics.get(plan.metric)
    with journal.lock:
        if journal.study.user_attrs["token"] != plan.token:
            return  # a later launch has taken the study over, and this trial with it
        trial.set_user_attr("result", {"metrics": report.metrics, "error": error})
        post(trial_record(plan, table, trial.params, state, report, error, started))
        journal.study.tell(
            trial,
            plan.sign * score if score is not None and state == TrialState.COMPLETE else None,
            state,
        )
    outcome = error or ("pruned" if score is None else f"{plan.metric} {score:.5g}")
    note(f"Trial {trial_name(trial.params)}: {outcome}")


def _folds(config: Config, table: Table) -> list[Fold]:
    count = fold_count(config, table)
    return (
        [one_of_folds(config, table, n, count) for n in range(count)]
        if count
        else [plain_split(config, table)]
    )


def _evaluate(config: Config, folds: list[Fold], pruning: Pruning) -> Report:
    """With folds, the `val/` metrics are their means and the curves are the first one's."""
    results = [run_fold(config, fold, None if n else pruning) for n, fold in enumerate(folds)]
    report = results[0].training | results[0].scores.under("val")
    if len(results) == 1:
        return report
    statistics = fold_statistics([result.metrics for result in results])
    names = [name for name in results[0].scores.metrics if f"{name}_mean" in statistics]
    means = {f"val/{name}": statistics[f"{name}_mean"] for name in names}
    means |= {name: statistics[f"{name}_mean"] for name in results[0].training.metrics}
    if folds[0].table.ranks_by_folds:
        pooled = Predictions(out_of_fold(results), results[0].predictions.question)
        means |= summary(config, pooled).under("val").metrics
    return Report(means, report.series) | Report(statistics).under("cv")


def trial_name(values: dict[str, object]) -> str:
    return " ".join(
        f"{key.removeprefix('model.')}={f'{value:.3g}' if isinstance(value, float) else value}"
        for key, value in values.items()
    )


def trial_record(
    plan: Plan,
    table: Table,
    values: dict[str, object],
    state: TrialState,
    report: Report,
    error: str | None,
    started: float,
) -> Record:
    """Keyed by its point, so that a trial which is run again replaces its own run."""
    tags = {Tag.OUTCOME: "pruned"} if state == TrialState.PRUNED else {}
    tags |= {"mlflow.note.content": error} if error else {}
    if (
        plan.space.base.cv.folds and not table.ranks_by_folds
    ):  # fold means are no figures of the validation rows
        tags[Tag.data("val")] = digest(plan.fingerprint, plan.space.base.cv.folds)
    fields = {
        "name": trial_name(values)[:200],
        "key": digest(plan.parent, values),
        "parent": plan.parent,
    }
    return describe(
        plan.space.config(values),
        table,
        report,
        "trial",
        tags=tags,
        status=STATUS[state],
        started=started,
        **fields,
    )
