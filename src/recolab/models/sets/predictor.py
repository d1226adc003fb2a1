"""A network on sets as plain arrays: layers on each hit, pooling, and layers on the result."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np

from recolab.codegen import cpp
from recolab.data.inputs import Hits, Inputs
from recolab.models.dense.layers import Layers
from recolab.models.predictor import ARRAYS, Predictor, arrays_of, load_arrays, save_arrays
from recolab.models.scaling import Scaling
from recolab.models.sets.views import Views
from recolab.runtime.errors import InputError
from recolab.runtime.kernels import kernel

POOLS = 3
ATTENTION_LIMIT = 8.0  # on the logarithm of a hit's weight, so that no sum can overflow
BLOCK_HITS = 2048  # a layer's outputs stay in the cache
TINY = 1e-30


@dataclass(frozen=True)
class Pooling:
    """One set's mean, sum and weighted mean of the hidden layer. The last layer gives the weight.

    The sum is in units of a `usual_count` of hits.
    """

    views: Views
    layers: Layers
    usual_count: float

    @property
    def width(self) -> int:
        return POOLS * len(self.layers.weights[-1])

    def __call__(self, hits: Hits) -> np.ndarray:
        hidden = self.layers.hidden(self.views(hits))
        score = self.layers.last(hidden)[:, 0]
        attention = np.exp(score / np.hypot(1, score / ATTENTION_LIMIT))
        pooled = np.empty((len(hits.counts), self.width), np.float32)
        _pool(hidden, attention, hits.counts, self.usual_count, pooled)
        return pooled

    def check(self) -> None:
        self.views.check()
        self.layers.check(self.views.scaling.width)

    def save(self, path: Path) -> None:
        count = {"usual_count": np.array(self.usual_count)}
        save_arrays(path, self.views.arrays() | self.layers.arrays() | count)

    @classmethod
    def load(cls, path: Path) -> Self:
        arrays = load_arrays(path)
        return cls(Views.among(arrays), Layers.among(arrays), float(arrays["usual_count"]))

    def cpp(self, name: str) -> str:
        return cpp.template(__package__, "pooling.hpp").substitute(
            name=name,
            views=self.views.cpp(),
            layers=self.layers.cpp(),
            n_hidden=self.width // POOLS,
            limit=ATTENTION_LIMIT,
            usual_count=repr(self.usual_count),
        )

    def onnx(self, graph: Any, hits: Any) -> str:
        found = self.layers.onnx(graph, self.views.onnx(graph, hits))
        hidden, score = (graph.continued_in(np.float64, value) for value in found)
        squares = graph("Mul", graph("Mul", score, score), ATTENTION_LIMIT**-2)
        attention = graph("Exp", graph("Div", score, graph("Sqrt", graph("Add", squares, 1.0))))
        width = self.width // POOLS
        total, weighted = (hits.summed(x, width) for x in (hidden, graph("Mul", hidden, attention)))
        pools = [
            graph("Div", total, graph("Max", hits.length, 1.0)),
            graph("Div", total, self.usual_count),
            graph("Div", weighted, graph("Max", hits.summed(attention, 1), TINY)),
        ]
        return graph.continued_in(np.float32, graph("Concat", *pools, axis=1))


@dataclass(frozen=True)
class SetNetwork(Predictor):
    """`layers` take the scaled matrix, and then what each of `poolings` gives."""

    form: ClassVar[str] = "sets"

    scaling: Scaling
    poolings: list[Pooling]
    layers: Layers

    def __call__(self, inputs: Inputs) -> np.ndarray:
        if [len(one.views.origin) for one in self.poolings] != [
            hits.values.shape[1] for hits in inputs.sets.values()
        ]:
            raise InputError("The model's sets are damaged.")
        raw = np.empty((len(inputs), len(self.layers.biases[-1])))
        for rows in inputs.pieces(BLOCK_HITS):
            block = inputs[rows]
            pooled = (
                pool(hits) for pool, hits in zip(self.poolings, block.sets.values(), strict=True)
            )
            joined = np.hstack([self.scaling(block.matrix), *pooled])
            raw[rows] = self.layers.last(self.layers.hidden(joined))
        return raw

    def check(self, n_inputs: int) -> None:
        self.scaling.check(n_inputs)
        for pooling in self.poolings:
            pooling.check()
        self.layers.check(self.scaling.width + sum(pooling.width for pooling in self.poolings))

    def save(self, folder: Path) -> None:
        save_arrays(folder / ARRAYS, arrays_of(self.scaling) | self.layers.arrays())
        for number, pooling in enumerate(self.poolings):
            pooling.save(folder / f"set{number}.npz")

    @classmethod
    def load(cls, folder: Path) -> Self:
        arrays, count = load_arrays(folder / ARRAYS), len(list(folder.glob("set*.npz")))
        poolings = [Pooling.load(folder / f"set{number}.npz") for number in range(count)]
        return cls(Scaling.among(arrays), poolings, Layers.among(arrays))

    def cpp(self) -> str:
        named = {f"set{number}": pooling for number, pooling in enumerate(self.poolings)}
        return cpp.template(__package__, "sets.hpp").substitute(
            poolings="\n".join(pooling.cpp(name) for name, pooling in named.items()),
            scaling=self.scaling.cpp(),
            layers=self.layers.cpp(),
            n_joined=len(self.layers.weights[0]),
            calls="\n".join(f"  {name}::pool(lists, next);" for name in named),
        )

    def onnx(self, graph: Any, inputs: Any) -> str:
        pooled = [
            one.onnx(graph, hits) for one, hits in zip(self.poolings, inputs.sets, strict=True)
        ]
        joined = graph("Concat", self.scaling.onnx(graph, inputs), *pooled, axis=1)
        return self.layers.onnx(graph, joined)[1]

    def probes(self, random: np.random.Generator, shape: tuple[int, int]) -> np.ndarray:
        return self.scaling.probes(random, shape)


@kernel(error_model="numpy", fastmath={"contract"})
def _pool(
    hidden: np.ndarray, attention: np.ndarray, counts: np.ndarray, usual: float, out: np.ndarray
) -> None:
    """The sums are doubles, so that the order of the hits does not show in a float."""
    width, first = hidden.shape[1], 0
    total, weighted = np.empty(width), np.empty(width)
    for row in range(len(counts)):
        total[:], weighted[:], weights = 0, 0, 0.0
        for i in range(first, first + counts[row]):
            weight, line = float(attention[i]), hidden[i]
            weights += weight
            for j in range(width):
                total[j] += line[j]
                weighted[j] += weight * line[j]
        first += counts[row]
        for j in range(width):
            out[row, j] = total[j] / max(counts[row], 1)
            out[row, width + j] = total[j] / usual
            out[row, 2 * width + j] = weighted[j] / max(weights, TINY)
