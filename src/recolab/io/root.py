"""ROOT's TTree and RNTuple, through uproot."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from typing import Any

import awkward as ak
import polars as pl
import uproot

from recolab.io.columns import from_numpy
from recolab.io.location import Location, Remote, size_of
from recolab.io.root_leaves import is_leaf_list, read_leaf_list
from recolab.io.source import Friend, Source, choose_trees, chunk_rows, reason_for
from recolab.runtime.errors import InputError

TABLE_CLASSES = {"TTree", "TNtuple", "TNtupleD", "ROOT::RNTuple"}
FIRST_CHUNK_ROWS = 64


def root_trees(path: Location, tree: str | None, asked: Collection[str]) -> list[Source]:
    with _opened(path) as file:
        if file.file.fEND > size_of(path):
            raise InputError(f"{path} is truncated: it should have {file.file.fEND:,} bytes.")
        kinds = file.classnames(cycle=False)
        trees = [name for name in kinds if kinds[name] in TABLE_CLASSES]
        if tree is None and 1 < len(trees) < 20:
            friends = {f.tree for t in trees for f in _friends(path, file, t) if not f.file}
            trees = [name for name in trees if name not in friends] or trees
        return [RootSource(path, name, file, asked) for name in choose_trees(path, tree, trees)]


class RootSource(Source):
    tree: str

    def __init__(self, path: Location, tree: str, file: Any, asked: Collection[str]) -> None:
        self.path, self.tree, table = path, tree, file[tree]
        self.n_rows, self._friends = table.num_entries, _friends(path, file, tree)
        if isinstance(table, uproot.TTree):
            self.weights = [(0, float(table.member("fWeight")))]
        self.schema, self.unreadable = pl.Schema(), {}
        self._origins: dict[str, tuple[str, int]] = {}
        branches = _branches(table)
        for stored, position in (positions := _named(branches)).items():
            # A class's array member is stored as `v[3]`, and is `v` in ROOT's formulas.
            short = re.sub(r"(\[\d+\])+$", "", stored)
            is_member = getattr(branches[position][1], "classname", "") == "TBranchElement"
            name = short if is_member and stored not in asked and short not in positions else stored
            try:
                for column in self._sample(name, branches[position][1]):
                    self.schema[column.name], self._origins[column.name] = (
                        column.dtype,
                        (name, position),
                    )
            except (Exception, pl.exceptions.PanicException) as error:  # uproot has no one type
                self.unreadable[name] = reason_for(error)

    def metadata(self, key: str) -> str | None:
        with _opened(self.path) as file:
            return str(file[key]) if key in file else None

    def friends(self) -> list[Friend]:
        return self._friends

    def is_indexed(self) -> bool:
        with _opened(self.path) as file:
            return _mentions(file, self.tree, b"TTreeIndex")

    def _sample(self, name: str, branch: Any) -> list[pl.Series]:
        """Plain numbers need no reading. Whether C++ objects can be read shows only on trying."""
        if not isinstance(branch, uproot.TBranch) or is_leaf_list(branch):
            return _columns(name, branch, 0, 0)
        content = getattr(branch.interpretation, "content", branch.interpretation)
        if name.endswith(".fBits") and content is not branch.interpretation:
            raise TypeError("these are ROOT's own flags, whose size varies.")
        if branch.num_entries < self.n_rows:
            raise TypeError(f"it has {branch.num_entries:,} entries, and its tree {self.n_rows:,}.")
        is_plain = isinstance(content, uproot.AsDtype) and (
            branch.top_level or branch.classname == "TBranch"
        )
        return _columns(name, branch, 0, 0 if is_plain else min(1, self.n_rows))

    def _chunks(self, columns: list[str], start: int, stop: int) -> Iterator[pl.DataFrame]:
        is_jagged = any(self.schema[name].is_nested() for name in columns)
        rows = FIRST_CHUNK_ROWS if is_jagged else chunk_rows(len(columns))
        with _opened(self.path) as file:
            table = file[self.tree]
            known = _branches(table)
            branches = {
                name: known[position][1]
                for name, position in map(self._origins.__getitem__, columns)
            }
            edges = _basket_edges(table, branches.values())
            while start < stop:
                # A chunk that ended inside a basket would have it decompressed twice.
                end = min(next((e for e in edges if e >= start + rows), start + rows), stop)
                chunk = pl.DataFrame(
                    [c for b in branches.items() for c in _columns(*b, start, end)]
                )
                yield chunk
                start = end
                rows = min(8 * rows, chunk_rows(chunk.estimated_size() / 4 / len(chunk)))


def _columns(name: str, branch: Any, start: int, stop: int) -> list[pl.Series]:
    is_in_tree = isinstance(branch, uproot.TBranch)
    if is_in_tree and is_leaf_list(branch):
        array = read_leaf_list(branch, start, stop)
    elif is_in_tree and start == stop:  # uproot would read a basket even so
        array = ak.Array(branch.interpretation.awkward_form(branch.file).length_zero_array())
    else:
        array = branch.array(entry_start=start, entry_stop=stop)
    if len(array) != stop - start:
        raise ValueError(f"the branch {name} has fewer entries than its tree")
    return list(_flattened(name, array))


def _opened(path: Location, **options: Any) -> Any:
    # A local file is opened here, because fsspec reads "::" and brackets as its own syntax.
    target = {path.address: None} if isinstance(path, Remote) and not path.copy else path.open("rb")
    return uproot.open(target, array_cache=None, **options)


def _mentions(file: Any, tree: str, class_name: bytes) -> bool:
    """Whether an object of that class may be stored with the tree."""
    key = file.key(tree)
    return key.fClassName != "ROOT::RNTuple" and class_name in bytes(
        key.get_uncompressed_chunk_cursor()[0].raw_data
    )


def _friends(path: Location, file: Any, tree: str) -> list[Friend]:
    if not _mentions(file, tree, b"TFriendElement"):
        return []
    with _opened(path, minimal_ttree_metadata=False) as whole:
        return [
            Friend(*(str(element.member(name)) for name in ("fName", "fTreeName", "fTitle")))
            for element in whole[tree].member("fFriends") or ()
        ]


def _basket_edges(table: Any, branches: Iterable[Any]) -> list[int]:
    """Where the baskets of the largest of these branches end."""
    if not isinstance(table, uproot.TTree):
        return [cluster.num_first_entry for cluster in table.cluster_summaries]
    return max(branches, key=lambda b: b.uncompressed_bytes).entry_offsets


def _branches(table: Any) -> list[tuple[str, Any]]:
    """Each with its path. They are found again by position, since two may share a path."""
    if not isinstance(table, uproot.TTree):
        return [(field, table[field]) for field in table.keys(recursive=False)]
    return [(path, branch) for path, branch in table.items(full_paths=True) if not branch.branches]


def _named(branches: list[tuple[str, Any]]) -> dict[str, int]:
    """By its own name or, where two share one, by its path with dots. Of twins the first counts."""
    counts = Counter({path: branch.name for path, branch in branches}.values())
    positions: dict[str, int] = {}
    for position, (path, branch) in enumerate(branches):
        positions.setdefault(
            path.replace("/", ".") if counts[branch.name] > 1 else branch.name, position
        )
    return positions


def _flattened(name: str, array: Any) -> Iterator[pl.Series]:
    """A record, such as a leaf list, gives one column `branch.leaf` for each of its fields."""
    for field in array.fields:
        yield from _flattened(f"{name}.{field}", array[field])
    if array.fields:
        return
    if "union[" in str(array.type):
        raise TypeError("it holds values of several types.")
    content = array.type.content
    while isinstance(content, ak.types.RegularType):
        content = content.content
    if isinstance(content, ak.types.NumpyType):
        yield from_numpy(name, ak.to_numpy(array))
    else:
        yield pl.Series(name, ak.to_arrow(ak.from_regular(array, None), extensionarray=False))
