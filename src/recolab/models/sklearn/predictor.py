"""scikit-learn's models as predictors: a forest as plain arrays, and the others through skops."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np

from recolab.data.inputs import Inputs
from recolab.models.predictor import ARRAYS, Predictor, arrays_of, load_arrays, save_arrays
from recolab.models.scaling import Scaling
from recolab.models.sklearn.forest_arrays import stored_trees, to_forest
from recolab.models.trees.predictor import Forest
from recolab.runtime.errors import InputError

ESTIMATOR = "estimator.skops"
NO_EXPORT = "A scikit-learn model does not export. Use `recolab predict`, or train bdt or mlp."
# Beyond skops' own list of harmless types. A bundle cannot add to this.
TRUSTED = [
    "sklearn.calibration._CalibratedClassifier",
    "sklearn.calibration._SigmoidCalibration",
    "sklearn.metrics._dist_metrics.EuclideanDistance64",
    "sklearn.neighbors._kd_tree.KDTree",
]


@dataclass(frozen=True)
class OnScaledInputs(Predictor):
    scaling: Scaling

    def cpp(self) -> str:
        raise InputError(NO_EXPORT)

    def onnx(self, graph: Any, inputs: Any) -> str:
        raise InputError(NO_EXPORT)


@dataclass(frozen=True)
class RandomForest(OnScaledInputs):
    form: ClassVar[str] = "random_forest"

    forest: Forest

    def check(self, n_inputs: int) -> None:
        self.scaling.check(n_inputs)
        self.forest.check(self.scaling.width)

    def __call__(self, inputs: Inputs) -> np.ndarray:
        total = self.forest(Inputs(self.scaling(inputs.matrix)))
        return total / (len(self.forest.roots) // total.shape[1])

    def save(self, folder: Path) -> None:
        save_arrays(folder / ARRAYS, arrays_of(self.scaling) | arrays_of(self.forest))

    @classmethod
    def load(cls, folder: Path) -> Self:
        arrays = load_arrays(folder / ARRAYS)
        return cls(Scaling.among(arrays), Forest(*(arrays[field.name] for field in fields(Forest))))


@dataclass(frozen=True)
class Wrapped(OnScaledInputs):
    form: ClassVar[str] = "wrapped"

    estimator: Any

    def check(self, n_inputs: int) -> None:
        self.scaling.check(n_inputs)

    def __call__(self, inputs: Inputs) -> np.ndarray:
        scaled = self.scaling(inputs.matrix).astype(np.float64)
        if not hasattr(self.estimator, "predict_proba"):
            return self.estimator.predict(scaled)[:, None]
        probabilities = self.estimator.predict_proba(scaled)
        return probabilities[:, 1:] if probabilities.shape[1] == 2 else probabilities

    def save(self, folder: Path) -> None:
        save_arrays(folder / ARRAYS, arrays_of(self.scaling))
        (folder / ESTIMATOR).write_bytes(dump_estimator(self.estimator))

    @classmethod
    def load(cls, folder: Path) -> Predictor:
        scaling, data = (
            Scaling.among(load_arrays(folder / ARRAYS)),
            (folder / ESTIMATOR).read_bytes(),
        )
        if trees := stored_trees(data):
            return RandomForest(scaling, to_forest(trees))
        return cls(scaling, load_estimator(data))


def dump_estimator(estimator: Any) -> bytes:
    import skops.io

    return skops.io.dumps(estimator)


def load_estimator(data: bytes) -> Any:
    import skops.io

    try:
        return skops.io.loads(data, trusted=TRUSTED)
    except TypeError as error:
        raise InputError(
            f"The model's estimator is refused: {str(error).splitlines()[0]}"
        ) from error
