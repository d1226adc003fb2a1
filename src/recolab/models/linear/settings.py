"""The keys of `model=linear`."""

from typing import ClassVar, Literal

from recolab.config.family import Family
from recolab.config.fields import NonNegative


class Linear(Family):
    """`l2` is the ridge on standardised inputs, against the mean loss."""

    option: ClassVar[str] = "linear"

    kind: Literal["linear"] = "linear"
    l2: NonNegative = 1e-6
