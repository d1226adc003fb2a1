"""The sweeper's work: Hydra's overrides become configs, and its launcher an executor."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from hydra._internal.core_plugins.basic_sweeper import BasicSweeper
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.plugins import Plugins

from recolab.base.errors import RecolabError
from recolab.base.executor import Executor, Job, WorkerLost, caught, in_process, raise_caught
from recolab.base.threads import thread_count
from recolab.compose import Composer, config_errors, to_config
from recolab.config import Config

T = TypeVar("T")
THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "MKL_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "POLARS_MAX_THREADS",
)
CLUSTER_WORKERS = 4


@dataclass(frozen=True)
class Point:
    """One point of the grid. `variant` composes it again with further overrides."""

    config: Config
    overrides: list[str]
    variant: Callable[[list[str]], Config]


@dataclass(frozen=True)
class Launch:
    points: list[Point]
    executor: Executor = in_process
    workers: int = 1


def launch(
    command: Callable[[Launch], T], composer: Composer, overrides: Sequence[str], multirun: bool
) -> T:
    """Check every config, then hand them all to `command`."""
    prepared = composer.prepared(overrides, multirun)
    with config_errors():
        return composer.hydra.multirun("train", command, prepared, with_log_configuration=False)


def sweep(command: Callable[[Launch], T], arguments: list[str], context: Any, master: Any) -> T:
    def compose(overrides: list[str], more: list[str]) -> Config:
        return to_config(context.config_loader.load_sweep_config(master, overrides + more))

    parsed = OverridesParser.create(config_loader=context.config_loader).parse_overrides(arguments)
    (grid,) = BasicSweeper.split_arguments(parsed, max_batch_size=None)
    points = [Point(compose(point, []), point, partial(compose, point)) for point in grid]
    launcher = master.hydra.launcher
    if launcher._target_.endswith("BasicLauncher"):
        return command(Launch(points))
    workers = CLUSTER_WORKERS
    if "n_jobs" in launcher:
        workers = launcher.n_jobs if launcher.n_jobs > 0 else thread_count()
    return command(Launch(points, partial(_through_launcher, context, master, workers), workers))


def _through_launcher(context: Any, master: Any, workers: int, jobs: Sequence[Job]) -> list[Any]:
    if not jobs:
        return []
    from recolab.base.slurm import watcher

    settings, threads = master.hydra.launcher, None
    if "n_jobs" in settings:
        # At least two, since with one joblib would run the job inside the driver.
        settings.n_jobs, settings.batch_size = max(2, min(workers, len(jobs))), "1"
        threads = max(1, thread_count() // min(workers, len(jobs)))
    launcher = Plugins.instance().instantiate_launcher(context, partial(_run_job, jobs), master)
    try:
        with _thread_limit(threads):
            returned = launcher.launch([[f"+job={number}"] for number in range(len(jobs))], 0)
    except RuntimeError as error:  # joblib's and submitit's word for a job that died
        reason = " ".join(str(error).split())[:200]
        if not type(error).__name__.startswith(("TerminatedWorker", "Uncompleted", "FailedJob")):
            raise RecolabError(f"The launcher failed: {reason}") from error
        watcher.wait_for_all()  # submitit gives up at the first lost job, while others still run
        raise WorkerLost(f"A job died: {reason}") from error
    return raise_caught([job.return_value for job in returned])


def _run_job(jobs: Sequence[Job], composed: Any) -> Any:
    return caught(jobs[composed.job])


@contextmanager
def _thread_limit(threads: int | None) -> Iterator[None]:
    """Workers inherit these, and so share the cores."""
    before = {name: os.environ.get(name) for name in THREAD_VARIABLES} if threads else {}
    os.environ.update(dict.fromkeys(before, str(threads)))
    try:
        yield
    finally:
        for name, value in before.items():
            del os.environ[name]
            os.environ.update({} if value is None else {name: value})
