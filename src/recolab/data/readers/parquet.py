"""Parquet, read page by page so that a huge row group costs no more memory than a small one."""

from collections.abc import Iterator
from itertools import accumulate, pairwise
from pathlib import Path

import polars as pl
import pyarrow.parquet as pq

from recolab.data.readers.source import Source, chunk_rows


class ParquetSource(Source):
    def __init__(self, path: Path) -> None:
        self.path = path
        with path.open("rb") as file:
            self._footer = pq.read_metadata(file)
            file.seek(0)
            self.schema = pl.Schema(pl.read_parquet_schema(file))
        self.n_rows = self._footer.num_rows
        groups = map(self._footer.row_group, range(self._footer.num_row_groups))
        self._edges = [0, *accumulate(group.num_rows for group in groups)]

    def metadata(self, key: str) -> str | None:
        value = (self._footer.metadata or {}).get(key.encode())
        return value and value.decode()

    def shards(self, rows: int) -> list[tuple[int, int]]:
        starts = [0]
        for edge in self._edges[:-1]:
            if edge - starts[-1] >= rows:
                starts.append(edge)
        return list(pairwise([*starts, self.n_rows]))

    def _chunks(self, columns: list[str], start: int, stop: int) -> Iterator[pl.DataFrame]:
        with pq.ParquetFile(
            self.path, metadata=self._footer, buffer_size=1 << 20, pre_buffer=False
        ) as file:
            for group, (first, last) in enumerate(pairwise(self._edges)):
                if last <= max(start, first) or first >= stop:
                    continue
                rows = min(chunk_rows(self._values_per_row(group, columns)), stop - first)
                for batch in file.iter_batches(rows, [group], columns, use_threads=False):
                    skipped = max(0, start - first)
                    if skipped < len(batch):
                        # One by one: imported together, any column would keep all others alive.
                        frame = pl.DataFrame([*map(pl.Series, batch.column_names, batch.columns)])
                        yield frame.head(stop - first).slice(skipped)
                    first += len(batch)
                    if first >= stop:
                        return

    def _values_per_row(self, index: int, columns: list[str]) -> float:
        group = self._footer.row_group(index)
        leaves = map(group.column, range(group.num_columns))
        lists = {name for name in columns if self.schema[name].is_nested()}
        listed = sum(
            leaf.num_values for leaf in leaves if leaf.path_in_schema.rsplit(".", 2)[0] in lists
        )
        return len(columns) + listed / group.num_rows
