"""Deep sets against the same network in plain torch, on padded batches with a mask.

The peer gets its inputs scaled and padded beforehand, and cuts each batch to its longest event.
Neither side drops hits.
"""

import os
from functools import partial
from pathlib import Path

import hit_tables
import numpy as np
import polars as pl
import torch
from timing import best_times, header, prepared, row, scratch

from recolab.models.fitting import fit
from recolab.models.sets.trainer import build_module, fit_scalings
from recolab.runtime.threads import thread_count

EPOCHS = 5


def padded(scalings, inputs):
    (hits,), (views,) = inputs.sets.values(), scalings.views
    mask = np.arange(hits.counts.max()) < hits.counts[:, None]
    values = np.zeros((*mask.shape, views.scaling.width), np.float32)
    values[mask] = views(hits).views.T
    arrays = scalings.matrix(inputs.matrix), values, mask.astype(np.float32)
    return [torch.from_numpy(array) for array in arrays]


def forward(network, tensors, rows):
    (pool,), (flat, values, mask) = network.pools, tensors
    counts = mask[rows].sum(1, keepdim=True)
    longest = int(counts.max())
    hidden, mask = pool.hidden(values[rows, :longest]), mask[rows, :longest]
    attention = mask * pool.attention(hidden)
    total, weighted = torch.bmm(torch.stack([mask, attention], 1), hidden).unbind(1)
    pooled = (
        total / counts,
        total / pool.views.count_scale[0],
        weighted / attention.sum(1, keepdim=True),
    )
    return network.layers(torch.cat([flat[rows], *pooled], 1))[:, 0]


@torch.no_grad()
def predict(network, tensors, size):
    return [forward(network, tensors, rows) for rows in torch.arange(len(tensors[0])).split(size)]


def train(network, tensors, target, holdout, size):
    optimizer = torch.optim.AdamW(network.parameters(), 0.01, fused=True)
    for _ in range(EPOCHS):
        for rows in torch.randperm(len(target)).split(size):
            optimizer.zero_grad()
            torch.nn.functional.mse_loss(forward(network, tensors, rows), target[rows]).backward()
            optimizer.step()
        predict(network, holdout, size)


def compare(name, frame):
    lists = ",".join(column.name for column in frame if column.dtype.is_nested())
    frame.write_parquet("table.parquet")
    task = "regression" if frame["y"].dtype.is_float() else "classification"
    config, fold = prepared(
        "model=deep_sets",
        "model.hit_dropout=0",
        f"features.sets.hits=[{lists}]",
        f"model.epochs={EPOCHS}",
        f"dataset.task={task}",
    )
    table, (problem,) = fold.table, fold.problems
    scalings, size = fit_scalings(problem, "robust"), config.model.sized(len(fold.train)).batch_size
    tensors, holdout = (padded(scalings, table.inputs_of(r)) for r in (fold.train, fold.holdout))
    network, target = build_module(config.model, 1, scalings), torch.tensor(problem.train.target)
    bundle, inputs = fit(config, fold).bundle, table.inputs_of(fold.train)
    # Not in turns: each library's idle threads spin for a while, and would slow the other's.
    ours, theirs, own, *others = (
        best_times(job, repeats=3)[0]
        for job in (
            partial(fit, config, fold),
            partial(train, network, tensors, target, holdout, size),
            partial(bundle.predict_inputs, inputs),
            *(partial(predict, network, tensors, rows) for rows in (16, 64, 256)),
        )
    )
    counts = inputs.sets["hits"].counts
    row(
        f"{name}: {counts.mean():.0f} hits, up to {counts.max()}",
        ours / EPOCHS,
        theirs / ours,
        1e9 * own / counts.sum(),
        min(others) / own,
    )


tables = {"cells": hit_tables.cells(20_000, seed=1), "jets": hit_tables.jets(20_000, seed=1)}
if reference := os.getenv("RECOLAB_REFERENCE_DATA"):
    beast = pl.read_parquet(Path(reference, "tables/beast_hits.parquet"))
    tables = {"BEAST": beast.select("^hit_.*$", y="label")} | tables
torch.set_num_threads(thread_count())
torch.set_flush_denormal(True)
header("table", "an epoch, s", "peer / recolab", "prediction, ns a hit", "peer / recolab")
for name, frame in tables.items():
    with scratch():
        compare(name, frame)
