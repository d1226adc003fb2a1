"""What a run must show before it may become the champion."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from recolab.config.composer import Composer
from recolab.config.schema import Gates, Limit
from recolab.metrics.bootstrap import Difference
from recolab.metrics.pairing import common_rows, paired
from recolab.metrics.predictions import Predictions
from recolab.runtime.errors import InputError, unknown
from recolab.tasks.choice import metrics_of, task_for
from recolab.tracking.comparison import inputs_agree, is_measured, same_rows
from recolab.tracking.differences import difference, metric_of
from recolab.tracking.directions import BUILT_IN, direction
from recolab.tracking.record import Tag
from recolab.tracking.runs import Run

MIN_COMPARED_ROWS = 50
REPLICAS = 50  # against a constant, where the answer is rarely close

Rescorer = Callable[[Run, Run], Predictions]
"""A champion's predictions for those of a candidate's test rows that it has not learnt from."""


@dataclass(frozen=True)
class Verdict:
    gate: str
    passed: bool
    detail: str


def check_gates(
    run: Run, gates: Gates, champion: Run | None, rescore: Rescorer, composer: Composer
) -> list[Verdict]:
    name = (gates.metric or run.tags.get(Tag.METRIC, "")).removeprefix("test/")
    limits = [(m, limit) for key, limit in gates.limits.items() for m in _matching(key, run)]
    for metric in [*(metric for metric, _ in limits), *[f"test/{name}"] * bool(gates.metric)]:
        # A built-in metric that the run lacks fails its gate. Any other name is a slip.
        plain = re.sub(r"^(val|test|variation/[^/]+)/|_(error|shift|ratio)$", "", metric)
        is_built_in = plain in (*BUILT_IN, "lost") and "/" in metric
        if metric not in run.metrics and not is_built_in:
            raise unknown("metric", metric, run.metrics, "the run")
    needed = [f"val/{name}", f"test/{name}"]
    absent = [metric for metric in needed if not is_measured(run, metric)]
    verdicts = [
        Verdict(
            "finite metrics", not absent, f"no finite {absent[0]}" if absent else ", ".join(needed)
        )
    ]
    verdicts += [_within(run, metric, limit) for metric, limit in limits]
    if not absent:
        verdicts.append(_beats_constant(run))
    if champion is not None and not absent:
        verdicts.append(_against(run, champion, name, rescore, composer))
    return verdicts


def _matching(pattern: str, run: Run) -> list[str]:
    """For variations, each one that the run has must have the metric."""
    if not pattern.startswith("variation/*/"):
        return [pattern]
    names = {name.split("/")[1] for name in run.metrics if name.startswith("variation/")}
    return [pattern.replace("*", name, 1) for name in sorted(names)] or [pattern]


def _beats_constant(run: Run) -> Verdict:
    """On both splits, which luck does once in a thousand times. Outliers can drown one metric."""
    judged = {split: run.judged(split) for split in ("val", "test")}
    task = task_for(judged["test"].question)
    if "dataset.split_by" in run.params:  # its test rows may have one target, which a constant hits
        del judged["test"]
    metrics, ranked_by = metrics_of(task, {}), run.tags[Tag.METRIC]
    for name in dict.fromkeys([ranked_by, *{"rmse"} & metrics.keys()]):
        found = {
            split: paired(metrics[name], one, one.with_outputs(task.constant(name, one)), REPLICAS)
            for split, one in judged.items()
        }
        if passed := all(
            metrics[name].sign * d.value < 0 and d.beyond_noise for d in found.values()
        ):
            break
    detail = ", ".join(_described(f"{split}/{name}", d) for split, d in found.items())
    return Verdict("better than a constant", passed, detail)


def _within(run: Run, metric: str, limit: Limit) -> Verdict:
    bounds = [
        f"{sign} {bound:g}"
        for sign, bound in [("≥", limit.min), ("≤", limit.max)]
        if bound is not None
    ]
    gate = f"{metric} {' and '.join(bounds)}"
    if not is_measured(run, metric):
        return Verdict(gate, False, "no finite value")
    value = run.metrics[metric]
    passed = (limit.min is None or value >= limit.min) and (limit.max is None or value <= limit.max)
    return Verdict(gate, passed, f"{value:.4g}")


def _against(run: Run, champion: Run, name: str, rescore: Rescorer, composer: Composer) -> Verdict:
    gate = "not worse than the champion"
    if not champion.has_model:
        return Verdict(gate, False, f"the champion's run is {champion.state}")
    tested = run.judged("test")
    try:
        ours, theirs = common_rows(tested, _on_the_runs_data(champion, run, rescore))
    except InputError as error:
        return Verdict(gate, False, f"the champion cannot be scored on the run's data: {error}")
    rows = f"{len(ours.frame):,} of the {len(tested.frame):,} test rows"
    if len(ours.frame) < min(MIN_COMPARED_ROWS, len(tested.frame)):
        return Verdict(gate, False, f"only {rows} are new to the champion")
    try:
        metric = metric_of(run, name, ours, composer)
        found = paired(metric, ours, theirs) if metric else None
    except InputError as error:
        is_same = same_rows(run, champion, "test") and False not in inputs_agree(champion, run)
        if not (is_same and is_measured(champion, f"test/{name}")):
            return Verdict(gate, False, str(error))
        found = difference(run, champion, f"test/{name}", composer)
    if found is None:
        return Verdict(gate, False, f"{name} cannot be compared on the same rows")
    is_better = direction(name, run) * found.value <= 0
    is_noise = found.error >= 0 and not found.beyond_noise  # a NaN error passes nothing
    detail = _described(f"test/{name}", found)
    return Verdict(gate, is_better or is_noise, f"{detail} on {rows}")


def _on_the_runs_data(champion: Run, run: Run, rescore: Rescorer) -> Predictions:
    """Its saved predictions serve unless the same events may have come with other inputs."""
    is_same, agree = same_rows(run, champion, "test"), inputs_agree(champion, run)
    if is_same and set(agree) == {True}:
        return champion.judged("test")
    try:
        return rescore(champion, run)
    except InputError:
        if is_same and False not in agree:
            return champion.judged("test")
        raise


def _described(metric: str, difference: Difference) -> str:
    return f"{metric} differs by {difference.value:+.3g} ± {difference.error:.2g}"
