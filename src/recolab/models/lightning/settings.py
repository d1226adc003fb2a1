"""The keys that say how any network is trained."""

import math
from typing import Literal, Self

import numpy as np

from recolab.config.family import Family
from recolab.config.fields import Count, NonNegative, Positive, Share

LATEST_FIRST_CHECK = 20  # epochs
CHECKS = 5


class Trained(Family):
    """What is None follows from the table's size."""

    scaling: Literal["robust", "standard", "minmax"] = "robust"
    loss: Literal["auto", "mape"] = "auto"
    optimizer: Literal["adam", "rmsprop", "sgd"] = "adam"
    learning_rate: Positive = 0.01
    schedule: Literal["one_cycle", "exponential", "constant"] = "one_cycle"
    decay: Share = 0.97
    weight_decay: NonNegative = 0.02
    batch_size: Count | None = None
    epochs: Count | None = None
    patience: Count = 25
    max_minutes: Positive | None = None
    checkpoint_seconds: NonNegative = 60
    device: Literal["auto", "cpu", "cuda"] = "auto"

    def sized(self, rows: int) -> Self:
        """Small tables get small batches and many passes."""
        size = np.log10(rows)
        batch_size = self.batch_size or 2 ** round(np.interp(size, [3, 5], [6, 10]))
        epochs = self.epochs or round(np.interp(size, [3, 4, 5, 6, 7], [100, 60, 60, 30, 10]))
        return self.model_copy(update={"batch_size": batch_size, "epochs": epochs})

    def dropout_in(self, epoch: int) -> float:
        """The share of each row's data that this epoch leaves out."""
        return 0.0

    def for_errors(self) -> Self:
        return self.model_copy(update={"loss": "auto"})

    def sketch(self) -> Self:
        return self.model_copy(update={"epochs": 10, "batch_size": 256})

    def telling_steps(self, rows: int) -> list[int]:
        """Learning curves cross late, so none comes before a third of the way."""
        first = min(math.ceil((self.sized(rows).epochs or 1) / 3), LATEST_FIRST_CHECK)
        return [first * 2**check for check in range(CHECKS)]
