"""Repeating a logged run."""

from recolab.base.errors import InputError
from recolab.base.executor import in_process
from recolab.compose import Composer
from recolab.pipeline import Tables
from recolab.search.grid import run_one
from recolab.tracking.record import Tag
from recolab.tracking.runs import find_run
from recolab.tracking.stored_config import stored_config
from recolab.tracking.upload import run_id


def repeat(reference: str, composer: Composer) -> str:
    run, tables = find_run(reference), Tables()
    config = composer.restored(stored_config(run))
    if tables.of(config).fingerprint != run.tags[Tag.FINGERPRINT]:
        cause = "data" if run.bundle.seen else "data, or the way that recolab splits it,"
        raise InputError(
            f"The {cause} has changed since the run {run.run_id}, so it cannot be repeated."
        )
    return run_id(run_one(config, in_process, tables).key)
