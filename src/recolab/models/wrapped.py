"""A scikit-learn estimator as a fitted form, stored with skops."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from recolab.base.errors import InputError
from recolab.models.scaling import Scaling

# Beyond skops' own list of harmless types. A bundle cannot add to this.
TRUSTED = [
    "sklearn.calibration._CalibratedClassifier",
    "sklearn.calibration._SigmoidCalibration",
    "sklearn.metrics._dist_metrics.EuclideanDistance64",
    "sklearn.neighbors._kd_tree.KDTree",
    "sklearn.tree._tree.Tree",
]


@dataclass(frozen=True)
class Wrapped:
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
