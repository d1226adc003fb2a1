"""`recolab train`: one run, a grid of them, or a search at each point of the grid."""

from dataclasses import dataclass, replace
from functools import partial
from itertools import islice

from recolab import pipeline
from recolab.base.errors import RecolabError
from recolab.base.executor import Executor, WorkerLost, caught
from recolab.base.progress import note
from recolab.base.report import Report, expendable
from recolab.config import Config
from recolab.folds import FoldResult, one_of_folds, run_fold
from recolab.search.launch import Launch, Point
from recolab.tracking.outbox import post
from recolab.tracking.provenance import experiment_name, run_name
from recolab.tracking.record import Record, Tag


@dataclass(frozen=True)
class Failure:
    """A run's error, carried as a value so that it does not stop the rest of a grid."""

    error: RecolabError


def train(launch: Launch) -> list[str]:
    """The ids of the finished runs; for a search, its winner's."""
    tables = pipeline.Tables()
    configs = _named(launch.points)
    if any(config.search for config in configs):
        from recolab.search.driver import search

        points = (replace(point, config=c) for point, c in zip(launch.points, configs, strict=True))
        return [search(point, launch, tables) for point in points]
    if len(configs) > 1:
        return _grid(configs, launch.executor, tables)
    record = run_one(configs[0], launch.executor, tables)
    from recolab.tracking.upload import run_id

    return [run_id(record.key)]


def run_one(
    config: Config, executor: Executor, tables: pipeline.Tables, parent: str | None = None
) -> Record:
    (outcome,) = _run_all([config], executor, tables, parent)
    if isinstance(outcome, Failure):
        raise outcome.error
    return outcome


def _run_all(
    configs: list[Config], executor: Executor, tables: pipeline.Tables, parent: str | None = None
) -> list[Record | Failure]:
    """Every fold is a job, and then every run."""
    folds = [partial(_fold, c, tables, n) for c in configs for n in range(c.cv.folds or 0)]
    results = iter(executor(folds))
    shares = [list(islice(results, config.cv.folds or 0)) for config in configs]
    return executor(
        [partial(_run, c, tables, share, parent) for c, share in zip(configs, shares, strict=True)]
    )


def _fold(config: Config, tables: pipeline.Tables, number: int) -> FoldResult:
    return run_fold(config, one_of_folds(config, tables.of(config), number, config.cv.folds or 0))


def _run(
    config: Config, tables: pipeline.Tables, folds: list[FoldResult], parent: str | None
) -> Record | Failure:
    note(f"Training {run_name(config)}")
    outcome = caught(partial(pipeline.run, config, tables, folds, parent))
    return Failure(outcome) if isinstance(outcome, RecolabError) else outcome


def _grid(configs: list[Config], executor: Executor, tables: pipeline.Tables) -> list[str]:
    from recolab.tracking.upload import run_id, sync

    name = f"{configs[0].recipe or configs[0].dataset.name} grid of {len(configs)}"
    parent = Record(name, experiment_name(configs[0]), {Tag.KIND: "grid"}, status="KILLED")
    post(parent)  # it reads as killed until the grid has ended
    try:
        outcomes = _run_all(configs, executor, tables, parent.key)
    except WorkerLost:
        sync()
        raise
    known = sync()
    ids = [known.get(o.key) or run_id(o.key) for o in outcomes if isinstance(o, Record)]
    failures = [
        (run_name(c), o.error)
        for c, o in zip(configs, outcomes, strict=True)
        if isinstance(o, Failure)
    ]
    report = Report()
    with expendable("the grid's plots"):
        report = _overlay(ids)
    post(parent.closed("FAILED" if failures else "FINISHED"), report)
    sync()
    if failures:
        failed, error = failures[0]
        raise type(error)(
            f"{len(failures)} of {len(configs)} runs failed; {len(ids)} are logged. "
            f"{failed}: {error}"
        )
    return ids


def _overlay(ids: list[str]) -> Report:
    from recolab.tracking.comparison import rank
    from recolab.tracking.runs import find_run

    groups = rank([find_run(run) for run in ids]) if ids else []
    return Report(
        figures={
            f"comparison_{n + 1}": g.overlay() for n, g in enumerate(groups) if len(g.ranked) > 1
        }
    )


def _named(points: list[Point]) -> list[Config]:
    """Add to each run's name the overrides that set it apart."""
    configs = []
    for point in points:
        own = [text for text in point.overrides if any(text not in p.overrides for p in points)]
        shown = [
            text.lstrip("+").removeprefix("model.")
            for text in own
            if not text.startswith(("model=", "experiment="))
        ]
        config, name = point.config, " ".join([run_name(point.config), *shown])[:200]
        if config.search and config.search.name and own:
            suffix = "-".join(
                "".join(c if c.isalnum() else "_" for c in t.lstrip("+")) for t in own
            )
            search = config.search.model_copy(
                update={"name": f"{config.search.name}-{suffix}"[:200]}
            )
            config = config.model_copy(update={"search": search})
        configs.append(config.model_copy(update={"run_name": name}) if shown else config)
    return configs
