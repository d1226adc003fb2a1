"""Finding a score's quantiles within one class, as smooth functions of a few variables."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import expit, ndtri

from recolab.metrics.roc import effective_count
from recolab.models.flattening.smoothing import NODES, Smoother, spaced_nodes
from recolab.models.flattening.table import Flattening

LEVEL_STEP = 0.4
ROWS_BEYOND_LEVELS, ROWS_BEYOND_MENDED_LEVELS = 3, 20
ROUNDS = 3
MAX_SIGMAS = 3.0
# Trees give many rows one score, at which the table would be a step. In quartile ranges:
BLUR, LEAST_STEP = 0.03, 0.001


class Scored(NamedTuple):
    scores: np.ndarray
    variables: np.ndarray
    weight: np.ndarray


def fit_flattening(samples: Sequence[Scored]) -> Flattening:
    """Each sample corrects what those before it gave, as far as it shows that beyond noise."""
    scores, variables, _ = map(np.concatenate, zip(*samples, strict=True))
    nodes = np.array([spaced_nodes(x, NODES[variables.shape[1]]) for x in variables.T])
    reach = max(_reach(sample.weight) for sample in samples)
    levels = LEVEL_STEP * np.arange(-(steps := math.ceil(reach / LEVEL_STEP)), steps + 1)
    spread = float(np.ptp(np.quantile(scores, [0.25, 0.75])) or scores.std() or 1)
    random = np.random.default_rng(0)
    blurred = [one._replace(scores=random.normal(one.scores, BLUR * spread)) for one in samples]
    overall = _quantiles(blurred[0].scores, blurred[0].weight, levels)
    quantiles = np.tile(overall, (nodes.shape[1] ** len(nodes), 1))
    table = Flattening(nodes, levels, _rising(quantiles, LEAST_STEP * spread))
    for sample in blurred:
        table = _corrected(table, sample, LEAST_STEP * spread)
    return table


def _corrected(table: Flattening, sample: Scored, least_step: float) -> Flattening:
    """The mean and the width need few rows. What they miss is then mended level by level."""
    around = table.corners(sample.variables)
    smooth = Smoother(table.nodes.shape, *around, sample.weight)
    for step in (
        [_overall, _by_mean, _by_width] * ROUNDS + [_overall, _by_level] * ROUNDS + [_overall]
    ):
        wanted = step(table.levels_of(sample.scores, *around), table.levels, smooth)
        lines = zip(np.broadcast_to(wanted, table.quantiles.shape), table.quantiles, strict=True)
        moved = np.array([_continued(own, table.levels, scores) for own, scores in lines])
        table = replace(table, quantiles=_rising(moved, least_step))
    return table


# Each step takes the rows' levels in the table so far, and tells where the true `levels` lie.


def _overall(found: np.ndarray, levels: np.ndarray, smooth: Smoother) -> np.ndarray:
    return _quantiles(found, smooth.weight, levels)


def _by_mean(found: np.ndarray, levels: np.ndarray, smooth: Smoother) -> np.ndarray:
    shifts, sigmas = smooth(_in_sigmas(found).clip(-MAX_SIGMAS, MAX_SIGMAS)), _in_sigmas(levels)
    return _continued(sigmas + shifts.clip(-2, 2)[:, None], sigmas, levels)


def _by_width(found: np.ndarray, levels: np.ndarray, smooth: Smoother) -> np.ndarray:
    squares, sigmas = _in_sigmas(found).clip(-MAX_SIGMAS, MAX_SIGMAS) ** 2, _in_sigmas(levels)
    variances = 1 + math.sqrt(2) * smooth(squares / math.sqrt(2))
    return _continued(np.outer(np.sqrt(variances.clip(0.25, 4)), sigmas), sigmas, levels)


def _by_level(found: np.ndarray, levels: np.ndarray, smooth: Smoother) -> np.ndarray:
    spreads = np.sqrt(expit(levels) * expit(-levels))
    shifts = np.zeros((smooth.design.shape[1], len(levels)))
    for n in np.flatnonzero(spreads**2 * smooth.weight.sum() >= ROWS_BEYOND_MENDED_LEVELS):
        shifts[:, n] = smooth((found > levels[n]) / spreads[n]) / spreads[n]
    return levels + shifts.clip(-1, 1)


def _in_sigmas(levels: np.ndarray) -> np.ndarray:
    return -np.sign(levels) * ndtri(expit(-np.abs(levels).clip(max=30)))


def _reach(weight: np.ndarray) -> float:
    """The highest level that these rows can place."""
    return math.log(max(2, effective_count(weight) / ROWS_BEYOND_LEVELS))


def _quantiles(values: np.ndarray, weight: np.ndarray, levels: np.ndarray) -> np.ndarray:
    order = np.argsort(values)
    below = np.maximum.accumulate((np.cumsum(weight[order]) - weight[order] / 2) / weight.sum())
    inner = levels[np.abs(levels) <= _reach(weight)]
    return _continued(levels, inner, np.interp(expit(inner), below, values[order]))


def _continued(x: np.ndarray, known_x: np.ndarray, known_y: np.ndarray) -> np.ndarray:
    """Linear interpolation, which goes on beyond the ends with the slope of the last sixth."""
    k = max(1, len(known_x) // 6)
    low = (known_y[k] - known_y[0]) / (known_x[k] - known_x[0])
    high = (known_y[-1] - known_y[-1 - k]) / (known_x[-1] - known_x[-1 - k])
    beyond = low * np.minimum(x - known_x[0], 0) + high * np.maximum(x - known_x[-1], 0)
    return np.interp(x, known_x, known_y) + beyond


def _rising(quantiles: np.ndarray, least_step: float) -> np.ndarray:
    ramp = least_step * np.arange(quantiles.shape[-1])
    return np.maximum.accumulate(np.sort(quantiles) - ramp, axis=-1) + ramp
