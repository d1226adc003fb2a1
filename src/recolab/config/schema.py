"""Typed schemas for `conf/`. Each default stands here once; `docs/models.md` describes the keys."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, SerializeAsAny, model_validator

from recolab.config.family import Family, family_of
from recolab.config.fields import Count, FolderName, Positive, Title
from recolab.data.context import Context
from recolab.data.dataset import Dataset, Identifier, Names
from recolab.runtime.settings import Settings

DEFAULT_FOLDS = 5


class Features(Settings):
    """The model's inputs: `columns`, or else every numeric column that is no leak.

    Each of the `sets` names lists of equal length, or formulas of them.
    """

    columns: Names = Field(default_factory=list)
    exclude: Names = Field(default_factory=list)
    keep: Names = Field(default_factory=list)
    sets: dict[Identifier, Annotated[Names, Field(min_length=1)]] = Field(default_factory=dict)


def _distinct(names: list[str]) -> list[str]:
    if len(set(names)) < len(names):
        raise ValueError("a column is listed twice")
    return names


class Target(Settings):
    """What a regression learns in place of the bare target, and what a classifier is flat in."""

    scale: Literal["auto", "linear", "log"] = "auto"
    ratio_to: str | None = None
    weight_power: float = 1.0
    calibrate: bool = False
    uncertainty: bool = False
    flat_in: Annotated[Names, Field(max_length=3), AfterValidator(_distinct)] = Field(
        default_factory=list
    )
    flat_for: Literal["background", "signal"] = "background"


class CrossValidation(Settings):
    """With `deploy`, the folds' models are the run's model."""

    folds: Annotated[int, Field(ge=2, le=100)] | None = None
    deploy: bool = False
    fold_of: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _with_folds(cls, given: Any) -> Any:
        needs_folds = isinstance(given, dict) and (given.get("deploy") or given.get("fold_of"))
        return (
            given | {"folds": DEFAULT_FOLDS}
            if needs_folds and given.get("folds") is None
            else given
        )


class Yields(Settings):
    """The events expected before any cut on the score. By default, the table's summed weights.

    `background_uncertainty` is a share of the background that passes the cut.
    """

    signal: Positive | None = None
    background: Positive | None = None
    background_uncertainty: Annotated[float, Field(ge=0, le=1)] = 0.0


class Parameter(Settings):
    """One axis of a search: `choices`, or a range. `when` ties it to other axes' values."""

    choices: list[Any] | None = None
    low: int | float | None = None
    high: int | float | None = None
    log: bool = False
    when: dict[str, Any] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _is_one_kind(self) -> Parameter:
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


def _is_metric(settings: dict[str, Any]) -> dict[str, Any]:
    if not isinstance(settings.get("_target_"), str) or settings.get("better") not in (
        "higher",
        "lower",
    ):
        raise ValueError("give the function in _target_, and better=higher or better=lower")
    return settings


UserMetric = Annotated[dict[str, Any], AfterValidator(_is_metric)]


class Config(Settings):
    """All that decides a run."""

    dataset: SerializeAsAny[Dataset]
    features: Features = Field(default_factory=Features)
    model: Annotated[SerializeAsAny[Family], BeforeValidator(family_of)]
    metrics: dict[Identifier, UserMetric] = Field(default_factory=dict)
    target: Target = Field(default_factory=Target)
    cv: CrossValidation = Field(default_factory=CrossValidation)
    yields: Yields = Field(default_factory=Yields)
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

    @property
    def inputs(self) -> Features:
        own = self.model.own_inputs()
        return Features(columns=own) if own else self.features

    @property
    def context(self) -> Context:
        """Folds that are not deployed need no formula."""
        cv = self.cv
        return Context(
            folds=cv.folds or 0 if cv.deploy or cv.fold_of else 0,
            fold_of=cv.fold_of,
            categories=self.dataset.categories,
            flat_in=self.target.flat_in,
            flat_for=self.target.flat_for,
        )


class Limit(Settings):
    min: float | None = None
    max: float | None = None


class Gates(Settings):
    """The schema of `conf/promotion/`. `metric` is the one compared with the champion's."""

    limits: dict[str, Limit] = Field(default_factory=dict)
    metric: str | None = None
