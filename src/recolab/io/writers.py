"""Streaming a table to Parquet, CSV or a ROOT tree. The file appears whole or not at all."""

from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

import polars as pl

from recolab.io.columns import as_text
from recolab.runtime.errors import InputError
from recolab.runtime.files import atomic

ROW_GROUP_BYTES = 16 << 20
FORMULA = r"^([=@]|[+-].*[(!|])"


def check_format(path: Path) -> None:
    if path.suffix.lower() not in (".parquet", ".csv", ".root"):
        raise InputError(f"Cannot write {path}: the name must end in .parquet, .csv or .root.")


def write_table(
    chunks: Iterable[pl.DataFrame], path: Path, metadata: dict[str, str] | None = None
) -> None:
    """Write one or more chunks in the format that the name says. CSV keeps no metadata."""
    check_format(path)
    remaining = iter(chunks)
    first = next(remaining)
    batches = _batched(chain([first], (_like(first, chunk) for chunk in remaining)))
    with atomic(path) as draft:
        match path.suffix.lower():
            case ".parquet":
                _write_parquet(batches, draft, first, metadata or {})
            case ".csv":
                _write_csv(batches, draft)
            case ".root":
                from recolab.io.root_writer import write_root

                write_root(batches, draft, metadata or {})


def _like(first: pl.DataFrame, chunk: pl.DataFrame) -> pl.DataFrame:
    """The chunk with the first one's columns and types, provided that no value changes."""
    if chunk.schema == first.schema:
        return chunk
    for name in {*first.columns, *chunk.columns}:
        if name not in first or name not in chunk:
            raise InputError(f"The column {name!r} is in some of the input files only.")
        converted = chunk[name].cast(first[name].dtype, strict=False)
        if not converted.cast(chunk[name].dtype, strict=False).equals(chunk[name]):
            raise InputError(
                f"The column {name!r} is {first[name].dtype} in one input file and "
                f"{chunk[name].dtype} in another. Give them one at a time."
            )
    return chunk[first.columns].cast(first.schema)


def _batched(chunks: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """Join small chunks, since small row groups and baskets are slow to read."""
    held, size = [], 0.0
    for chunk in chunks:
        held.append(chunk)
        size += chunk.estimated_size()
        if size >= ROW_GROUP_BYTES:
            yield pl.concat(held, rechunk=True)
            held, size = [], 0
    if held:
        yield pl.concat(held, rechunk=True)


def _write_parquet(
    batches: Iterable[pl.DataFrame], path: Path, like: pl.DataFrame, metadata: dict[str, str]
) -> None:
    import pyarrow.parquet as pq

    schema = like.head(0).to_arrow().schema.with_metadata(metadata)
    with (
        path.open("wb") as file,
        pq.ParquetWriter(
            file, schema, compression="zstd", use_dictionary=False, write_page_checksum=True
        ) as writer,
    ):
        for batch in batches:
            writer.write_table(batch.to_arrow().cast(schema))


def _write_csv(batches: Iterable[pl.DataFrame], path: Path) -> None:
    with path.open("wb") as file:
        for number, batch in enumerate(batches):
            for name, dtype in batch.schema.items():
                if dtype.is_nested():
                    raise InputError(
                        f"CSV cannot hold the list column {name!r}. Write .parquet or .root, or "
                        "leave out a copied list with --keep."
                    )
            batch = batch.with_columns(
                as_text(c) for c in batch if c.dtype in (pl.Duration, pl.Binary)
            )
            # A leading quote keeps a spreadsheet from running text as a formula.
            safe = batch.with_columns(pl.col(pl.String).str.replace(FORMULA, "'$1"))
            safe.columns = pl.Series(batch.columns).str.replace(FORMULA, "'$1").to_list()
            file.write(safe.write_csv(include_header=number == 0).encode())
