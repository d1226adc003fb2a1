"""Training a network on sets, on batches that are read from the table's mapped hits."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
import torch

from recolab.data.inputs import Inputs
from recolab.models.dense.settings import Network
from recolab.models.dense.trainer import build, to_layers
from recolab.models.lightning.feed import Batch, Epoch
from recolab.models.lightning.training import Design, train_network
from recolab.models.predictor import Fitted
from recolab.models.scaling import Scaling, scaling_for
from recolab.models.sets.kernels import POOLS, HitLayers
from recolab.models.sets.network import Pool, SetModule
from recolab.models.sets.predictor import Pooling, SetNetwork
from recolab.models.sets.settings import DeepSets
from recolab.models.sets.views import NO_DROPOUT, Dropout, Views, fit_views
from recolab.runtime.errors import InputError
from recolab.tasks.problem import Problem, Reporter

PIECE_HITS = 200_000


class Scalings(NamedTuple):
    matrix: Scaling
    views: list[Views]


class SetFeed:
    def __init__(self, scalings: Scalings, inputs: Inputs, rows: np.ndarray) -> None:
        sets = {name: hits[rows] for name, hits in inputs.sets.items()}
        self._inputs = Inputs(scalings.matrix.of_rows(inputs.matrix, rows), sets)

    def __len__(self) -> int:
        return len(self._inputs)

    def batches(self, rows: torch.Tensor, size: int, epoch: Epoch | None) -> Iterator[Batch]:
        for part in rows.cpu().split(size):
            yield self._pieces(self._inputs[part.numpy()], rows.device, epoch)

    @staticmethod
    def _pieces(batch: Inputs, device: torch.device, epoch: Epoch | None) -> Batch:
        dropout = Dropout(epoch.dropout, int(epoch.random.integers(2**62))) if epoch else NO_DROPOUT
        for part in batch.pieces(PIECE_HITS):
            piece = batch[part]
            flat = torch.as_tensor(piece.matrix, device=device)
            yield (flat, list(piece.sets.values()), dropout), part


def train(settings: DeepSets, problem: Problem, seed: int, report: Reporter) -> Fitted:
    if not problem.table.sets:
        raise InputError("model=deep_sets needs lists, as in 'features.sets.hits=[x,y,q]'.")
    if settings.hit_dropout is None and not problem.table.classes:
        settings = settings.model_copy(update={"hit_dropout": 0})  # it blurs a precise value
    design = Design(
        fit_scalings,
        SetFeed,
        partial(build_module, settings, problem.n_outputs),
        _converted,
    )
    return train_network(design, settings, problem, seed, report)


def fit_scalings(problem: Problem, method: str) -> Scalings:
    table, views = problem.table, []
    gappy = {name for name, has in zip(table.columns, table.has_missing, strict=True) if has}
    for key, lists in table.sets.items():
        hits = table.hits[key][problem.train.index]
        views.append(fit_views(hits, np.array([f"sum({n})" in gappy for n in lists]), method))
    return Scalings(scaling_for(problem, method), views)


def build_module(settings: DeepSets, n_outputs: int, scalings: Scalings) -> SetModule:
    pools = [Pool(views, settings.hit_depth, settings.hit_width) for views in scalings.views]
    n_joined = scalings.matrix.width + len(pools) * POOLS * settings.hit_width
    on_rows = Network(depth=settings.depth, width=settings.width)
    return SetModule(pools, build(on_rows, n_joined, n_outputs))


def _converted(network: SetModule, scalings: Scalings) -> SetNetwork:
    poolings = []
    for pool in network.pools:
        pool.is_plain = True  # so that the stored model is checked against torch's own operations
        arrays = (parameter.detach().numpy().copy() for parameter in pool.parameters())
        poolings.append(Pooling(pool.views, HitLayers._make(arrays)))
    return SetNetwork(scalings.matrix, poolings, to_layers(network.layers, "silu"))
