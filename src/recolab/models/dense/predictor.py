"""A dense network: scaled inputs through a stack of layers."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np

from recolab.codegen import cpp
from recolab.data.inputs import Inputs
from recolab.models.dense.layers import Layers
from recolab.models.predictor import ARRAYS, Predictor, arrays_of, load_arrays, save_arrays
from recolab.models.scaling import Scaling

BLOCK_VALUES = 32_768  # a layer's outputs for one block of rows stay in the cache
MIN_BLOCK_ROWS = 512  # BLAS repacks the weights for each block


@dataclass(frozen=True)
class Dense(Predictor):
    form: ClassVar[str] = "dense"

    scaling: Scaling
    layers: Layers

    def check(self, n_inputs: int) -> None:
        self.scaling.check(n_inputs)
        self.layers.check(self.scaling.width)

    def __call__(self, inputs: Inputs) -> np.ndarray:
        layers = self.layers
        raw = np.empty((len(inputs), len(layers.biases[-1])))
        step = max(MIN_BLOCK_ROWS, BLOCK_VALUES // max(map(len, layers.biases)))
        for start in range(0, len(inputs), step):
            scaled = self.scaling(inputs.matrix[start : start + step])
            raw[start : start + step] = layers(scaled)
        return raw

    def save(self, folder: Path) -> None:
        save_arrays(folder / ARRAYS, arrays_of(self.scaling) | self.layers.arrays())

    @classmethod
    def load(cls, folder: Path) -> Self:
        arrays = load_arrays(folder / ARRAYS)
        return cls(Scaling.among(arrays), Layers.among(arrays))

    def cpp(self) -> str:
        source = cpp.template(__package__, "dense.hpp")
        return source.substitute(scaling=self.scaling.cpp(), layers=self.layers.cpp())

    def onnx(self, graph: Any, inputs: Any) -> str:
        return self.layers.onnx(graph, self.scaling.onnx(graph, inputs))[1]

    def probes(self, random: np.random.Generator, shape: tuple[int, int]) -> np.ndarray:
        return self.scaling.probes(random, shape)
