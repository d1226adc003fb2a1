"""Whether a regression learns its target as it is, or as its logarithm."""

from weakref import WeakKeyDictionary

import numpy as np

from recolab.config.schema import Config, Target
from recolab.data.table import Table
from recolab.models.heads import fit_head
from recolab.models.trees.settings import Trees
from recolab.tasks.choice import task_on
from recolab.tasks.task import Task

PROBE = Trees(max_depth=5, learning_rate=0.3, n_estimators=60, patience=5, device="cpu")
PROBE_ROWS = 10_000
_decided: WeakKeyDictionary[Table, bool] = WeakKeyDictionary()


def scaled_target(config: Config, table: Table) -> Target:
    """The settings with `auto` decided."""
    settings = config.target
    if settings.scale != "auto":
        return settings
    if table not in _decided and not settings.ratio_to:
        task = task_on(config, table)
        may_suit = task.may_suit_logarithm(table.target[table.rows("train")])
        _decided[table] = may_suit and _is_relative(task, table)
    is_log = not settings.ratio_to and _decided.get(table, False)
    return settings.model_copy(update={"scale": "log" if is_log else "linear"})


def _is_relative(task: Task, table: Table) -> bool:
    """Whether a quick model's errors grow with the target, by Box and Cox's likelihood.

    A position that runs from 0 spans decades too, but has the same error everywhere.
    """
    train, holdout = (
        rows[:: 1 + len(rows) // PROBE_ROWS] for rows in map(table.rows, ("train", "val"))
    )
    settings = Target(scale="log")
    head = fit_head(PROBE, task, task.problem(table, settings, train, holdout), settings, 0).head
    holdout = holdout[table.target[holdout] > 0]
    target, predicted = table.target[holdout], head(table.inputs_of(holdout))[:, 0]
    relative = np.std(np.log(predicted / target)) * np.exp(np.log(target).mean())
    return not np.std(predicted - target) < relative
