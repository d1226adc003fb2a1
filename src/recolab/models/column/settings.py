"""The keys of `model=column`."""

from typing import ClassVar, Literal, Self

from recolab.config.family import Family
from recolab.runtime.errors import InputError


class Column(Family):
    option: ClassVar[str] = "column"

    kind: Literal["column"] = "column"
    column: str

    def own_inputs(self) -> list[str]:
        return [self.column]

    def for_errors(self) -> Self:
        raise InputError("model=column learns nothing, so it cannot give target.uncertainty.")
