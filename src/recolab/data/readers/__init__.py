"""One reader for each file format, all behind `open_source`."""

import glob
from collections.abc import Collection, Iterable
from pathlib import Path

from recolab.base.errors import InputError
from recolab.data.readers.source import Source, reading

MAX_COLUMNS = 20_000


def open_source(
    path: Path | str,
    tree: str | None = None,
    *,
    decimal: str | None = None,
    spellings: Collection[str] = (),
) -> Source:
    """Open a ROOT, Parquet, HDF5 or text file, told apart by its first bytes.

    `tree` picks a ROOT tree or an HDF5 table. A text header that differs from one of
    `spellings` in letter case alone takes that spelling.
    """
    path = Path(path).expanduser()
    if decimal not in (None, ".", ","):
        raise InputError(f"The decimal mark is '.' or ',', not {decimal!r}.")
    if not path.is_file():
        raise InputError(f"{path} is a folder." if path.is_dir() else f"No such file: {path}")
    with reading(path):
        with path.open("rb") as file:
            magic = file.read(5)
        source: Source
        if not magic:
            raise InputError(f"{path} is empty.")
        if magic == b"root\0" or path.suffix.lower() == ".root":
            from recolab.data.readers.root import RootSource

            source = RootSource(path, tree)
        elif magic.startswith(b"PAR1") or path.suffix.lower() == ".parquet":
            from recolab.data.readers.parquet import ParquetSource

            source = ParquetSource(path)
        elif magic.startswith(b"\x89HDF") or path.suffix.lower() in (".h5", ".hdf5"):
            from recolab.data.readers.hdf5 import Hdf5Source

            source = Hdf5Source(path, tree)
        else:
            from recolab.data.readers.text import TextSource

            source = TextSource(path, decimal, spellings)
    if len(source.schema) > MAX_COLUMNS:
        raise InputError(
            f"{path} has {len(source.schema):,} columns; at most {MAX_COLUMNS:,} work."
        )
    return source


def expand(patterns: Iterable[Path | str]) -> list[Path]:
    """The files meant by names and globs. A name that exists is never read as a glob."""
    paths: list[Path] = []
    for pattern in patterns:
        path = Path(pattern).expanduser()
        found = [str(path)] if path.exists() else glob.glob(str(path), recursive=True)  # noqa: PTH207
        if not found:
            raise InputError(f"No such file: {pattern}")
        paths += map(Path, sorted(found))
    seen = set()
    for path in paths:
        if path.resolve() in seen:
            raise InputError(f"{path} is listed twice, so its rows would count twice.")
        seen.add(path.resolve())
    return paths
