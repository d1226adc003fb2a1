"""Repeating a logged run."""

from recolab.backends.backend import in_process
from recolab.config.composer import Composer
from recolab.runtime.errors import InputError
from recolab.search.tables import Tables
from recolab.tracking.record import Tag
from recolab.tracking.runs import find_run
from recolab.tracking.stored_config import stored_config
from recolab.tracking.upload import run_id
from recolab.workflows.grid import run_one


def repeat(reference: str, composer: Composer) -> str:
    run, tables = find_run(reference), Tables()
    config = composer.restored(stored_config(run))
    composer.check_own_code(
        [*config.model.imports(), *(m["_target_"] for m in config.metrics.values())]
    )
    if tables.of(config).fingerprint != run.tags[Tag.FINGERPRINT]:
        cause = "data" if run.bundle.seen else "data, or the way that recolab splits it,"
        raise InputError(
            f"The {cause} has changed since the run {run.run_id}, so it cannot be repeated."
        )
    return run_id(run_one(config, in_process, tables).key)
