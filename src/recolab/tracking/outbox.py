"""Finished runs wait here as folders until the store has them.

Workers write only here, so no cluster job touches the database, and a store that is away costs
no finished model.
"""

import json
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from recolab.io.writers import write_table
from recolab.models.bundle import Bundle
from recolab.models.storage import save_bundle
from recolab.runtime.files import atomic, check_format_version, digest
from recolab.runtime.report import Report, expendable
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
    failures: Sequence[str] = (),
) -> None:
    with atomic(outbox() / f"{time.time_ns()}-{record.key}") as folder:
        artifacts = folder / "artifacts"
        artifacts.mkdir(parents=True)
        failures = list(failures)
        for path, write in report_files(report or Report(), artifacts).items():
            with expendable(path.name, failures):
                write(path)
        if failures:
            (artifacts / "failures.txt").write_text("\n".join(failures))
        for name, text in (texts or {}).items():
            (artifacts / name).write_text(text)
        for split, frame in (predictions or {}).items():
            write_table([frame], artifacts / "predictions" / f"{split}.parquet")
        if bundle:
            save_bundle(bundle, folder / "bundle")
        (folder / "record.json").write_text(
            json.dumps({"format": FORMAT} | asdict(record), default=float)
        )


def report_files(report: Report, folder: Path) -> dict[Path, Callable[[Path], None]]:
    """Each table's and figure's file, and what writes it."""
    keys = storable([*report.tables, *report.figures])
    return {
        **{folder / f"{keys[n]}.csv": partial(write_table, [t]) for n, t in report.tables.items()},
        **{folder / f"{keys[n]}.png": partial(_draw, f) for n, f in report.figures.items()},
    }


def _draw(figure: Any, path: Path) -> None:
    with atomic(path) as draft:
        figure.savefig(draft, dpi=100, pil_kwargs={"compress_level": 2})


def waiting() -> Iterator[tuple[Path, Record]]:
    """In the order in which they were posted, so that a parent comes before its children."""
    for folder in sorted(outbox().glob("[0-9]*")):
        fields = json.loads((folder / "record.json").read_text())
        check_format_version(f"The run in {folder}", fields.pop("format"), FORMAT)
        yield folder, Record(**fields)
