"""Where runs go: `mlruns/mlflow.db` below the working directory, or `MLFLOW_TRACKING_URI`."""

import os
import re
from pathlib import Path
from urllib.parse import quote, unquote

from recolab.runtime.errors import InputError

SQLITE = "sqlite:///"


def database() -> Path | None:
    """The SQLite file, unless the store is elsewhere."""
    given = os.environ.get("MLFLOW_TRACKING_URI")
    if not given:
        return Path("mlruns/mlflow.db").resolve()
    if "://" not in given or given.startswith("file:"):
        raise InputError(
            f"MLFLOW_TRACKING_URI is {redacted(given)!r}. Give a server's address or sqlite:///PATH."
        )
    return Path(unquote(given.removeprefix(SQLITE))).resolve() if given.startswith(SQLITE) else None


def sqlite_uri(path: Path) -> str:
    return SQLITE + quote(str(path))


def tracking_uri() -> str:
    path = database()
    return sqlite_uri(path) if path else os.environ["MLFLOW_TRACKING_URI"]


def work_folder() -> Path:
    """Holds the outbox, studies and selections: beside the database, or else in `mlruns/`."""
    path = database()
    return path.parent if path else Path("mlruns").resolve()


def store_name() -> str:
    """Tells the stores of one work folder apart, and survives moving it."""
    path = database()
    return path.name if path else redacted(tracking_uri())


def redacted(text: str) -> str:
    """Without the credentials of any address in it.

    >>> redacted("cannot reach https://ada:p@ss@host:5000/x?token=abc now")
    'cannot reach https://host:5000/x now'
    """
    return re.sub(r"(\w://[^\s?]*)\?\S*", r"\1", re.sub(r"(\w://)\S*@", r"\1", text))
