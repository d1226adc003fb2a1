"""Boosted trees through XGBoost."""

import json
import shutil
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import xgboost as xgb

from recolab.data.inputs import Inputs
from recolab.data.table import strata
from recolab.models.predictor import Fitted
from recolab.models.trees.predictor import Forest
from recolab.models.trees.settings import Trees
from recolab.runtime.progress import progress
from recolab.runtime.threads import thread_count
from recolab.tasks.output import linked
from recolab.tasks.problem import Problem, Reporter, Rows

OBJECTIVES = {
    "identity": "reg:squarederror",
    "sigmoid": "binary:logistic",
    "softmax": "multi:softprob",
}
BATCH_VALUES = 16_000_000
SHAP_WORK, MIN_SHAP_ROWS = 300_000_000, 200
MAX_SIGNED_STEP = 2.0


def train(settings: Trees, problem: Problem, seed: int, report: Reporter) -> Fitted:
    bins = _bins(settings, problem)
    training, holdout = problem.prepare(("binned", bins), lambda: _binned(problem, bins))
    booster = xgb.Booster(parameters(settings, problem, seed), [training, holdout])
    objective = _signed_objective(problem) if problem.has_negative_weights else None
    score = problem.scorer(use_mape=settings.stop_on == "mape")
    losses: list[float] = []
    best, lowest, started = 0, 0, time.perf_counter()
    with progress("Growing trees", settings.n_estimators) as advance:
        for step in range(settings.n_estimators):
            booster.update(training, step, fobj=objective)
            raw = booster.predict(holdout, output_margin=True, validate_features=False)
            losses.append(score(raw := raw.reshape(len(raw), -1)))
            if not step or losses[step] < losses[lowest]:
                best, lowest, at_lowest = step, step, raw
            elif objective and settings.stop_on == "loss":
                # Noise in the hold-out must not stop the trees before they have converged.
                noise = problem.noise_of_cancelling(raw, at_lowest)
                best = step if losses[step] - losses[lowest] < noise else best
            report(step + 1, losses[step])
            advance(1)
            if step - lowest >= settings.patience:
                break
    metrics = {"n_trees": best + 1, "tree_seconds": (time.perf_counter() - started) / len(losses)}
    booster = booster[: best + 1]
    booster.set_param({"device": "cpu"})

    def reference(inputs: Inputs) -> np.ndarray:
        return booster.inplace_predict(inputs.matrix, predict_type="margin").reshape(
            len(inputs), -1
        )

    forest = to_forest(booster, _starting_margin(problem))

    def shap(matrix: np.ndarray) -> np.ndarray:
        work = len(forest.left) * max(1, int(forest.depths.max()))  # about the nanoseconds a row
        rows = xgb.DMatrix(matrix[: max(MIN_SHAP_ROWS, SHAP_WORK // work)])
        return booster.predict(rows, pred_contribs=True, strict_shape=True)

    return Fitted(forest, reference, {"val/loss": list(enumerate(losses, 1))}, metrics, shap=shap)


def parameters(settings: Trees, problem: Problem, seed: int) -> dict[str, Any]:
    settings = settings.sized(len(problem.train.index))
    has_gpu = xgb.build_info()["USE_CUDA"] and shutil.which("nvidia-smi")
    start = _starting_margin(problem)
    link = problem.output.link
    return {
        "objective": OBJECTIVES[link],
        "base_score": (linked(start, link) if link == "sigmoid" else start).tolist(),
        **({"num_class": problem.n_outputs} if link == "softmax" else {}),
        "max_depth": settings.max_depth,
        "learning_rate": settings.learning_rate,
        "subsample": settings.subsample,
        "colsample_bynode": settings.colsample,
        "min_child_weight": settings.min_child_weight * _leaf_growth(problem),
        "max_delta_step": MAX_SIGNED_STEP if problem.has_negative_weights else 0,
        "reg_lambda": settings.l2,
        "max_bin": _bins(settings, problem),
        "device": ("cuda" if has_gpu else "cpu") if settings.device == "auto" else settings.device,
        "seed": seed,
        "nthread": thread_count(),
    }


def _leaf_growth(problem: Problem) -> float:
    """A sum of cancelling weights is noisy, so a leaf needs up to ten times as much."""
    if not problem.has_negative_weights:
        return 1
    rows = problem.train
    kind = strata(rows.target, problem.table.classes)
    shares = np.bincount(kind, -rows.weight.clip(max=0)) / np.bincount(kind, np.abs(rows.weight))
    return float(np.interp(shares.max(), [0, 0.05], [1, 10]))


def _bins(settings: Trees, problem: Problem) -> int:
    """Over several decades, 256 bins would each be wider than a usual resolution."""
    return settings.max_bin or (1024 if problem.output.exponential else 256)


def to_forest(booster: xgb.Booster, bias: np.ndarray) -> Forest:
    model = json.loads(booster.save_raw("json"))["learner"]["gradient_booster"]["model"]

    def joined(key: str, dtype: type) -> np.ndarray:
        return np.concatenate([np.array(tree[key], dtype) for tree in model["trees"]])

    sizes = np.array([len(tree["left_children"]) for tree in model["trees"]])
    roots = np.cumsum(sizes) - sizes
    left = joined("left_children", np.int32)
    return Forest(
        feature=np.where(left < 0, 0, joined("split_indices", np.int64)).astype(np.int32),
        threshold=joined("split_conditions", np.float32),
        left=np.where(left < 0, -1, left + np.repeat(roots, sizes)).astype(np.int32),
        missing_left=joined("default_left", bool),
        roots=roots.astype(np.int32),
        output=np.array(model["tree_info"], np.int32),
        bias=bias,
    )


def _starting_margin(problem: Problem) -> np.ndarray:
    if problem.output.link == "identity":
        return np.zeros(1)
    shares = np.bincount(problem.train.target.astype(int), problem.train.weight)
    odds = np.log(np.maximum(shares / shares.sum(), 2e-6))
    return odds[1:] - odds[0] if problem.output.link == "sigmoid" else odds - odds.mean()


def _reweighted(problem: Problem) -> Rows:
    """A row of the lightest class weighs 1 on average.

    `min_child_weight` and `l2` then count such rows. Otherwise, under `balance`, the larger class
    would never earn a split.
    """
    rows = problem.train
    index = strata(rows.target, problem.table.classes)
    lightest = (np.bincount(index, np.abs(rows.weight)) / np.bincount(index)).min()
    return replace(rows, weight=rows.weight / np.float32(lightest)) if index.any() else rows


class _Batches(xgb.DataIter):
    """Hands XGBoost the chosen rows piece by piece, so that they are never copied whole."""

    def __init__(self, inputs: np.ndarray, rows: Rows) -> None:
        self.inputs, self.rows, self.start = inputs, rows, 0
        self.size = 1 + BATCH_VALUES // inputs.shape[1]
        self.is_weighted = bool((rows.weight != 1).any())
        super().__init__(release_data=True)

    def reset(self) -> None:
        self.start = 0

    def next(self, input_data: Callable[..., None]) -> bool:
        if self.start >= len(self.rows.index):
            return False
        part = slice(self.start, self.start + self.size)
        self.start += self.size
        input_data(
            data=self.inputs.take(self.rows.index[part], axis=0),
            label=self.rows.target[part],
            weight=np.abs(self.rows.weight[part]) if self.is_weighted else None,
        )
        return True


def _binned(problem: Problem, max_bin: int) -> tuple[xgb.DMatrix, xgb.DMatrix]:
    inputs, threads = problem.table.inputs, thread_count()
    training = xgb.QuantileDMatrix(
        _Batches(inputs, _reweighted(problem)), max_bin=max_bin, nthread=threads
    )
    # Left unbinned: XGBoost predicts faster from raw values than from bins.
    return training, xgb.DMatrix(inputs[problem.holdout.index], nthread=threads)


def _signed_objective(problem: Problem) -> Callable[..., tuple[np.ndarray, np.ndarray]]:
    """XGBoost's own objectives refuse negative weights. Here they cancel in the Hessian too."""
    weight = _reweighted(problem).weight[:, None]
    factor = 2 if problem.n_outputs > 1 else 1  # as in XGBoost's softmax

    def objective(margin: np.ndarray, _: xgb.DMatrix) -> tuple[np.ndarray, np.ndarray]:
        slope, curvature = problem.gradient(margin.reshape(len(weight), -1), problem.train.target)
        return weight * slope, weight * np.maximum(factor * curvature, 1e-16)

    return objective
