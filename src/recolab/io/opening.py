"""From a file's name to its table. Each format's library is imported only when it is needed."""

from collections.abc import Collection, Sequence
from functools import partial
from pathlib import Path

from recolab.io.combined import Chain
from recolab.io.friends import befriended, paired
from recolab.io.location import Location, locate
from recolab.io.source import MAX_COLUMNS, Source, reading
from recolab.runtime.errors import InputError
from recolab.runtime.progress import listed, note

MAGIC = {
    b"root\0": "root",
    b"PAR1": "parquet",
    b"\x89HDF": "hdf5",
    b"ARROW1": "feather",
    b"\x93NUMPY": "npy",
}
SUFFIXES = {"h5": "hdf5", "hdf": "hdf5", "arrow": "feather"}


def open_sources(
    paths: Sequence[Location],
    tree: str | None = None,
    friends: Sequence[str] = (),
    *,
    decimal: str | None = None,
    spellings: Collection[str] = (),
) -> list[Source]:
    """One table for each file, with its friends. `spellings` are the names that are asked for."""
    opener = partial(open_source, decimal=decimal, spellings=spellings)
    given = paired(paths, friends)
    sources = [opener(path, tree) for path in paths]
    for source in sources:
        source.refuse_unreadable(spellings)
    if skipped := {name: None for source in sources for name in source.unreadable}:
        note(f"Skipped, because they cannot be read: {listed(skipped)}")
    return [befriended(s, given[s.path], opener, spellings) if s.n_rows else s for s in sources]


def with_rows(sources: list[Source]) -> list[Source]:
    """A job that selected no event may leave a tree without even its branches."""
    filled = [source for source in sources if source.n_rows]
    if 0 < len(filled) < len(sources):
        note(f"Without rows: {listed(str(s) for s in sources if not s.n_rows)}")
    return filled or sources[:1]


def open_source(
    path: Location | str,
    tree: str | None = None,
    *,
    decimal: str | None = None,
    spellings: Collection[str] = (),
) -> Source:
    """Open a table in any format, told by its first bytes, without its friends.

    `tree` picks ROOT trees or HDF5 tables. A text header that differs from one of `spellings` in
    letter case alone takes that spelling.
    """
    path = locate(path)
    if decimal not in (None, ".", ","):
        raise InputError(f"The decimal mark is '.' or ',', not {decimal!r}.")
    with reading(path):
        tables = _tables(path, tree, decimal, spellings)
        source = tables[0] if len(tables) == 1 else Chain(path, tree, tables)
    if len(source.schema) > MAX_COLUMNS:
        raise InputError(
            f"{path} has {len(source.schema):,} columns; at most {MAX_COLUMNS:,} work."
        )
    return source


def _tables(
    path: Location, tree: str | None, decimal: str | None, spellings: Collection[str]
) -> Sequence[Source]:
    if isinstance(path, Path) and path.is_dir():
        from recolab.io.parquet import folder_parts

        return [Chain(path, None, folder_parts(path))]
    match _format(path):
        case "root":
            from recolab.io.root import root_trees

            return root_trees(path, tree, spellings)
        case "parquet":
            from recolab.io.parquet import ParquetSource

            return [ParquetSource(path)]
        case "feather":
            from recolab.io.feather import FeatherSource

            return [FeatherSource(path)]
        case "hdf5":
            from recolab.io.hdf5 import hdf5_tables

            return hdf5_tables(path, tree)
        case "npy" | "npz" as kind:
            from recolab.io.arrays import NumpySource

            return [NumpySource(path, is_archive=kind == "npz")]
    from recolab.io.text import TextSource

    return [TextSource(path, decimal, spellings)]


def _format(path: Location) -> str:
    with path.open("rb") as file:
        if not (start := file.read(6)):
            raise InputError(f"{path} is empty.")
    if start.startswith((b"FEA1", b"\xff\xff\xff\xff")):
        raise InputError(
            f"{path} is an Arrow stream or Feather 1. Save it as Feather 2 or Parquet."
        )
    suffix = path.suffix.lower().removeprefix(".")
    return next(
        (kind for magic, kind in MAGIC.items() if start.startswith(magic)),
        SUFFIXES.get(suffix, suffix),
    )
