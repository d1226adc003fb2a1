"""The keys of `model=mlp`."""

from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field

from recolab.models.lightning.settings import Trained


class Network(Trained):
    """A dense network with `depth` hidden layers."""

    option: ClassVar[str] = "mlp"

    kind: Literal["network"] = "network"
    depth: Annotated[int, Field(ge=1, le=256)] = 3
    width: Annotated[int, Field(ge=1, le=16_384)] = 64
    first_width: Annotated[int, Field(ge=1, le=16_384)] | None = None
    activation: Literal["relu", "elu", "selu", "silu", "tanh", "gaussian"] = "silu"
    init: Literal["default", "normal", "lecun_normal", "uniform"] = "default"

    def sketch(self) -> Self:
        return type(self)(depth=2, width=32, epochs=10, batch_size=256, learning_rate=0.03)
