"""Inputs that try a model where an export is most likely to differ, and the comparison."""

from collections import defaultdict
from collections.abc import Mapping
from types import MappingProxyType
from typing import NamedTuple

import numpy as np
import polars as pl

from recolab.data.context import NONE, memberships
from recolab.data.formulas.scope import Scope
from recolab.data.hit_lists import summary_columns
from recolab.data.inputs import SUMMARIES, Hits, Inputs
from recolab.data.matrix import Origin, input_matrix
from recolab.models.bundle import Bundle
from recolab.models.exports.interface import Interface
from recolab.runtime.errors import RecolabError
from recolab.tasks.output import Output

TOLERANCE = 1e-4
USUAL_HITS, MOST_HITS = 100, 5000


class Given(NamedTuple):
    """What a caller passes to an export: features and hits, in their own units, and folds."""

    features: np.ndarray
    sets: Mapping[str, Hits] = MappingProxyType({})
    folds: np.ndarray | int = 0


def probe_inputs(bundle: Bundle, count: int, most_hits: int = MOST_HITS) -> Given:
    """Those that the predictors propose, with some missing.

    They are doubles where the model needs those.
    """
    random, card = np.random.default_rng(0), bundle.card
    inputs = np.empty(shape := (count, len(card.columns)), np.float32)
    for number, head in enumerate(bundle.heads):
        rows = slice(number, None, len(bundle.heads))
        inputs[rows] = head.predictor.probes(random, shape)[rows]
    is_missing = (random.random(shape) < 0.2) & ~bundle.required
    is_missing[-1, len(card.features) - 1 if card.features else 1] = True
    origins = (card.origins.get(name, Origin()) for name in card.columns)
    columns = np.column_stack([o.restored(x) for o, x in zip(origins, inputs.T, strict=True)])
    features, sets, start = np.where(is_missing, np.nan, columns), {}, len(card.features)
    features[-2, 0] = np.inf
    for key, lists in card.sets.items():
        own = slice(start, start := start + 1 + len(SUMMARIES) * len(lists))
        sets[key] = _hits_like(columns[:, own], is_missing[:, own], most_hits, random)
    interface = Interface(bundle)
    further = np.zeros((count, len(interface.names) - len(card.features)))
    flat = np.hstack([features[:, : len(card.features)], further])
    _spread_over_context(interface, flat[:-2], random)
    flat = flat if interface.needs_doubles or sets else flat.astype(np.float32)
    return Given(flat, sets, random.integers(card.context.folds or 1, size=count))


def _spread_over_context(
    interface: Interface, flat: np.ndarray, random: np.random.Generator
) -> None:
    """Put values on and around the flattening's nodes and the categories' boundaries."""
    marks: defaultdict[str, list[float]] = defaultdict(list)
    for table in interface.bundle.flattenings:
        for name, nodes in zip(interface.bundle.card.context.flat_in, table.nodes, strict=True):
            marks[name] += [*nodes, *(nodes + np.ptp(nodes) * random.normal(0, 0.1, len(nodes)))]
    for name, values in marks.items():
        flat[:, interface.names.index(name)] = random.choice(values, len(flat))
    for number, condition in enumerate(interface.conditions):
        own = flat[number :: len(interface.conditions)]
        for name in condition.values("name"):
            near = np.outer([1, *condition.values("number")], [1, 1, 0.7, 1.3, -1, 0]).ravel()
            own[:, interface.names.index(name)] = random.choice([*near, np.nan], len(own))


def _hits_like(
    summaries: np.ndarray, is_missing: np.ndarray, most: int, random: np.random.Generator
) -> Hits:
    """Events with about these summaries. The first three have no hit, one hit and `most`."""
    counts = np.abs(summaries[:, 0]).clip(1, min(most, USUAL_HITS)).astype(int)
    counts[:3] = 0, 1, most
    rows = np.repeat(np.arange(len(counts)), counts)
    _, means, spreads = np.split(summaries[rows, 1:], len(SUMMARIES), axis=1)
    values = means + spreads * random.normal(size=means.shape)
    values[is_missing[rows, 1 : 1 + values.shape[1]] & (random.random(values.shape) < 0.5)] = np.nan
    return Hits.in_order(values, counts)


def expected(bundle: Bundle, given: Given) -> np.ndarray:
    card, interface = bundle.card, Interface(bundle)
    flat = list(map(pl.Series, interface.names, given.features.T, strict=True))
    columns = pl.DataFrame([*flat[: len(card.features)], *summary_columns(card.sets, given.sets)])
    context = {"fold": np.broadcast_to(given.folds, len(columns))}
    context["flat_in"] = given.features[:, [*map(interface.names.index, card.context.flat_in)]]
    if interface.categories:
        frame = pl.DataFrame(flat)
        inside = memberships(interface.categories, Scope(frame.schema, {}, "the export").on(frame))
        context["category"] = np.where(inside.sum(axis=0) == 1, inside.argmax(axis=0), NONE)
    inputs = Inputs(input_matrix(columns, card.origins), given.sets, context)
    return bundle.predict_inputs(inputs).reshape(len(inputs), -1)


def allowed_difference(bundle: Bundle, wanted: np.ndarray) -> np.ndarray:
    """For each value. A large offset or a few large values must not hide a fault."""
    shares = np.split(np.abs(np.nan_to_num(wanted)), len(bundle.members[0]), axis=1)
    each = (
        [_tolerance(h.output, s) for h, s in zip(heads, shares, strict=True)]
        for heads in bundle.members
    )
    return np.max(list(map(np.hstack, each)), axis=0)


def _tolerance(output: Output, sizes: np.ndarray) -> np.ndarray:
    if output.exponential:
        return TOLERANCE * sizes
    if output.link == "identity" and output.needs_doubles and not output.baseline:
        return TOLERANCE * output.scale + 1e-15 * sizes
    return np.full(sizes.shape, TOLERANCE * sizes.max())


def check_agreement(bundle: Bundle, given: Given, found: np.ndarray, runner: str) -> str:
    wanted = expected(bundle, given)
    found = found.reshape(wanted.shape)
    differences = np.where(np.isfinite(wanted), np.abs(found - wanted), 0)
    is_close = differences <= allowed_difference(bundle, wanted)
    if is_relative := bundle.card.output.exponential:
        differences /= np.where(wanted > 0, wanted, 1)
    difference = differences.max()
    if (np.isnan(found) != np.isnan(wanted)).any() or not is_close.all():
        raise RecolabError(
            f"{runner} differs from Python by {difference:.3g}; nothing was written."
        )
    size = f"{difference:.1e}{' of the value' * is_relative}"
    return f"{runner} agrees with Python to {size} on {len(wanted)} test rows"
