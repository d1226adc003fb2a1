"""Frames handed over from Python."""

import hashlib
import io
from pathlib import Path
from typing import Any

import polars as pl

from recolab.io.cache import cache_root
from recolab.io.columns import without_records
from recolab.runtime.errors import InputError
from recolab.runtime.files import atomic


def as_polars(frame: Any, needed: list[str] | None = None) -> pl.DataFrame:
    """Of a pandas frame only the needed columns are converted, since others may hold anything."""
    if isinstance(frame, pl.DataFrame):
        return frame if set(needed or ()) <= set(frame.columns) else without_records(frame)
    if isinstance(frame, pl.LazyFrame):
        return as_polars(frame.collect(), needed)
    if not hasattr(frame, "iloc"):
        raise InputError(f"Give a polars or pandas frame, not {type(frame).__name__}.")
    if any(name is not None and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index()  # it may be the event id
    frame = frame.rename(columns=str)
    is_complete = needed is not None and set(needed) <= set(frame.columns)
    try:
        return as_polars(pl.from_pandas(frame[needed] if is_complete else frame), needed)
    except (ValueError, TypeError, NotImplementedError) as error:
        mixed = [name for name in frame.columns if frame[name].dtype == object]
        raise InputError(f"The frame's columns {mixed} hold mixed objects: {error}") from error


def frame_file(frame: Any) -> Path:
    """The frame as a file in the cache, so that workers can read it and the run can be repeated."""
    buffer = io.BytesIO()
    as_polars(frame).write_parquet(buffer, compression="lz4")
    name = hashlib.sha256(buffer.getbuffer()).hexdigest()[:16]
    path = cache_root() / "frames" / name / "frame.parquet"
    with atomic(path) as draft:
        draft.write_bytes(buffer.getbuffer())
    return path
