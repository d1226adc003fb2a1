"""Threads for work that releases the interpreter: our kernels, and the readers' libraries.

Plain threads are safe beside XGBoost's and torch's OpenMP pools and inside a model server,
which numba's own threading layers are not.
"""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from itertools import pairwise

_POOL = ThreadPoolExecutor(os.cpu_count())  # starting threads anew would cost a small batch's time


def thread_count() -> int:
    """The cores that this process may use, or `OMP_NUM_THREADS` if that is fewer."""
    has_affinity = hasattr(os, "sched_getaffinity")
    cores = len(os.sched_getaffinity(0)) if has_affinity else os.cpu_count() or 1
    limit = os.environ.get("OMP_NUM_THREADS", "")
    return max(1, min(cores, int(limit))) if limit.isdigit() else cores


def map_ranges[T](work: Callable[[int, int], T], count: int, grain: int = 1) -> list[T]:
    """Call `work(start, stop)` on consecutive ranges that cover `count` items, one per thread.

    No thread is used for fewer than `grain` items.
    """
    parts = 1 if count < 2 * grain else min(thread_count(), count // grain)
    if parts == 1:
        return [work(0, count)]
    first, *others = pairwise(count * part // parts for part in range(parts + 1))
    futures = {_POOL.submit(work, *edges): edges for edges in others}
    try:
        results = [work(*first)]
        # What no thread has begun is done here, so a call from within another cannot block.
        return results + [
            work(*edges) if f.cancel() else f.result() for f, edges in futures.items()
        ]
    finally:
        wait([future for future in futures if not future.cancel()])


def in_step[T](streams: Sequence[Iterator[T]]) -> Iterator[list[T]]:
    """The next item of each stream that has one, while threads work on the ones after those."""
    with ThreadPoolExecutor(thread_count()) as pool:
        ahead = [pool.submit(next, stream, None) for stream in streams]
        while True:
            items = []
            for number, stream in enumerate(streams):
                if (item := ahead[number].result()) is not None:
                    items.append(item)
                    ahead[number] = pool.submit(next, stream, None)
            if not items:
                return
            yield items
