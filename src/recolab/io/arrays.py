"""NumPy's `.npy` and `.npz`. A pickle in one is never loaded."""

import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np
import polars as pl

from recolab.io.columns import from_numpy, from_views
from recolab.io.location import Location
from recolab.io.source import MAX_COLUMNS, Source, steps, table_length
from recolab.runtime.errors import InputError

PICKLED = "it holds Python objects, which only a pickle can load. Save numbers or plain text."


class NumpySource(Source):
    """A matrix gives a column for each of its own: `X[0]` in an archive, or else `column0`."""

    def __init__(self, path: Location, is_archive: bool) -> None:
        self.path, self._is_archive = path, is_archive
        layouts = self._layouts()
        self.n_rows = table_length(
            s[0] for s, dtype in layouts.values() if s and not dtype.hasobject
        )
        self.schema, self.unreadable = pl.Schema(), {}
        self._places: dict[str, tuple[str, Any]] = {}
        for key, (shape, dtype) in layouts.items():
            if dtype.hasobject:
                self.unreadable[key] = PICKLED
            elif shape[:1] != (self.n_rows,):
                self.unreadable[key] = (
                    f"its shape is {shape}, and the table has {self.n_rows:,} rows."
                )
            else:
                blank = np.empty((0, *shape[1:]), dtype)
                for name, index in self._parts(key, blank, len(layouts) == 1).items():
                    try:
                        self.schema[name], self._places[name] = (
                            from_numpy(name, blank[index]).dtype,
                            (key, index),
                        )
                    except TypeError as error:
                        self.unreadable[name] = f"{error}."
        if not self.schema:
            raise InputError(
                f"Cannot read {path}: {next(iter(self.unreadable.values()), 'it is empty.')}"
            )

    def shards(self, rows: int) -> list[tuple[int, int]]:
        return [(0, self.n_rows)] if self._is_archive else super().shards(rows)

    def _parts(self, key: str, blank: np.ndarray, is_alone: bool) -> dict[str, Any]:
        if blank.dtype.names:
            return {field if is_alone else f"{key}.{field}": field for field in blank.dtype.names}
        if blank.ndim != 2:
            return {key or "column0": ...}
        if (width := blank.shape[1]) > MAX_COLUMNS:
            raise InputError(f"{self.path} has {width:,} columns; at most {MAX_COLUMNS:,} work.")
        if key and width == 1:
            return {key: (..., 0)}
        return {f"{key}[{n}]" if key else f"column{n}": (..., n) for n in range(width)}

    def _layouts(self) -> dict[str, tuple[tuple[int, ...], np.dtype]]:
        with self.path.open("rb") as file:
            if not self._is_archive:
                return {"": _layout(file)}
            with zipfile.ZipFile(file) as archive:
                names = [name for name in archive.namelist() if name.endswith(".npy")]
                return {name.removesuffix(".npy"): _layout(archive.open(name)) for name in names}

    @contextmanager
    def _arrays(self) -> Iterator[Any]:
        if isinstance(self.path, Path) and not self._is_archive:
            yield {"": np.load(self.path, mmap_mode="r", allow_pickle=False).view(np.ndarray)}
            return
        with self.path.open("rb") as file:
            loaded = np.load(file, allow_pickle=False)
            yield loaded if self._is_archive else {"": loaded}

    def _chunks(self, columns: list[str], start: int, stop: int) -> Iterator[pl.DataFrame]:
        places = {name: self._places[name] for name in columns}
        with self._arrays() as stored:
            arrays = {key: stored[key] for key in dict(places.values())}
            width = sum(array.nbytes for array in arrays.values()) / 4 / self.n_rows
            for first, last in steps(start, stop, width):
                yield from_views({n: arrays[key][first:last][i] for n, (key, i) in places.items()})


def _layout(file: IO[bytes]) -> tuple[tuple[int, ...], np.dtype]:
    formats = np.lib.format
    is_first_version = formats.read_magic(file) == (1, 0)
    read = formats.read_array_header_1_0 if is_first_version else formats.read_array_header_2_0
    shape, _, dtype = read(file)
    return shape, dtype
