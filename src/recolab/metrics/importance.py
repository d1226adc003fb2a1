"""How much a model leans on each input."""

from collections.abc import Callable

import numpy as np
import polars as pl

from recolab.data.inputs import Inputs, list_names
from recolab.data.table import Table
from recolab.metrics.metric import Metric
from recolab.metrics.predictions import Predictions
from recolab.metrics.roc import auc

SHUFFLED_ROWS = 100_000
SHUFFLED_HITS = 2_000_000


def sampled(table: Table, rows: np.ndarray) -> np.ndarray:
    """Few enough to predict once for each input."""
    count = len(table.features) + len(list_names(table.sets))
    hits = sum(int(one.counts[rows].sum()) for one in table.hits.values())
    most = max(500, min(5000, SHUFFLED_ROWS // count))
    step = 1 + max(len(rows) // most, hits // SHUFFLED_HITS)
    return table.thinned(rows, lambda size: min(step, 1 + size // 50))


def rank_inputs(
    predict: Callable[[Inputs], np.ndarray],
    table: Table,
    rows: np.ndarray,
    judged: Predictions,
    metric: Metric,
) -> pl.DataFrame:
    """By how much the metric worsens when an input is shuffled among the rows."""

    def loss(inputs: Inputs) -> float:
        found = Predictions.on_rows(table, rows, predict(inputs), judged.question)
        return metric.sign * metric.scorer(found)(np.ones(len(rows)))

    intact = loss(table.inputs_of(rows))
    ranking = [(name, loss(inputs) - intact) for name, inputs in table.shuffled(rows)]
    change = f"{metric.name}_{'lost' if metric.better == 'higher' else 'gained'}"
    frame = pl.DataFrame(ranking, schema=["input", change], orient="row")
    return frame.sort(change, descending=True, maintain_order=True)


def auc_alone(table: Table, rows: np.ndarray, name: str) -> float:
    """Of an input, or a list's best summary, for the class that it tells best."""
    target, weight = table.target[rows], table.weight[rows]
    columns = [np.nan_to_num(table.values(n, rows), nan=-np.inf) for n in table.standing_for(name)]
    classes = range(len(table.classes) == 2, len(table.classes))
    return 0.5 + max(abs(auc(target == i, x, weight) - 0.5) for i in classes for x in columns)
