"""Ranking runs. Only those judged on the same rows are ranked together."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from recolab.config.composer import Composer
from recolab.metrics.bootstrap import Difference
from recolab.runtime.errors import InputError, unknown
from recolab.runtime.files import digest
from recolab.tasks.choice import task_for
from recolab.tracking.differences import difference
from recolab.tracking.directions import direction
from recolab.tracking.record import Tag
from recolab.tracking.runs import Run
from recolab.tracking.store import connected, search

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MAX_OVERLAID = 10


@dataclass(frozen=True)
class Group:
    """`ranked` has the best first. `unranked` are unfinished, or lack a finite value."""

    data: str
    metric: str
    ranked: list[Run]
    unranked: list[Run]

    @property
    def split(self) -> str:
        return "test" if self.metric.startswith("test/") else "val"

    def differing_params(self) -> list[str]:
        """The settings that not all runs share. A model's are compared within its own kind."""
        runs = [run.params for run in self.ranked + self.unranked]
        kinds = [
            [p for p in runs if p.get("model.kind") == kind]
            for kind in {p.get("model.kind") for p in runs}
        ]
        return [
            key
            for key in dict.fromkeys(key for params in runs for key in params)
            if any(
                len({params.get(key) for params in peers}) > 1
                for peers in (kinds if key.startswith("model.") else [runs])
            )
        ]

    def against_best(self, count: int, composer: Composer) -> dict[str, Difference]:
        """The paired difference to the best run, for the next `count`."""
        runs = [run for run in self.ranked[: count + 1] if run.has_model]
        if not self.metric.startswith(("val/", "test/")) or runs[:1] != self.ranked[:1]:
            return {}
        found = {run.run_id: difference(run, runs[0], self.metric, composer) for run in runs[1:]}
        return {run_id: value for run_id, value in found.items() if value}

    def overlay(self) -> Figure:
        runs = [run for run in self.ranked if run.has_model][:MAX_OVERLAID]
        if not runs:
            raise InputError("No ranked run has saved predictions to draw.")
        judged = {f"{run.name} ({run.run_id[:6]})": run.judged(self.split) for run in runs}
        return task_for(next(iter(judged.values())).question).overlay(judged, self.split)


def same_rows(first: Run, second: Run, split: str) -> bool:
    """Two productions of 10,000 signal and 10,000 background rows differ only in their inputs."""
    agree = inputs_agree(first, second) if first.tags.get(Tag.FEW_TARGETS) == "True" else []
    is_other = False in agree and True not in agree
    return _data(first, split) == _data(second, split) and not is_other


def inputs_agree(first: Run, second: Run) -> list[bool | None]:
    """For each of the first run's inputs, whether the second had the same values, if it used it."""
    one, other = (
        dict(mark.split(":") for mark in run.tags.get(Tag.INPUTS, "").split())
        for run in (first, second)
    )
    return [other[name] == values if name in other else None for name, values in one.items()]


def _data(run: Run, split: str) -> str:
    return run.tags.get(Tag.data(split), run.run_id)


def list_runs(experiment: str | None = None, trials: bool = False) -> list[Run]:
    with connected() as client:
        names = {found.name: found.experiment_id for found in client.search_experiments()}
        if experiment is not None and experiment not in names:
            raise unknown("experiment", experiment, names)
        ids = [names[experiment]] if experiment else list(names.values())
        kinds = ["model", "trial"] if trials else ["model"]
        found = [
            run for kind in kinds for run in search(client, f"tags.`{Tag.KIND}` = '{kind}'", ids)
        ]
        return [Run(client, run) for run in sorted(found, key=lambda run: -run.info.start_time)]


def rank(runs: Sequence[Run], metric: str | None = None, sign: int | None = None) -> list[Group]:
    """One group for each set of judged rows, that of the first rankable run first.

    `sign` is 1 where a lower value is better and -1 where a higher one is.
    """
    if not runs:
        raise InputError("The store has no trained models to compare.")
    known = {
        name for run in runs for name in run.metrics if not name.endswith(("_error", "_curve"))
    }
    if metric is not None and metric not in known:
        if f"val/{metric}" not in known:
            raise unknown("metric", metric, known)
        metric = f"val/{metric}"
    split = "test" if metric and metric.startswith("test/") else "val"
    by_data: dict[str, list[Run]] = {}
    for run in runs:
        data = _data(run, split)
        if metric and metric.endswith("/significance"):  # which follows the yields
            data = digest(data, sorted(p for p in run.params.items() if p[0].startswith("yields.")))
        while data in by_data and not same_rows(run, by_data[data][0], split):
            data = digest(data)
        by_data.setdefault(data, []).append(run)
    groups = [
        _ranked(data, members, metric or f"val/{members[0].tags.get(Tag.METRIC)}", sign)
        for data, members in by_data.items()
    ]
    return sorted(groups, key=lambda group: not group.ranked)


def _ranked(data: str, runs: list[Run], metric: str, sign: int | None) -> Group:
    good: list[Run] = []
    bad: list[Run] = []
    for run in runs:
        (good if run.state == "finished" and is_measured(run, metric) else bad).append(run)
    # In a tie, a run with a model comes before the trial that it repeats.
    good.sort(
        key=lambda run: ((sign or direction(metric, run)) * run.metrics[metric], not run.has_model)
    )
    return Group(data, metric, good, bad)


def is_measured(run: Run, metric: str) -> bool:
    """MLflow stores infinity as the largest double."""
    return abs(run.metrics.get(metric, math.nan)) < 1e308
