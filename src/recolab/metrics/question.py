"""What a model is asked for, which decides its outputs and how they are judged."""

from typing import Self

from pydantic import Field

from recolab.config.schema import Yields
from recolab.data.dataset import Dataset
from recolab.runtime.settings import Settings


class Question(Settings):
    """`target_range` is where the training's targets end; `target_ranges` the same for several.

    `best_cut` gave the highest significance for the `yields` on the validation rows.
    """

    dataset: Dataset
    classes: list[str] = Field(default_factory=list)
    has_errors: bool = False
    target_range: tuple[float, float] | None = None
    target_ranges: dict[str, tuple[float, float]] = Field(default_factory=dict)
    working_point: float | None = None
    yields: Yields = Field(default_factory=Yields)
    best_cut: float | None = None

    @property
    def value_names(self) -> list[str]:
        several = self.classes if len(self.classes) > 2 else self.dataset.targets
        return [f"prediction_{name}" for name in several] if len(several) > 1 else ["prediction"]

    @property
    def output_names(self) -> list[str]:
        return self.value_names + [f"{name}_error" for name in self.value_names if self.has_errors]

    def about(self, target: str) -> Self:
        """The same for one of several targets."""
        dataset = self.dataset.model_copy(update={"target": target})
        return self.model_copy(
            update={"dataset": dataset, "target_range": self.target_ranges.get(target)}
        )
