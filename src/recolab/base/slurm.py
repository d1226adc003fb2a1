"""Slurm through submitit."""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import submitit
from submitit.slurm.slurm import SlurmInfoWatcher

from recolab.base.errors import InputError
from recolab.base.executor import Executor, Job, WorkerLost, caught, raise_caught

POLL_SECONDS = 30


class QueueWatcher(SlurmInfoWatcher):
    """A job has ended when it leaves the queue.

    submitit's own watcher asks sacct, and without Slurm's accounting it waits for ever for a
    cancelled job.
    """

    def _make_command(self) -> list[str] | None:
        is_waiting = self._registered - self._finished
        return (
            ["squeue", "--me", "--all", "--array", "--noheader", "--format=%i"]
            if is_waiting
            else None
        )

    def read_info(self, string: bytes | str) -> dict[str, dict[str, str]]:
        queued = set((string.decode() if isinstance(string, bytes) else string).split())
        return {job: {"State": "RUNNING" if job in queued else "ENDED"} for job in self._registered}

    def wait_for_all(self) -> None:
        while not all(self.is_done(job) for job in list(self._registered)):
            time.sleep(1)


watcher = submitit.SlurmJob.watcher = QueueWatcher(POLL_SECONDS)


def on_slurm(logs: Path, parameters: dict[str, Any]) -> Executor:
    """Run the jobs as one array. `parameters` are those of submitit's SlurmExecutor."""
    try:
        cluster = submitit.SlurmExecutor(logs)
        cluster.update_parameters(**{"job_name": "recolab", "time": 240} | parameters)
    except (RuntimeError, ValueError) as error:
        raise InputError(f"Cannot use Slurm: {' '.join(str(error).split())[:300]}") from error

    def run(jobs: Sequence[Job]) -> list[Any]:
        try:
            submitted = cluster.map_array(caught, jobs) if jobs else []
        except submitit.core.utils.FailedJobError as error:
            raise InputError(
                f"Slurm refused the jobs: {' '.join(str(error).split())[:300]}"
            ) from error
        lost = [job.job_id for job in submitted if job.exception()]
        if lost:
            raise WorkerLost(
                f"Slurm jobs {', '.join(lost)} failed; their logs are in {logs}. "
                "Run the command again to do only what is missing."
            )
        return raise_caught([job.result() for job in submitted])

    return run
