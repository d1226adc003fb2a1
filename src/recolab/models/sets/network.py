"""A network on sets in torch, over flat values with counts."""

from typing import NamedTuple

import torch
from torch import nn

from recolab.models.sets.predictor import ATTENTION_LIMIT, TINY


class Ragged(NamedTuple):
    """The views of all hits, each one's row, and each row's count as (rows, 1)."""

    views: torch.Tensor
    rows: torch.Tensor
    counts: torch.Tensor


class Pool(nn.Module):
    """As `predictor.Pooling`."""

    def __init__(self, layers: nn.Sequential, usual_count: float) -> None:
        super().__init__()
        self.hidden, self.last, self.usual_count = layers[:-1], layers[-1], usual_count

    def forward(self, hits: Ragged) -> torch.Tensor:
        hidden = self.hidden(hits.views)
        score = self.last(hidden)
        attention = torch.exp(score * torch.rsqrt(1 + (score / ATTENTION_LIMIT) ** 2))
        total, weighted, weights = (
            x.new_zeros(len(hits.counts), x.shape[1]).index_add(0, hits.rows, x)
            for x in (hidden, hidden * attention, attention)
        )
        mean = total / hits.counts.clamp(min=1)
        return torch.cat([mean, total / self.usual_count, weighted / weights.clamp(min=TINY)], 1)


class SetModule(nn.Module):
    def __init__(self, pools: list[Pool], layers: nn.Sequential) -> None:
        super().__init__()
        self.pools, self.layers = nn.ModuleList(pools), layers

    def forward(self, batch: tuple[torch.Tensor, list[Ragged]]) -> torch.Tensor:
        flat, sets = batch
        pooled = (pool(hits) for pool, hits in zip(self.pools, sets, strict=True))
        return self.layers(torch.cat([flat, *pooled], 1))
