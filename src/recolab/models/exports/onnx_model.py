"""A bundle as an ONNX graph from `features` (rows, inputs) and any hits to `prediction`."""

import json
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import batched
from pathlib import Path
from typing import Any

import numpy as np
from onnx import TensorProto, helper

from recolab.codegen.formulas import condition_in_onnx
from recolab.codegen.graph import OPSETS, Graph, GraphInputs
from recolab.codegen.graph_hits import GraphHits
from recolab.codegen.onnx_runtime import session
from recolab.data.matrix import Origin
from recolab.models.bundle import Bundle, Head
from recolab.models.card import Card
from recolab.models.exports.interface import Interface
from recolab.models.exports.probes import Given, check_agreement, probe_inputs
from recolab.tasks.output import MAX_EXPONENT, Output

IR_VERSION = 8
CHECKED_ROWS = 1000


def write_onnx(bundle: Bundle, path: Path) -> str:
    data = to_onnx(bundle).SerializeToString()
    path.write_bytes(data)
    given = probe_inputs(bundle, CHECKED_ROWS)
    found = session(data).run(None, feeds(bundle, given))[0]
    return check_agreement(bundle, given, found, "ONNX Runtime")


def feeds(bundle: Bundle, given: Given) -> dict[str, np.ndarray]:
    named: dict[str, np.ndarray] = {}
    if (interface := Interface(bundle)).names:
        named["features"] = given.features.astype(_number(interface))
    if bundle.card.context.folds:
        named["fold"] = np.asarray(given.folds, np.int64)
    for key, hits in given.sets.items():
        named |= {f"{key}_values": hits.gathered().astype(np.float64), f"{key}_counts": hits.counts}
    return named


def _number(interface: Interface) -> type:
    return np.float64 if interface.erased else np.float32


def to_onnx(bundle: Bundle) -> Any:
    graph, card, interface = Graph(), bundle.card, Interface(bundle)
    is_plain = not (card.origins or card.sets or card.context.formulas)
    given, sets = ("features", []) if is_plain else _inputs(graph, card)
    is_missing = graph("Or", graph("IsNaN", given), graph("IsInf", given))
    inputs = graph("Where", is_missing, np.nan, given)
    missing = graph("Cast", is_missing, to=TensorProto.FLOAT)
    raws = [
        head.predictor.onnx(graph, GraphInputs(inputs, is_missing, missing, sets))
        for head in bundle.heads
    ]
    lacks_required = graph("Greater", graph("MatMul", missing, bundle.required[:, None] * 1.0), 0.0)
    if interface.gives_doubles or card.context.formulas:
        inputs, *raws = (graph.continued_in(np.float64, value) for value in (inputs, *raws))
    variables = [_column(graph, interface, name) for name in card.context.flat_in]
    for variable in variables:
        is_lost = graph("Or", graph("IsNaN", variable), graph("IsInf", variable))
        lacks_required = graph("Or", lacks_required, is_lost)
    variables = [graph("Where", lacks_required, 0.0, variable) for variable in variables]
    values = [
        _head(graph, head, raw, inputs, variables)
        for head, raw in zip(bundle.heads, raws, strict=True)
    ]
    members = batched(values, len(bundle.members[0]), strict=True)
    joined = _chosen(graph, interface, [graph("Concat", *heads, axis=1) for heads in members])
    if len(bundle.members[0]) > 1:  # a row has all its outputs or none
        lacks_required = graph(
            "Or", lacks_required, graph("IsNaN", graph("ReduceSum", joined, [1]))
        )
    number = np.float64 if interface.gives_doubles else np.float32
    graph.as_type(number, graph("Where", lacks_required, np.nan, joined))
    graph.nodes[-1].output[0] = "prediction"

    def port(name: str, number: type, *shape: str | int) -> Any:
        kind = helper.np_dtype_to_tensor_dtype(np.dtype(number))
        return helper.make_tensor_value_info(name, kind, shape)

    count = len(interface.names)
    ports = [port("features", _number(interface), "rows", count)] if count else []
    ports += [port("fold", np.int64, "rows")] if card.context.folds else []
    for key, lists in card.sets.items():
        ports.append(port(f"{key}_values", np.float64, f"n_{key}", len(lists)))
        ports.append(port(f"{key}_counts", np.int64, "rows"))
    result = port("prediction", number, "rows", len(card.output_names))
    model = helper.make_model(
        helper.make_graph(graph.nodes, "recolab", ports, [result], graph.constants),
        producer_name="recolab",
        ir_version=IR_VERSION,
        opset_imports=[helper.make_opsetid(*opset) for opset in OPSETS.items()],
    )
    facts = {
        "feature_names": interface.names,
        "output_names": card.output_names,
        "derived": interface.derived,
        "fold_of": card.context.fold_of,
        "categories": card.context.categories,
        "unit": card.dataset.unit,
    }
    facts |= card.model_dump(include={"sets", "classes", "run_id", "working_point"})
    helper.set_model_props(model, {name: json.dumps(value) for name, value in facts.items()})
    return model


