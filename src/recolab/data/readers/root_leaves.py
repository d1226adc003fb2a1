"""Leaf lists such as `x/F:m[2][2]/F` or `n/I:hits[n]/F`, which uproot gives only as bytes."""

import re
from typing import Any

import awkward as ak
import numpy as np
import uproot

TYPES = {"O": "?", "B": "i1", "S": "i2", "I": "i4", "L": "i8", "G": "i8", "F": "f4", "D": "f8"}


def is_leaf_list(branch: Any) -> bool:
    leaves = branch.member("fLeaves")
    return branch.classname == "TBranch" and len(leaves) > 1 and all(map(_code, leaves))


def read_leaf_list(branch: Any, start: int, stop: int) -> ak.Array:
    leaves = branch.member("fLeaves")
    types = {leaf.member("fName"): _dtype(leaf) for leaf in leaves}
    counters = [leaf.member("fLeafCount") for leaf in leaves]
    if all(counter is None for counter in counters):
        record = np.dtype(list(types.items()))
        rows = (
            branch.array(uproot.AsDtype(record), start, stop, library="np")
            if start < stop
            else np.empty(0, record)
        )
        return ak.zip({name: _native(rows[name]) for name in types}, depth_limit=1)
    data, position = np.empty(0, np.uint8), np.empty(0, np.int64)
    if start < stop:
        entries = branch.array(uproot.AsJagged(uproot.AsDtype("u1")), start, stop)
        data, sizes = ak.to_numpy(ak.flatten(entries)), ak.to_numpy(ak.num(entries))
        position = np.cumsum(sizes) - sizes
    fields: dict[str, Any] = {}
    for (name, dtype), counter in zip(types.items(), counters, strict=True):
        if counter is not None and counter.member("fName") not in fields:
            raise TypeError("the length of one of its leaves lies in another branch")
        counts = (
            np.ones_like(position)
            if counter is None
            else fields[counter.member("fName")].astype(np.int64)
        )
        sizes = counts * dtype.itemsize
        places = np.repeat(position - (np.cumsum(sizes) - sizes), sizes) + np.arange(sizes.sum())
        values = _native(np.frombuffer(data[places].tobytes(), dtype))
        fields[name], position = (
            values if counter is None else ak.unflatten(values, counts),
            position + sizes,
        )
    return ak.zip(fields, depth_limit=1)


def _code(leaf: Any) -> str | None:
    return TYPES.get(leaf.classname.removeprefix("TLeaf"))


def _dtype(leaf: Any) -> np.dtype:
    code = str(_code(leaf)).replace("i", "u" if leaf.member("fIsUnsigned") else "i")
    return np.dtype((f">{code}", tuple(map(int, re.findall(r"\[(\d+)\]", leaf.member("fTitle"))))))


def _native(values: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(values, values.dtype.newbyteorder("="))
