"""Parquet, read page by page so that a huge row group costs no more memory than a small one."""

import re
from collections.abc import Iterator
from itertools import accumulate, chain, groupby, pairwise
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import polars as pl
import pyarrow.parquet as pq

from recolab.io.arrow import arrow_file, columns_of, describe, leaf_types
from recolab.io.combined import Beside
from recolab.io.location import Location
from recolab.io.source import Source, chunk_rows, joined_ranges, reading, steps
from recolab.io.text_cells import count_cells, typed
from recolab.runtime.errors import InputError
from recolab.runtime.threads import in_step, thread_count

NO_VALUE = "__HIVE_DEFAULT_PARTITION__"


class ParquetSource(Source):
    def __init__(self, path: Location) -> None:
        self.path = path
        with arrow_file(path) as file:
            self._footer = pq.read_metadata(file)
        fields = self._footer.schema.to_arrow_schema()
        self.schema, owners, self.unreadable = describe(fields)
        self.n_rows = self._footer.num_rows
        groups = map(self._footer.row_group, range(self._footer.num_row_groups))
        self._edges = [0, *accumulate(group.num_rows for group in groups)]
        # A record's fields are its leaves in order, so that each can be read alone.
        firsts = [0, *accumulate(len(leaf_types(field.type)) for field in fields)]
        self._leaves: dict[str, range] = {}
        for position, group in groupby(owners, owners.__getitem__):
            names, leaves = list(group), range(firsts[position], firsts[position + 1])
            for index, name in enumerate(names):
                self._leaves[name] = (
                    leaves[index : index + 1] if len(names) == len(leaves) else leaves
                )

    def metadata(self, key: str) -> str | None:
        value = (self._footer.metadata or {}).get(key.encode())
        return value and value.decode()

    def shards(self, rows: int) -> list[tuple[int, int]]:
        return joined_ranges(self._edges, rows)

    def _chunks(self, columns: list[str], start: int, stop: int) -> Iterator[pl.DataFrame]:
        spans = list(pairwise(self._edges))
        groups = [n for n, (first, last) in enumerate(spans) if max(start, first) < min(stop, last)]
        leaves = list(dict.fromkeys(self._leaves[name] for name in columns))
        first = self._edges[groups[0]]
        rows = min(chunk_rows(max(self._values_per_row(n, leaves) for n in groups)), stop - first)
        # Arrow's own threads would leave all fields of one record to a single core.
        count = min(3 * thread_count() - 2, len(leaves))
        streams = [self._batches(groups, leaves[n::count], rows) for n in range(count)]
        for parts in in_step(streams):
            chunk = pl.DataFrame([column for part in parts for column in columns_of(part)])
            if first + len(chunk) > start:
                yield chunk.head(stop - first).slice(max(0, start - first))
            if (first := first + len(chunk)) >= stop:
                return

    def _values_per_row(self, index: int, leaves: list[range]) -> float:
        group = self._footer.row_group(index)
        return sum(group.column(leaf).num_values for leaf in chain(*leaves)) / group.num_rows

    def _batches(self, groups: list[int], leaves: list[range], rows: int) -> Iterator[Any]:
        with arrow_file(self.path) as handle:
            file = pq.ParquetFile(
                handle,
                metadata=self._footer,
                buffer_size=1 << 20,
                pre_buffer=False,
                page_checksum_verification=True,
            )
            yield from file.reader.iter_batches(
                rows, groups, sorted(chain(*leaves)), use_threads=False
            )


class _Partition(Source):
    """The values in the names of a file's folders, as columns."""

    def __init__(self, file: Source, values: pl.DataFrame) -> None:
        self.path, self.n_rows, self.schema, self._values = (
            file.path,
            file.n_rows,
            values.schema,
            values,
        )

    def _chunks(self, columns: list[str], start: int, stop: int) -> Iterator[pl.DataFrame]:
        for first, last in steps(start, stop, len(columns)):
            yield pl.DataFrame([column.new_from_index(0, last - first) for column in self._values])


def folder_parts(folder: Path) -> list[Source]:
    """The files below a folder. One in `year=2024/` gets a column `year`."""
    paths = sorted(path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    # Writers keep their own notes in files and folders that start with these.
    paths = [p for p in paths if not any(n[0] in "._" and "=" not in n for n in p.parts)]
    strays = [path for path in paths if path.suffix.lower() not in (".parquet", ".parq", ".pq", "")]
    if strays or not paths:
        found = f"it holds {strays[0]}" if paths else "it is empty"
        raise InputError(
            f"{folder} is a folder, and not one of Parquet files: {found}. Give a glob in quotes."
        )
    named = [
        {unquote(k): unquote(v) for k, v in re.findall(r"([^/=]+)=([^/]*)/", str(p))} for p in paths
    ]
    keys = {key: [pairs.get(key) for pairs in named] for key in dict.fromkeys(chain(*named))}
    cells = pl.DataFrame(keys, dict.fromkeys(keys, pl.String)).with_columns(
        pl.all().replace(NO_VALUE, None)
    )
    counts, lines = count_cells(cells), [0] * len(cells)
    is_number = {
        key: counts[key].numbers == counts[key].filled and not counts[key].padded for key in keys
    }
    values = pl.DataFrame(
        [typed(c, counts[c.name], None, lines, folder) if is_number[c.name] else c for c in cells]
    )
    parts: list[Source] = []
    for index, path in enumerate(paths):
        with reading(folder / path):
            file = ParquetSource(folder / path)
        partition = _Partition(file, values[index : index + 1])
        parts.append(
            Beside(file, {key: (partition, key) for key in keys if key not in file.schema})
        )
    return parts
