"""Building an ONNX graph."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from onnx import compose, helper, load_from_string, numpy_helper

OPSETS = {"": 17, "ai.onnx.ml": 3}


@dataclass(frozen=True)
class GraphInputs:
    """The inputs with NaN where missing, and where they are, as booleans and as floats.

    `sets` has a `GraphHits` for each set.
    """

    values: str
    is_missing: str
    missing: str
    sets: list[Any]


class Graph:
    """`graph("Add", x, 1.0)` adds a node and returns its output.

    Numbers become constants, of the type `number`.
    """

    def __init__(self) -> None:
        self.nodes: list[Any] = []
        self.constants: list[Any] = []
        self.number: type = np.float32

    def __call__(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        self.nodes.append(
            helper.make_node(operator, names, [f"value{len(self.nodes)}"], **attributes)
        )
        return self.nodes[-1].output[0]

    def continued_in(self, number: type, value: str) -> str:
        self.number = number
        return self.as_type(number, value)

    def as_type(self, number: type, value: str) -> str:
        return self("Cast", value, to=helper.np_dtype_to_tensor_dtype(np.dtype(number)))

    def include(self, model: bytes, value: str) -> str:
        """Apply another graph, which has one input and one output."""
        inner = compose.add_prefix_graph(load_from_string(model).graph, f"inner{len(self.nodes)}_")
        self.nodes += [helper.make_node("Identity", [value], [inner.input[0].name]), *inner.node]
        self.constants += inner.initializer
        return self("Identity", inner.output[0].name)

    def _constant(self, value: Any) -> str:
        array = np.asarray(value)
        array = array.astype(np.int64 if array.dtype.kind == "i" else self.number)
        self.constants.append(numpy_helper.from_array(array, f"constant{len(self.constants)}"))
        return self.constants[-1].name
