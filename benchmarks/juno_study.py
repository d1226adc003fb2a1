"""The paper's two models and our recipe on the same simulated events. About 90 minutes on a core.

python benchmarks/juno_study.py FOLDER [--picture F] [--only NAME...]

FOLDER gets the events and the runs. What is finished there is not made again.
"""

import argparse
import json
import os
import time
from pathlib import Path

import polars as pl

import recolab
from recolab.data.production import simulate
from recolab.detectors.juno import Juno
from recolab.metrics.bootstrap import paired_difference
from recolab.metrics.pairing import common_rows
from recolab.plots.canvas import canvas
from recolab.tracking.directions import BUILT_IN
from recolab.tracking.runs import find_run

TENTH = "dataset.path=tenth.parquet"
RECIPES = {
    "paper BDT": ["experiment=juno_paper_bdt"],
    "paper FCDNN": ["experiment=juno_paper_fcdnn", "model.decay=0.9"],  # decayed within the hour
    "juno": ["experiment=juno"],
    "juno_91": ["experiment=juno_91"],
    "juno, a tenth of the events": ["experiment=juno", TENTH],
}
DRAWN = ("paper BDT", "paper FCDNN", "juno")


def produce(events, test_events):
    detector = Juno(fitted=True)
    discrete = detector.simulating(energies=detector.test_energies)
    samples = {"train": (detector, events), "test": (discrete, 14 * test_events)}
    for seed, (name, (source, count)) in enumerate(samples.items()):
        if not (path := Path(f"{name}.parquet")).exists():
            simulate(source, path, count, seed, features=True)
    if not Path("tenth.parquet").exists():
        pl.read_parquet("train.parquet", n_rows=events // 10).write_parquet("tenth.parquet")


def trained(name, fcdnn_minutes):
    """The run, and the CPU seconds that all of it took, with reading, plots and logging."""
    note = Path(f"{name}.json")
    if not note.exists():
        limit = [f"model.max_minutes={fcdnn_minutes}"] if name == "paper FCDNN" else []
        files = ["dataset.path=train.parquet", "dataset.test_path=test.parquet"]
        started = time.process_time()
        run = recolab.train(*files, *RECIPES[name], *limit)
        note.write_text(json.dumps([run.run_id, time.process_time() - started]))
    run_id, cpu_seconds = json.loads(note.read_text())
    return find_run(run_id), cpu_seconds


def rows_per_cpu_second(bundle):
    rows = pl.read_parquet("test.parquet", n_rows=100_000)
    bundle.predict(rows[:1000])
    started = time.process_time()
    bundle.predict(rows)
    return len(rows) / (time.process_time() - started)


def study_table(run, name):
    return run.read(f"study/{name}.csv", pl.read_csv)


def report(runs):
    for name, (run, cpu_seconds) in runs.items():
        m = run.metrics
        terms = (
            f"{t} {m[f'test/{t}']:.3f} ± {m[f'test/{t}_error']:.3f}"
            for t in ("a", "b", "c", "a_tilde")
        )
        print(f"{name}:", *terms, sep="  ")
        print(
            f"  MAPE {m['test/mape']:.4f}%, RMSE {1000 * m['test/rmse']:.2f} keV, largest bias "
            f"{m['test/max_bias']:.3f}%, floor {m['study/floor_a_tilde']:.3f}"
        )
        steps = f"{m['n_trees']:.0f} trees" if "n_trees" in m else f"{m['n_epochs']:.0f} epochs"
        print(
            f"  {steps} in {m['fit_seconds']:.0f} s, whole run {cpu_seconds:.0f} CPU s; "
            f"predicts {rows_per_cpu_second(run.bundle):,.0f} rows per CPU s"
        )
        print("  ã by shell:", *study_table(run, "a_tilde_by_shell")["a_tilde"].round(2))
        print("  bias:", *run.judged("test").curve.inner["bias"].round(2))


def paired(runs):
    judged = {name: run.judged("test") for name, (run, _) in runs.items()}
    for ours in (name for name in judged if name.startswith("juno")):
        for theirs in (name for name in judged if name.startswith("paper")):
            pair = common_rows(judged[ours], judged[theirs])
            events = pair[0].frame["event"]
            print(f"{ours} - {theirs}:", end="")
            for metric in "a_tilde", "mape", "rmse":
                change = paired_difference(
                    *(BUILT_IN[metric].scorer(p) for p in pair), events.to_numpy()
                )
                print(f"  {metric} {change.value:+.5f} ± {change.error:.5f}", end="")
            print()


def against_the_paper(run):
    """Returns the paper's BDT curve, if the reference data is at hand."""
    if not (folder := os.environ.get("RECOLAB_REFERENCE_DATA")):
        return None
    curves = pl.read_csv(Path(folder) / "juno/resolution_curves.csv")
    paper = curves.filter(series="BDT", quantity="resolution")["edep_mev", "value_pct"]
    ratio = run.judged("test").curve.inner["resolution"] / paper["value_pct"]
    print("paper BDT here over the paper's resolution, %:", *(100 * (ratio - 1)).round(1))
    return paper


def draw(runs, paper, path):
    figure, (resolution, bias, shells) = canvas(1, 3)
    for name in (name for name in DRAWN if name in runs):
        run = runs[name][0]
        points = run.judged("test").curve.inner
        resolution.plot(*points["target", "resolution"], "o-", ms=3, lw=1, label=name)
        bias.errorbar(*points["target", "bias", "bias_error"], fmt="o-", ms=3, lw=1)
        table = study_table(run, "a_tilde_by_shell")
        shells.errorbar(*table["outer_m", "a_tilde", "a_tilde_error"], fmt="o-", ms=3, lw=1)
    floor = study_table(run, "floor").filter(~pl.col("at_edge"))
    resolution.plot(*floor["target", "resolution"], "k:", label="photon-count floor")
    if paper is not None:
        resolution.plot(*paper, "kx", ms=4, label="BDT as published")
    for axes, label in (resolution, "resolution [%]"), (bias, "bias [%]"):
        axes.set(xlabel="deposited energy [MeV]", ylabel=label, xscale="log")
        axes.set_xticks(ticks := [1, 2, 3, 5, 10], map(str, ticks))
    bias.axhline(0, color="grey", lw=0.5)
    shells.set(xlabel="outer radius of the shell [m]", ylabel="ã [%]")
    resolution.legend(fontsize="small")
    figure.savefig(path, dpi=90)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--events", type=int, default=1_000_000)
    parser.add_argument("--test-events", type=int, default=20_000)
    parser.add_argument("--fcdnn-minutes", type=float, default=60)
    parser.add_argument("--only", nargs="+", choices=list(RECIPES), default=list(RECIPES))
    parser.add_argument("--picture", type=lambda path: Path(path).absolute())
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    os.chdir(arguments.folder)
    produce(arguments.events, arguments.test_events)
    runs = {name: trained(name, arguments.fcdnn_minutes) for name in arguments.only}
    report(runs)
    paired(runs)
    paper = against_the_paper(runs["paper BDT"][0]) if "paper BDT" in runs else None
    if arguments.picture:
        draw(runs, paper, arguments.picture)


if __name__ == "__main__":
    main()
