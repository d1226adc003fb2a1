"""A bundle as an ONNX graph from `features` (rows, inputs) and any hits to `prediction`."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from onnx import TensorProto, helper

from recolab.codegen.graph import OPSETS, Graph, GraphInputs
from recolab.codegen.graph_hits import GraphHits
from recolab.codegen.onnx_runtime import session
from recolab.data.matrix import Origin
from recolab.models.bundle import Bundle
from recolab.models.card import Card
from recolab.models.exports.probes import Given, check_agreement, probe_inputs
from recolab.tasks.output import MAX_EXPONENT, Output

IR_VERSION = 8
CHECKED_ROWS = 1000


def write_onnx(bundle: Bundle, path: Path) -> str:
    data = to_onnx(bundle).SerializeToString()
    path.write_bytes(data)
    given = probe_inputs(bundle, CHECKED_ROWS)
    found = session(data).run(None, feeds(bundle.card, given))[0]
    return check_agreement(bundle, given, found, "ONNX Runtime")


def feeds(card: Card, given: Given) -> dict[str, np.ndarray]:
    named: dict[str, np.ndarray] = {}
    if card.features:
        named["features"] = given.features.astype(_number(card))
    for key, hits in given.sets.items():
        named |= {f"{key}_values": hits.gathered().astype(np.float64), f"{key}_counts": hits.counts}
    return named


def _number(card: Card) -> type:
    return np.float64 if card.origins.keys() & card.features else np.float32


def to_onnx(bundle: Bundle) -> Any:
    graph, card = Graph(), bundle.card
    given, sets = _inputs(graph, card) if card.origins or card.sets else ("features", [])
    is_missing = graph("Or", graph("IsNaN", given), graph("IsInf", given))
    inputs = graph("Where", is_missing, np.nan, given)
    missing = graph("Cast", is_missing, to=TensorProto.FLOAT)
    raws = [
        head.predictor.onnx(graph, GraphInputs(inputs, is_missing, missing, sets))
        for head in bundle.heads
    ]
    lacks_required = graph("Greater", graph("MatMul", missing, bundle.required[:, None] * 1.0), 0.0)
    if gives_doubles := any(output.needs_doubles for output in card.outputs):
        inputs, *raws = (graph.continued_in(np.float64, value) for value in (inputs, *raws))
    values = [
        _output(graph, output, raw, inputs) for output, raw in zip(card.outputs, raws, strict=True)
    ]
    joined = graph("Concat", *values, axis=1)
    for value in values if len(values) > 1 else ():  # a row has all its outputs or none
        lacks_required = graph("Or", lacks_required, graph("IsNaN", value))
    graph("Where", lacks_required, np.nan, joined)
    graph.nodes[-1].output[0] = "prediction"

    def port(name: str, number: type, *shape: str | int) -> Any:
        kind = helper.np_dtype_to_tensor_dtype(np.dtype(number))
        return helper.make_tensor_value_info(name, kind, shape)

    ports = [port("features", _number(card), "rows", len(card.features))] if card.features else []
    for key, lists in card.sets.items():
        ports.append(port(f"{key}_values", np.float64, f"n_{key}", len(lists)))
        ports.append(port(f"{key}_counts", np.int64, "rows"))
    number = np.float64 if gives_doubles else np.float32
    result = port("prediction", number, "rows", len(card.output_names))
    model = helper.make_model(
        helper.make_graph(graph.nodes, "recolab", ports, [result], graph.constants),
        producer_name="recolab",
        ir_version=IR_VERSION,
        opset_imports=[helper.make_opsetid(*opset) for opset in OPSETS.items()],
    )
    facts = {
        "feature_names": card.features,
        "output_names": card.output_names,
        "derived": card.derived_inputs,
        "unit": card.dataset.unit,
    }
    facts |= card.model_dump(include={"sets", "classes", "run_id", "working_point"})
    helper.set_model_props(model, {name: json.dumps(value) for name, value in facts.items()})
    return model


def _inputs(graph: Graph, card: Card) -> tuple[str, list[GraphHits]]:
    """The features and the sets' summaries as doubles, and from their origins as floats."""
    graph.number = np.float64
    sets = [GraphHits(graph, key, len(lists)) for key, lists in card.sets.items()]
    flat = [graph.continued_in(np.float64, "features")] if card.features else []
    given = graph("Concat", *flat, *(part for hits in sets for part in hits.summaries()), axis=1)
    origins = [card.origins.get(name, Origin()) for name in card.columns]
    shifts, factors = np.array([(origin.shift, origin.factor) for origin in origins], float).T
    return graph.continued_in(np.float32, graph("Mul", graph("Sub", given, shifts), factors)), sets


def _output(graph: Graph, output: Output, raw: str, inputs: str) -> str:
    values = graph("Add", graph("Mul", raw, output.scale), output.offsets)
    if output.link == "softmax":
        values = graph("Softmax", values, axis=1)
    elif output.link == "sigmoid":  # ONNX Runtime's Sigmoid rounds small scores to zero
        values = graph(
            "Reciprocal", graph("Add", graph("Exp", graph("Min", graph("Neg", values), 80.0)), 1.0)
        )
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
