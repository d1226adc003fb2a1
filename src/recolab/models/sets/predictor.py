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
from recolab.models.sets import kernels
from recolab.models.sets.kernels import ATTENTION_LIMIT, POOLS, TINY, HitLayers
from recolab.models.sets.views import Views
from recolab.runtime.errors import InputError

BLOCK_ROWS = 50_000


@dataclass(frozen=True)
class Pooling:
    """From one set's hits to a line of numbers for each row."""

    views: Views
    on_hits: HitLayers

    @property
    def width(self) -> int:
        return POOLS * len(self.on_hits.score)

    @property
    def layers(self) -> Layers:
        first, further, biases, score = self.on_hits
        return Layers([first, *further, score[:, None]], [*biases, np.zeros(1)], "silu")

    def __call__(self, hits: Hits) -> np.ndarray:
        def pooled(rows: slice) -> np.ndarray:
            return kernels.forward(self.on_hits, self.views(hits[rows]), False).pooled

        return np.concatenate(kernels.on_threads(pooled, kernels.blocks_of(hits.counts)))

    def check(self) -> None:
        """The kernels check no bounds, so a damaged bundle must stop here."""
        self.views.check()
        self.layers.check(self.views.scaling.width)

    def save(self, path: Path) -> None:
        save_arrays(path, self.views.arrays() | self.on_hits._asdict())

    @classmethod
    def load(cls, path: Path) -> Self:
        arrays = load_arrays(path)
        on_hits = HitLayers._make(arrays[name] for name in HitLayers._fields)
        return cls(Views.among(arrays), on_hits)

    def cpp(self, name: str) -> str:
        return cpp.template(__package__, "pooling.hpp").substitute(
            name=name,
            views=self.views.cpp(),
            layers=self.layers.cpp(),
            n_hidden=self.width // POOLS,
            limit=ATTENTION_LIMIT,
        )

    def onnx(self, graph: Any, hits: Any) -> str:
        found = self.layers.onnx(graph, self.views.onnx(graph, hits))
        hidden, score = (graph.continued_in(np.float64, value) for value in found)
        squares = graph("Mul", graph("Mul", score, score), ATTENTION_LIMIT**-2)
        attention = graph("Exp", graph("Div", score, graph("Sqrt", graph("Add", squares, 1.0))))
        width = self.width // POOLS
        total, weighted = (hits.summed(x, width) for x in (hidden, graph("Mul", hidden, attention)))
        mean, (usual, most) = (
            graph("Div", total, graph("Max", hits.length, 1.0)),
            self.views.count_scale,
        )
        pools = [
            mean,
            graph("Mul", mean, graph("Div", graph("Min", hits.length, most), usual)),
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
        for start in range(0, len(inputs), BLOCK_ROWS):
            block = inputs[start : start + BLOCK_ROWS]
            pairs = zip(self.poolings, block.sets.values(), strict=True)
            joined = np.hstack([self.scaling(block.matrix), *(pool(hits) for pool, hits in pairs)])
            raw[start : start + BLOCK_ROWS] = self.layers(joined)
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
