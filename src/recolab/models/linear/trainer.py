"""A linear model is a dense network without a hidden layer, and so predicts and exports as one."""

import numpy as np
from scipy.optimize import minimize

from recolab.models.dense.layers import Layers
from recolab.models.dense.predictor import Dense
from recolab.models.linear.settings import Linear
from recolab.models.predictor import Fitted
from recolab.models.scaling import scaling_for
from recolab.runtime.errors import InputError
from recolab.tasks.problem import Problem, Reporter

BLOCK_ROWS = 50_000


def train(settings: Linear, problem: Problem, seed: int, report: Reporter) -> Fitted:
    scaling, rows = scaling_for(problem, "standard"), problem.train
    inputs = scaling.of_rows(problem.table.inputs, rows.index)
    weight = rows.weight.astype(np.float64) / rows.weight.sum(dtype=np.float64)
    blocks = [slice(start, start + BLOCK_ROWS) for start in range(0, len(inputs), BLOCK_ROWS)]

    def with_ones(block: slice) -> np.ndarray:
        return np.column_stack([inputs[block], np.ones(len(inputs[block]))])

    ridge = np.r_[np.full(scaling.width, settings.l2), 0]
    moments = sum((x := with_ones(block)).T @ (abs(weight[block, None]) * x) for block in blocks)
    sizes, axes = np.linalg.eigh(moments + np.diag(ridge))
    # In these coordinates the inputs are uncorrelated, and the fit needs few steps.
    basis = axes[:, sizes > 1e-12] / np.sqrt(sizes[sizes > 1e-12])

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        terms = basis @ flat.reshape(-1, problem.n_outputs)
        total, slope = 0.5 * float((ridge @ terms**2).sum()), ridge[:, None] * terms
        for block in blocks:
            raw, target = (x := with_ones(block)) @ terms, rows.target[block]
            total += weight[block] @ problem.losses(raw, target)
            slope += x.T @ (weight[block, None] * problem.gradient(raw, target)[0])
        return total, (basis.T @ slope).ravel()

    start = np.zeros(basis.shape[1] * problem.n_outputs)
    found = minimize(
        loss,
        start,
        jac=True,
        method="L-BFGS-B",
        options={"ftol": 1e-13, "gtol": 1e-8, "maxiter": 300},
    )
    terms = basis @ found.x.reshape(-1, problem.n_outputs)
    if not np.abs(terms).max() < 1e15:
        raise InputError("The linear fit diverges, as it can where negative weights dominate.")
    layer = Layers([terms[:-1].astype(np.float32)], [terms[-1].astype(np.float32)], "relu")
    return Fitted(
        Dense(scaling, layer), lambda given: scaling(given.matrix) @ terms[:-1] + terms[-1]
    )
