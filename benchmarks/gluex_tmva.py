"""The GlueX recipes against TMVA, trained on the package's ω events and judged on new ones.

    recolab simulate gluex new.parquet --events 30000 --seed 3     15 minutes; needs Geant4
    python benchmarks/gluex_tmva.py new.parquet                    8 minutes; needs ROOT (tmva.py)

TMVA learns from the training and the validation events. Our models stop on the latter.
"""

import os
import sys
import tempfile
from itertools import pairwise

os.environ["OMP_NUM_THREADS"] = "1"  # as TMVA has

import numpy as np
import polars as pl
import tmva
from timing import header, row

from recolab.config.composer import Composer
from recolab.data.production import feature_table
from recolab.detectors.gluex import GlueX
from recolab.detectors.gluex.detector import SAMPLE
from recolab.detectors.gluex.jagged import pairs_within
from recolab.detectors.gluex.study.peak import fit_peak
from recolab.detectors.gluex.study.pi0 import PEAK_WIDTHS, WINDOW, pair_masses
from recolab.metrics.cells import IN_CELLS
from recolab.metrics.metric import Metric, measured
from recolab.metrics.of_classes import AT_WORKING_POINT, OF_CURVES
from recolab.metrics.pairing import paired
from recolab.metrics.predictions import Predictions
from recolab.metrics.question import Question
from recolab.metrics.roc import weighted_share
from recolab.models.fitting import fit
from recolab.models.folds import plain_split
from recolab.search.tables import Tables
from recolab.workflows.variations import varied_test

SENTINEL = -1e6
DEPLOYED = "NeuronType=radial:EstimatorType=CE:VarTransform=N:HiddenLayers=11:NCycles=500"
BASELINE, PAPER = "TMVA MLP as deployed", "gluex_paper_mlp"
SELECTED = "dataset.cuts.selected=!isnan(kinematic_fit_type)"
RECIPES = {
    "gluex": ["experiment=gluex"],
    "gluex_flat": ["experiment=gluex_flat"],
    "gluex_shapes": ["experiment=gluex_shapes"],
    PAPER: ["experiment=gluex_paper_mlp"],
    "gluex, on the fit's labels": ["experiment=gluex", "dataset.labels=kinematic_fit"],
    "gluex, on truth in the same events": ["experiment=gluex", SELECTED],
}
SOFT, REPLICAS = 0.5, 200
ONE_CUT = OF_CURVES[1]


def judged(showers, quality):
    frame = showers.select(
        "energy",
        "track_distance",
        event="event_id",
        target=1.0 * (pl.col("truth_type") == 0),
        weight=1.0,
        prediction=pl.Series(quality),
    )
    question = Question(dataset=GlueX(), classes=["2", "0"])
    return Predictions(frame.filter(~showers["is_matched"]), question)


def by_tmva(method, options, features, missing, samples):
    table = Tables().of(Composer().config(["dataset=gluex", f"features={features}"]))
    inputs = np.nan_to_num(table.inputs[table.known], nan=missing)
    to_score = [showers[table.features].cast(pl.Float32).fill_nan(missing) for showers in samples]
    with tempfile.TemporaryDirectory() as folder:
        found = tmva.train(method, options, inputs, table.target[table.known], to_score, folder)
    return found.scores, found.seconds


def trained(overrides):
    table = Tables().of(config := Composer().config(overrides))
    return fit(config, plain_split(config, table))


def ratio(metric, first, second):
    """With the error from resampling the same events for both."""

    def logarithm(one):
        score = metric.scorer(one)
        return lambda draws: np.log(score(draws))

    found = paired(Metric("", None, metric.measure, quick=logarithm), first, second, REPLICAS)
    return f"{np.exp(found.value):.2f} ± {np.exp(found.value) * found.error:.2f}"


def backgrounds(title, each, seconds):
    header(title, "one cut, %", "gain", "85% in every cell, %", "gain", "training, s")
    for name, one in each.items():
        cells = [
            (f"{100 * metric.measure(one)[0]:.2f}", ratio(metric, each[BASELINE], one))
            for metric in (ONE_CUT, IN_CELLS)
        ]
        row(name, *cells[0], *cells[1], seconds[name])
    print("Fit labels over truth:", ratio(ONE_CUT, *list(each.values())[-2:]))


def efficiencies(name, one, cut):
    energy, distance = (one.frame[n].to_numpy() for n in ("energy", "track_distance"))
    places = {"under 20 cm": distance < 20, "20 to 40": (distance >= 20) & (distance < 40)}
    places["beyond"] = ~(distance < 40)
    header(f"{name}: photons kept, %", *places)
    for low, high in pairwise([0.1, 0.25, 0.5, 1, 2, 9]):
        photons = (one.target == 1) & (energy >= low) & (energy < high)
        masks = (photons & inside for inside in places.values())
        shares = (weighted_share(one.values[m] >= cut, one.weight[m]) for m in masks)
        row(f"{low} to {high} GeV", *(f"{100 * s:.1f} ± {100 * e:.1f}" for s, e in shares))


