"""Feather, which is Arrow's own file format."""

from collections.abc import Iterator

import polars as pl
import pyarrow as pa

from recolab.base.threads import thread_count
from recolab.data.readers.arrow import arrow_file, columns_of, describe
from recolab.data.readers.location import Location
from recolab.data.readers.source import Source, chunk_rows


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
        options = pa.ipc.IpcReadOptions(included_fields=fields, use_threads=thread_count() > 1)
        with arrow_file(self.path) as file:
            reader, first = pa.ipc.open_file(file, options=options), 0
            for index in range(reader.num_record_batches):
                batch = reader.get_batch(index)
                wanted = batch[max(0, start - first) : stop - first]
                rows = chunk_rows(batch.nbytes / 4 / max(1, len(batch)))
                for row in range(0, len(wanted), rows):
                    yield columns_of(wanted[row : row + rows])
                if (first := first + len(batch)) >= stop:
                    return
