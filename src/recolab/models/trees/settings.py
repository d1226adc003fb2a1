"""The keys of `model=bdt`."""

import math
from typing import Annotated, ClassVar, Literal, Self

import numpy as np
from pydantic import Field

from recolab.config.family import Family
from recolab.config.fields import Count, NonNegative, Share

SCOUT_RATE = 0.4
SCOUT_PATIENCE = 8


class Trees(Family):
    """Boosted decision trees. What is None follows from the size of the table."""

    option: ClassVar[str] = "bdt"

    kind: Literal["trees"] = "trees"
    max_depth: Annotated[int, Field(ge=1, le=30)] | None = None
    n_estimators: Count = 2000
    learning_rate: Share | None = None
    patience: Count = 30
    subsample: Share = 0.8
    colsample: Share = 1.0
    min_child_weight: NonNegative = 2.0
    l2: NonNegative = 5.0
    max_bin: Annotated[int, Field(ge=2, le=65_536)] | None = None
    stop_on: Literal["loss", "mape"] = "loss"
    device: Literal["auto", "cpu", "cuda"] = "auto"

    def sized(self, rows: int) -> Self:
        """Larger tables get deeper trees and larger steps, so that they need no more of them."""
        size = np.log10(rows)
        depth = self.max_depth or int(np.clip(round(1.5 * size - 0.5), 4, 9))
        rate = self.learning_rate or float(np.interp(size, [4, 6.5], [0.05, 0.15]))
        return self.model_copy(update={"max_depth": depth, "learning_rate": rate})

    def for_errors(self) -> Self:
        """Squared residuals are noisy, and the errors must not follow that noise."""
        return self.model_copy(update={"stop_on": "loss", "min_child_weight": 100, "max_depth": 4})

    def sketch(self) -> Self:
        quick = {"learning_rate": 0.3, "n_estimators": 40, "patience": 3}
        return self.model_copy(update=quick | {"max_depth": min(self.max_depth or 5, 5)})

    def scout(self, rows: int) -> Self:
        """The same forest, trained to its end at a high rate."""
        rate = self.sized(rows).learning_rate or SCOUT_RATE
        speedup = max(1.0, SCOUT_RATE / rate)
        quick = {"learning_rate": speedup * rate, "patience": SCOUT_PATIENCE}
        return self.model_copy(
            update=quick | {"n_estimators": math.ceil(self.n_estimators / speedup)}
        )
