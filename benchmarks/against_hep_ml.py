"""Flatness and reweighting beside hep_ml, on the public tables in RECOLAB_REFERENCE_DATA."""

import os
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import uproot
from hep_ml.gradientboosting import UGradientBoostingClassifier
from hep_ml.losses import KnnFlatnessLossFunction
from hep_ml.reweight import FoldingReweighter, GBReweighter
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold
from timing import best_times, command, header, row, scratch

from recolab.config.composer import Composer
from recolab.data.dataset import Dataset
from recolab.data.inputs import Inputs
from recolab.data.prepare import prepare
from recolab.models.fitting import fit
from recolab.models.folds import plain_split
from recolab.models.reweighting import fit_reweighting
from recolab.search.tables import Tables

TABLES = Path(os.environ["RECOLAB_REFERENCE_DATA"]).resolve() / "tables"
DALITZ = [f"dataset.path={TABLES}/dalitz.root", "dataset.target=labels", "dataset.signal=1"]
VARIABLES = ["M2AB", "M2AC"]
FLAT = ["target.flat_in=[M2AB,M2AC]", "target.flat_for=signal"]
SPLITS, CELLS, MIN_ROWS = 5, 5, 50


def spread_over_noise(scores, variables):
    """Of the efficiency over cells at the cut that keeps half, for signal rows."""
    edges = np.quantile(variables, np.arange(1, CELLS) / CELLS, axis=0).T
    first, second = map(np.digitize, variables.T, edges, strict=True)
    rows = np.bincount(cell := CELLS * first + second)
    kept = np.bincount(cell, scores >= np.median(scores))[rows >= MIN_ROWS]
    rows = rows[rows >= MIN_ROWS]
    return np.sqrt(np.mean((kept / rows - 0.5) ** 2) / np.mean(0.25 / rows))


def ours(*overrides):
    def scores(seed):
        config = Composer().config([*DALITZ, f"dataset.split_seed={seed}", *overrides])
        table = Tables().of(config)
        return fit(config, plain_split(config, table)).bundle.predict_rows(
            table, table.rows("test")
        )

    return scores


def dalitz(seed):
    return Tables().of(Composer().config([*DALITZ, f"dataset.split_seed={seed}"]))


def theirs(seed):
    table = dalitz(seed)
    known, test = (
        table.frame(r)[table.features].to_pandas() for r in (table.known, table.rows("test"))
    )
    np.random.seed(seed)
    model = UGradientBoostingClassifier(KnnFlatnessLossFunction(VARIABLES, uniform_label=1))
    return model.fit(known, table.target[table.known].astype(int)).predict_proba(test)[:, 1]


def flatness():
    header(f"dalitz.root, mean of {SPLITS} splits", "AUC", "spread over noise", "seconds")
    methods = {
        "bdt": ours(),
        "bdt, flat": ours(*FLAT),
        "mlp, flat": ours(*FLAT, "model=mlp"),
        "mlp for 30 epochs, flat": ours(*FLAT, "model=mlp", "model.epochs=30"),
    }
    for name, method in (methods | {"hep_ml's UGradientBoosting": theirs}).items():
        found = []
        for seed in range(SPLITS):
            started = time.perf_counter()
            scores = method(seed)
            seconds, table = time.perf_counter() - started, dalitz(seed)
            test = table.frame(table.rows("test"))
            is_signal = test["labels"].to_numpy() == 1
            spread = spread_over_noise(scores[is_signal], test[VARIABLES].to_numpy()[is_signal])
            found.append((roc_auc_score(is_signal, scores), spread, seconds))
        (auc, spread, _), (error, *_) = np.mean(found, 0), np.std(found, 0, ddof=1) / SPLITS**0.5
        row(name, f"{auc:.4f} ± {error:.4f}", spread, np.median(found, 0)[2])


def fresh_auc(inputs, is_data, weight):
    """scikit-learn's trees, out of fold."""
    scores = np.zeros(len(inputs))
    weight = np.where(is_data, 1, weight / weight[~is_data].mean())
    for train, test in StratifiedKFold(shuffle=True, random_state=0).split(inputs, is_data):
        model = HistGradientBoostingClassifier(random_state=0)
        scores[test] = model.fit(inputs[train], is_data[train], weight[train]).decision_function(
            inputs[test]
        )
    return roc_auc_score(is_data, scores, sample_weight=weight)


def on_new_rows(table):
    """Both methods learn from one half. Fresh trees then compare the other halves."""
    is_new = np.arange(len(table.target)) % 2 == 1
    weight = np.where(is_new, 0.0, 1.0)
    old, new = (table.inputs[rows] for rows in (~is_new, is_new))
    was_data, is_data = (table.target[rows] == 1 for rows in (~is_new, is_new))
    bundle = fit_reweighting(replace(table, weight=weight, training_weight=weight)).bundle
    peer = GBReweighter().fit(old[~was_data], old[was_data])
    found = bundle.predict_inputs(Inputs(new)), peer.predict_weights(new)
    return [fresh_auc(new, is_data, factors) for factors in found]


def reweighting():
    path = TABLES / "higgs.root"
    columns = uproot.open(path)["sig_tree"].keys(filter_name="m_*")
    for first, second in ("bkg_tree", "sig_tree"), ("sig_tree", "bkg_tree"):
        samples = [{"tree": first, "label": "simulation"}, {"tree": second, "label": "data"}]
        table = prepare(
            Dataset(path=str(path), samples=samples, signal="data", balance=True), columns, []
        )
        is_data = table.target == 1
        simulated, data = table.inputs[~is_data], table.inputs[is_data]
        methods = {
            "recolab, out of fold": lambda t=table: fit_reweighting(t).factors[t.target == 0],
            "GBReweighter, on its training rows": lambda a=simulated, b=data: (
                GBReweighter().fit(a, b).predict_weights(a)
            ),
            "GBReweighter, out of two folds": lambda a=simulated, b=data: (
                FoldingReweighter(GBReweighter(), verbose=False).fit(a, b).predict_weights(a)
            ),
        }
        header(f"higgs.root, {first} to {second}", "fresh AUC", "effective rows", "seconds")
        row(
            "no weights",
            fresh_auc(table.inputs, is_data, np.ones(len(is_data))),
            len(simulated),
            "",
        )
        for (name, method), seconds in zip(
            methods.items(), best_times(*methods.values(), repeats=3), strict=True
        ):
            weight = np.ones(len(is_data))
            weight[~is_data] = own = method()
            row(
                name,
                fresh_auc(table.inputs, is_data, weight),
                own.sum() ** 2 / (own @ own),
                seconds,
            )
        for name, auc in zip(["recolab", "GBReweighter"], on_new_rows(table), strict=True):
            row(f"{name}, from one half to the other", auc, "", "")
        trees = ["--tree", first, "--data-tree", second, "--columns", "m_*"]
        whole = min(command("reweight", path, path, "out.parquet", *trees)[0] for _ in range(2))
        row("the whole command, with closure test, plots and store", "", "", whole)


if __name__ == "__main__":
    with scratch():
        reweighting()
        flatness()
