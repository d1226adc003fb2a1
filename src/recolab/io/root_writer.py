"""A table as a TTree that ROOT can take as a friend."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import awkward as ak
import numpy as np
import polars as pl
import uproot

from recolab.io.columns import as_text, without_records
from recolab.runtime.errors import InputError
from recolab.runtime.progress import listed, note

TREE = "recolab"


def write_root(batches: Iterable[pl.DataFrame], path: Path, metadata: dict[str, str]) -> None:
    with path.open("w+b") as handle, uproot.recreate(handle, compression=uproot.ZSTD(1)) as file:
        for key, text in metadata.items():
            file[key] = text
        for number, batch in enumerate(map(without_records, batches)):
            named = [branch for column in batch for branch in _branches(column)]
            branches = {_branch_name(name): array for name, array in named}
            if number == 0:
                if len(branches) < len(named):
                    raise InputError(
                        "Two columns need one branch name. Write .parquet, or use --keep."
                    )
                if changed := [name for name in branches if name not in batch]:
                    note(f"Renamed or written in parts, as a TTree needs: {listed(changed)}")
                types = {name: array.type.content for name, array in branches.items()}
                tree = file.mktree(TREE, types, counter_name=lambda name: f"n_{name}_")
            if len(batch):
                tree.extend(branches)


def _branch_name(name: str) -> str:
    """In a leaf's title, `x[0]` would be an array, and a slash or colon would end the name."""
    return re.sub(r"[/:]", "_", re.sub(r"\[(\d+)\]", r"_\1", name))


def _branches(column: pl.Series) -> Iterator[tuple[str, Any]]:
    """uproot writes numbers, text, lists of numbers and fixed arrays. The rest becomes those."""
    levels, leaf = _levels(column.dtype)
    if not (leaf.is_integer() or leaf.is_float() or leaf == pl.Boolean) or leaf == pl.Int128:
        yield column.name, ak.drop_none(ak.from_arrow(as_text(column).fill_null("").to_arrow()))
        return
    if leaf == pl.Float16:
        column = column.cast(_wrapped(pl.Float32(), levels))
    if not levels and leaf.is_float():
        yield column.name, ak.Array(column.to_numpy())
        return
    array = ak.from_arrow(column.to_arrow())
    array = ak.fill_none(array, _nan_like(leaf), axis=-1) if leaf.is_float() else array
    if any(ak.any(ak.is_none(array, axis)) for axis in range(array.ndim)):
        raise InputError(
            f"ROOT cannot hold the empty cells in {column.name!r}. Write .parquet, or use --keep."
        )
    if levels and all(level == pl.Array for level in levels):
        yield column.name, ak.Array(ak.to_numpy(array, allow_missing=False))
        return
    array = ak.from_regular(ak.drop_none(array), None)
    for depth in range(1, array.ndim - 1):
        yield f"{column.name}_sizes{depth if depth > 1 else ''}", ak.num(array, 2)
        array = ak.flatten(array, 2)
    yield column.name, array


def _levels(dtype: Any) -> tuple[list[Any], pl.DataType]:
    levels = []
    while dtype in (pl.List, pl.Array):
        levels.append(dtype)
        dtype = dtype.inner
    return levels, dtype


def _wrapped(dtype: pl.DataType, levels: list[Any]) -> pl.DataType:
    for level in reversed(levels):
        dtype = pl.List(dtype) if level == pl.List else pl.Array(dtype, level.size)
    return dtype


def _nan_like(leaf: pl.DataType) -> Any:
    return (np.float64 if leaf == pl.Float64 else np.float32)("nan")