def variations(name, bundle, new):
    table = Tables().of(Composer().config([*RECIPES[name], f"dataset.test_path={new}"]))
    nominal = measured(AT_WORKING_POINT, bundle.judged_on(table, table.rows("test")))
    header(name, "efficiency, points", "background, times")
    for variation in table.variations.names:
        found = measured(AT_WORKING_POINT, varied_test(bundle, table, variation)[0])
        shift = 100 * (found["efficiency"] - nominal["efficiency"])
        row(variation, f"{shift:+.1f}", f"{found['background'] / nominal['background']:.2f}")


def peak_figures(masses, like):
    if (peak := fit_peak(masses, *WINDOW, like)) is None:
        return np.full(3, np.nan)
    total = peak.signal + peak.background_between(
        *peak.mass + PEAK_WIDTHS * peak.width * np.r_[-1, 1]
    )
    return np.array([peak.signal, 100 * peak.signal / total, peak.signal / total**0.5])


def pi0(title, showers, qualities, softest):
    """Each model at its best of 19 cuts, and its difference from the paper's network.

    The peak's mass and width are those among true photons.
    """
    unmatched = ~showers["is_matched"].to_numpy()
    first, second = pairs_within(event := showers["event_id"].rle_id().to_numpy())
    energy = showers["energy"].to_numpy()
    wanted = (
        unmatched[first] & unmatched[second] & (np.minimum(energy[first], energy[second]) < softest)
    )
    is_photon = (showers["truth_type"] == 0).to_numpy()
    mass, both_photons = pair_masses(showers.with_columns(quality=is_photon))
    like, passing = fit_peak(mass[wanted & both_photons], *WINDOW), {}
    for name, quality in qualities.items():
        _, lower = pair_masses(showers.with_columns(quality=pl.Series(quality)))
        masks = [
            wanted & (lower >= cut) for cut in np.quantile(quality[unmatched], np.arange(19) / 20)
        ]
        passing[name] = masks[np.nanargmax([peak_figures(mass[mask], like)[2] for mask in masks])]
    passing |= {"no cut": wanted, "true photons alone": wanted & both_photons}
    draws = np.random.default_rng(0).poisson(1, (REPLICAS, event.max() + 1))[:, event[first]]
    resampled = {
        name: np.array([peak_figures(np.repeat(mass[mask], draw[mask]), like) for draw in draws])
        for name, mask in passing.items()
    }
    header(title, "yield", "purity, %", "S/√(S+B)")
    for name, mask in passing.items():
        values, errors = (
            peak_figures(mass[mask], like),
            np.nanstd(resampled[name] - resampled[PAPER], axis=0),
        )
        leads = values - peak_figures(mass[passing[PAPER]], like)
        row(name, *map("{:.1f} ({:+.1f} ± {:.1f})".format, values, leads, errors, strict=True))


def main(new):
    samples = [feature_table(GlueX(blocks=True), p) for p in (new, SAMPLE / "mixed.parquet")]
    results = {
        BASELINE: by_tmva("MLP", DEPLOYED, "gluex_eight", SENTINEL, samples),
        "TMVA BDT on gluex_shapes' inputs": by_tmva(
            "BDT", tmva.TUTORIAL_BDT, "gluex_calorimeter", 0, samples
        ),
    }
    fits = {name: trained(overrides) for name, overrides in RECIPES.items()}
    for name, one in fits.items():
        results[name] = [*map(one.bundle.predict, samples)], one.report.metrics["fit_seconds"]
    seconds = {name: taken for name, (_, taken) in results.items()}
    for number, title in enumerate(["new ω events", "mixed events"]):
        each = {
            name: judged(samples[number], found[number]) for name, (found, _) in results.items()
        }
        backgrounds(title, each, seconds)
    for name in "gluex", "gluex_flat":
        efficiencies(name, judged(samples[0], results[name][0][0]), fits[name].bundle.working_point)
    for name in "gluex", "gluex_flat", PAPER:
        variations(name, fits[name].bundle, new)
    qualities = {name: results[name][0][1] for name in (PAPER, BASELINE, "gluex", "gluex_flat")}
    pi0("π⁰ in the mixed events", samples[1], qualities, np.inf)
    pi0(f"with a photon under {SOFT} GeV", samples[1], qualities, SOFT)


if __name__ == "__main__":
    main(*sys.argv[1:])
