"""Greedy forward feature selection, with the JUNO paper's stopping rule."""

import math
import time
from dataclasses import dataclass
from pathlib import Path

import polars as pl
import yaml

from recolab.config.schema import Config
from recolab.io.outputs import claimed
from recolab.runtime.errors import InputError
from recolab.runtime.files import atomic
from recolab.runtime.progress import note
from recolab.runtime.report import Report, expendable
from recolab.search.candidates import Candidates, Effort
from recolab.search.launch import Launch
from recolab.search.tables import Tables
from recolab.tasks.choice import objective
from recolab.tracking.outbox import post
from recolab.tracking.provenance import config_yaml, describe, run_name

# Successive halving: each round keeps this many candidates for the next, dearer one.
SCREENING = [(Effort.SKETCH, 12), (Effort.ONE_FOLD, 4)]


@dataclass(frozen=True)
class Selected:
    features: list[str]
    steps: pl.DataFrame
    everything: dict[str, float]
    metric: str
    output: Path
    run_id: str


def select(launch: Launch, force: bool = False) -> Selected:
    if len(launch.points) > 1:
        raise InputError("A selection takes one config, not a grid.")
    started, config, tables = time.time(), launch.points[0].config, Tables()
    table = tables.of(config)
    if not table.features:
        raise InputError("A selection chooses among flat inputs and keeps all sets. There is none.")
    output = Path(config.selection.output or f"{run_name(config)}_selected.yaml")
    aim = objective(config.selection.metric, config, table)
    metric = aim.name
    with claimed("select", [output], force=force), atomic(output) as draft:
        candidates = Candidates(config, tables, aim, launch)
        (everything,) = candidates.statistics([table.features])
        steps = forward(config, table.features, candidates, everything)
        chosen = steps["feature"].to_list()
        text = yaml.safe_dump(
            {"columns": chosen} | ({"sets": table.sets} if table.sets else {}), allow_unicode=True
        )
        draft.write_text(f"# Chosen by recolab select, the most useful first.\n{text}")

    from recolab.search.plots import selection_figures
    from recolab.tracking.upload import run_id

    series = {f"cv/{name}": list(enumerate(steps[name], 1)) for name in steps.columns[1:]}
    report = Report({"n_features": len(chosen)}, series, {"steps": steps})
    with expendable("the selection's plots"):
        report |= Report(figures=selection_figures(steps, everything, metric))
    report |= Report(everything).under("all_features")
    record = describe(
        config, table, report, "selection", name=f"{run_name(config)} selection", started=started
    )
    post(record, report, {"features.yaml": text, "config.yaml": config_yaml(config)})
    return Selected(chosen, steps, everything, metric, output, run_id(record.key))


def forward(
    config: Config, features: list[str], candidates: Candidates, everything: dict[str, float]
) -> pl.DataFrame:
    """Add the best feature until the score is within one standard deviation of that with all."""
    metric, sign = candidates.metric, candidates.sign
    goal = sign * everything[f"{metric}_mean"] + everything[f"{metric}_std"]
    if not math.isfinite(goal):
        raise InputError(
            f"{metric} is not finite on folds of this size. Choose another selection.metric."
        )
    chosen: list[str] = []
    steps = []
    while len(chosen) < min(len(features), config.selection.max_features or len(features)):
        baseline = None if chosen else config.target.ratio_to  # no model fits without it
        pool = [baseline] if baseline else [name for name in features if name not in chosen]
        for effort, kept in [*([] if config.selection.exhaustive else SCREENING), (Effort.FULL, 1)]:
            if len(pool) > kept:
                losses = candidates.losses([[*chosen, name] for name in pool], effort)
                pool = [name for _, name in sorted(zip(losses, pool, strict=True))[:kept]]
        chosen += pool
        (statistics,) = candidates.statistics([chosen])
        steps.append({"feature": chosen[-1]} | statistics)
        note(f"{len(chosen)}. {chosen[-1]}: {metric} {statistics[f'{metric}_mean']:.5g}")
        is_enough = len(chosen) >= config.selection.min_features
        if is_enough and sign * statistics[f"{metric}_mean"] <= goal:
            break
    return pl.DataFrame(steps)
