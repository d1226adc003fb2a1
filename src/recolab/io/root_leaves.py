"""Leaf lists such as `x/F:m[2][2]/F` or `n/I:hits[n]/F`, which uproot gives only as bytes."""

import re
from typing import Any

import awkward as ak
import numpy as np
import uproot

TYPES = {
    "O": "?",
    "B": "i1",
    "S": "i2",
    "I": "i4",
    "L": "i8",
    "G": "i8",
    "F": "f4",
    "D": "f8",
    "C": "S1",
}


def is_leaf_list(branch: Any) -> bool:
    leaves = branch.member("fLeaves")
    return branch.classname == "TBranch" and len(leaves) > 1 and all(map(_code, leaves))


def read_leaf_list(branch: Any, start: int, stop: int) -> ak.Array:
    leaves = branch.member("fLeaves")
    types = {leaf.member("fName"): _dtype(leaf) for leaf in leaves}
    if all(leaf.member("fLeafCount") is None and _code(leaf) != "S1" for leaf in leaves):
        rows = np.empty(0, list(types.items()))
        if start < stop:
            rows = branch.array(uproot.AsDtype(rows.dtype), start, stop, library="np")
        return ak.zip({name: _native(rows[name]) for name in types}, depth_limit=1)
    data, position = np.empty(0, np.uint8), np.empty(0, np.int64)
    if start < stop:
        entries = branch.array(uproot.AsJagged(uproot.AsDtype("u1")), start, stop)
        data, sizes = ak.to_numpy(ak.flatten(entries)), ak.to_numpy(ak.num(entries))
        position = np.cumsum(sizes) - sizes
    fields: dict[str, Any] = {}
    for leaf, (name, dtype) in zip(leaves, types.items(), strict=True):
        counter, counts = leaf.member("fLeafCount"), np.ones_like(position)
        if dtype.kind == "S":  # one byte holds the length or, if it is 255, the next four do
            counts, position = data[position].astype(np.int64), position + 1
            if (is_long := counts == 255).any():
                counts[is_long] = data[position[is_long, None] + np.arange(4)].view(">i4")[:, 0]
                position += 4 * is_long
        elif counter is not None:
            key = counter.member("fName")
            given = fields[key] if key in fields else _outside(branch, counter, start, stop)
            counts = np.asarray(given).astype(np.int64)
        sizes = counts * dtype.itemsize
        places = np.repeat(position - (np.cumsum(sizes) - sizes), sizes) + np.arange(sizes.sum())
        values, position = _native(np.frombuffer(data[places].tobytes(), dtype)), position + sizes
        if dtype.kind == "S":
            fields[name] = _texts(values, counts)
        else:
            fields[name] = values if counter is None else ak.unflatten(values, counts)
    return ak.zip(fields, depth_limit=1)


def _texts(letters: np.ndarray, counts: np.ndarray) -> ak.Array:
    content = ak.contents.NumpyArray(letters.view("u1"), parameters={"__array__": "char"})
    offsets = ak.index.Index64(np.r_[0, np.cumsum(counts)])
    return ak.Array(
        ak.contents.ListOffsetArray(offsets, content, parameters={"__array__": "string"})
    )


def _outside(branch: Any, counter: Any, start: int, stop: int) -> Any:
    """The values of a counter that lies in another branch."""
    for other in branch.tree.itervalues():
        if any(leaf is counter for leaf in other.member("fLeaves")):
            if is_leaf_list(other):
                return read_leaf_list(other, start, stop)[counter.member("fName")]
            return other.array(entry_start=start, entry_stop=stop, library="np")
    raise TypeError("the length of one of its leaves is not stored.")


def _code(leaf: Any) -> str | None:
    return TYPES.get(leaf.classname.removeprefix("TLeaf"))


def _dtype(leaf: Any) -> np.dtype:
    code = str(_code(leaf)).replace("i", "u" if leaf.member("fIsUnsigned") else "i")
    if code == "S1":
        return np.dtype(code)
    return np.dtype((f">{code}", tuple(map(int, re.findall(r"\[(\d+)\]", leaf.member("fTitle"))))))


def _native(values: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(values, values.dtype.newbyteorder("="))
