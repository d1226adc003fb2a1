"""Overrides become the configs of a grid, and `hydra/launcher` a backend."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from omegaconf import DictConfig, OmegaConf

from recolab.backends.backend import Backend, in_process
from recolab.config.composer import Composer, config_errors, to_config
from recolab.config.schema import Config
from recolab.runtime.errors import InputError
from recolab.runtime.threads import thread_count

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
    backend: Backend = in_process
    workers: int = 1


def launch(composer: Composer, overrides: Sequence[str], multirun: bool = False) -> Launch:
    """Every config is checked before any runs."""

    def variant(point: list[str], more: list[str]) -> Config:
        return to_config(composer.composed(point + more))

    grid = composer.points(overrides, multirun)
    composed = list(map(composer.composed, grid))
    points = [
        Point(to_config(c), p, partial(variant, p)) for c, p in zip(composed, grid, strict=True)
    ]
    return Launch(points, *_backend(composed[0]))


def _backend(composed: DictConfig) -> tuple[Backend, int]:
    with config_errors():
        composed.hydra.job.name = "recolab"
        settings: Any = OmegaConf.to_container(composed.hydra.launcher, resolve=True)
    match kind := settings.pop("_target_").rpartition(".")[2].removesuffix("Launcher").lower():
        case "basic":
            return in_process, 1
        case "joblib":
            from recolab.backends.joblib import in_processes

            workers = settings["n_jobs"] if settings["n_jobs"] > 0 else thread_count()
            return partial(in_processes, workers), workers
        case "slurm" | "local":
            from recolab.backends.slurm import as_hydra_says

            return as_hydra_says(kind, settings), CLUSTER_WORKERS
    raise InputError("hydra/launcher must be basic, joblib, submitit_slurm or submitit_local.")
