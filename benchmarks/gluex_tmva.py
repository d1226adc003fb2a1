"""The `gluex` recipe against TMVA, out of fold over all ω events and on the mixed events.

    python benchmarks/gluex_tmva.py             about 15 minutes; needs ROOT (see tmva.py)
    python benchmarks/gluex_tmva.py --timing    one fold, training times only; about 2 minutes

TMVA learns from all events outside a fold. Our models set a tenth of those aside, to stop on.
Each mixed event is scored by the model of one fold, so nothing gains from averaging.
"""

import argparse
import os
import pickle
import tempfile
from itertools import pairwise
from pathlib import Path

os.environ["OMP_NUM_THREADS"] = "1"  # as TMVA has

import numpy as np
import polars as pl
import tmva

from recolab.config.composer import Composer
from recolab.data.prepare import prepare
from recolab.data.splits import uniform
from recolab.detectors.gluex.detector import SAMPLE
from recolab.detectors.gluex.variables import EIGHT
from recolab.metrics.bootstrap import paired_difference
from recolab.metrics.roc import Ranking, binomial_error, roc
from recolab.models.fitting import Fold, fit
from recolab.runtime.files import digest

FOLDS = 5
EFFICIENCY = 0.85
ENERGY_EDGES = (0.05, 0.25, 0.5, 1.0, 2.0, 9.0)
SENTINEL = -1e6
DEPLOYED = "NeuronType=radial:EstimatorType=CE:VarTransform=N:HiddenLayers=11:NCycles=500"
BASELINE = "TMVA MLP as deployed"
RECIPES = {
    "gluex": ["experiment=gluex"],
    "gluex, no training weight": ["experiment=gluex", "dataset.training_weight=null"],
    "gluex, with dtTrSh": ["experiment=gluex", "features=gluex_all"],
    "gluex_paper_mlp": ["experiment=gluex_paper_mlp"],
    "gluex_paper_bdt": ["experiment=gluex_paper_bdt"],
}


def tables(overrides):
    config = Composer().config(overrides)
    mixed = config.dataset.model_copy(update={"path": [str(SAMPLE / "mixed.parquet")]})
    columns = config.features.columns, config.features.exclude
    return config, prepare(config.dataset, *columns), prepare(mixed, *columns)


def fold_of(table):
    return (uniform(table.event, "benchmark fold") * FOLDS).astype(int)


def out_of_fold(train, omega, mixed, folds):
    """`train(rows, [rows of ω, rows of mixed])` gives the scores of those rows, and its seconds."""
    scores, seconds = [np.full(len(t.target), np.nan) for t in (omega, mixed)], []
    for fold in range(folds):
        judged = [np.flatnonzero(fold_of(table) == fold) for table in (omega, mixed)]
        results, taken = train(np.flatnonzero(fold_of(omega) != fold), judged)
        for score, rows, result in zip(scores, judged, results, strict=True):
            score[rows] = result
        seconds.append(taken)
    return *scores, float(np.median(seconds))


def ours(overrides, folds):
    config, omega, mixed = tables(overrides)

    def train(rows, judged):
        stops = uniform(omega.event[rows], "benchmark hold-out") < 0.1
        fitted = fit(config, Fold.of(config, omega, rows[~stops], rows[stops], rows[stops]))
        inputs = (table.inputs_of(part) for table, part in zip((omega, mixed), judged, strict=True))
        return [*map(fitted.bundle.predict_inputs, inputs)], fitted.report.metrics["fit_seconds"]

    return out_of_fold(train, omega, mixed, folds)


def theirs(method, options, columns, missing, omega, mixed, folds, work):
    frames = [
        pl.from_numpy(t.inputs, t.features, orient="row").select(columns).fill_nan(missing)
        for t in (omega, mixed)
    ]

    def train(rows, judged):
        folder = work / digest(omega.content.tolist(), options, columns, missing, rows.tolist())
        if not (kept := folder / "result.pickle").exists():
            to_score = [frame[part] for frame, part in zip(frames, judged, strict=True)]
            result = tmva.train(
                method, options, frames[0][rows], omega.target[rows], to_score, folder
            )
            kept.write_bytes(pickle.dumps((result.scores, result.seconds)))
        return pickle.loads(kept.read_bytes())

    return out_of_fold(train, omega, mixed, folds)


