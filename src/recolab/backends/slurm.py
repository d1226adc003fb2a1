"""Slurm through submitit."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import submitit
from submitit.slurm.slurm import SlurmInfoWatcher

from recolab.backends.backend import Backend, Job, WorkerLost, caught, raise_caught
from recolab.runtime.errors import InputError

POLL_SECONDS = 30
SHARED_KEYS = {"timeout_min", "cpus_per_task", "gpus_per_node", "tasks_per_node", "mem_gb", "nodes"}
SHARED_KEYS |= {"name", "stderr_to_stdout"}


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


submitit.SlurmJob.watcher = QueueWatcher(POLL_SECONDS)


def on_slurm(logs: Path, parameters: dict[str, Any]) -> Backend:
    """`parameters` are those of submitit's SlurmExecutor."""
    with _starting():
        cluster = submitit.SlurmExecutor(logs)
        cluster.update_parameters(**{"job_name": "recolab", "time": 240} | parameters)
    return _as_array(cluster)


def as_hydra_says(kind: str, settings: dict[str, Any]) -> Backend:
    """From the keys of Hydra's submitit launcher. `kind` is slurm or local."""
    own = {key if key in SHARED_KEYS else f"{kind}_{key}": value for key, value in settings.items()}
    folder, retries = own.pop(f"{kind}_submitit_folder"), own.pop("slurm_max_num_timeout", 0)
    with _starting():
        cluster = submitit.AutoExecutor(folder, kind, slurm_max_num_timeout=retries)
        cluster.update_parameters(**own | {"name": own.get("name") or "recolab"})
    return _as_array(cluster)


@contextmanager
def _starting() -> Iterator[None]:
    try:
        yield
    except (RuntimeError, ValueError, NameError) as error:
        raise InputError(f"Cannot use Slurm: {' '.join(str(error).split())[:300]}") from error


def _as_array(cluster: Any) -> Backend:
    logs = str(cluster.folder).removesuffix("/%j")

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
                f"Slurm jobs {', '.join(lost)} died; their logs are in {logs}. "
                "Run the command again to do only what is missing."
            )
        return raise_caught([job.result() for job in submitted])

    return run
