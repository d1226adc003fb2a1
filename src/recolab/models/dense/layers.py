"""A stack of dense layers as plain arrays, and its forward pass."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

import numpy as np

from recolab.codegen import cpp
from recolab.models.vector_math import exp
from recolab.runtime.errors import InputError
from recolab.runtime.kernels import kernel

ACTIVATIONS = ("relu", "elu", "selu", "silu", "tanh", "gaussian")
SELU_SCALE, SELU_ALPHA = 1.0507009873554805, 1.6732632423543772
CPP_ACTIVATIONS = {
    "relu": "x > 0 ? x : 0",
    "elu": "x > 0 ? x : exponential(x) - 1",
    "selu": f"{SELU_SCALE}f * (x > 0 ? x : {SELU_ALPHA}f * (exponential(x) - 1))",
    "silu": "x / (1 + exponential(-x))",
    "tanh": "1 - 2 / (1 + exponential(2 * x))",
    "gaussian": "exponential(-0.5f * x * x)",
}

f32 = np.float32


@dataclass(frozen=True)
class Layers:
    """`weights[i]` has shape (inputs, outputs). The last layer has no activation."""

    weights: list[np.ndarray]
    biases: list[np.ndarray]
    activation: str

    def check(self, n_inputs: int) -> None:
        shapes, widths = [weight.shape for weight in self.weights], map(len, self.biases)
        if shapes != list(pairwise([n_inputs, *widths])) or self.activation not in ACTIVATIONS:
            raise InputError("The model's layers are damaged.")

    def __call__(self, values: np.ndarray) -> np.ndarray:
        activation = ACTIVATIONS.index(self.activation)
        for weight, bias in zip(self.weights[:-1], self.biases, strict=False):
            values = values @ weight
            _activate(values, bias, activation)
        return values @ self.weights[-1] + self.biases[-1]

    def arrays(self) -> dict[str, np.ndarray]:
        arrays = {f"weight{i}": weight for i, weight in enumerate(self.weights)}
        arrays |= {f"bias{i}": bias for i, bias in enumerate(self.biases)}
        return arrays | {"activation": np.array(self.activation)}

    @classmethod
    def among(cls, arrays: dict[str, np.ndarray]) -> Self:
        layers = range(sum(name.startswith("weight") for name in arrays))
        weights, biases = ([arrays[f"{part}{i}"] for i in layers] for part in ("weight", "bias"))
        return cls(weights, biases, str(arrays["activation"]))

    def cpp(self) -> str:
        """Source that defines `layers::hidden` and `layers::last`."""
        last, call = len(self.weights) - 1, "x"
        lines = [
            cpp.array("float", name, values)
            for name, values in self.arrays().items()
            if name != "activation"
        ]
        for number in range(last):
            call = f"layer<true>({call}, weight{number}, bias{number})"
        return cpp.template(__package__, "layers.hpp").substitute(
            arrays="\n".join(lines),
            activation=CPP_ACTIVATIONS[self.activation],
            n_in=len(self.weights[0]),
            n_hidden=len(self.weights[-1]),
            hidden=call,
            last=last,
        )

    def onnx(self, graph: Any, values: str) -> tuple[str, str]:
        """The names of what the last layer takes, and of what it gives."""
        for layer, (weight, bias) in enumerate(zip(self.weights, self.biases, strict=True)):
            if layer and self.activation == "silu":
                values = graph("Mul", values, graph("Sigmoid", values))
            elif layer and self.activation == "gaussian":
                values = graph("Exp", graph("Mul", graph("Mul", values, values), -0.5))
            elif layer:
                values = graph(self.activation.capitalize(), values)
            hidden, values = values, graph("Gemm", values, weight, bias)
        return hidden, values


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
            flat[i] = scale * (max(flat[i], zero) + alpha * (exp(min(flat[i], zero)) - one))
    elif activation == 3:
        for i in range(len(flat)):
            flat[i] /= one + exp(-flat[i])
    elif activation == 4:
        for i in range(len(flat)):
            flat[i] = one - f32(2) / (one + exp(f32(2) * flat[i]))
    else:
        for i in range(len(flat)):
            flat[i] = exp(f32(-0.5) * flat[i] * flat[i])
