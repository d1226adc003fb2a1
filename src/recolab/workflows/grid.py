"""`recolab train`: one run, a grid of them, or a search at each point of the grid."""

from dataclasses import dataclass, replace
from functools import partial
from itertools import islice

from recolab.backends.backend import Backend, WorkerLost, caught
from recolab.config.schema import Config
from recolab.models.folds import FoldResult, one_of_folds, run_fold
from recolab.runtime.errors import RecolabError
from recolab.runtime.progress import note
from recolab.runtime.report import Report, expendable
from recolab.search.launch import Launch, Point
from recolab.search.tables import Tables
from recolab.tracking.outbox import post
from recolab.tracking.provenance import experiment_name, run_name
from recolab.tracking.record import Record, Tag
from recolab.workflows.train import run


@dataclass(frozen=True)
class Failure:
    """A run's error, carried as a value so that it does not stop the rest of a grid."""

    error: RecolabError


def train(launch: Launch) -> list[str]:
    """The ids of the finished runs; for a search, its winner's."""
    tables = Tables()
    configs = _named(launch.points)
    if any(config.search for config in configs):
        from recolab.search.driver import search

        def winner(config: Config, parent: str) -> Record:
            return run_one(config, launch.backend, tables, parent)

        points = (replace(point, config=c) for point, c in zip(launch.points, configs, strict=True))
        return [search(point, launch, tables, winner) for point in points]
    if len(configs) > 1:
        return _grid(configs, launch.backend, tables)
    record = run_one(configs[0], launch.backend, tables)
    from recolab.tracking.upload import run_id

    return [run_id(record.key)]


def run_one(config: Config, backend: Backend, tables: Tables, parent: str | None = None) -> Record:
    (outcome,) = _run_all([config], backend, tables, parent)
    if isinstance(outcome, Failure):
        raise outcome.error
    return outcome


def _run_all(
    configs: list[Config], backend: Backend, tables: Tables, parent: str | None = None
) -> list[Record | Failure]:
    """Every fold is a job, and then every run."""
    folds = [partial(_fold, c, tables, n) for c in configs for n in range(c.cv.folds or 0)]
    results = iter(backend(folds))
    shares = [list(islice(results, config.cv.folds or 0)) for config in configs]
    return backend(
        [partial(_run, c, tables, share, parent) for c, share in zip(configs, shares, strict=True)]
    )


def _fold(config: Config, tables: Tables, number: int) -> FoldResult:
    return run_fold(config, one_of_folds(config, tables.of(config), number, config.cv.folds or 0))


def _run(
    config: Config, tables: Tables, folds: list[FoldResult], parent: str | None
) -> Record | Failure:
    note(f"Training {run_name(config)}")
    outcome = caught(partial(run, config, tables, folds, parent))
    return Failure(outcome) if isinstance(outcome, RecolabError) else outcome


def _grid(configs: list[Config], backend: Backend, tables: Tables) -> list[str]:
    from recolab.tracking.upload import run_id, sync

    name = f"{configs[0].recipe or configs[0].dataset.name} grid of {len(configs)}"
    parent = Record(name, experiment_name(configs[0]), {Tag.KIND: "grid"}, status="KILLED")
    post(parent)  # it reads as killed until the grid has ended
    try:
        outcomes = _run_all(configs, backend, tables, parent.key)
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

    groups = rank([find_run(one) for one in ids]) if ids else []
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
