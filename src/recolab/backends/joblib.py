"""Several processes on this machine."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from joblib import Parallel, delayed
from joblib.externals.loky import BrokenProcessPool

from recolab.backends.backend import Job, WorkerLost, caught, raise_caught
from recolab.runtime.threads import thread_count

THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "MKL_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "POLARS_MAX_THREADS",
)


def in_processes(workers: int, jobs: Sequence[Job]) -> list[Any]:
    if not (count := min(workers, len(jobs))):
        return []
    # At least two, since with one joblib would run the job inside the driver.
    parallel = Parallel(max(2, count), "loky", batch_size=1, pre_dispatch=count)
    try:
        with _thread_limit(max(1, thread_count() // count)):
            return raise_caught(parallel(delayed(caught)(job) for job in jobs))
    except BrokenProcessPool as error:
        raise WorkerLost(f"A job died: {' '.join(str(error).split())[:200]}") from error


@contextmanager
def _thread_limit(threads: int) -> Iterator[None]:
    """Workers inherit these, and so share the cores."""
    before = {name: os.environ.get(name) for name in THREAD_VARIABLES}
    os.environ.update(dict.fromkeys(before, str(threads)))
    try:
        yield
    finally:
        for name, value in before.items():
            del os.environ[name]
            os.environ.update({} if value is None else {name: value})
