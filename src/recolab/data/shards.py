"""Long productions in shards, here or on a cluster. A finished shard is never made again."""

import shutil
import uuid
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import polars as pl
from filelock import FileLock

from recolab.backends.backend import Backend, in_process
from recolab.data.dataset import Detector
from recolab.io.source import Source
from recolab.runtime.files import atomic
from recolab.runtime.progress import note, progress

Chunks = Iterator[pl.DataFrame]
Advance = Callable[[int], None]


@dataclass(frozen=True)
class Shard:
    source: Callable[[], Chunks]
    size: int
    transform: Callable[[pl.DataFrame], pl.DataFrame] | None

    def chunks(self, advance: Advance | None) -> Chunks:
        for chunk in self.source():
            yield self.transform(chunk) if self.transform else chunk
            if advance:
                advance(len(chunk))

    def save(self, folder: Path, advance: Advance | None) -> None:
        if folder.exists():  # a job that the batch system started again
            return
        with atomic(folder) as draft:
            draft.mkdir()
            for number, chunk in enumerate(self.chunks(advance)):
                with (draft / f"{number:08}.arrow").open("wb") as file:
                    chunk.write_ipc(file, compression="lz4")


def ranges(source: Source, detector: Detector | None, rows: int) -> list[tuple[int, int]]:
    """A file whose events span rows stays in one piece."""
    spans_rows = detector is not None and detector.event_column(source.schema) is not None
    return [(0, source.n_rows)] if spans_rows else source.shards(rows)


def produce(
    title: str,
    shards: list[Shard],
    key: str,
    output: Path,
    write: Callable[[Chunks], None],
    backend: Backend,
) -> None:
    """Make the missing shards in a hidden folder beside `output`, then `write` them all in order.

    `key` must change with anything that changes a shard.
    """
    is_local = backend is in_process
    if is_local and len(shards) == 1:
        with progress(title, shards[0].size) as advance:
            return write(shards[0].chunks(advance))
    parts = output.absolute().with_name(f".{output.name}.parts-{key}")
    parts.mkdir(parents=True, exist_ok=True)
    with FileLock(parts / "lock"):
        folders = {parts / f"{number:06}": shard for number, shard in enumerate(shards)}
        missing = {folder: shard for folder, shard in folders.items() if not folder.exists()}
        if len(missing) < len(shards):
            note(f"Continuing: {len(shards) - len(missing)} of {len(shards)} shards are done.")
        with progress(title, sum(shard.size for shard in missing.values())) as advance:
            report = advance if is_local else None
            backend([partial(shard.save, folder, report) for folder, shard in missing.items()])
        files = (file for folder in folders for file in sorted(folder.iterdir()))
        write(pl.read_ipc(file.read_bytes()) for file in files)
        # Renamed first, so that a kill cannot leave a shard with some of its files gone.
        spent = parts.rename(parts.with_name(f".draft-{uuid.uuid4().hex}"))
    shutil.rmtree(spent, ignore_errors=True)
