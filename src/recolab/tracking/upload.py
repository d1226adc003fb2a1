"""Moving runs from the outbox into the store. Doing it twice, or after a kill, does no harm."""

import json
import math
import shutil
from pathlib import Path

from filelock import FileLock
from mlflow import MlflowClient
from mlflow.entities import Dataset, DatasetInput, InputTag, Metric, Param, RunTag
from mlflow.exceptions import MlflowException

from recolab.models.card import set_run_id
from recolab.runtime.progress import note
from recolab.tracking.address import redacted
from recolab.tracking.outbox import outbox, waiting
from recolab.tracking.provenance import user_name
from recolab.tracking.pyfunc import save_pyfunc
from recolab.tracking.record import Record, Tag, storable
from recolab.tracking.store import StoreError, connected, experiment_id, search

MAX_POINTS = 200
MAX_PARAM_LENGTH = 6000


def sync() -> dict[str, str]:
    """Upload all that waits, and return the run id of each key."""
    ids: dict[str, str] = {}
    outbox().mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(outbox() / ".lock"), connected(create=True) as client:
            for folder, record in waiting():
                try:
                    ids[record.key] = _upload(client, folder, record, ids)
                except MlflowException as error:
                    if error.error_code != "INVALID_PARAMETER_VALUE":
                        raise
                    # Set aside, or it would stand in the way of every later run.
                    kept = folder.rename(folder.with_name(f"refused-{folder.name}"))
                    note(f"The store refused the run in {kept}: {redacted(error.message)[:200]}")
                else:
                    shutil.rmtree(folder.rename(folder.with_name(f".sent-{folder.name}")))
    except StoreError as error:
        raise StoreError(
            f"{error}\nFinished runs wait in {outbox()}; `recolab sync` uploads them."
        ) from None
    return ids


def run_id(key: str) -> str:
    """Upload, and return one run's id, also if another process uploaded that run first."""
    if found := sync().get(key):
        return found
    with connected() as client:
        if found := _find(client, key, only_finished=True):
            return found
    raise StoreError("The run is not in the store.")


def _find(
    client: MlflowClient, key: str, experiment: str | None = None, only_finished: bool = False
) -> str | None:
    query = f"tags.`{Tag.KEY}` = '{key}'" + " and attributes.status = 'FINISHED'" * only_finished
    runs = search(client, query, [experiment] if experiment else None)
    return runs[0].info.run_id if runs else None


def _upload(client: MlflowClient, folder: Path, record: Record, ids: dict[str, str]) -> str:
    experiment = experiment_id(client, record.experiment)
    tags = record.tags | {
        Tag.KEY: record.key,
        "mlflow.user": user_name(),
        "mlflow.source.name": "recolab",
    }
    if record.parent and (
        parent := ids.get(record.parent) or _find(client, record.parent, experiment)
    ):
        ids[record.parent] = tags["mlflow.parentRunId"] = parent
    run = _find(client, record.key, experiment)
    if run is None:
        run = client.create_run(
            experiment, int(1000 * record.started), tags, record.name
        ).info.run_id
        tags = {}
    keys = storable(record.params)
    params = [Param(keys[name], value[:MAX_PARAM_LENGTH]) for name, value in record.params.items()]
    client.log_batch(
        run, _metrics(record), params, [RunTag(*tag) for tag in tags.items()], synchronous=True
    )
    if record.data:
        client.log_inputs(run, [_dataset_input(record.data)])
    if (folder / "bundle").exists():
        set_run_id(folder / "bundle", run)
        shutil.rmtree(folder / "artifacts/model", ignore_errors=True)
        save_pyfunc(folder / "bundle", folder / "artifacts/model", run)
    if any((folder / "artifacts").iterdir()):
        client.log_artifacts(run, str(folder / "artifacts"))
    # Last, since only a finished run is ever compared, promoted or loaded.
    if record.status == "RUNNING":
        client.update_run(run, "RUNNING")
    else:
        client.set_terminated(run, record.status, int(1000 * record.ended))
    return run


def _metrics(record: Record) -> list[Metric]:
    """A value that is not finite is left out: MLflow would store infinity as a number."""
    stamp = int(1000 * record.ended)
    points = [(name, value, stamp, 0) for name, value in record.metrics.items()]
    for name, series in record.series.items():
        thinned = series[:-1][:: 1 + len(series) // MAX_POINTS] + series[-1:]
        for step, value in thinned:
            # Some of the UI's charts start out against time, so that must follow the step.
            share = (step - series[0][0]) / (series[-1][0] - series[0][0] or 1)
            points.append((name, value, stamp + round(1000 * share), int(step)))
    keys = storable([*record.metrics, *record.series])
    return [
        Metric(keys[name], float(value), *when)
        for name, value, *when in points
        if math.isfinite(value)
    ]


def _dataset_input(data: dict) -> DatasetInput:
    columns = [{"type": "float", "name": name, "required": True} for name in data["features"]]
    dataset = Dataset(
        name=data["name"] or "table",
        digest=data["digest"],
        source_type="local",
        source=json.dumps({"uri": ", ".join(data["files"])[:20_000]}),
        schema=json.dumps({"mlflow_colspec": columns}),
        profile=json.dumps({"num_rows": data["rows"]}),
    )
    return DatasetInput(dataset, [InputTag("mlflow.data.context", "training")])
