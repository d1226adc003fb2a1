"""Random numbers from SplitMix64 (Steele, Lea and Flood, 2014).

A stream is a counter, held in an array of one element. Each event has its own, so it depends on
no thread or shard, and a loop can draw ahead of the counter and so be vectorised.
"""

import math

import numpy as np

from recolab.runtime.kernels import kernel

STRIDE = np.uint64(0x9E3779B97F4A7C15)
NORMAL_ABOVE = 50.0

Vector = tuple[float, float, float]


@kernel()
def bits_at(counter: np.uint64, ahead: int) -> np.uint64:
    z = counter + np.uint64(ahead) * STRIDE
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31))


@kernel()
def reserve(stream: np.ndarray, count: int) -> np.uint64:
    """Move the stream on by `count` draws, and return the counter from which to take them."""
    counter = stream[0]
    stream[0] = counter + np.uint64(count) * STRIDE
    return counter


@kernel()
def uniform(stream: np.ndarray) -> float:
    """Between 0 and 1, and neither."""
    stream[0] += STRIDE
    return (np.int64(bits_at(stream[0] - STRIDE, np.int64(0)) >> np.uint64(12)) + 0.5) * 2.0**-52


@kernel()
def poisson(stream: np.ndarray, mean: float) -> int:
    if mean > NORMAL_ABOVE:
        normal = math.sqrt(-2 * math.log(uniform(stream))) * math.cos(math.tau * uniform(stream))
        skew = (normal * normal - 1) / 6
        return max(0, int(mean + math.sqrt(mean) * normal + skew + 0.5))
    count, product = 0, uniform(stream) * math.exp(mean)
    while product > 1:
        count += 1
        product *= uniform(stream)
    return count


@kernel()
def direction(stream: np.ndarray) -> Vector:
    z, phi = 2 * uniform(stream) - 1, math.tau * uniform(stream)
    rho = math.sqrt(1 - z * z)
    return rho * math.cos(phi), rho * math.sin(phi), z
