"""The keys of `model=mlp`."""

from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field

from recolab.models.lightning.settings import Trained

Depth = Annotated[int, Field(ge=1, le=256)]
Width = Annotated[int, Field(ge=1, le=16_384)]


class Network(Trained):
    """A dense network with `depth` hidden layers."""

    option: ClassVar[str] = "mlp"

    kind: Literal["network"] = "network"
    depth: Depth = 3
    width: Width = 64
    first_width: Width | None = None
    activation: Literal["relu", "elu", "selu", "silu", "tanh", "gaussian"] = "silu"
    init: Literal["default", "normal", "lecun_normal", "uniform"] = "default"

    def sketch(self) -> Self:
        return type(self)(depth=2, width=32, epochs=10, batch_size=256, learning_rate=0.03)
