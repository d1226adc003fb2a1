"""The network on each hit with its pooling, and their gradient, in tiles that stay in the cache.

As separate array operations, they would spend most of their time on moving memory.
"""

from collections.abc import Callable
from itertools import chain
from typing import NamedTuple

import numpy as np

from recolab.data.inputs import even_runs
from recolab.models.sets.views import Viewed
from recolab.models.vector_math import exp
from recolab.runtime.kernels import kernel
from recolab.runtime.threads import map_ranges

POOLS = 3
ATTENTION_LIMIT = 8.0  # on the logarithm of a hit's weight, so that no sum can overflow
TINY = 1e-30
BLOCK_HITS, TILE = 4096, 128
FAST = {"contract", "nnan", "nsz"}

f32 = np.float32


class HitLayers(NamedTuple):
    """Layers of one width with SiLU. Their output times `score` says how much a hit counts."""

    first: np.ndarray  # (views, width)
    further: np.ndarray  # (depth - 1, width, width)
    biases: np.ndarray  # (depth, width)
    score: np.ndarray  # (width,)


class Pass(NamedTuple):
    """`pooled` has each row's mean, sum and weighted mean. The rest serves the gradient."""

    pooled: np.ndarray
    views: np.ndarray
    counts: np.ndarray
    sizes: np.ndarray
    outputs: np.ndarray
    slopes: np.ndarray
    attention: np.ndarray
    attention_slopes: np.ndarray


