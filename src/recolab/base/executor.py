"""One way to run independent jobs, here or on a cluster. Folds, shards and trials all use it."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from recolab.base.errors import InputError, RecolabError

Job = Callable[[], Any]
Executor = Callable[[Sequence[Job]], list[Any]]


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


def on_slurm(logs: Path, parameters: dict[str, Any]) -> Executor:
    """Run the jobs as one Slurm array. `parameters` are those of submitit's SlurmExecutor."""
    import submitit

    try:
        cluster = submitit.SlurmExecutor(logs)
        cluster.update_parameters(**{"job_name": "recolab", "time": 240} | parameters)
    except (RuntimeError, ValueError) as error:
        raise InputError(f"Cannot use Slurm: {' '.join(str(error).split())[:300]}") from error

    def run(jobs: Sequence[Job]) -> list[Any]:
        submitted = cluster.map_array(caught, jobs) if jobs else []
        lost = [job.job_id for job in submitted if job.exception()]
        if lost:
            raise WorkerLost(
                f"Slurm jobs {', '.join(lost)} failed; their logs are in {logs}. "
                "Run the command again to do only what is missing."
            )
        return raise_caught([job.result() for job in submitted])

    return run
