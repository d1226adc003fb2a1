"""A bundle as an ONNX graph from `features` (rows, inputs) to `prediction` (rows, outputs)."""

import json
import os
from pathlib import Path
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from recolab.data.matrix import Origin
from recolab.export.probes import check_agreement, probe_inputs
from recolab.models.bundle import Bundle
from recolab.models.card import Card
from recolab.models.dense import Dense
from recolab.models.forest import Forest
from recolab.models.output import MAX_EXPONENT, Output
from recolab.models.scaling import HARD_LIMIT, Scaling

OPSETS = {"": 17, "ai.onnx.ml": 3}
IR_VERSION = 8
CHECKED_ROWS = 1000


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
        return self("Cast", value, to=helper.np_dtype_to_tensor_dtype(np.dtype(number)))

    def _constant(self, value: Any) -> str:
        array = np.asarray(value)
        array = array.astype(np.int64 if array.dtype.kind == "i" else self.number)
        self.constants.append(numpy_helper.from_array(array, f"constant{len(self.constants)}"))
        return self.constants[-1].name


def write_onnx(bundle: Bundle, path: Path) -> str:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    data = to_onnx(bundle).SerializeToString()
    path.write_bytes(data)
    inputs = probe_inputs(bundle, CHECKED_ROWS)
    inputs = inputs if bundle.card.origins else inputs.astype(np.float32)
    session = onnxruntime.InferenceSession(data, providers=["CPUExecutionProvider"])
    return check_agreement(
        bundle, inputs, session.run(None, {"features": inputs})[0], "ONNX Runtime"
    )


def to_onnx(bundle: Bundle) -> Any:
    graph, form, card = Graph(), bundle.form, bundle.card
    given = _from_origins(graph, card) if card.origins else "features"
    is_missing = graph("Or", graph("IsNaN", given), graph("IsInf", given))
    inputs = graph("Where", is_missing, np.nan, given)
    missing = graph("Cast", is_missing, to=TensorProto.FLOAT)
    if isinstance(form, Forest):
        raw = _forest(graph, form, inputs)
    elif isinstance(form, Dense):
        raw = _dense(graph, form, _scaled(graph, form.scaling, inputs, is_missing, missing))
    lacks_required = graph("Greater", graph("MatMul", missing, bundle.required[:, None] * 1.0), 0.0)
    if card.output.needs_doubles:
        raw, inputs = (graph.continued_in(np.float64, value) for value in (raw, inputs))
    graph("Where", lacks_required, np.nan, _output(graph, card.output, raw, inputs))
    graph.nodes[-1].output[0] = "prediction"

    def port(name: str, width: int, is_double: bool) -> list[Any]:
        kind = TensorProto.DOUBLE if is_double else TensorProto.FLOAT
        return [helper.make_tensor_value_info(name, kind, ["rows", width])]

    ports = (
        port("features", len(card.features), bool(card.origins)),
        port("prediction", len(card.output_names), card.output.needs_doubles),
    )
    model = helper.make_model(
        helper.make_graph(graph.nodes, "recolab", *ports, graph.constants),
        producer_name="recolab",
        ir_version=IR_VERSION,
        opset_imports=[helper.make_opsetid(*opset) for opset in OPSETS.items()],
    )
    facts = {
        "feature_names": card.features,
        "derived": card.derived_inputs,
        "unit": card.dataset.unit,
    }
    facts |= card.model_dump(include={"classes", "run_id", "working_point"})
    helper.set_model_props(model, {name: json.dumps(value) for name, value in facts.items()})
    return model


def _from_origins(graph: Graph, card: Card) -> str:
    origins = [card.origins.get(name, Origin()) for name in card.features]
    shifts, factors = np.array([(origin.shift, origin.factor) for origin in origins], float).T
    graph.number = np.float64
    return graph.continued_in(np.float32, graph("Mul", graph("Sub", "features", shifts), factors))


def _forest(graph: Graph, forest: Forest, inputs: str) -> str:
    is_leaf = forest.left < 0
    tree = np.searchsorted(forest.roots, np.arange(len(is_leaf)), side="right") - 1
    node = np.arange(len(is_leaf)) - forest.roots[tree]
    left = np.where(is_leaf, 0, forest.left - forest.roots[tree])
    attributes = {
        "nodes_treeids": tree,
        "nodes_nodeids": node,
        "nodes_featureids": forest.feature,
        "nodes_modes": np.where(is_leaf, "LEAF", "BRANCH_LT"),
        "nodes_values": forest.threshold,
        "nodes_truenodeids": left,
        "nodes_falsenodeids": left + ~is_leaf,
        "nodes_missing_value_tracks_true": forest.missing_left.astype(int),
        "target_treeids": tree[is_leaf],
        "target_nodeids": node[is_leaf],
        "target_ids": forest.output[tree[is_leaf]],
        "target_weights": forest.threshold[is_leaf],
        "base_values": forest.bias,
    }
    lists = {name: values.tolist() for name, values in attributes.items()}
    return graph(
        "TreeEnsembleRegressor", inputs, domain="ai.onnx.ml", n_targets=len(forest.bias), **lists
    )


def _scaled(graph: Graph, scaling: Scaling, inputs: str, is_missing: str, missing: str) -> str:
    if scaling.knee.any():
        bent = graph("Asinh", graph("Div", inputs, np.where(scaling.knee > 0, scaling.knee, 1)))
        inputs = graph("Where", graph("Greater", scaling.knee, 0.0), bent, inputs)
    z = graph("Mul", graph("Sub", inputs, scaling.centre), scaling.factor)
    z = graph("Clip", graph("Where", is_missing, 0.0, z), -HARD_LIMIT, HARD_LIMIT)
    squares = graph("Mul", graph("Mul", z, scaling.softness), z)
    z = graph("Div", z, graph("Sqrt", graph("Add", squares, 1.0)))
    if not len(scaling.flagged):
        return z
    return graph("Concat", z, graph("Gather", missing, scaling.flagged, axis=1), axis=1)


def _dense(graph: Graph, dense: Dense, values: str) -> str:
    for layer, (weight, bias) in enumerate(zip(dense.weights, dense.biases, strict=True)):
        if layer and dense.activation == "silu":
            values = graph("Mul", values, graph("Sigmoid", values))
        elif layer and dense.activation == "gaussian":
            values = graph("Exp", graph("Mul", graph("Mul", values, values), -0.5))
        elif layer:
            values = graph(dense.activation.capitalize(), values)
        values = graph("Gemm", values, weight, bias)
    return values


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
