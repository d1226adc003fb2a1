"""A search space: its points, and the config at each."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace
from operator import attrgetter
from typing import Any

from recolab.config.family import Family
from recolab.config.schema import Config, Parameter
from recolab.data.dataset import as_list
from recolab.runtime.errors import InputError
from recolab.runtime.settings import checked

Values = dict[str, Any]
MAX_GRID = 10_000
# scikit-learn's real-valued options, which our schema does not type.
REAL_OPTIONS = "C gamma epsilon coef0 tol reg_param shrinkage p ccp_alpha min_impurity_decrease"


@dataclass(frozen=True)
class Space:
    """`models` holds the composed model for each choice of the axis `model`."""

    base: Config
    axes: dict[str, Parameter]
    models: dict[str, Family]

    def check(self) -> None:
        """Try both ends of every axis on the schema, before any work."""
        for position, (key, axis) in enumerate(self.axes.items()):
            is_varied = key == "seed" or key.split(".")[0] in ("model", "target")
            if not is_varied or key.startswith("target.flat_"):
                raise InputError(
                    f"search.space has {key}, but a search reads its data once and varies only "
                    "model, seed and a regression's target. Vary the rest as a grid, with -m."
                )
            for other in axis.when:
                if other not in list(self.axes)[:position]:
                    raise InputError(
                        f"search.space.{key} depends on {other}, which must come before it."
                    )
            for context in self._contexts(axis):
                for value in axis.choices or (axis.low, axis.high):
                    self.config(context | {key: value})

    def with_real_ranges(self) -> Space:
        """A range between whole numbers is real-valued if its key is."""
        real = {
            key: axis.model_copy(update={"low": float(axis.low), "high": float(axis.high)})
            for key, axis in self.axes.items()
            if isinstance(axis.low, int) and isinstance(axis.high, int) and self._is_real(key, axis)
        }
        return replace(self, axes=self.axes | real)

    def _is_real(self, key: str, axis: Parameter) -> bool:
        if key.count(".") > 1:  # an argument of someone else's class
            return key.split(".")[-1] in REAL_OPTIONS.split() or (axis.low, axis.high) == (0, 1)
        configs = (self.config(context | {key: axis.high}) for context in self._contexts(axis))
        return all(isinstance(attrgetter(key)(config), float) for config in configs)

    def _contexts(self, axis: Parameter) -> list[Values]:
        """The models that an axis applies to."""
        names = [name for name in self.models if name in as_list(axis.when.get("model", name))]
        return [{"model": name} for name in names] if self.models else [{}]

    def config(self, values: Values) -> Config:
        name = values.get("model", self.base.model_name)
        model = self.models.get(name, self.base.model)
        fields = dict(self.base) | {
            "model": model.model_dump(),
            "target": self.base.target.model_dump(),
        }
        for key, value in values.items():
            if key != "model":
                *parents, last = key.split(".")
                node = fields
                for parent in parents:
                    node = node.setdefault(parent, {})
                node[last] = value
        return checked(Config, fields | {"model_name": name, "search": None})

    def suggest(self, trial: Any) -> Values:
        values: Values = {}
        for key, axis in self.axes.items():
            if not _applies(axis, values):
                continue
            if axis.choices:
                values[key] = trial.suggest_categorical(key, axis.choices)
            else:
                suggest = trial.suggest_int if _is_integer(axis) else trial.suggest_float
                values[key] = suggest(key, axis.low, axis.high, log=axis.log)
        return values

    def grid(self) -> list[Values]:
        points = list(itertools.islice(self._expand({}, list(self.axes)), MAX_GRID + 1))
        if len(points) > MAX_GRID:
            raise InputError(f"The grid has more than {MAX_GRID:,} points; use search.sampler=tpe.")
        return points

    def _expand(self, values: Values, keys: list[str]) -> Iterator[Values]:
        if not keys:
            yield values
            return
        axis = self.axes[keys[0]]
        if not _applies(axis, values):
            yield from self._expand(values, keys[1:])
            return
        if not axis.choices and not _is_integer(axis):
            raise InputError(f"A grid needs choices or whole numbers for search.space.{keys[0]}.")
        for value in axis.choices or range(int(axis.low or 0), int(axis.high or 0) + 1):
            yield from self._expand(values | {keys[0]: value}, keys[1:])


def _is_integer(axis: Parameter) -> bool:
    return isinstance(axis.low, int) and isinstance(axis.high, int)


def _applies(axis: Parameter, values: Values) -> bool:
    return all(
        key in values and values[key] in as_list(wanted) for key, wanted in axis.when.items()
    )
