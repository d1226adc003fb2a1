"""A dense network as plain arrays, and its forward pass."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numba import njit

from recolab.base.errors import InputError
from recolab.base.kernels import kernel
from recolab.models.scaling import Scaling

ACTIVATIONS = ("relu", "elu", "selu", "silu", "tanh", "gaussian")
SELU_SCALE, SELU_ALPHA = 1.0507009873554805, 1.6732632423543772
BLOCK_VALUES = 32_768  # a layer's outputs for one block of rows stay in the cache
MIN_BLOCK_ROWS = 512  # BLAS repacks the weights for each block

f32 = np.float32


@dataclass(frozen=True)
class Dense:
    """`weights[i]` has shape (inputs, outputs). The last layer has no activation."""

    scaling: Scaling
    weights: list[np.ndarray]
    biases: list[np.ndarray]
    activation: str

    def check(self, n_inputs: int) -> None:
        self.scaling.check(n_inputs)
        widths = [self.scaling.width, *map(len, self.biases)]
        shapes = [weight.shape for weight in self.weights]
        if shapes != list(pairwise(widths)) or self.activation not in ACTIVATIONS:
            raise InputError("The model's layers are damaged.")

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        raw = np.empty((len(inputs), len(self.biases[-1])))
        activation = ACTIVATIONS.index(self.activation)
        step = max(MIN_BLOCK_ROWS, BLOCK_VALUES // max(map(len, self.biases)))
        for start in range(0, len(inputs), step):
            values = self.scaling(inputs[start : start + step])
            for weight, bias in zip(self.weights[:-1], self.biases, strict=False):
                values = values @ weight
                _activate(values, bias, activation)
            raw[start : start + step] = values @ self.weights[-1] + self.biases[-1]
        return raw


@njit(inline="always", fastmath={"contract", "nnan", "nsz"})
def _exp(x: np.float32) -> np.float32:
    """exp to float32 precision, in a form that the compiler vectorises, unlike libm's."""
    x = min(max(x, f32(-80)), f32(80))
    n = np.floor(x * f32(1.4426950408889634) + f32(0.5))
    r = x - n * f32(0.693359375) + n * f32(2.1219444005469058e-4)  # ln 2 in two parts
    tail = f32(1 / 24) + r * (f32(1 / 120) + r * f32(1 / 720))
    series = f32(1) + r * (f32(1) + r * (f32(0.5) + r * (f32(1 / 6) + r * tail)))
    return series * np.int32((np.int32(n) + np.int32(127)) << np.int32(23)).view(f32)


@kernel(error_model="numpy", fastmath={"contract", "nnan", "nsz"})
def _activate(values: np.ndarray, bias: np.ndarray, activation: int) -> None:
    """Add the bias and apply ACTIVATIONS[activation], in place."""
    zero, one = f32(0), f32(1)
    for row in range(len(values)):
        for j in range(len(bias)):
            values[row, j] += bias[j]
    flat = values.reshape(-1)
    if activation == 0:
        for i in range(len(flat)):
            flat[i] = max(flat[i], zero)
    elif activation <= 2:
        scale, alpha = (one, one) if activation == 1 else (f32(SELU_SCALE), f32(SELU_ALPHA))
        for i in range(len(flat)):
            flat[i] = scale * (max(flat[i], zero) + alpha * (_exp(min(flat[i], zero)) - one))
    elif activation == 3:
        for i in range(len(flat)):
            flat[i] /= one + _exp(-flat[i])
    elif activation == 4:
        for i in range(len(flat)):
            flat[i] = one - f32(2) / (one + _exp(f32(2) * flat[i]))
    else:
        for i in range(len(flat)):
            flat[i] = _exp(f32(-0.5) * flat[i] * flat[i])
