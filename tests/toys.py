"""Small tables with known answers, and short cuts through the pipeline."""

import json
import signal
import subprocess
import sys
import time

import awkward as ak
import numpy as np
import polars as pl

from recolab.config.composer import Composer
from recolab.config.schema import Config
from recolab.data.dataset import Dataset
from recolab.data.prepare import prepare
from recolab.metrics.metric import measured
from recolab.models.fitting import deployed, fit
from recolab.models.folds import one_of_folds, plain_split
from recolab.runtime.settings import checked
from recolab.search.tables import Tables
from recolab.tasks.choice import task_for

REGRESSION = ["dataset.path=toy.parquet", "dataset.task=regression", "dataset.target=energy"]
REGRESSION += ["features.columns=[charge,radius,noise]"]
CLASSIFICATION = ["dataset.path=toy.parquet", "dataset.target=kind", "dataset.signal=photon"]
CLASSIFICATION += ["features.columns=[width,depth,noise]"]
FEW_TREES = ["model.n_estimators=30", "model.learning_rate=0.3"]
HITS = ["dataset.path=hits.parquet", "features.sets.hits=[x,q]", "features.columns=[pedestal]"]
HITS += ["dataset.task=classification", "dataset.target=label"]
JETS = ["dataset.path=jets.parquet", "dataset.per_object=Jet_*", "dataset.task=regression"]
JETS += ["dataset.target=Jet_true_pt"]
SETS = {"kind": "sets", "epochs": 8, "hit_width": 16, "width": 24}
TREES = {"kind": "trees", "n_estimators": 60, "learning_rate": 0.2, "patience": 5}
NETWORK = {"kind": "network", "epochs": 12, "width": 24, "depth": 2, "batch_size": 128}


def toy(rows=3000, seed=0):
    """`energy` is measured by `charge` to 3%/√E, and `kind` by two unit Gaussians.

    The classes' means lie 2 apart, so the best AUC is Φ(√2) = 0.921.
    """
    random = np.random.default_rng(seed)
    energy, radius = random.uniform(1, 10, rows), random.uniform(0, 1, rows)
    smeared = energy + 0.03 * np.sqrt(energy) * random.normal(size=rows)
    is_photon = random.random(rows) < 0.5
    width, depth = random.normal(np.sqrt(2) * is_photon, size=(2, rows))
    return pl.DataFrame(
        {
            "event": np.arange(rows) + seed * rows,
            "energy": energy,
            "charge": 1000 * smeared * (1 + 0.2 * radius),
            "radius": radius,
            "kind": np.where(is_photon, "photon", "hadron"),
            "width": width,
            "depth": depth,
            "noise": random.normal(size=rows),
        }
    )


def table_of(frame, folder, columns=(), exclude=(), sets=None, **dataset):
    frame.write_parquet(folder / "table.parquet")
    fields = {"path": str(folder / "table.parquet")} | dataset
    return prepare(checked(Dataset, fields), list(columns), list(exclude), sets=sets)


def regression_table(frame, folder, columns=("charge", "radius"), **dataset):
    return table_of(frame, folder, columns, **{"task": "regression", "target": "energy"} | dataset)


def classification_table(frame, folder, columns=("width", "depth"), **dataset):
    return table_of(frame, folder, columns, **{"target": "kind", "signal": "photon"} | dataset)


def fitted(table, model, report=None, **settings):
    given = {"dataset": table.dataset, "model": model, "features": {"sets": table.sets}}
    config = checked(Config, given | settings)
    return fit(config, plain_split(config, table), report)


def bundle_for(frame, *overrides):
    """The model that `train` would make of `toy.parquet`, without a run."""
    frame.write_parquet("toy.parquet")
    config = Composer().config(overrides)
    table = Tables().of(config)
    if not config.cv.deploy:
        return fit(config, plain_split(config, table)).bundle
    each = (one_of_folds(config, table, n, config.cv.folds) for n in range(config.cv.folds))
    return deployed(config, table, [fit(config, fold) for fold in each]).bundle


def start(*arguments, **options):
    """`recolab` as a real process, in a process group of its own."""
    command = [sys.executable, "-m", "recolab", *map(str, arguments)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen(command, start_new_session=True, **pipes | options)


def killed_at(function, *arguments):
    """Run a command that gets SIGKILL on entering `module:Class.method` or `module:function`."""
    module, _, name = function.partition(":")
    program = (
        f"import os, sys, recolab.tracking, {module} as m; from recolab.cli import main\n"
        f"m.{name} = lambda *a, **k: os.kill(os.getpid(), 9)\n"
        "main()"
    )
    result = subprocess.run([sys.executable, "-c", program, *arguments], capture_output=True)
    assert result.returncode == -signal.SIGKILL, result.stderr


def finish(process, status=0):
    out, err = process.communicate(timeout=600)
    assert process.returncode == status, err
    return out, err


def wait_until(condition, process=None):
    deadline = time.monotonic() + 300
    while not (found := condition()):
        assert process is None or process.poll() is None, process.communicate()
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return found


def stored_runs(kind=None):
    from recolab.tracking.store import connected, search

    with connected() as client:
        return search(client, f"tags.`recolab.kind` = '{kind}'" if kind else "")


def compared(cli, *arguments):
    return json.loads(cli("compare", "--json", *arguments).out)


def metrics(judged):
    return measured(task_for(judged.question).metrics(), judged)


def hit_events(rows=1500, seed=0):
    """`x` and `q` are lists. In class 1 the charge rises along x, and in class 0 it falls.

    Nothing else differs, so no list's sum, mean or spread tells them apart. `energy` is the summed
    charge of the hits with x above 0, plus `pedestal`. A few events have no hit.
    """
    random = np.random.default_rng(seed)
    label, pedestal = random.integers(2, size=rows), random.uniform(1, 2, rows)
    counts = random.integers(8, 30, rows) * (random.random(rows) > 0.02)
    event = np.repeat(np.arange(rows), counts)
    x = random.uniform(-1, 1, len(event))
    x -= np.bincount(event, x, rows)[event] / counts[event]
    q = (2 + x * (2 * label - 1)[event]) * random.uniform(0.5, 1.5, len(event))
    ends = np.cumsum(counts)[:-1]
    return pl.DataFrame(
        {
            "event": np.arange(rows) + seed * rows,
            "x": [part.tolist() for part in np.split(x, ends)],
            "q": [part.tolist() for part in np.split(q, ends)],
            "pedestal": pedestal,
            "label": label,
            "energy": np.bincount(event, q * (x > 0), rows) + pedestal,
        }
    )


def jet_events(rows=1200, seed=0):
    """A jet's true pt is its measured one times the event's `scale`, and the sum of its parts."""
    random = np.random.default_rng(seed)
    counts, scale = random.poisson(2, rows), random.uniform(1, 2, rows)
    sizes = random.integers(1, 6, counts.sum())
    parts = ak.unflatten(ak.unflatten(random.uniform(5, 10, sizes.sum()), sizes), counts)
    true = ak.sum(parts, axis=-1)
    columns = {"Jet_true_pt": true, "Jet_pt": true / scale, "Jet_parts": parts}
    lists = {name: pl.Series(values.tolist()) for name, values in columns.items()}
    return pl.DataFrame({"event": np.arange(rows) + seed * rows, "scale": scale, **lists})
