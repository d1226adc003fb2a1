"""The contract of a predictor: arrays that predict, save themselves and write their exports."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field, fields
from importlib import import_module
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from recolab.data.inputs import Inputs
from recolab.runtime.errors import InputError
from recolab.runtime.report import Series
from recolab.tasks.output import Output

Shap = Callable[[np.ndarray], np.ndarray]

ARRAYS = "arrays.npz"
# Each `form` of a bundle, with its folder and the class in that one's `predictor.py`.
PREDICTORS = {
    "forest": ("trees", "Forest"),
    "dense": ("dense", "Dense"),
    "sets": ("sets", "SetNetwork"),
    "wrapped": ("sklearn", "Wrapped"),
    "random_forest": ("sklearn", "RandomForest"),
    "onnx": ("torch_module", "OnnxNetwork"),
    "column": ("column", "Score"),
}


class Predictor(ABC):
    form: ClassVar[str]

    @abstractmethod
    def __call__(self, inputs: Inputs) -> np.ndarray:
        """The raw outputs, (rows, outputs), for a float32 matrix with NaN where missing."""

    @abstractmethod
    def check(self, n_inputs: int) -> None:
        """Refuse damaged arrays."""

    def save(self, folder: Path) -> None:
        save_arrays(folder / ARRAYS, arrays_of(self))

    @classmethod
    def load(cls, folder: Path) -> Predictor:
        return cls(**load_arrays(folder / ARRAYS))

    def cpp(self) -> str:
        """Source that defines `void forward(const float* features, const Hits&, double* raw)`."""
        raise InputError("This model does not export to C++.")

    def onnx(self, graph: Any, inputs: Any) -> str:
        """Add to a `codegen.graph.Graph`, and return the raw outputs' name."""
        raise InputError("This model does not export to ONNX.")

    def probes(self, random: np.random.Generator, shape: tuple[int, int]) -> np.ndarray:
        """Inputs at which an export is most likely to differ."""
        return random.normal(size=shape)


@dataclass(frozen=True)
class Fitted:
    """What a trainer returns. `reference` is its library's own raw output, to check against.

    `output` takes the place of the problem's, where the raw outputs are of another kind.
    `shap` takes a matrix, and answers for as many of its first rows as it can do quickly. The
    shape is (rows, outputs, inputs + 1), and each line adds up to the raw output.
    """

    predictor: Predictor
    reference: Callable[[Inputs], np.ndarray]
    series: dict[str, Series] = field(default_factory=dict)
    metrics: dict[str, float] = field(default_factory=dict)
    output: Output | None = None
    shap: Shap | None = None


def load_predictor(form: str, folder: Path) -> Predictor:
    package, name = PREDICTORS[form]
    return getattr(import_module(f"recolab.models.{package}.predictor"), name).load(folder)


def arrays_of(holder: Any) -> dict[str, np.ndarray]:
    return {field.name: getattr(holder, field.name) for field in fields(holder)}


def save_arrays(path: Path, arrays: dict[str, Any]) -> None:
    np.savez(path, allow_pickle=False, **arrays)


def load_arrays(path: Path) -> dict[str, np.ndarray]:
    with np.load(path, allow_pickle=False) as arrays:
        return dict(arrays)
