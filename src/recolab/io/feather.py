"""Feather, which is Arrow's own file format."""

from collections.abc import Iterator

import polars as pl
import pyarrow as pa

from recolab.io.arrow import arrow_file, columns_of, describe
from recolab.io.location import Location
from recolab.io.source import Source, chunk_rows
from recolab.runtime.threads import in_step, thread_count


class FeatherSource(Source):
    def __init__(self, path: Location) -> None:
        self.path = path
        with arrow_file(path) as file:
            self.schema, self._owners, self.unreadable = describe(pa.ipc.open_file(file).schema)
        with path.open("rb") as file:
            self.n_rows = pl.scan_ipc(file).select(pl.len()).collect().item()

    def shards(self, rows: int) -> list[tuple[int, int]]:
        return [(0, self.n_rows)]

    def _chunks(self, columns: list[str], start: int, stop: int) -> Iterator[pl.DataFrame]:
        fields = sorted({self._owners[name] for name in columns})
        first, count = 0, thread_count()
        for batches in in_step([self._batches(fields, n, count) for n in range(count)]):
            for batch in batches:
                wanted = batch[max(0, start - first) : stop - first]
                rows = chunk_rows(batch.nbytes / 4 / max(1, len(batch)))
                for row in range(0, len(wanted), rows):
                    yield columns_of(wanted[row : row + rows])
                if (first := first + len(batch)) >= stop:
                    return

    def _batches(self, fields: list[int], first: int, step: int) -> Iterator[pa.RecordBatch]:
        options = pa.ipc.IpcReadOptions(included_fields=fields, use_threads=False)
        with arrow_file(self.path, pa.memory_map) as file:
            reader = pa.ipc.open_file(file, options=options)
            yield from map(reader.get_batch, range(first, reader.num_record_batches, step))
