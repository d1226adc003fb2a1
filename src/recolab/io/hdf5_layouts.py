"""Where the columns of a table lie in an HDF5 file, as h5py and pandas write them."""

import pickletools
from dataclasses import dataclass
from typing import Any

import h5py

PICKLED = "pandas stored it as a pickle, which is never loaded. Save with format='table'."
SEVERAL_LEVELS = "they have several levels of names."
CONSTANTS = ("UNICODE", "STRING", "INT", "LONG", "FLOAT")


@dataclass(frozen=True)
class Place:
    """A dataset, and the fields and position within it. `levels` holds what its codes stand for."""

    dataset: str
    fields: tuple[str, ...] = ()
    position: int | None = None
    kind: str = ""
    levels: Place | None = None


Columns = dict[str, Place | str]
"""Each column's place, or why it cannot be read."""


def find_tables(group: h5py.Group) -> dict[str, Columns]:
    if "nblocks" in group.attrs:
        return {group.name: _fixed_frame(group)}
    if "table_type" in group.attrs and "table" in group:
        return {f"{group.name}/table": _table_frame(group)}
    tables: dict[str, Columns] = {group.name: {}}
    for name in group:
        if not isinstance(group.get(name, getlink=True), h5py.HardLink | h5py.SoftLink):
            continue
        node = group.get(name)
        if isinstance(node, h5py.Dataset) and node.ndim == 1 and node.dtype.names:
            tables[node.name] = {".".join(f): Place(node.name, f) for f in _fields(node.dtype)}
        elif isinstance(node, h5py.Dataset) and node.ndim and not node.dtype.names:
            tables[group.name][name] = Place(node.name)
        elif _is_folder(group, name):
            tables |= find_tables(node)
    return {name: columns for name, columns in tables.items() if columns}


def _fields(dtype: Any) -> list[tuple[str, ...]]:
    if not dtype.names:
        return [()]
    return [(name, *inner) for name in dtype.names for inner in _fields(dtype[name])]


def _is_folder(group: h5py.Group, name: str) -> bool:
    """No link, which may lead in a circle, and none of PyTables' own indexes."""
    is_own = isinstance(group.get(name, getlink=True), h5py.HardLink) and not name.startswith("_i_")
    return is_own and isinstance(group[name], h5py.Group)


def _fixed_frame(group: h5py.Group) -> Columns:
    columns: Columns = {}
    for level in range(group.attrs.get("axis1_nlevels", 0)):
        values = group[f"axis1_level{level}"]
        codes = group[f"axis1_label{level}"].name
        name = _text(values, "name") or f"__index_level_{level}__"
        columns[name] = Place(codes, levels=_index(values)) if values.dtype.kind != "O" else PICKLED
    if "axis1" in group and (name := _text(group["axis1"], "name")):
        columns[name] = _index(group["axis1"]) if group["axis1"].dtype.kind != "O" else PICKLED
    for number in range(group.attrs["nblocks"]):
        if f"block{number}_items" not in group:
            return {"its columns": SEVERAL_LEVELS}
        values, items = group[f"block{number}_values"], group[f"block{number}_items"]
        for position, item in enumerate(items[:].tolist()):
            place = Place(values.name, (), position, _text(values, "value_type"))
            columns[item.decode() if isinstance(item, bytes) else str(item)] = (
                place if values.ndim == 2 else PICKLED
            )
    return columns


def _index(values: h5py.Dataset) -> Place:
    return Place(values.name, kind=_text(values, "kind"))


def _table_frame(group: h5py.Group) -> Columns:
    table, described = group["table"], _constants(group.attrs.get("info", b"."))
    index = described[described.index("index_name") + 1] if "index_name" in described else "index"
    columns: Columns = {str(index): Place(table.name, ("index",), kind=_text(table, "index_kind"))}
    for field in table.dtype.names[1:]:
        kind, levels = _text(table, f"{field}_dtype"), None
        if is_coded := _text(table, f"{field}_meta") == "category":
            stored = group.get(f"meta/{field}/meta/table")
            levels = None if stored is None else Place(stored.name, ("values",))
        names, shape = _constants(table.attrs[f"{field}_kind"]), table.dtype[field].shape
        if len(names) != (shape or (1,))[0]:
            return {"its columns": SEVERAL_LEVELS}
        for position, name in enumerate(names):
            place = Place(table.name, (field,), position if shape else None, kind, levels)
            columns[str(name)] = (
                "its categories are not stored." if is_coded and not levels else place
            )
    return columns


def _text(node: Any, attribute: str) -> str:
    value = node.attrs.get(attribute, b"")
    text = value.decode() if isinstance(value, bytes) else str(value)
    return "" if text == "N." else text  # a pickled None


def _constants(pickled: bytes) -> list[Any]:
    """The texts and numbers in a pickle, in order. They are only listed; nothing in it is run."""
    found, memory, last = [], dict[int, Any](), None
    for operation, value, _ in pickletools.genops(bytes(pickled)):
        if operation.name == "PUT":
            memory[int(value or 0)] = last
        elif operation.name == "GET":
            last = memory.get(int(value or 0))
        else:
            last = value if operation.name in CONSTANTS else None
        if last is not None and operation.name != "PUT":
            found.append(last)
    return found