def blocks_of(counts: np.ndarray) -> list[slice]:
    """An even number, or one. They follow from the counts alone, so threads change no result."""
    total = int(counts.sum()) + len(counts)
    parts = 2 * -(-total // (2 * BLOCK_HITS)) if 2 * total > BLOCK_HITS else 1
    return even_runs(counts + 1, -(-total // parts))


def on_threads[T](work: Callable[..., T], *items: list) -> list[T]:
    def part(start: int, stop: int) -> list[T]:
        return list(map(work, *(one[start:stop] for one in items), strict=True))

    return list(chain(*map_ranges(part, len(items[0]))))


def forward(layers: HitLayers, viewed: Viewed, learns: bool) -> Pass:
    (depth, width), hits = layers.biases.shape, viewed.views.shape[1]
    found = Pass(
        np.empty((len(viewed.counts), POOLS * width), f32),
        *viewed,
        np.empty((depth, hits, width), f32),
        np.empty((depth, hits * learns, width), f32),
        *np.empty((2, hits), f32),
    )
    _forward(*layers, *found)
    return found


def backward(layers: HitLayers, found: Pass, by_pooled: np.ndarray) -> HitLayers:
    """The loss's gradient by the layers, from that by the pooled values."""
    gradient = HitLayers(*map(np.zeros_like, layers))
    _backward(layers.further, layers.score, *found, by_pooled, *gradient)
    return gradient


@kernel(error_model="numpy", fastmath=FAST)
def _activate(values: np.ndarray, biases: np.ndarray, slopes: np.ndarray) -> None:
    one = f32(1)
    if len(slopes):
        for i in range(len(values)):
            x = values[i] + biases[i]
            gate = one / (one + exp(-x))
            values[i], slopes[i] = x * gate, gate + x * gate * (one - gate)
    else:
        for i in range(len(values)):
            x = values[i] + biases[i]
            values[i] = x * (one / (one + exp(-x)))


@kernel()
def _tile_of(views: np.ndarray, start: int, stop: int, scratch: np.ndarray) -> np.ndarray:
    tile = scratch[: len(views) * (stop - start)].reshape(len(views), stop - start)
    for j in range(len(views)):
        source, line = views[j, start:stop], tile[j]
        for i in range(len(line)):
            line[i] = source[i]
    return tile


@kernel(error_model="numpy", fastmath=FAST)
def _forward(
    first: np.ndarray,
    further: np.ndarray,
    biases: np.ndarray,
    score: np.ndarray,
    pooled: np.ndarray,
    views: np.ndarray,
    counts: np.ndarray,
    sizes: np.ndarray,
    outputs: np.ndarray,
    slopes: np.ndarray,
    attention: np.ndarray,
    attention_slopes: np.ndarray,
) -> None:
    depth, hits, width = outputs.shape
    scratch, tiled = np.empty(TILE * len(views), f32), np.empty((depth, TILE * width), f32)
    for layer in range(depth):
        for i in range(min(TILE, hits)):
            for j in range(width):
                tiled[layer, i * width + j] = biases[layer, j]
    for start in range(0, hits, TILE):
        stop = min(start + TILE, hits)
        np.dot(_tile_of(views, start, stop, scratch).T, first, outputs[0, start:stop])
        for layer in range(depth):
            out = outputs[layer, start:stop]
            if layer:
                np.dot(outputs[layer - 1, start:stop], further[layer - 1], out)
            _activate(out.reshape(-1), tiled[layer], slopes[layer, start:stop].reshape(-1))
        np.dot(outputs[depth - 1, start:stop], score, attention[start:stop])
    for i in range(hits):
        bend = f32(1) / np.sqrt(f32(1) + (attention[i] / f32(ATTENTION_LIMIT)) ** 2)
        attention[i] = exp(attention[i] * bend)
        attention_slopes[i] = attention[i] * bend * bend * bend

    # The sums are doubles, so that the order of the hits does not show in a float.
    total, weighted, start = np.empty(width), np.empty(width), 0
    for row in range(len(counts)):
        total[:], weighted[:], weights = 0, 0, 0.0
        for i in range(start, start + counts[row]):
            weight, hidden = np.float64(attention[i]), outputs[depth - 1, i]
            weights += weight
            for j in range(width):
                total[j] += hidden[j]
                weighted[j] += weight * hidden[j]
        start += counts[row]
        line = pooled[row].reshape(POOLS, width)
        for j in range(width):
            mean = total[j] / max(counts[row], 1)
            line[0, j], line[1, j] = mean, mean * sizes[row]
            line[2, j] = weighted[j] / max(weights, TINY)


@kernel(error_model="numpy", fastmath=FAST | {"reassoc"})
def _backward(
    further: np.ndarray,
    score: np.ndarray,
    pooled: np.ndarray,
    views: np.ndarray,
    counts: np.ndarray,
    sizes: np.ndarray,
    outputs: np.ndarray,
    slopes: np.ndarray,
    attention: np.ndarray,
    attention_slopes: np.ndarray,
    by_pooled: np.ndarray,
    by_first: np.ndarray,
    by_further: np.ndarray,
    by_biases: np.ndarray,
    by_score: np.ndarray,
) -> None:
    """`slopes` is overwritten with the gradient by each layer's sums."""
    depth, hits, width = outputs.shape
    plain, weighted, start = np.empty(width, f32), np.empty(width, f32), 0
    for row in range(len(counts)):
        stop, given = start + counts[row], by_pooled[row].reshape(POOLS, width)
        weights, level = f32(max(attention[start:stop].sum(), TINY)), f32(0)
        for j in range(width):
            plain[j] = (given[0, j] + given[1, j] * sizes[row]) / max(counts[row], 1)
            weighted[j] = given[2, j] / weights
            level += weighted[j] * pooled[row, 2 * width + j]
        for i in range(start, stop):
            hidden, slope, pull = outputs[depth - 1, i], slopes[depth - 1, i], -level
            for j in range(width):
                pull += weighted[j] * hidden[j]
            pull, weight = pull * attention_slopes[i], attention[i]
            for j in range(width):
                slope[j] *= plain[j] + weight * weighted[j] + pull * score[j]
            attention_slopes[i] = pull
        start = stop

    scratch, ones = np.empty(TILE * len(views), f32), np.ones(TILE, f32)
    below, square, oblong = (
        np.empty((TILE, width), f32),
        np.empty((width, width), f32),
        by_first.copy(),
    )
    for start in range(0, hits, TILE):
        stop = min(start + TILE, hits)
        _add(by_score, np.dot(attention_slopes[start:stop], outputs[depth - 1, start:stop]))
        for layer in range(depth - 1, -1, -1):
            delta = slopes[layer, start:stop]
            _add(by_biases[layer], np.dot(ones[: len(delta)], delta))
            if layer:
                np.dot(outputs[layer - 1, start:stop].T, delta, square)
                _add(by_further[layer - 1].reshape(-1), square.reshape(-1))
                np.dot(delta, further[layer - 1].T, below[: len(delta)])
                earlier, factors = slopes[layer - 1, start:stop].reshape(-1), below.reshape(-1)
                for i in range(len(earlier)):
                    earlier[i] *= factors[i]
        np.dot(_tile_of(views, start, stop, scratch), slopes[0, start:stop], oblong)
        _add(by_first.reshape(-1), oblong.reshape(-1))


@kernel()
def _add(total: np.ndarray, part: np.ndarray) -> None:
    for i in range(len(total)):
        total[i] += part[i]
