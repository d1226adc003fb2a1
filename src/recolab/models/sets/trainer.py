"""Training a network on sets, on batches that are read from the table's mapped hits."""

from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import nn

from recolab.data.inputs import Inputs
from recolab.models.dense.settings import Network
from recolab.models.dense.trainer import build, to_layers
from recolab.models.lightning.feed import Batch, count_parameters
from recolab.models.lightning.training import Design, train_network
from recolab.models.predictor import Fitted
from recolab.models.scaling import Scaling, scaling_for
from recolab.models.sets.network import Pool, Ragged, SetModule
from recolab.models.sets.predictor import POOLS, Pooling, SetNetwork
from recolab.models.sets.settings import DeepSets
from recolab.models.sets.views import Views, fit_views
from recolab.tasks.problem import Problem, Reporter

PIECE_HITS = {"cpu": 20_000, "cuda": 1_000_000}


class Scalings(NamedTuple):
    matrix: Scaling
    views: list[Views]
    usual_counts: list[float]


class SetFeed:
    def __init__(self, scalings: Scalings, inputs: Inputs, rows: np.ndarray) -> None:
        self._views, self._usual_counts = scalings.views, scalings.usual_counts
        sets = {name: hits[rows] for name, hits in inputs.sets.items()}
        self._inputs = Inputs(scalings.matrix.of_rows(inputs.matrix, rows), sets)

    def __len__(self) -> int:
        return len(self._inputs)

    def batches(self, rows: torch.Tensor, size: int) -> Iterator[Batch]:
        return (
            self._pieces(self._inputs[part.numpy()], rows.device) for part in rows.cpu().split(size)
        )

    def work(self, network: Any) -> float:
        pairs = zip(network.pools, self._usual_counts, strict=True)
        return sum(count_parameters(pool) * count for pool, count in pairs)

    def _pieces(self, batch: Inputs, device: torch.device) -> Batch:
        tensor = partial(torch.as_tensor, device=device)
        for part in batch.pieces(PIECE_HITS[device.type]):
            piece = batch[part]
            sets = [
                Ragged(
                    tensor(views(hits)),
                    tensor(np.repeat(np.arange(len(piece)), hits.counts)),
                    tensor(hits.counts[:, None]),
                )
                for views, hits in zip(self._views, piece.sets.values(), strict=True)
            ]
            yield (tensor(piece.matrix), sets), part


def train(settings: DeepSets, problem: Problem, seed: int, report: Reporter) -> Fitted:
    design = Design(
        fit_scalings,
        SetFeed,
        partial(build_module, settings, problem.n_outputs),
        partial(_converted, settings.activation),
    )
    return train_network(design, settings, problem, seed, report)


def fit_scalings(problem: Problem, method: str) -> Scalings:
    table, views, counts = problem.table, [], []
    gappy = {name for name, has in zip(table.columns, table.has_missing, strict=True) if has}
    for key, lists in table.sets.items():
        hits = table.hits[key][problem.train.index]
        views.append(fit_views(hits, np.array([f"sum({n})" in gappy for n in lists]), method))
        counts.append(max(1.0, float(hits.counts.mean())))
    return Scalings(scaling_for(problem, method), views, counts)


def build_module(settings: DeepSets, n_outputs: int, scalings: Scalings) -> SetModule:
    activation = settings.activation
    on_hits = Network(depth=settings.hit_depth, width=settings.hit_width, activation=activation)
    pools = [
        Pool(build(on_hits, views.scaling.width, 1), count)
        for views, count in zip(scalings.views, scalings.usual_counts, strict=True)
    ]
    n_joined = scalings.matrix.width + len(pools) * POOLS * settings.hit_width
    on_rows = Network(depth=settings.depth, width=settings.width, activation=activation)
    return SetModule(pools, build(on_rows, n_joined, n_outputs))


def _converted(activation: str, network: SetModule, scalings: Scalings) -> SetNetwork:
    poolings = [
        Pooling(
            views, to_layers(nn.Sequential(*pool.hidden, pool.last), activation), pool.usual_count
        )
        for views, pool in zip(scalings.views, network.pools, strict=True)
    ]
    return SetNetwork(scalings.matrix, poolings, to_layers(network.layers, activation))
