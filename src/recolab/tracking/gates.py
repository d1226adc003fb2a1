"""What a run must show before it may become the champion."""

import re
from dataclasses import dataclass

from recolab.base.errors import unknown
from recolab.config import Gates, Limit
from recolab.evaluation.metrics import direction
from recolab.tracking.comparison import PAIRED, is_measured, paired
from recolab.tracking.record import Tag
from recolab.tracking.runs import Run

# Real metrics, which a run may lack. A missing one of these fails its gate; any other is a slip.
LIMITED = [*PAIRED, "a", "b", "c", "a_tilde_error", "fit_valid", "fit_chi2"]


@dataclass(frozen=True)
class Verdict:
    gate: str
    passed: bool
    detail: str


def judge(run: Run, gates: Gates, champion: Run | None) -> list[Verdict]:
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
    if champion is not None and not absent:
        verdicts.append(_against(run, champion, f"test/{name}"))
    return verdicts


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


def _against(run: Run, champion: Run, metric: str) -> Verdict:
    gate = "not worse than the champion"
    if not champion.has_model:
        return Verdict(gate, False, f"the champion's run is {champion.state}")
    if run.tags[Tag.data("test")] != champion.tags.get(Tag.data("test")):
        return Verdict(gate, False, "the champion was tested on other data")
    difference = paired(run, champion, metric)
    is_better = direction(metric) * difference.value <= 0
    within_noise = (
        difference.error >= 0 and not difference.beyond_noise
    )  # a NaN error passes nothing
    detail = f"{metric} differs by {difference.value:+.3g} ± {difference.error:.2g}"
    return Verdict(gate, is_better or within_noise, detail)
