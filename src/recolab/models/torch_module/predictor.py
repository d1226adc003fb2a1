"""A user's network as ONNX, which needs neither their code nor torch."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np

from recolab.codegen.onnx_runtime import session
from recolab.data.inputs import Inputs
from recolab.models.predictor import ARRAYS, Predictor, arrays_of, load_arrays, save_arrays
from recolab.models.scaling import Scaling
from recolab.runtime.errors import InputError

NETWORK = "network.onnx"
BLOCK_ROWS = 4096


@dataclass(frozen=True)
class OnnxNetwork(Predictor):
    form: ClassVar[str] = "onnx"

    scaling: Scaling
    network: bytes

    def __reduce__(self) -> tuple[type, tuple[Scaling, bytes]]:
        return OnnxNetwork, (self.scaling, self.network)  # a worker opens its own session

    @cached_property
    def _session(self) -> Any:
        try:
            return session(self.network)
        except Exception as error:  # ONNX Runtime's errors share no class
            raise InputError(f"ONNX Runtime cannot run the model: {str(error)[:200]}") from error

    def __call__(self, inputs: Inputs) -> np.ndarray:
        blocks = (
            inputs.matrix[first : first + BLOCK_ROWS] for first in range(0, len(inputs), BLOCK_ROWS)
        )
        raw = [self._session.run(None, {"inputs": self.scaling(block)})[0] for block in blocks]
        return np.concatenate(raw, dtype=np.float64)

    def check(self, n_inputs: int) -> None:
        self.scaling.check(n_inputs)
        if self._session.get_inputs()[0].shape[1] != self.scaling.width:
            raise InputError("The model's network is damaged.")

    def save(self, folder: Path) -> None:
        save_arrays(folder / ARRAYS, arrays_of(self.scaling))
        (folder / NETWORK).write_bytes(self.network)

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(Scaling.among(load_arrays(folder / ARRAYS)), (folder / NETWORK).read_bytes())

    def cpp(self) -> str:
        raise InputError("Your own network exports to .onnx, which ONNX Runtime runs in C++.")

    def onnx(self, graph: Any, inputs: Any) -> str:
        return graph.include(self.network, self.scaling.onnx(graph, inputs))

    def probes(self, random: np.random.Generator, shape: tuple[int, int]) -> np.ndarray:
        return self.scaling.probes(random, shape)
