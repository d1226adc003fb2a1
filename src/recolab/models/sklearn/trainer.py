"""TMVA's other classic methods, through scikit-learn."""

import warnings
from typing import Any

import numpy as np
from sklearn import discriminant_analysis, ensemble, neighbors, svm
from sklearn.calibration import CalibratedClassifierCV
from sklearn.naive_bayes import CategoricalNB
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import KBinsDiscretizer

from recolab.models.predictor import Fitted
from recolab.models.scaling import scaling_for
from recolab.models.sklearn.forest_arrays import to_forest
from recolab.models.sklearn.predictor import RandomForest, Wrapped, dump_estimator, load_estimator
from recolab.models.sklearn.settings import Estimator
from recolab.runtime.errors import InputError
from recolab.runtime.progress import note
from recolab.runtime.threads import thread_count
from recolab.tasks.output import Output
from recolab.tasks.problem import Problem, Reporter

LINEAR_SCALING = ("fisher", "qda")
WEIGHT_ARGUMENT = {
    "likelihood": "bayes__sample_weight",
    "svm": "sample_weight",
    "random_forest": "sample_weight",
}
MIN_DRAWS = 200_000


def train(settings: Estimator, problem: Problem, seed: int, report: Reporter) -> Fitted:
    method, rows = settings.method, problem.train
    if problem.has_negative_weights:
        raise InputError(f"{method} cannot train with negative weights; bdt and mlp can.")
    random = np.random.default_rng(seed)
    chosen = np.flatnonzero(rows.weight > 0)
    if settings.max_rows and len(chosen) > settings.max_rows:
        note(f"{method} trains on {settings.max_rows:,} of {len(chosen):,} rows (model.max_rows).")
        chosen = np.sort(random.choice(chosen, settings.max_rows, replace=False))
    arguments = {}
    if method in WEIGHT_ARGUMENT:
        arguments[WEIGHT_ARGUMENT[method]] = rows.weight[chosen].astype(np.float64)
    elif np.ptp(rows.weight[chosen]) > 0:
        draws = len(chosen) if method == "knn" else max(len(chosen), MIN_DRAWS)
        chosen = chosen[_drawn_by_weight(rows.weight[chosen], draws, random)]

    inputs, is_classifier = problem.table.inputs, bool(problem.table.classes)
    scaling = scaling_for(problem, "standard" if method in LINEAR_SCALING else "robust")
    x, y = scaling.of_rows(inputs, rows.index[chosen]).astype(np.float64), rows.target[chosen]
    if is_classifier and len(np.unique(y)) < len(problem.table.classes):
        raise InputError(
            f"A class has no row among those that {method} drew; raise model.max_rows."
        )
    try:
        estimator = _estimator(method, is_classifier, len(x), seed, settings.options)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Bins whose width|Feature \\d+ is constant")
            estimator.fit(x, y.astype(int) if is_classifier else y, **arguments)
    except (ValueError, TypeError, np.linalg.LinAlgError) as error:
        raise InputError(f"{method} cannot be trained: {str(error).splitlines()[0]}") from error
    stored = (
        RandomForest(scaling, to_forest(member.tree_ for member in estimator.estimators_))
        if method == "random_forest"
        else Wrapped(scaling, load_estimator(dump_estimator(estimator)))
    )
    output = problem.output
    if is_classifier:
        output = (
            output.model_copy(update={"probabilities": True}) if output.class_shifts else Output()
        )
    return Fitted(stored, Wrapped(scaling, estimator), output=output)


def _drawn_by_weight(weight: np.ndarray, draws: int, random: np.random.Generator) -> np.ndarray:
    """For methods without weights: each row as often as its weight says, to within one."""
    edges = np.cumsum(weight, dtype=np.float64)
    return np.searchsorted(edges, (np.arange(draws) + random.random()) * edges[-1] / draws)


def _estimator(
    method: str, is_classifier: bool, rows: int, seed: int, options: dict[str, Any]
) -> Any:
    def make(kind: type, **defaults: Any) -> Any:
        return kind(**defaults | options)

    match method, is_classifier:
        case "fisher", True:
            return make(discriminant_analysis.LinearDiscriminantAnalysis)
        case "qda", True:
            return make(discriminant_analysis.QuadraticDiscriminantAnalysis, reg_param=1e-3)
        case "likelihood", True:
            n_bins = int(np.clip(rows**0.5 / 3, 4, 50))
            bins = make(KBinsDiscretizer, n_bins=n_bins, encode="ordinal", random_state=seed)
            bayes = CategoricalNB(min_categories=bins.n_bins)
            return Pipeline([("bins", bins), ("bayes", bayes)])
        case "knn", _:
            kind = (
                neighbors.KNeighborsClassifier if is_classifier else neighbors.KNeighborsRegressor
            )
            return make(kind, n_neighbors=int(np.clip(rows**0.5 / 2, 1, 50)))
        case "svm", True:
            return CalibratedClassifierCV(make(svm.SVC), cv=2, ensemble=False)
        case "svm", False:
            return make(svm.SVR)
        case "random_forest", _:
            kind = (
                ensemble.RandomForestClassifier if is_classifier else ensemble.RandomForestRegressor
            )
            return make(kind, min_samples_leaf=10, n_jobs=thread_count(), random_state=seed)
    raise InputError(f"{method} is a classifier, and this is a regression.")
