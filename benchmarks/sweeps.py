"""How soon a search reaches the best score of a plain Optuna loop.

    python benchmarks/sweeps.py trees|network_shape [SEEDS]

The plain loop has the same space, rows, settings and TPE sampler, no pruning, and logs each trial
with MLflow's usual calls. Set OMP_NUM_THREADS=1, since a second thread helps neither.
"""

import _thread
import math
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

import recolab.tracking  # switches MLflow's outbound calls off before it is imported

# isort: split
import mlflow
import numpy as np
import optuna
import peers
from timing import TABLE, header, made_up, prepared, row, scratch

from recolab.search.journal import RANDOM_TRIALS, Journal
from recolab.search.space import Space
from recolab.tracking.address import database, tracking_uri
from recolab.tracking.database import make_ready

SPACE, SEEDS = sys.argv[1], int(sys.argv[2]) if len(sys.argv) > 2 else 5
MODEL, TRIALS, FIRST_SEED = ("bdt", 25, 10) if SPACE == "trees" else ("mlp", 12, 20)


def plain_loop(overrides, seed):
    """Return the best RMSE, the seconds until it was found, and those of all trials."""
    started = time.time()
    config, fold = prepared(*overrides)
    space, data = Space(config, config.search.space, {}), peers.arrays(fold.problems[0])

    def objective(trial):
        settings = space.config(space.suggest(trial)).model
        with mlflow.start_run(nested=True):
            mlflow.log_params(trial.params)
            if MODEL == "bdt":
                curve = peers.bare_xgboost(settings, fold.problems[0], data)[1]
            else:
                curve = peers.plain_lightning(settings, fold.problems[0], data)
            for step in range(0, len(curve), 1 + len(curve) // 50):
                mlflow.log_metric("curve", curve[step], step)
            mlflow.log_metric("rmse", score := min(curve) * fold.problems[0].output.scale)
        return score

    study = optuna.create_study(
        sampler=optuna.samplers.TPESampler(seed=seed, n_startup_trials=RANDOM_TRIALS)
    )
    mlflow.set_tracking_uri(tracking_uri())
    with mlflow.start_run():
        study.optimize(objective, TRIALS)
    return (
        study.best_value,
        study.best_trial.datetime_complete.timestamp() - started,
        time.time() - started,
    )


def our_search(overrides, goal, limit):
    """Return the seconds until a trial is as good as `goal`, or infinity, and the best RMSE
    within half of `limit`."""
    started, done = time.time(), threading.Event()
    Path("mlruns/studies/s").mkdir(parents=True)
    journal = Journal(Path("mlruns/studies/s"))

    def stop_when_reached():
        while not done.wait(1):
            if (best := journal.best()) and best.value <= goal:
                return _thread.interrupt_main()

    threading.Thread(target=stop_when_reached).start()
    with suppress(KeyboardInterrupt):
        recolab.train(
            *overrides, "search.name=s", "search.trials=null", f"search.minutes={limit / 60}"
        )
        done.set()
    good = journal.trials(optuna.trial.TrialState.COMPLETE)
    ends = {trial.datetime_complete.timestamp() - started: trial.value for trial in good}
    reached = min((end for end, value in ends.items() if value <= goal), default=math.inf)
    return reached, min(value for end, value in ends.items() if end <= limit / 2)


def tracking_cost():
    """The seconds that one more trial costs when its model is a single stump."""
    stump = [*TABLE, "search=trees", "model.n_estimators=1", "search.prune=false"]
    times = []
    for trials in 2, 2, 42:
        started = time.time()
        recolab.train(*stump, f"search.trials={trials}")
        times.append(time.time() - started)
    return (times[2] - times[1]) / 40


header(
    "seed",
    "plain: best RMSE",
    "found after, s",
    "all trials, s",
    "recolab: as good after, s",
    "best by half the time, or then",
)
shares = []
for seed in range(FIRST_SEED, FIRST_SEED + SEEDS):  # none that the pruning was tuned on
    with scratch():
        made_up(20_000, 12, seed).write_parquet("table.parquet")
        make_ready(database())
        overrides = [
            *TABLE,
            f"model={MODEL}",
            f"search={SPACE}",
            "search.metric=rmse",
            f"seed={seed}",
        ]
        goal, found_after, total = plain_loop(overrides, seed)
        seconds, best = our_search(overrides, goal, total)
        shares.append((seconds / total, seconds / found_after))
        row(str(seed), f"{goal:.5f}", found_after, total, seconds, f"{best:.5f}")
print(
    "\nMedian share of the plain loop's time: {:.2f}; of its time to its best trial: {:.2f}".format(
        *np.median(shares, axis=0)
    )
)
with scratch():
    made_up(2000, 12).write_parquet("table.parquet")
    print(f"A trial without training, with all tracking: {tracking_cost():.2f} s")
