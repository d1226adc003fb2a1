"""Prediction against XGBoost, torch and ONNX Runtime. Set OMP_NUM_THREADS=1 for one thread."""

import time
from functools import partial
from pathlib import Path

import numpy as np
import onnxruntime
import peers
import torch
from timing import best_times, header, made_up, prepared, row, scratch

from recolab.data.inputs import Inputs
from recolab.models.bundle import Bundle
from recolab.models.dense.trainer import build
from recolab.models.exports.onnx_model import to_onnx
from recolab.models.fitting import fit
from recolab.models.trees.trainer import to_forest
from recolab.runtime.threads import thread_count
from recolab.workflows.export import export_model

PAPER = "max_depth=10 n_estimators=583 learning_rate=0.08 patience=583 min_child_weight=1 l2=1"
FORESTS = [(16, PAPER), (8, "max_depth=3 n_estimators=100"), (91, "max_depth=6 n_estimators=100")]
NETWORKS = [
    (8, "depth=1 width=11 activation=tanh"),
    (30, "depth=3 width=64"),
    (30, "depth=17 width=256 activation=relu"),
]


def onnx_runtime(bundle):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = thread_count()
    session = onnxruntime.InferenceSession(to_onnx(bundle).SerializeToString(), options)
    return lambda inputs: session.run(None, {"features": inputs})


def compare(name, bundle, library, rows):
    frame = made_up(rows, len(bundle.features), seed=5).drop("y")
    inputs = frame.to_numpy(order="c")
    predictors = [lambda x: bundle.predict_inputs(Inputs(x)), library, onnx_runtime(bundle)]
    for count in rows, 1000, 1:
        jobs = [partial(predict, inputs[:count]) for predict in predictors]
        times = best_times(
            *jobs, partial(bundle.predict, frame[:count]), repeats=3 if count == rows else 30
        )
        row(name, count, *(1e6 * times[[0, 3, 1, 2]] / count), times[1:3].min() / times[0])


def trained(columns, model, settings, rows):
    made_up(rows, columns).write_parquet("table.parquet")
    return prepared(f"model={model}", *(f"model.{setting}" for setting in settings.split()))


with scratch():
    header(
        "model",
        "rows",
        "µs a row",
        "from a frame",
        "XGBoost or torch",
        "ONNX Runtime",
        "faster peer / recolab",
    )
    for columns, settings in FORESTS:
        config, fold = trained(columns, "bdt", settings, 300_000 if settings == PAPER else 30_000)
        booster, _ = peers.bare_xgboost(
            config.model, fold.problems[0], peers.arrays(fold.problems[0])
        )
        one_tree = config.model_copy(
            update={"model": config.model.model_copy(update={"n_estimators": 1})}
        )
        bundle = Bundle([to_forest(booster, np.zeros(1))], fit(one_tree, fold).bundle.card)
        count = len(bundle.predictors[0].roots)
        name = f"{count} trees of depth {config.model.max_depth}, {columns} inputs"
        compare(name, bundle, booster.inplace_predict, 100_000)
        if settings == PAPER:
            largest = bundle
    for columns, settings in NETWORKS:
        config, fold = trained(
            columns, "mlp", f"{settings} epochs=1 init=lecun_normal learning_rate=0.001", 3000
        )
        # torch gets inputs that are scaled already; the other two scale them.
        network = build(config.model, columns, 1).requires_grad_(False)
        name = f"{config.model.depth} × {config.model.width} network, {columns} inputs"
        compare(
            name,
            fit(config, fold).bundle,
            lambda x, n=network: n(torch.from_numpy(x)),
            100_000 if config.model.width < 100 else 10_000,
        )

    started = time.perf_counter()
    export_model(largest, Path("paper.hpp"))
    seconds, nodes = time.perf_counter() - started, len(largest.predictors[0].left)
    print(f"\nWriting, compiling and checking the header of {nodes:,} nodes: {seconds:.0f} s")