def background(table, score, rows=slice(None)):
    curve = roc(table.target[rows], score[rows])
    kept, error = curve.background_at(EFFICIENCY), curve.background_error_at(EFFICIENCY)
    return f"{100 * kept:.2f} ± {100 * error:.2f}"


def gain(table, score, baseline, rows=slice(None)):
    """How many times less background, with the error from resampling the same events for both."""

    def log_background(values):
        ranking = Ranking(table.target[rows], values[rows])
        return lambda draws: np.log(ranking.roc(draws).background_at(EFFICIENCY))

    with np.errstate(divide="ignore", invalid="ignore"):
        ratio = paired_difference(*map(log_background, (baseline, score)), table.event[rows], 200)
    return f"{np.exp(ratio.value):.2f} ± {np.exp(ratio.value) * ratio.error:.2f}"


def passing(table, score, rows):
    """The share of these rows above the one cut that keeps 85% of all photons."""
    share = (score[rows] >= roc(table.target, score).cut_at(EFFICIENCY)).mean()
    return f"{100 * share:.1f} ± {100 * binomial_error(share, rows.sum()):.1f}"


def show(title, rows):
    print(f"\n{title}\n")
    for cells in rows[0], dict.fromkeys(rows[0], "---").values(), *(row.values() for row in rows):
        print("| " + " | ".join(cells) + " |")


def report(results, omega, mixed):
    energy, distance = (omega.spectators[c].to_numpy() for c in ("energy", "track_distance"))
    photon = omega.target == 1
    near, far = (photon & (energy > 1) & where for where in (distance < 12, distance > 40))
    base_omega, base_mixed, _ = results[BASELINE]
    rows = [
        {
            "model": name,
            "ω, %": background(omega, on_omega),
            "gain on ω": gain(omega, on_omega, base_omega),
            "mixed, %": background(mixed, on_mixed),
            "gain on mixed": gain(mixed, on_mixed, base_mixed),
            "efficiency near a track, %": passing(omega, on_omega, near),
            "far from one, %": passing(omega, on_omega, far),
            "training, s": f"{seconds:.1f}",
        }
        for name, (on_omega, on_mixed, seconds) in results.items()
    ]
    show("Background kept at 85% efficiency", rows)

    for name, table, position in ("ω", omega, 0), ("mixed", mixed, 1):
        score, base = results["gluex"][position], results[BASELINE][position]
        energy, photon, rows = table.spectators["energy"].to_numpy(), table.target == 1, []
        for low, high in pairwise(ENERGY_EDGES):
            inside = (energy >= low) & (energy < high)
            rows.append(
                {
                    "energy, GeV": f"{low:g} to {high:g}",
                    "TMVA, %": background(table, base, inside),
                    "gluex, %": background(table, score, inside),
                    "gain": gain(table, score, base, inside),
                    "one cut, TMVA's efficiency": passing(table, base, inside & photon),
                    "gluex's": passing(table, score, inside & photon),
                    "TMVA's background": passing(table, base, inside & ~photon),
                    "gluex's background": passing(table, score, inside & ~photon),
                }
            )
        show(f"{name} events: at 85% efficiency within each bin, and under one cut for all", rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--timing", action="store_true")
    parser.add_argument("--keep", type=Path, help="a folder that keeps TMVA's results between runs")
    arguments = parser.parse_args()
    _, omega, mixed = tables(RECIPES["gluex, with dtTrSh"])
    folds = 1 if arguments.timing else FOLDS
    with tempfile.TemporaryDirectory() as scratch:
        shared = omega, mixed, folds, arguments.keep or Path(scratch)
        results = {BASELINE: theirs("MLP", DEPLOYED, EIGHT, SENTINEL, *shared)}
        if arguments.timing:
            seconds, baseline = ours(RECIPES["gluex"], folds)[-1], results[BASELINE][-1]
            print(f"gluex {seconds:.1f} s, {BASELINE} {baseline:.1f} s: {seconds / baseline:.2f}")
            return
        inputs = [name for name in omega.features if name != "dtTrSh"]
        results["TMVA BDT, our inputs"] = theirs("BDT", tmva.TUTORIAL_BDT, inputs, 0, *shared)
    results |= {name: ours(overrides, folds) for name, overrides in RECIPES.items()}
    report(results, omega, mixed)


if __name__ == "__main__":
    main()
