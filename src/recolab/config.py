"""Typed schemas for `conf/`. Each default stands here once; `docs/models.md` describes the keys."""

from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, SerializeAsAny, model_validator

from recolab.base.settings import Settings
from recolab.data.dataset import Dataset, Names

Count = Annotated[int, Field(ge=1)]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
NonNegative = Annotated[float, Field(ge=0, allow_inf_nan=False)]
FolderName = Annotated[str, Field(pattern=r"^\w[\w.-]*$", max_length=100)]
Title = Annotated[str, Field(max_length=200)]
Share = Annotated[float, Field(gt=0, le=1)]


class Features(Settings):
    """The model's inputs: `columns`, or else every numeric column that is no leak."""

    columns: Names = Field(default_factory=list)
    exclude: Names = Field(default_factory=list)
    keep: Names = Field(default_factory=list)


class Trees(Settings):
    """Boosted decision trees. What is None follows from the size of the table."""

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

    def sized(self, rows: int) -> "Trees":
        """Larger tables get deeper trees and larger steps, so that they need no more of them."""
        size = np.log10(rows)
        depth = self.max_depth or int(np.clip(round(1.5 * size - 0.5), 4, 9))
        rate = self.learning_rate or float(np.interp(size, [4, 6.5], [0.05, 0.15]))
        return self.model_copy(update={"max_depth": depth, "learning_rate": rate})


class Network(Settings):
    """A dense network with `depth` hidden layers. What is None follows from the table's size."""

    kind: Literal["network"] = "network"
    depth: Annotated[int, Field(ge=1, le=256)] = 3
    width: Annotated[int, Field(ge=1, le=16_384)] = 64
    first_width: Annotated[int, Field(ge=1, le=16_384)] | None = None
    activation: Literal["relu", "elu", "selu", "silu", "tanh", "gaussian"] = "silu"
    scaling: Literal["robust", "standard", "minmax"] = "robust"
    init: Literal["default", "normal", "lecun_normal", "uniform"] = "default"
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

    def sized(self, rows: int) -> "Network":
        """Small tables get small batches and many passes."""
        size = np.log10(rows)
        batch_size = self.batch_size or 2 ** round(np.interp(size, [3, 5], [6, 10]))
        epochs = self.epochs or round(np.interp(size, [3, 4, 5, 6, 7], [100, 60, 60, 30, 10]))
        return self.model_copy(update={"batch_size": batch_size, "epochs": epochs})


class Estimator(Settings):
    """A scikit-learn model, trained on `max_rows` rows at most."""

    kind: Literal["estimator"] = "estimator"
    method: Literal["fisher", "qda", "likelihood", "knn", "svm", "random_forest"]
    max_rows: Count | None = None
    options: dict[str, Any] = Field(default_factory=dict)


class Target(Settings):
    """What a regression learns in place of the bare target."""

    scale: Literal["auto", "linear", "log"] = "auto"
    ratio_to: str | None = None
    weight_power: float = 1.0
    calibrate: bool = False


class CrossValidation(Settings):
    folds: Annotated[int, Field(ge=2, le=100)] | None = None


class Parameter(Settings):
    """One axis of a search: `choices`, or a range. `when` ties it to other axes' values."""

    choices: list[Any] | None = None
    low: int | float | None = None
    high: int | float | None = None
    log: bool = False
    when: dict[str, Any] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _is_one_kind(self) -> "Parameter":
        is_range = self.low is not None and self.high is not None and self.low <= self.high
        if is_range == bool(self.choices) or (self.log and (self.low or 0) <= 0):
            raise ValueError("give either choices, or low <= high (above 0 with log)")
        return self


class Search(Settings):
    """`model` is used where the experiment's own model does not have the space's keys."""

    name: FolderName | None = None
    model: str | None = None
    space: dict[str, Parameter | None] = Field(min_length=1)
    sampler: Literal["tpe", "grid", "random"] = "tpe"
    trials: Count | None = None
    minutes: Positive | None = None
    metric: str | None = None
    prune: bool = True
    workers: Count | None = None


class Selection(Settings):
    folds: Annotated[int, Field(ge=2, le=100)] = 5
    metric: str | None = None
    exhaustive: bool = False
    min_features: Count = 1
    max_features: Count | None = None
    output: str | None = None


Model = Trees | Network | Estimator


class Config(Settings):
    """All that decides a run."""

    dataset: SerializeAsAny[Dataset]
    features: Features = Field(default_factory=Features)
    model: Model = Field(discriminator="kind")
    target: Target = Field(default_factory=Target)
    cv: CrossValidation = Field(default_factory=CrossValidation)
    search: Search | None = None
    selection: Selection = Field(default_factory=Selection)
    seed: Annotated[int, Field(ge=0, lt=2**31)] = 0
    signal_efficiency: Annotated[float, Field(gt=0, lt=1)] = 0.85
    experiment_name: Title | None = None
    run_name: Title | None = None
    # The chosen options of the groups model and experiment, for naming runs.
    model_name: str = "model"
    recipe: str | None = None
    # The dataset's values that were given as references to its other keys, by their paths.
    references: dict[tuple[str, ...], str] = Field(default_factory=dict, exclude=True)


class Limit(Settings):
    min: float | None = None
    max: float | None = None


class Gates(Settings):
    """The schema of `conf/promotion/`. `metric` is the one compared with the champion's."""

    limits: dict[str, Limit] = Field(default_factory=dict)
    metric: str | None = None
