"""A table's hits in a file that is mapped into memory, so that they may be larger than it."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

import numpy as np

from recolab.data.inputs import Hits
from recolab.data.repeats import input_keys
from recolab.data.splits import mix
from recolab.io.cache import cache_root
from recolab.runtime.errors import RecolabError


class HitCache:
    """`checksum` follows the hits' values, and not their order."""

    def __init__(self, file: IO[bytes], width: int, number: type) -> None:
        self._file, self._width, self._number = file, width, number
        self._counts: list[np.ndarray] = []
        self.checksum = 0

    def add(self, hits: Hits) -> None:
        values: np.ndarray = hits.values.astype(self._number, copy=False)
        self._counts.append(hits.counts)
        self.checksum += int(mix(input_keys(values.view(np.uint32)), 0).sum())
        self.checksum %= 2**64
        try:
            self._file.write(values.reshape(-1).data)
            self._file.flush()
        except OSError as error:
            raise RecolabError(
                f"The hits do not fit into {cache_root()}: {error.strerror}. "
                "Set RECOLAB_CACHE to a folder with more room."
            ) from error

    def mapped(self) -> Hits:
        counts = np.concatenate(self._counts)
        shape = int(counts.sum()), self._width
        if not shape[0]:  # an empty file cannot be mapped
            return Hits.in_order(np.empty(shape, self._number), counts)
        return Hits.in_order(np.memmap(self._file, self._number, "r", shape=shape), counts)


@contextmanager
def hit_cache(width: int, number: type) -> Iterator[HitCache]:
    """The file has no name, so it goes with the last map of it, however the process ends."""
    cache_root().mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryFile(dir=cache_root()) as file:
        yield HitCache(file, width, number)
