"""Every metric, as a plain number. All of them honour weights."""

import math
import re

import numpy as np

from recolab.base.errors import InputError, unknown
from recolab.data.table import Table
from recolab.evaluation.bootstrap import Scorer
from recolab.evaluation.predictions import Predictions
from recolab.evaluation.resolution import fit_resolution
from recolab.evaluation.roc import Ranking, weighted_share
from recolab.models.card import Card

REFERENCE_EFFICIENCY = 0.85
HIGHER_IS_BETTER = re.compile(
    r"(study/.*/)?(auc(_class_.*)?|accuracy|efficiency)|fit_valid|predict_rows_per_second"
    r"|overtraining_ks_probability"
)
LOWER_IS_BETTER = re.compile(
    r"(study/(.*/)?)?(mape|rmse|max_bias|a|b|c|a_tilde|background|background_at_85)|loss|fit_chi2"
    r"|(fit|tree|epoch)_seconds|n_(trees|epochs|parameters|features)"
)


def direction(metric: str) -> int:
    """+1 if lower is better, -1 if higher is. That is never guessed.

    >>> direction("val/mape"), direction("test/auc")
    (1, -1)
    """
    name = re.sub(r"^(val|test|cv|all_features)/", "", metric).removesuffix("_mean")
    if LOWER_IS_BETTER.fullmatch(name):
        return 1
    if HIGHER_IS_BETTER.fullmatch(name):
        return -1
    raise InputError(
        f"It is not known whether a higher or a lower {metric} is better. "
        "`recolab compare` takes --better higher or --better lower."
    )


def default_metric(table: Table) -> str:
    """MAPE ranks nothing where the target comes near zero or crosses it."""
    return "auc" if table.classes else "mape" if table.target[table.known].min() > 0 else "rmse"


def objective(wanted: str | None, table: Table) -> str:
    """The validation metric to optimise, without its prefix."""
    if wanted is None:
        return default_metric(table)
    if wanted.startswith("test/"):
        raise InputError(f"{wanted} is a test metric, and the test set chooses nothing.")
    rows = table.rows("val")[:1000]
    card = Card(dataset=table.dataset, classes=table.classes, working_point=0.5)
    blank = np.zeros((len(rows), len(card.output_names)))
    known = [
        n
        for n in metrics(Predictions.on_rows(table, rows, blank, card))
        if not n.endswith("_error")
    ]
    if wanted.removeprefix("val/") not in known:
        raise unknown("metric", wanted, known)
    direction(wanted)
    return wanted.removeprefix("val/")


def metrics(predictions: Predictions) -> dict[str, float]:
    return _classification(predictions) if predictions.classes else _regression(predictions)


def metric(name: str, predictions: Predictions) -> float:
    values = metrics(predictions)
    if name not in values:
        raise unknown("metric", name, values)
    return values[name]


def scorer(name: str, predictions: Predictions) -> Scorer:
    """One metric under resampled weights, without the work that the others need."""
    target, weight = predictions.target, predictions.weight
    if name in ("mape", "rmse"):
        compute = mape if name == "mape" else rmse
        return lambda draws: compute(target, predictions.values, weight * draws)[0]
    if name == "a_tilde":
        return lambda draws: fit_resolution(predictions.curve_with(weight * draws)).a_tilde
    if name in ("auc", "background_at_85"):
        rankings = [Ranking(target == index, score) for index, score in predictions.scores.items()]

        def mean_over_classes(draws: np.ndarray) -> float:
            curves = [ranking.roc(weight * draws) for ranking in rankings]
            values = [
                c.auc if name == "auc" else c.background_at(REFERENCE_EFFICIENCY) for c in curves
            ]
            return float(np.mean(values))

        return mean_over_classes
    frame, card = predictions.frame, predictions.card
    return lambda draws: metric(name, Predictions(frame.with_columns(weight=weight * draws), card))


def mape(target: np.ndarray, prediction: np.ndarray, weight: np.ndarray) -> tuple[float, float]:
    """In percent, with its error, over the rows whose target is not zero."""
    used = target != 0
    return weighted_mean(100 * np.abs(prediction[used] / target[used] - 1), weight[used])


def rmse(target: np.ndarray, prediction: np.ndarray, weight: np.ndarray) -> tuple[float, float]:
    mean, error = weighted_mean((prediction - target) ** 2, weight)
    return (math.sqrt(mean), error / (2 * math.sqrt(mean) or 1)) if mean >= 0 else (math.nan,) * 2


def weighted_mean(values: np.ndarray, weight: np.ndarray) -> tuple[float, float]:
    if not (total := float(weight.sum())) > 0:
        return math.nan, math.nan
    mean = float((values * weight).sum()) / total
    return mean, math.sqrt(((weight * (values - mean)) ** 2).sum()) / total


def _with_error(name: str, value: float, error: float) -> dict[str, float]:
    return {name: value, f"{name}_error": error}


def _regression(predictions: Predictions) -> dict[str, float]:
    arrays = predictions.target, predictions.values, predictions.weight
    values = _with_error("mape", *mape(*arrays)) | _with_error("rmse", *rmse(*arrays))
    curve, terms = predictions.curve, predictions.terms
    if curve.relative:
        biases = np.abs(curve.inner["bias"].to_numpy())
        values["max_bias"] = float(biases.max()) if len(biases) else math.nan
    if terms:
        for name in ("a", "b", "c", "a_tilde"):
            values |= _with_error(name, getattr(terms, name), getattr(terms, f"{name}_error"))
        values |= {"fit_chi2": terms.chi2, "fit_ndf": terms.ndf, "fit_valid": float(terms.valid)}
    return values


def _classification(predictions: Predictions) -> dict[str, float]:
    """With more than two classes, the mean over each class against the rest."""
    curves, at = predictions.rocs, REFERENCE_EFFICIENCY
    per_class = [
        _with_error("auc", curve.auc, curve.auc_error)
        | _with_error("background_at_85", curve.background_at(at), curve.background_error_at(at))
        for curve in curves.values()
    ]
    values = {name: float(np.mean([one[name] for one in per_class])) for name in per_class[0]}
    target, weight = predictions.target, predictions.weight
    if len(curves) > 1:
        chosen = np.argmax(list(predictions.scores.values()), axis=0)
        values |= _with_error("accuracy", *weighted_share(chosen == target, weight))
        values |= {f"auc_class_{name}": curve.auc for name, curve in curves.items()}
    elif (cut := predictions.card.working_point) is not None:
        for name, rows in ("efficiency", target == 1), ("background", target == 0):
            values |= _with_error(
                name, *weighted_share(predictions.values[rows] >= cut, weight[rows])
            )
    return values
