"""Finished runs wait here as folders until the store has them.

Workers write only here, so no cluster job touches the database, and a store that is away costs
no finished model.
"""

import json
import time
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from pathlib import Path

import polars as pl

from recolab.base.files import atomic, check_format_version, digest
from recolab.base.report import Report
from recolab.data.writers import write_table
from recolab.models.bundle import Bundle
from recolab.models.storage import save_bundle
from recolab.tracking.address import store_name, work_folder
from recolab.tracking.record import Record, storable

FORMAT = 1


def outbox() -> Path:
    return work_folder() / "outbox" / digest(store_name())


def post(
    record: Record,
    report: Report | None = None,
    texts: Mapping[str, str] | None = None,
    predictions: Mapping[str, pl.DataFrame] | None = None,
    bundle: Bundle | None = None,
) -> None:
    with atomic(outbox() / f"{time.time_ns()}-{record.key}") as folder:
        artifacts = folder / "artifacts"
        artifacts.mkdir(parents=True)
        write_report(report or Report(), artifacts)
        for name, text in (texts or {}).items():
            (artifacts / name).write_text(text)
        for split, frame in (predictions or {}).items():
            write_table([frame], artifacts / "predictions" / f"{split}.parquet")
        if bundle:
            save_bundle(bundle, folder / "bundle")
        (folder / "record.json").write_text(
            json.dumps({"format": FORMAT} | asdict(record), default=float)
        )


def write_report(report: Report, folder: Path) -> None:
    for name, table in report.tables.items():
        write_table([table], folder / f"{storable(name)}.csv")
    for name, figure in report.figures.items():
        with atomic(folder / f"{storable(name)}.png") as draft:
            figure.savefig(draft, dpi=100, pil_kwargs={"compress_level": 2})


def waiting() -> Iterator[tuple[Path, Record]]:
    """In the order in which they were posted, so that a parent comes before its children."""
    for folder in sorted(outbox().glob("[0-9]*")):
        fields = json.loads((folder / "record.json").read_text())
        check_format_version(f"The run in {folder}", fields.pop("format"), FORMAT)
        yield folder, Record(**fields)
