"""Text tables, plain or compressed. A column's type is judged from all of its cells."""

import csv
import io
from collections.abc import Collection, Iterable, Iterator
from itertools import islice

import polars as pl
from fsspec.compression import compr
from fsspec.utils import infer_compression

from recolab.io.location import Location
from recolab.io.source import MAX_COLUMNS, Source, chunk_rows
from recolab.io.text_cells import CellCounts, as_vectors, count_cells, typed
from recolab.io.text_layout import SPACES, Line, find_layout, is_comment, is_empty, split
from recolab.runtime.errors import InputError
from recolab.runtime.progress import note

LAYOUT_LINES = 500
MAX_LINES_PER_CELL = 100


class TextSource(Source):
    def __init__(self, path: Location, decimal: str | None, spellings: Collection[str]) -> None:
        self.path = path
        self._passed_over: set[int] = set()
        filled = (line for line in self._lines() if not is_empty(line[1]))
        head = list(islice(filled, LAYOUT_LINES))
        if head and head[-1][1].startswith("#column"):  # Geant4 names one column a line
            head += islice(filled, MAX_COLUMNS)
        self._layout = find_layout(head, str(path))
        self._names = _respelled(self._layout.names, spellings)
        self._decimal = decimal
        stated = zip(self._names, self._layout.names, strict=True)
        self._vectors = {
            name: self._layout.vectors[own] for name, own in stated if own in self._layout.vectors
        }
        self._counts = dict.fromkeys(self._names, CellCounts())
        self._only_block: tuple[list[int], pl.DataFrame] | None = None
        self.n_rows, block = 0, None
        for block in self._blocks():
            self.n_rows += len(block[0])
            for name, counts in count_cells(block[1]).items():
                self._counts[name] += counts
        if self._passed_over:
            note(f"{path}: {len(self._passed_over):,} comment lines or empty rows are skipped.")
        if block and len(block[0]) == self.n_rows:
            self._only_block = block
        self.schema = pl.Schema(
            (name, pl.List(pl.Float64) if name in self._vectors else counts.dtype)
            for index, (name, counts) in enumerate(self._counts.items())
            if counts.filled or name != f"column{index}"  # left by a trailing separator
        )
        # One number such as 0,25 shows what the commas in all the others mean.
        if decimal is None and any(c.decimal_commas for c in self._counts.values() if c.is_numeric):
            self._decimal = ","

    def keep_padding(self, names: Iterable[str]) -> None:
        for name in names:
            if name in self.schema and self._counts[name].padded:
                self._counts[name] = CellCounts(filled=self._counts[name].filled)
                self.schema[name] = pl.String()

    def shards(self, rows: int) -> list[tuple[int, int]]:
        return [(0, self.n_rows)]

    def _chunks(self, columns: list[str], start: int, stop: int) -> Iterator[pl.DataFrame]:
        first = 0
        for numbers, cells in [self._only_block] if self._only_block else self._blocks():
            if first >= stop:
                return
            frame = pl.DataFrame([self._typed(cells[name], numbers) for name in columns])
            if first + len(frame) > start:
                yield frame.head(stop - first).slice(max(0, start - first))
            first += len(frame)

    def _typed(self, cells: pl.Series, lines: list[int]) -> pl.Series:
        if cells.name in self._vectors:
            return as_vectors(cells, self._vectors[cells.name], lines, self.path)
        return typed(cells, self._counts[cells.name], self._decimal, lines, self.path)

    def _lines(self) -> Iterator[Line]:
        """The lines that are not blank, numbered. A quoted cell may span several."""
        unpacked = compr[infer_compression(self.path.name)]
        with (
            self.path.open("rb") as raw,
            io.TextIOWrapper(unpacked(raw, mode="r"), "utf-8-sig") as file,
        ):
            lines = enumerate(file, 1)
            for number, line in lines:
                if '"' in line and not is_comment(line) and _ends_in_quotes(line):
                    for _, more in islice(lines, MAX_LINES_PER_CELL):
                        line += more
                        if not line.count('"') % 2:
                            break
                    else:
                        raise InputError(f"{self.path}: a quote on line {number} is never closed.")
                if line.strip(" \n\x1a"):
                    yield number, line.rstrip("\n")

    def _rows(self) -> Iterator[Line]:
        for number, line in self._lines():
            if number >= self._layout.first_line:
                if self._layout.is_remark(number, line, self.path) or is_empty(line):
                    self._passed_over.add(number)
                else:
                    yield number, line

    def _blocks(self) -> Iterator[tuple[list[int], pl.DataFrame]]:
        """The table's cells as text, with their line numbers."""
        lines = self._rows()
        while block := list(islice(lines, chunk_rows(4 * len(self._names)))):
            text = "\n".join(self._regular(*line) for line in block)
            cells = pl.read_csv(
                text.encode(),
                separator=self._layout.separator,
                has_header=False,
                schema=dict.fromkeys(self._names, pl.String),
            )
            yield [number for number, _ in block], cells

    def _regular(self, number: int, line: str) -> str:
        """The line with exactly one cell per column, quoted in the standard way."""
        separator, width = self._layout.separator, len(self._names)
        if separator == SPACES:
            line = " ".join(line.split())
        if '"' not in line and line.count(separator) == width - 1:
            return line
        cells = split(line, separator)
        last_is_unnamed = self._names[-1] == f"column{width - 1}" and self._layout.first_line > 1
        if len(cells) < width - last_is_unnamed or any(cells[width:]):
            raise InputError(f"{self.path}: line {number} has {len(cells)} cells, not {width}.")
        buffer = io.StringIO()
        csv.writer(buffer, delimiter=separator).writerow([*cells, ""][:width])
        return buffer.getvalue().removesuffix("\r\n")


def _ends_in_quotes(line: str) -> bool:
    """An odd quote opens a cell only at the cell's start; elsewhere it is an inch mark."""
    return line.count('"') % 2 == 1 and line[: line.rindex('"')][-1:] in ("", *',;|\t "')


def _respelled(names: list[str], spellings: Collection[str]) -> list[str]:
    wanted = {name.lower(): name for name in spellings if name not in names}
    folded = [name.lower() for name in names]
    return [
        name if name in spellings or folded.count(lower) > 1 else wanted.get(lower, name)
        for name, lower in zip(names, folded, strict=True)
    ]
