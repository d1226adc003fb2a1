"""A scikit-learn estimator as a predictor, stored with skops."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np

from recolab.models.predictor import ARRAYS, Predictor, arrays_of, load_arrays, save_arrays
from recolab.models.scaling import Scaling
from recolab.runtime.errors import InputError

ESTIMATOR = "estimator.skops"
NO_EXPORT = "A scikit-learn model does not export. Use `recolab predict`, or train bdt or mlp."
# Beyond skops' own list of harmless types. A bundle cannot add to this.
TRUSTED = [
    "sklearn.calibration._CalibratedClassifier",
    "sklearn.calibration._SigmoidCalibration",
    "sklearn.metrics._dist_metrics.EuclideanDistance64",
    "sklearn.neighbors._kd_tree.KDTree",
    "sklearn.tree._tree.Tree",
]


@dataclass(frozen=True)
class Wrapped(Predictor):
    form: ClassVar[str] = "wrapped"

    scaling: Scaling
    estimator: Any

    def check(self, n_inputs: int) -> None:
        self.scaling.check(n_inputs)

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        scaled = self.scaling(inputs).astype(np.float64)
        if not hasattr(self.estimator, "predict_proba"):
            return self.estimator.predict(scaled)[:, None]
        probabilities = self.estimator.predict_proba(scaled)
        return probabilities[:, 1:] if probabilities.shape[1] == 2 else probabilities

    def save(self, folder: Path) -> None:
        save_arrays(folder / ARRAYS, arrays_of(self.scaling))
        (folder / ESTIMATOR).write_bytes(dump_estimator(self.estimator))

    @classmethod
    def load(cls, folder: Path) -> Self:
        scaling = Scaling.among(load_arrays(folder / ARRAYS))
        return cls(scaling, load_estimator((folder / ESTIMATOR).read_bytes()))

    def cpp(self) -> str:
        raise InputError(NO_EXPORT)

    def onnx(self, graph: Any, inputs: Any) -> str:
        raise InputError(NO_EXPORT)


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
