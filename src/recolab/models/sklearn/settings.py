"""The keys of the scikit-learn models."""

from typing import Any, Literal

from pydantic import Field

from recolab.config.family import Family
from recolab.config.fields import Count


class Estimator(Family):
    """A scikit-learn model, trained on `max_rows` rows at most."""

    kind: Literal["estimator"] = "estimator"
    method: Literal["fisher", "qda", "likelihood", "knn", "svm", "random_forest"]
    max_rows: Count | None = None
    options: dict[str, Any] = Field(default_factory=dict)

    @property
    def config_option(self) -> str:
        return self.method
