"""ROOT's TTree and RNTuple, through uproot."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import awkward as ak
import polars as pl
import uproot
from uproot.interpretation.identify import UnknownInterpretation
from uproot.interpretation.objects import CannotBeAwkward

from recolab.base.errors import InputError
from recolab.data.readers.source import Source, choose_tree, chunk_rows

TABLE_CLASSES = {"TTree", "TNtuple", "TNtupleD", "ROOT::RNTuple"}
FIRST_CHUNK_ROWS = 64
NO_COLUMN = (CannotBeAwkward, UnknownInterpretation, TypeError, pl.exceptions.PolarsError)


class RootSource(Source):
    def __init__(self, path: Path, tree: str | None) -> None:
        self.path = path
        with self._open() as file:
            if file.file.fEND > path.stat().st_size:
                raise InputError(f"{path} is truncated: it should have {file.file.fEND:,} bytes.")
            kinds = file.classnames(cycle=False)
            self.tree = choose_tree(path, tree, [n for n in kinds if kinds[n] in TABLE_CLASSES])
            table = file[self.tree]
            self.n_rows = table.num_entries
            self.schema = pl.Schema()
            self._branch_of: dict[str, str] = {}
            self._names = _column_names(table)
            for branch in self._names:
                # C++ objects that are no column are left out; asking for one names it.
                with suppress(*NO_COLUMN):
                    for column in self._columns(table, branch, 0, 0):
                        self.schema[column.name] = column.dtype
                        self._branch_of[column.name] = branch

    def metadata(self, key: str) -> str | None:
        with self._open() as file:
            return str(file[key]) if key in file else None

    def _open(self) -> Any:
        # A plain file, because fsspec reads "::" and brackets in a path as its own syntax.
        return uproot.open(self.path.open("rb"), array_cache=None)

    def _chunks(self, columns: list[str], start: int, stop: int) -> Iterator[pl.DataFrame]:
        branches = dict.fromkeys(self._branch_of[name] for name in columns)
        is_jagged = any(self.schema[name].is_nested() for name in columns)
        rows = FIRST_CHUNK_ROWS if is_jagged else chunk_rows(len(columns))
        with self._open() as file:
            table = file[self.tree]
            edges = _basket_edges(table, branches)
            while start < stop:
                # A chunk that ended inside a basket would have it decompressed twice.
                end = min(next((e for e in edges if e >= start + rows), start + rows), stop)
                chunk = pl.DataFrame(
                    [c for b in branches for c in self._columns(table, b, start, end)]
                )
                yield chunk
                start = end
                rows = min(8 * rows, chunk_rows(chunk.estimated_size() / 4 / len(chunk)))

    def _columns(self, table: Any, branch: str, start: int, stop: int) -> Iterator[pl.Series]:
        if start == stop and isinstance(table, uproot.TTree):  # uproot would read a basket even so
            form = table[branch].interpretation.awkward_form(table.file)
            array = ak.Array(form.length_zero_array())
        else:
            array = table[branch].array(entry_start=start, entry_stop=stop)
        return _flattened(self._names[branch], array)


def _basket_edges(table: Any, branches: Iterable[str]) -> list[int]:
    """Where the baskets of the largest of these branches end."""
    if not isinstance(table, uproot.TTree):
        return [cluster.num_first_entry for cluster in table.cluster_summaries]
    return max((table[name] for name in branches), key=lambda b: b.uncompressed_bytes).entry_offsets


def _column_names(table: Any) -> dict[str, str]:
    """Each branch's own name or, where two share one, its path with dots."""
    if not isinstance(table, uproot.TTree):
        return {field: field for field in table.keys(recursive=False)}
    names = {
        path: branch.name for path, branch in table.items(full_paths=True) if not branch.branches
    }
    counts = Counter(names.values())
    return {
        path: path.replace("/", ".") if counts[name] > 1 else name for path, name in names.items()
    }


def _flattened(name: str, array: Any) -> Iterator[pl.Series]:
    """A record, such as a leaf list, gives one column `branch.leaf` for each of its fields."""
    for field in array.fields:
        yield from _flattened(f"{name}.{field}", array[field])
    if not array.fields:
        yield pl.Series(name, ak.to_arrow(ak.from_regular(array, None), extensionarray=False))
