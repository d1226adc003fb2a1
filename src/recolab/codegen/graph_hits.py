"""A set of hits in an ONNX graph: flat values with each row's count, and no padding."""

import numpy as np
from onnx import TensorProto, numpy_helper

from recolab.codegen.graph import Graph
from recolab.data.moments import CENTRED, LARGEST


class GraphHits:
    """The inputs `NAME_values` and `NAME_counts`, with the moments of `data.moments`, as doubles.

    `values` are zero where they are not `is_present`.
    """

    def __init__(self, graph: Graph, name: str, width: int) -> None:
        self._graph, given, counts = graph, f"{name}_values", f"{name}_counts"
        self._n_rows, n_hits = graph("Shape", counts), graph("Shape", given, end=1)
        # Each row's end is marked among the hits; the marks up to a hit count the rows before it.
        ends = graph("CumSum", counts, 0)
        marks = self._filled(graph("Add", n_hits, 1), 0)
        marks = graph(
            "ScatterElements", marks, ends, self._filled(self._n_rows, 1), reduction="add"
        )
        self._rows = graph("Slice", graph("CumSum", marks, 0), [0], n_hits)

        self.width = width
        self.length = graph("Cast", graph("Unsqueeze", counts, [1]), to=TensorProto.DOUBLE)
        self.is_present = graph("LessOrEqual", graph("Abs", given), LARGEST)
        self.values = graph("Where", self.is_present, given, 0.0)
        self.count = self.summed(graph("Cast", self.is_present, to=TensorProto.DOUBLE), width)
        padded = graph("Concat", self.values, np.zeros((1, width)), axis=0)
        first = graph("Gather", padded, graph("Sub", ends, counts), axis=0)
        first = graph("Where", graph("Greater", self.count, 0.0), first, 0.0)
        rest = self.summed(self._less(first), width)
        mean = graph("Add", first, graph("Div", rest, graph("Max", self.count, 1.0)))
        self.spread = graph("Sqrt", self._averaged(graph("Pow", self._less(mean), 2.0)))
        is_off_centre = graph("Greater", graph("Abs", mean), graph("Mul", self.spread, CENTRED))
        self.mean = graph("Where", is_off_centre, mean, 0.0)
        total = graph("Add", graph("Mul", first, self.count), rest)
        self._total = graph("Where", is_off_centre, total, 0.0)
        self.centred = self._less(self.mean)
        self.size = self._averaged(graph("Abs", self.values))

    def summaries(self) -> list[str]:
        graph = self._graph
        is_whole = graph("Equal", self.count, self.length)
        total = graph("Where", is_whole, self._total, np.nan)
        return [self.length, total, self.mean, self.spread]

    def summed(self, values: str, width: int) -> str:
        """From (hits, width) to (rows, width), in the graph's `number`."""
        graph = self._graph
        zeros = self._filled(graph("Concat", self._n_rows, [width], axis=0), 0, graph.number)
        rows = graph("Expand", graph("Unsqueeze", self._rows, [1]), [1, width])
        return graph("ScatterElements", zeros, rows, values, reduction="add")

    def repeated(self, values: str) -> str:
        """From a line for each row to one for each hit."""
        return self._graph("Gather", values, self._rows, axis=0)

    def _less(self, origin: str) -> str:
        graph = self._graph
        return graph(
            "Where", self.is_present, graph("Sub", self.values, self.repeated(origin)), 0.0
        )

    def _averaged(self, values: str) -> str:
        graph = self._graph
        return graph("Div", self.summed(values, self.width), graph("Max", self.count, 1.0))

    def _filled(self, shape: str, value: int, number: type = np.int64) -> str:
        fill = numpy_helper.from_array(np.array([value], number))
        return self._graph("ConstantOfShape", shape, value=fill)
