"""A dense network as plain arrays, and its forward pass."""

from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from numba import njit

from recolab.codegen import cpp
from recolab.models.predictor import ARRAYS, Predictor, arrays_of, load_arrays, save_arrays
from recolab.models.scaling import HARD_LIMIT, Scaling
from recolab.runtime.errors import InputError
from recolab.runtime.kernels import kernel

ACTIVATIONS = ("relu", "elu", "selu", "silu", "tanh", "gaussian")
SELU_SCALE, SELU_ALPHA = 1.0507009873554805, 1.6732632423543772
BLOCK_VALUES = 32_768  # a layer's outputs for one block of rows stay in the cache
MIN_BLOCK_ROWS = 512  # BLAS repacks the weights for each block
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
class Dense(Predictor):
    """`weights[i]` has shape (inputs, outputs). The last layer has no activation."""

    form: ClassVar[str] = "dense"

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

    def save(self, folder: Path) -> None:
        arrays = arrays_of(self.scaling) | {"activation": np.array(self.activation)}
        arrays |= {f"weight{i}": weight for i, weight in enumerate(self.weights)}
        save_arrays(folder / ARRAYS, arrays | {f"bias{i}": b for i, b in enumerate(self.biases)})

    @classmethod
    def load(cls, folder: Path) -> Self:
        arrays = load_arrays(folder / ARRAYS)
        layers = range(sum(name.startswith("weight") for name in arrays))
        weights, biases = ([arrays[f"{part}{i}"] for i in layers] for part in ("weight", "bias"))
        return cls(Scaling.among(arrays), weights, biases, str(arrays["activation"]))

    def cpp(self) -> str:
        scaling = self.scaling
        lines = [
            cpp.array("float", name, getattr(scaling, name))
            for name in ("centre", "factor", "softness", "knee")
        ]
        lines.append(cpp.flag("has_knees", bool(scaling.knee.any())))
        lines.append(cpp.std_array("int", "flagged", scaling.flagged.tolist()))
        calls = []
        for number, (weight, bias) in enumerate(zip(self.weights, self.biases, strict=True)):
            lines += [
                cpp.array("float", f"weights{number}", weight),
                cpp.array("float", f"biases{number}", bias),
            ]
            is_hidden = str(number + 1 < len(self.weights)).lower()
            arguments = f"x{number}, weights{number}, biases{number}"
            calls.append(f"  const auto x{number + 1} = layer<{is_hidden}>({arguments});")
        return cpp.template(__package__, "dense.hpp").substitute(
            arrays="\n".join(lines),
            activation=CPP_ACTIVATIONS[self.activation],
            limit=cpp.number(HARD_LIMIT),
            layers="\n".join(calls),
            last=f"x{len(calls)}",
        )

    def onnx(self, graph: Any, inputs: Any) -> str:
        values = self.scaling.onnx(graph, inputs)
        for layer, (weight, bias) in enumerate(zip(self.weights, self.biases, strict=True)):
            if layer and self.activation == "silu":
                values = graph("Mul", values, graph("Sigmoid", values))
            elif layer and self.activation == "gaussian":
                values = graph("Exp", graph("Mul", graph("Mul", values, values), -0.5))
            elif layer:
                values = graph(self.activation.capitalize(), values)
            values = graph("Gemm", values, weight, bias)
        return values

    def probes(self, random: np.random.Generator, shape: tuple[int, int]) -> np.ndarray:
        return self.scaling.probes(random, shape)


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
