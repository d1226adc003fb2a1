"""HDF5: a compound dataset, a group with one dataset per column, or a frame saved by pandas."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import polars as pl

from recolab.base.errors import InputError
from recolab.data.readers.source import Source, choose_tree, steps


class Hdf5Source(Source):
    def __init__(self, path: Path, tree: str | None) -> None:
        self.path = path
        with self._open() as file:
            nodes = [file]
            file.visititems(lambda _, node: nodes.append(node))
            tables = {node.name.strip("/"): found for node in nodes if (found := _locate(node))}
            self.tree = choose_tree(path, tree, tables)
            self._places = tables[self.tree]
            lengths = {name: len(file[place[0]]) for name, place in self._places.items()}
            if len(set(lengths.values())) > 1:
                raise InputError(f"The columns of {self} differ in length: {lengths}")
            self.n_rows = max(lengths.values())
            self.schema = self._frame(file, list(self._places), 0, 1).schema

    def _open(self) -> Any:
        return h5py.File(self.path, locking=False)

    def _chunks(self, columns: list[str], start: int, stop: int) -> Iterator[pl.DataFrame]:
        with self._open() as file:
            datasets = [file[name] for name in {self._places[column][0] for column in columns}]
            values = sum(dataset.nbytes for dataset in datasets) / 4 / self.n_rows
            for first, last in steps(start, stop, values):
                yield self._frame(file, columns, first, last)

    def _frame(self, file: Any, columns: list[str], start: int, stop: int) -> pl.DataFrame:
        places = [self._places[name] for name in columns]
        blocks = {dataset: _rows(file[dataset], start, stop) for dataset in dict(places)}
        return pl.DataFrame(
            [
                _series(name, blocks[dataset] if part is None else _part(blocks[dataset], part))
                for name, (dataset, part) in zip(columns, places, strict=True)
            ]
        )


def _part(block: np.ndarray, part: str | int) -> np.ndarray:
    return block[part] if isinstance(part, str) else block[:, part]


def _rows(dataset: Any, start: int, stop: int) -> np.ndarray:
    """Read in the file's own type: h5py cannot convert the bit fields that pandas uses for bool."""
    count = min(stop, len(dataset)) - start
    if dataset.dtype.hasobject or count <= 0:
        return dataset[start:stop]
    rows, space = np.empty((count, *dataset.shape[1:]), dataset.dtype), dataset.id.get_space()
    space.select_hyperslab((start, *[0] * (rows.ndim - 1)), rows.shape)
    dataset.id.read(h5py.h5s.create_simple(rows.shape), space, rows, dataset.id.get_type())
    return rows


def _locate(node: Any) -> dict[str, tuple[str, str | int | None]]:
    """Each column of a table: its dataset, and the field or index within that."""
    if isinstance(node, h5py.Dataset):
        fields = node.dtype.names if node.ndim == 1 else None
        if any(field.startswith("values_block_") for field in fields or ()):
            raise InputError(
                f"{node.file.filename} keeps its column names in a pickle. "
                "Save it with format='fixed' or data_columns=True, or as Parquet."
            )
        return {field: (node.name, field) for field in fields or ()}
    if not isinstance(node, h5py.Group) or "/_i_" in node.name:  # PyTables' own indexes
        return {}
    if "nblocks" in node.attrs:
        blocks = [f"block{number}" for number in range(node.attrs["nblocks"])]
        return {
            name.decode(): (node[f"{block}_values"].name, index)
            for block in blocks
            if node[f"{block}_values"].ndim == 2  # pandas pickles blocks of text
            for index, name in enumerate(node[f"{block}_items"][:])
        }
    return {
        name: (child.name, None)
        for name, child in node.items()
        if isinstance(child, h5py.Dataset) and child.ndim in (1, 2) and not child.dtype.names
    }


def _series(name: str, values: np.ndarray) -> pl.Series:
    if values.dtype.kind in "SO":
        column = pl.Series(name, list(values))
        return column.cast(pl.String) if column.dtype == pl.Binary else column
    column = pl.Series(name, values.astype(values.dtype.newbyteorder("=")))
    return column.arr.to_list() if values.ndim == 2 else column
