"""One promotion of a name at a time, on any store.

MLflow has no lock, but creating a registered model succeeds for one caller only.
"""

import os
import socket
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import psutil
from mlflow import MlflowClient
from mlflow.exceptions import MlflowException

from recolab.runtime.errors import RecolabError

EXPIRY_SECONDS = 300


@contextmanager
def lease(client: MlflowClient, name: str) -> Iterator[None]:
    lock = f"{name}.promoting"
    holder = {"host": socket.gethostname(), "pid": str(os.getpid()), "token": uuid.uuid4().hex}
    deadline = time.monotonic() + 2 * EXPIRY_SECONDS
    while not _take(client, lock, holder):
        if time.monotonic() > deadline:
            raise RecolabError(f"Another promotion of {name} is still under way.")
        time.sleep(0.2)
    try:
        yield
    finally:
        _drop(client, lock, holder["token"])


def _take(client: MlflowClient, lock: str, holder: dict[str, str]) -> bool:
    try:
        client.create_registered_model(lock, holder, "Exists only while recolab promotes.")
    except MlflowException as error:
        if error.error_code != "RESOURCE_ALREADY_EXISTS":
            raise
        with suppress(MlflowException):  # released meanwhile
            held = client.get_registered_model(lock)
            is_local = held.tags.get("host") == holder["host"]
            has_died = is_local and not psutil.pid_exists(int(held.tags["pid"]))
            if has_died or time.time() - held.creation_timestamp / 1000 > EXPIRY_SECONDS:
                _drop(client, lock, held.tags.get("token"))
        return False
    return True


def _drop(client: MlflowClient, lock: str, token: str | None) -> None:
    if client.get_registered_model(lock).tags.get("token") == token:
        client.delete_registered_model(lock)
