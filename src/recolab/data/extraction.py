"""From a file of hits to chunks of features, and the record of how they were made."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

import polars as pl

from recolab.data.dataset import Detector
from recolab.io.source import Source
from recolab.runtime.errors import InputError

EXTRACTOR_KEY = "recolab.extractor"


def hit_chunks(
    detector: Detector, source: Source, start: int = 0, stop: int | None = None
) -> Iterator[pl.DataFrame]:
    """The columns that `extract` needs, in chunks of whole events."""
    columns = detector.hit_columns(source.schema.names())
    if not columns:
        raise InputError(f"{source} holds no {detector.name} hits.")
    chunks = source.chunks(columns, start, stop)
    event = detector.event_column(source.schema)
    return chunks if event is None else _whole_events(chunks, event, str(source))


def _whole_events(chunks: Iterable[pl.DataFrame], event: str, where: str) -> Iterator[pl.DataFrame]:
    """Hold each chunk's last event back until the next chunk shows where it ends."""
    seen: set[Any] = set()
    held = None
    for chunk in chunks:
        rows = chunk if held is None else pl.concat([held, chunk])
        runs = rows[event].rle().struct.unnest()
        for identifier in runs["value"][0 if held is None else 1 :]:
            if identifier in seen:
                raise InputError(
                    f"The hits of event {identifier} are not next to each other in {where}. "
                    f"Sort the file by {event!r}."
                )
            seen.add(identifier)
        complete = len(rows) - (runs["len"][-1] if len(rows) else 0)
        if complete:
            yield rows[:complete]
        held = rows[complete:]
    if held is not None:
        yield held


def recorded_extractor(source: Source) -> dict[str, Any] | None:
    """How a feature file was made, if recolab made it."""
    text = source.metadata(EXTRACTOR_KEY)
    return json.loads(text) if text else None


def check_same_extractor(expected: dict[str, Any], found: dict[str, Any], where: str) -> None:
    free = {*expected.get("file_keys", ()), *found.get("file_keys", ())}
    parts = [(key, expected[key], found[key]) for key in ("name", "version", "geometry")]
    parts += [
        (f"setting {key}", value, found["settings"].get(key))
        for key, value in expected["settings"].items()
        if key not in free
    ]
    for part, wanted, given in parts:
        if wanted != given:
            raise InputError(
                f"The features of {where} would come from another extractor {part} "
                f"({given}) than the model's ({wanted})."
            )
