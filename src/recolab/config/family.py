"""The contract of a model family, and the list of those that exist."""

from importlib import import_module
from typing import Any, ClassVar, Self

from recolab.runtime.errors import InputError, unknown
from recolab.runtime.settings import Settings, checked

# Each `model.kind`, with its folder in `recolab.models` and the class in that one's `settings.py`.
FAMILIES = {
    "trees": ("trees", "Trees"),
    "network": ("dense", "Network"),
    "sets": ("sets", "DeepSets"),
    "estimator": ("sklearn", "Estimator"),
    "torch": ("torch_module", "TorchModule"),
    "column": ("column", "Column"),
    "linear": ("linear", "Linear"),
}


class Family(Settings):
    """A family's settings. Its folder's `trainer.train` takes them, and returns a predictor."""

    option: ClassVar[str]
    """A file in `conf/model/` of this kind, which a saved config builds on."""

    reads_hits: ClassVar[bool] = False
    """Otherwise it sees a set through its summaries alone."""

    kind: str

    @property
    def config_option(self) -> str:
        return self.option

    def own_inputs(self) -> list[str]:
        """The inputs, where the family and not `features` decides them."""
        return []

    def imports(self) -> list[str]:
        """The user's classes and functions that it needs."""
        return []

    def sized(self, rows: int) -> Self:
        """With the values that follow from the number of training rows."""
        return self

    def for_errors(self) -> Self:
        """The model that learns the size of this one's residuals."""
        return self

    def sketch(self) -> Self:
        """A quick stand-in, to screen many sets of inputs."""
        return self

    def scout(self, rows: int) -> Self | None:
        """A cheap model whose final loss foretells this one's, to prune a trial by."""
        return None

    def telling_steps(self, rows: int) -> list[int]:
        """The steps of training at which the loss tells enough to prune a trial."""
        return []


def family_of(values: Any) -> Family:
    if isinstance(values, Family):
        return values
    if not isinstance(values, dict):
        raise InputError(f"model={values!r} is no model.")
    if values.get("kind") not in FAMILIES:
        raise unknown("model.kind", values.get("kind"), FAMILIES)
    folder, name = FAMILIES[values["kind"]]
    return checked(
        getattr(import_module(f"recolab.models.{folder}.settings"), name), values, "model"
    )
