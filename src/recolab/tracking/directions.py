"""Whether a higher or a lower value of a logged metric is better. That is never guessed."""

import json
import re

from recolab.metrics import of_classes, of_values, overtraining
from recolab.metrics.cells import IN_CELLS
from recolab.metrics.metric import SIGNS
from recolab.runtime.errors import InputError
from recolab.tracking.record import Tag
from recolab.tracking.runs import Run

BUILT_IN = {metric.name: metric for metric in [*of_classes.ALL, *of_values.ALL, IN_CELLS]}
COSTS = re.compile(
    r"loss|(fit|tree|epoch)_seconds|n_(trees|epochs|parameters|features)|sculpting_.*"
)
MERITS = re.compile(rf"predict_rows_per_second|{overtraining.METRIC}|auc_class_.*|significance")


def direction(metric: str, run: Run) -> int:
    """+1 if lower is better, -1 if higher is. A study's metric may be named like a built-in one."""
    name = re.sub(
        r"^(val|test|cv|all_features|unseen_values|variation/\w+|study(/.*)?)/", "", metric
    )
    name = name.removesuffix("_mean")
    declared = json.loads(run.tags.get(Tag.BETTER, "{}"))
    name = name if name in declared else re.sub(r"^category/\w+/", "", name)
    if better := declared.get(name) or getattr(BUILT_IN.get(name), "better", None):
        return SIGNS[better]
    if COSTS.fullmatch(name) or MERITS.fullmatch(name):
        return 1 if COSTS.fullmatch(name) else -1
    raise InputError(
        f"It is not known whether a higher or a lower {metric} is better. "
        "`recolab compare` takes --better higher or --better lower."
    )
