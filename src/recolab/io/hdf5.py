"""HDF5: a compound dataset, a group with one dataset per column, or a frame saved by pandas."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py
import hdf5plugin  # noqa: F401  (gives h5py blosc and the other filters)
import numpy as np
import polars as pl

from recolab.io.columns import from_numpy, from_views
from recolab.io.hdf5_layouts import Columns, Place, find_tables
from recolab.io.location import Location
from recolab.io.source import Source, choose_trees, steps, table_length

TIME = re.compile(r"(datetime|timedelta)64(?:\[(\w+))?.*")


def hdf5_tables(path: Location, tree: str | None) -> list[Source]:
    with _opened(path) as file:
        tables = {name.strip("/"): columns for name, columns in find_tables(file).items()}
        if f"{(tree or '').strip('/')}/table" in tables:  # the key that pandas was given
            tree = f"{tree}/table"
        return [Hdf5Source(path, n, file, tables[n]) for n in choose_trees(path, tree, tables)]


class Hdf5Source(Source):
    def __init__(self, path: Location, tree: str, file: Any, columns: Columns) -> None:
        self.path, self.tree = path, tree
        self.unreadable = {name: why for name, why in columns.items() if isinstance(why, str)}
        self._places = {name: place for name, place in columns.items() if isinstance(place, Place)}
        datasets = {name: file[name] for name in _datasets(self._places.values())}
        self.n_rows = table_length(len(datasets[p.dataset]) for p in self._places.values())
        self.schema, heads = pl.Schema(), {name: _rows(d, 0, 1) for name, d in datasets.items()}
        for name, place in self._places.items():
            try:
                if (length := len(datasets[place.dataset])) != self.n_rows:
                    raise TypeError(f"it has {length:,} rows, and the table {self.n_rows:,}")
                column = from_numpy(name, _view(place, heads[place.dataset]))
                self.schema[name] = _decoded(datasets, column, place).dtype
            except TypeError as error:
                self.unreadable[name] = f"{error}."
        if not self.schema:
            self.refuse_unreadable(self.unreadable)

    def _chunks(self, columns: list[str], start: int, stop: int) -> Iterator[pl.DataFrame]:
        places = {name: self._places[name] for name in columns}
        with _opened(self.path) as file:
            # Opened once, a dataset keeps its cache of unpacked blocks between chunks.
            datasets = {name: file[name] for name in _datasets(places.values())}
            size = sum(dataset.nbytes for dataset in datasets.values())
            for first, last in steps(start, stop, size / 4 / self.n_rows):
                yield _frame(datasets, places, first, last)


@contextmanager
def _opened(path: Location) -> Iterator[Any]:
    if isinstance(path, Path):
        with h5py.File(path, locking=False) as file:
            yield file
    else:
        with path.open("rb") as handle, h5py.File(handle) as file:
            yield file


def _datasets(places: Iterable[Place]) -> set[str]:
    return {part.dataset for place in places for part in (place, place.levels) if part}


def _frame(file: Any, places: dict[str, Place], start: int, stop: int) -> pl.DataFrame:
    blocks = {name: _rows(file[name], start, stop) for name in {p.dataset for p in places.values()}}
    frame = from_views(
        {name: _view(place, blocks[place.dataset]) for name, place in places.items()}
    )
    return pl.DataFrame([_decoded(file, frame[name], place) for name, place in places.items()])


def _view(place: Place, values: np.ndarray) -> np.ndarray:
    for field in place.fields:
        values = values[field]
    values = values if place.position is None else values[:, place.position]
    if time := TIME.fullmatch(place.kind):
        return values.astype(f"{time[1]}64[{time[2] or 'ns'}]")
    return values


def _decoded(file: Any, column: pl.Series, place: Place) -> pl.Series:
    if place.levels:
        levels = _frame(file, {column.name: place.levels}, 0, len(file[place.levels.dataset]))
        return levels.to_series().gather(column.set(column < 0, None))
    if place.kind.startswith(("bytes", "string")) and column.dtype == pl.String:
        return column.replace("nan", None)  # pandas' mark for missing text
    return column.cast(pl.Boolean) if place.kind == "bool" else column


def _rows(dataset: Any, start: int, stop: int) -> np.ndarray:
    """Read in the file's own type: h5py cannot convert the bit fields that pandas uses for bool."""
    count = min(stop, len(dataset)) - start
    if dataset.dtype.hasobject or count <= 0:
        return dataset[start:stop]
    rows, space = np.empty((count, *dataset.shape[1:]), dataset.dtype), dataset.id.get_space()
    space.select_hyperslab((start, *[0] * (rows.ndim - 1)), rows.shape)
    dataset.id.read(h5py.h5s.create_simple(rows.shape), space, rows, dataset.id.get_type())
    return rows
