"""Training against bare XGBoost, and against Lightning with a DataLoader."""

from functools import partial

import peers
from timing import best_times, header, made_up, prepared, row, scratch

from recolab.models.fitting import fit

CASES = [
    (20_000, 8, "model=bdt model.n_estimators=200"),
    (1_000_000, 16, "model=bdt model.n_estimators=50"),
    (300_000, 91, "model=bdt model.n_estimators=50"),
    (20_000, 8, "model=mlp model.epochs=20"),
    (300_000, 30, "model=mlp model.epochs=3"),
    (100_000, 91, "model=mlp model.epochs=3 model.width=256"),
]


def ours(config, fold):
    fold.problems[0].prepared.clear()
    fit(config, fold)


header("rows × inputs", "model", "recolab, s", "peer, s", "peer / recolab")
for rows, columns, model in CASES:
    with scratch():
        made_up(rows, columns, seed=rows).write_parquet("table.parquet")
        config, fold = prepared(*model.split())
        peer = peers.bare_xgboost if config.model.kind == "trees" else peers.plain_lightning
        jobs = (
            partial(ours, config, fold),
            partial(peer, config.model, fold.problems[0], peers.arrays(fold.problems[0])),
        )
        own, other = best_times(*jobs, repeats=2)
        row(
            f"{rows:,} × {columns}",
            model.replace("model.", "").removeprefix("model="),
            own,
            other,
            other / own,
        )
