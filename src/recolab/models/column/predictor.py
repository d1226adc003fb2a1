"""The only input, as it is."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from recolab.data.inputs import Inputs
from recolab.models.predictor import Predictor
from recolab.runtime.errors import InputError


@dataclass(frozen=True)
class Score(Predictor):
    form: ClassVar[str] = "column"

    def __call__(self, inputs: Inputs) -> np.ndarray:
        return inputs.matrix.astype(np.float64)

    def check(self, n_inputs: int) -> None:
        if n_inputs != 1:
            raise InputError("The model's column is damaged.")

    def cpp(self) -> str:
        return "inline void forward(const float* x, const Hits&, double* raw) { raw[0] = x[0]; }\n"

    def onnx(self, graph: Any, inputs: Any) -> str:
        return inputs.values