def _inputs(graph: Graph, card: Card) -> tuple[str, list[GraphHits]]:
    """The features and the sets' summaries as doubles, and from their origins as floats."""
    graph.number = np.float64
    sets = [GraphHits(graph, key, len(lists)) for key, lists in card.sets.items()]
    flat = [_features(graph, range(len(card.features)))] if card.features else []
    given = graph("Concat", *flat, *(part for hits in sets for part in hits.summaries()), axis=1)
    origins = [card.origins.get(name, Origin()) for name in card.columns]
    shifts, factors = np.array([(origin.shift, origin.factor) for origin in origins], float).T
    return graph.continued_in(np.float32, graph("Mul", graph("Sub", given, shifts), factors)), sets


def _features(graph: Graph, positions: Iterable[int]) -> str:
    return graph.as_type(np.float64, graph("Gather", "features", list(positions), axis=1))


def _column(graph: Graph, interface: Interface, name: str) -> str:
    return _features(graph, [interface.names.index(name)])


def _chosen(graph: Graph, interface: Interface, members: list[str]) -> str:
    """Every member sees every row. Each row then takes its own member's values, or NaN."""
    context, column = interface.bundle.card.context, partial(_column, graph, interface)
    inside = [condition_in_onnx(one, graph, column) for one in interface.conditions]
    if inside:
        count = graph("Sum", *(graph.as_type(np.float64, one) for one in inside))
        inside = [graph("And", one, graph("Equal", count, 1.0)) for one in inside]
        members = [_first(graph, inside, own) for own in batched(members, len(inside), strict=True)]
    if not context.folds:
        return members[0]
    fold = graph("Unsqueeze", "fold", [1])
    return _first(graph, [graph("Equal", fold, n) for n in range(context.folds)], members)


def _first(graph: Graph, tests: Sequence[str], values: Sequence[str]) -> str:
    found: Any = np.nan
    for test, value in zip(tests, values, strict=True):
        found = graph("Where", test, value, found)
    return found


def _head(graph: Graph, head: Head, raw: str, inputs: str, variables: list[str]) -> str:
    values = _output(graph, head.output, raw, inputs)
    return (
        _sigmoid(graph, head.flattening.onnx(graph, values, variables))
        if head.flattening
        else values
    )


def _sigmoid(graph: Graph, values: str) -> str:
    """ONNX Runtime's own rounds small scores to zero."""
    odds_against = graph("Exp", graph("Min", graph("Neg", values), 80.0))
    return graph("Reciprocal", graph("Add", odds_against, 1.0))


def _output(graph: Graph, output: Output, raw: str, inputs: str) -> str:
    values = graph("Add", graph("Mul", raw, output.scale), output.offsets)
    if output.link == "softmax":
        values = graph("Softmax", values, axis=1)
    elif output.link == "sigmoid":
        values = _sigmoid(graph, values)
    if baseline := output.baseline:
        column = graph("Gather", inputs, [baseline.input], axis=1)
        estimate = graph("Add", graph("Mul", column, baseline.slope), baseline.intercept)
        values = graph(
            "Mul", values, graph("Where", graph("Greater", estimate, 0.0), estimate, np.nan)
        )
    if output.knots:
        # The shift is the first one plus each segment's step, times how much of it lies below.
        knots, shifts = np.array([*output.knots, output.knots[-1] + 1]), np.array(output.shifts)
        share = graph(
            "Clip", graph("Div", graph("Sub", values, knots[:-1]), np.diff(knots)), 0.0, 1.0
        )
        shift = graph("Gemm", share, np.r_[np.diff(shifts), 0][:, None], shifts[:1])
        values = graph("Add", values, shift)
    return graph("Exp", graph("Min", values, MAX_EXPONENT)) if output.exponential else values
