"""A stored run's metrics, and by how much two runs differ in one."""

import math
from contextlib import suppress

from recolab.config.composer import Composer
from recolab.metrics.bootstrap import Difference
from recolab.metrics.metric import Metric
from recolab.metrics.pairing import common_rows, paired
from recolab.metrics.predictions import Predictions
from recolab.runtime.errors import InputError
from recolab.tasks.choice import metrics_of, task_for
from recolab.tracking.runs import Run
from recolab.tracking.stored_config import stored_config


def metric_of(run: Run, name: str, judged: Predictions, composer: Composer) -> Metric | None:
    """A user's own needs its config folder."""
    users = {}
    own = name.rpartition("/")[2]  # in any category
    if f"metrics.{own}._target_" in run.params:
        users[own] = stored_config(run)["metrics"][own]
        composer.check_own_code([users[own]["_target_"]])
    return metrics_of(task_for(judged.question), users).get(name)


def difference(first: Run, second: Run, metric: str, composer: Composer) -> Difference | None:
    """On the same rows. Without a user's function the logged errors add, which is too much."""
    split, _, name = metric.partition("/")
    one, other = common_rows(first.judged(split), second.judged(split))
    with suppress(InputError):
        found = metric_of(first, name, one, composer)
        return paired(found, one, other) if found else None
    errors = (run.metrics.get(f"{metric}_error", math.nan) for run in (first, second))
    return Difference(
        first.metrics[metric] - second.metrics.get(metric, math.nan), math.hypot(*errors)
    )
