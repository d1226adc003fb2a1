"""Repeating a logged run."""

from pathlib import Path
from typing import Any

import yaml

from recolab.base.errors import InputError
from recolab.base.executor import in_process
from recolab.compose import Composer
from recolab.pipeline import Tables
from recolab.search.grid import run_one
from recolab.tracking.record import Tag
from recolab.tracking.runs import find_run
from recolab.tracking.upload import run_id


def repeat(reference: str, composer: Composer) -> str:
    run, tables = find_run(reference), Tables()
    stored = run.read("config.yaml", lambda path: yaml.safe_load(path.read_text()))
    origin = Path(run.tags[Tag.FOLDER])
    for files in (stored["dataset"], *stored["dataset"]["samples"]):
        _anchor(files, origin)
    config = composer.restored(stored | {"run_name": run.name})
    if tables.of(config).fingerprint != run.tags[Tag.FINGERPRINT]:
        raise InputError(
            f"The data has changed since the run {run.run_id}, so it cannot be repeated."
        )
    return run_id(run_one(config, in_process, tables).key)


def _anchor(files: dict[str, Any], origin: Path) -> None:
    """A relative path that finds nothing here is taken from where the run was started."""
    for key in ("path", "test_path"):
        files[key] = [
            text
            if Path(text).is_absolute() or Path(text).exists() or any(Path().glob(text))
            else str(origin / Path(text).expanduser())
            for text in files[key]
        ]
