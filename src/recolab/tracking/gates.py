"""What a run must show before it may become the champion."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from recolab.base.errors import InputError, unknown
from recolab.config import Gates, Limit
from recolab.evaluation.bootstrap import Difference
from recolab.evaluation.metrics import direction
from recolab.evaluation.pairing import against_constant, common_rows, paired
from recolab.evaluation.predictions import Predictions
from recolab.tracking.comparison import PAIRED, inputs_agree, is_measured, same_rows
from recolab.tracking.record import Tag
from recolab.tracking.runs import Run

# Real metrics, which a run may lack. A missing one of these fails its gate; any other is a slip.
LIMITED = [*PAIRED, "a", "b", "c", "a_tilde_error", "fit_valid", "fit_chi2"]
MIN_COMPARED_ROWS = 50

Rescorer = Callable[[Run, Run], Predictions]
"""A champion's predictions for those of a candidate's test rows that it has not learnt from."""


@dataclass(frozen=True)
class Verdict:
    gate: str
    passed: bool
    detail: str


def judge(run: Run, gates: Gates, champion: Run | None, rescore: Rescorer) -> list[Verdict]:
    name = (gates.metric or run.tags.get(Tag.METRIC, "")).removeprefix("test/")
    if gates.metric and name not in PAIRED:
        raise unknown("metric", gates.metric, PAIRED, "the gates")
    for metric in gates.limits:
        if metric not in run.metrics and not re.fullmatch(
            rf"(val|test)/({'|'.join(LIMITED)})", metric
        ):
            raise unknown("metric", metric, run.metrics, "the run")
    needed = [f"val/{name}", f"test/{name}"]
    absent = [metric for metric in needed if not is_measured(run, metric)]
    verdicts = [
        Verdict(
            "finite metrics", not absent, f"no finite {absent[0]}" if absent else ", ".join(needed)
        )
    ]
    verdicts += [_within(run, metric, limit) for metric, limit in gates.limits.items()]
    if not absent:
        verdicts.append(_beats_constant(run))
    if champion is not None and not absent:
        verdicts.append(_against(run, champion, name, rescore))
    return verdicts


def _beats_constant(run: Run) -> Verdict:
    """On both splits, which luck does once in a thousand times. Outliers can drown one metric."""
    ranked_by = run.tags[Tag.METRIC]
    for name in [ranked_by, *["rmse"] * (ranked_by == "mape")]:
        found = {split: against_constant(name, run.judged(split)) for split in ("val", "test")}
        if passed := all(direction(name) * d.value < 0 and d.beyond_noise for d in found.values()):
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


def _against(run: Run, champion: Run, name: str, rescore: Rescorer) -> Verdict:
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
    difference = paired(name, ours, theirs)
    is_better = direction(name) * difference.value <= 0
    is_noise = difference.error >= 0 and not difference.beyond_noise  # a NaN error passes nothing
    detail = _described(f"test/{name}", difference)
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
