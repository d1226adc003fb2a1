"""Where a network's batches come from."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple, Protocol

import numpy as np
import torch

from recolab.data.inputs import Inputs
from recolab.models.scaling import Scaling

Batch = Iterable[tuple[Any, slice]]
"""What the network takes, in pieces that fit in memory, each with its rows of the batch."""

ROWS_PER_CALL = 4096


class Epoch(NamedTuple):
    """For a feed that leaves out `dropout` of the data, as `random` says."""

    dropout: float
    random: np.random.Generator


class Feed(Protocol):
    def __len__(self) -> int: ...

    def batches(self, rows: torch.Tensor, size: int, epoch: Epoch | None) -> Iterator[Batch]:
        """On the device of `rows`. Only training has an `epoch`."""


class MatrixFeed:
    """Scaled inputs, resident on the device."""

    def __init__(self, scaling: Scaling, inputs: Inputs, rows: np.ndarray) -> None:
        self._values = torch.from_numpy(scaling.of_rows(inputs.matrix, rows))

    def __len__(self) -> int:
        return len(self._values)

    def batches(self, rows: torch.Tensor, size: int, epoch: Epoch | None) -> Iterator[Batch]:
        self._values = self._values.to(rows.device)
        return ([(x, slice(None))] for x in self._values.index_select(0, rows).split(size))


@torch.no_grad()
def raw_outputs(network: torch.nn.Module, feed: Feed, device: Any = "cpu") -> np.ndarray:
    parts = torch.arange(len(feed), device=device).split(ROWS_PER_CALL)
    batches = (batch for rows in parts for batch in feed.batches(rows, ROWS_PER_CALL, None))
    return torch.cat([network(x) for batch in batches for x, _ in batch]).cpu().numpy()
