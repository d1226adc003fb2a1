"""A dense network in torch: building it, and taking its arrays out."""

from functools import partial
from itertools import pairwise

import torch
from torch import nn

from recolab.models.dense.layers import Layers
from recolab.models.dense.predictor import Dense
from recolab.models.dense.settings import Network
from recolab.models.lightning.training import train_on_matrix
from recolab.models.predictor import Fitted
from recolab.tasks.problem import Problem, Reporter


class Gaussian(nn.Module):
    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return torch.exp(-0.5 * x * x)


ACTIVATIONS = {
    "relu": nn.ReLU,
    "elu": nn.ELU,
    "selu": nn.SELU,
    "silu": nn.SiLU,
    "tanh": nn.Tanh,
    "gaussian": Gaussian,
}
# As Keras defines them, which is what the JUNO paper used.
INITIALISERS = {
    "normal": lambda weight: nn.init.normal_(weight, std=0.05),
    "uniform": lambda weight: nn.init.uniform_(weight, -0.05, 0.05),
    "lecun_normal": lambda weight: nn.init.kaiming_normal_(weight, nonlinearity="linear"),
}


def train(settings: Network, problem: Problem, seed: int, report: Reporter) -> Fitted:
    return train_on_matrix(
        partial(build, settings),
        lambda network, scaling: Dense(scaling, to_layers(network, settings.activation)),
        settings,
        problem,
        seed,
        report,
    )


def build(settings: Network, n_inputs: int, n_outputs: int) -> nn.Sequential:
    hidden = [settings.first_width or settings.width, *[settings.width] * (settings.depth - 1)]
    modules: list[nn.Module] = []
    for before, after in pairwise([n_inputs, *hidden, n_outputs]):
        layer = nn.Linear(before, after)
        if settings.init != "default":
            INITIALISERS[settings.init](layer.weight)
            nn.init.zeros_(layer.bias)
        modules += [layer, ACTIVATIONS[settings.activation]()]
    return nn.Sequential(*modules[:-1])


def to_layers(network: nn.Sequential, activation: str) -> Layers:
    layers = list(network)[::2]
    weights = [layer.weight.detach().numpy().T.copy() for layer in layers]
    return Layers(weights, [layer.bias.detach().numpy().copy() for layer in layers], activation)
