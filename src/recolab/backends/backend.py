"""One way to run independent jobs, here or on a cluster. Folds, shards and trials all use it."""

from collections.abc import Callable, Sequence
from typing import Any

from recolab.runtime.errors import RecolabError

Job = Callable[[], Any]
Backend = Callable[[Sequence[Job]], list[Any]]


class WorkerLost(RecolabError):
    """A job was killed or cancelled. The other jobs have ended too when this is raised."""


def in_process(jobs: Sequence[Job]) -> list[Any]:
    return [job() for job in jobs]


def caught(job: Job) -> Any:
    """Return an error of ours, so that it reaches the driver as it is and not as a traceback."""
    try:
        return job()
    except RecolabError as error:
        return error


def raise_caught(results: list[Any]) -> list[Any]:
    for result in results:
        if isinstance(result, RecolabError):
            raise result
    return results
