"""A network of your own: recolab train --config-dir examples/own_code model=wide ..."""

import torch
from torch import nn


class Wide(nn.Module):
    """One wide hidden layer, beside a direct path from the inputs."""

    def __init__(self, n_inputs: int, n_outputs: int, width: int = 128) -> None:
        super().__init__()
        self.direct = nn.Linear(n_inputs, n_outputs)
        self.hidden = nn.Sequential(
            nn.Linear(n_inputs, width), nn.GELU(), nn.Dropout(0.02), nn.Linear(width, n_outputs)
        )

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        return self.direct(inputs) + self.hidden(inputs)
