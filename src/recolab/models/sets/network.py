"""A network on sets in torch, over flat values with counts."""

from functools import partial
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.nn.functional import silu

from recolab.data.inputs import Hits
from recolab.models.sets import kernels
from recolab.models.sets.kernels import ATTENTION_LIMIT, TINY, HitLayers
from recolab.models.sets.views import NO_DROPOUT, Dropout, Views


class Pool(nn.Module):
    """Its parameters are `HitLayers`. On a CPU it runs our kernels, unless told `is_plain`."""

    def __init__(self, views: Views, depth: int, width: int) -> None:
        super().__init__()
        self.views, self.is_plain = views, False

        def drawn(n_inputs: int, *shape: int) -> nn.Parameter:
            return nn.Parameter(torch.empty(shape).uniform_(-1, 1) / n_inputs**0.5)

        self.first = drawn(views.scaling.width, views.scaling.width, width)
        self.further = drawn(width, depth - 1, width, width)
        self.biases, self.score = drawn(width, depth, width), drawn(width, width)

    def hidden(self, views: torch.Tensor) -> torch.Tensor:
        for weight, bias in zip([self.first, *self.further], self.biases, strict=True):
            views = silu(nn.functional.linear(views, weight.T, bias))
        return views

    def attention(self, hidden: torch.Tensor) -> torch.Tensor:
        score = hidden @ self.score
        return torch.exp(score * torch.rsqrt(1 + (score / ATTENTION_LIMIT) ** 2))

    def forward(self, hits: Hits, dropout: Dropout = NO_DROPOUT) -> torch.Tensor:
        if self.score.is_cpu and not self.is_plain:
            return _Fused.apply(self, hits, dropout, *self.parameters())
        viewed = self.views(hits, dropout)
        views, counts, sizes = (torch.as_tensor(x, device=self.score.device) for x in viewed)
        rows = torch.repeat_interleave(counts, output_size=views.shape[1])
        attention = self.attention(hidden := self.hidden(views.T))[:, None]
        total, weighted, weights = (
            x.new_zeros(len(counts), x.shape[1], dtype=torch.float64).index_add(0, rows, x.double())
            for x in (hidden, hidden * attention, attention)
        )
        mean = total / counts[:, None].clamp(min=1)
        return torch.cat([mean, mean * sizes[:, None], weighted / weights.clamp(TINY)], 1).float()


class _Fused(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any, pool: Pool, hits: Hits, dropout: Dropout, *parameters: torch.Tensor
    ) -> torch.Tensor:
        layers = HitLayers._make(parameter.detach().numpy() for parameter in parameters)

        def work(rows: slice) -> kernels.Pass:
            own = Dropout(dropout.share, dropout.seed + rows.start)
            return kernels.forward(layers, pool.views(hits[rows], own), pool.training)

        passes = kernels.on_threads(work, blocks := kernels.blocks_of(hits.counts))
        context.kept = layers, blocks, passes
        return torch.from_numpy(np.concatenate([one.pooled for one in passes]))

    @staticmethod
    def backward(context: Any, by_pooled: torch.Tensor) -> tuple[Any, ...]:
        (layers, blocks, passes), given = context.kept, by_pooled.contiguous().numpy()
        found = kernels.on_threads(
            partial(kernels.backward, layers), passes, [given[b] for b in blocks]
        )
        totals = (sum(parts[1:], parts[0]) for parts in zip(*found, strict=True))
        return None, None, None, *map(torch.from_numpy, totals)


class SetModule(nn.Module):
    def __init__(self, pools: list[Pool], layers: nn.Sequential) -> None:
        super().__init__()
        self.pools, self.layers = nn.ModuleList(pools), layers

    def forward(self, batch: tuple[torch.Tensor, list[Hits], Dropout]) -> torch.Tensor:
        flat, sets, dropout = batch
        pooled = (pool(hits, dropout) for pool, hits in zip(self.pools, sets, strict=True))
        return self.layers(torch.cat([flat, *pooled], 1))
