"""The connection to the store, and errors from it in plain words."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from mlflow import MlflowClient
from mlflow.exceptions import MlflowException
from requests import RequestException
from sqlalchemy.exc import SQLAlchemyError

from recolab.runtime.errors import InputError, RecolabError
from recolab.runtime.files import digest
from recolab.tracking.address import database, redacted, tracking_uri
from recolab.tracking.database import artifact_root, make_ready

OPENS_ON_RUNS = {"mlflow.experimentKind": "custom_model_development"}  # and not on chat traces


class StoreError(RecolabError):
    """The store is away, full or damaged."""


@contextmanager
def connected(create: bool = False) -> Iterator[MlflowClient]:
    """A client for the store. Unlike MLflow's fluent calls, it heeds no run in the environment."""
    path, uri = database(), tracking_uri()
    if path and not create and not path.exists():
        raise InputError(
            f"There is no store at {path} yet. Train first, or set MLFLOW_TRACKING_URI."
        )
    try:
        if path:
            make_ready(path)
        yield MlflowClient(uri, registry_uri=uri)
    except (MlflowException, SQLAlchemyError, sqlite3.Error, RequestException) as error:
        reason = redacted(" ".join(str(error).split()))[:300]
        raise StoreError(f"The store {path or redacted(uri)} failed: {reason}") from None


def is_absent(error: MlflowException) -> bool:
    return error.error_code in ("RESOURCE_DOES_NOT_EXIST", "INVALID_PARAMETER_VALUE")


def experiment_id(client: MlflowClient, name: str) -> str:
    experiment = client.get_experiment_by_name(name)
    if experiment is None:
        path = database()
        try:
            location = path and f"{artifact_root(path)}/{digest(name)}"
            return client.create_experiment(name, location, OPENS_ON_RUNS)
        except MlflowException:  # another process was first
            if (experiment := client.get_experiment_by_name(name)) is None:
                raise
    if experiment.lifecycle_stage != "active":
        client.restore_experiment(experiment.experiment_id)
    return experiment.experiment_id


def search(client: MlflowClient, query: str, experiments: list[str] | None = None) -> list[Any]:
    """All matching runs, the latest first."""
    ids = experiments or [experiment.experiment_id for experiment in client.search_experiments()]
    page = client.search_runs(ids, query, max_results=20_000)
    runs = list(page)
    while page.token:
        page = client.search_runs(ids, query, max_results=20_000, page_token=page.token)
        runs += page
    return runs
