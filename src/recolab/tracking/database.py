"""The local SQLite store: created whole or not at all, and still working after a move or copy."""

import shutil
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from filelock import FileLock

from recolab.runtime.files import atomic, check_format_version
from recolab.tracking.address import sqlite_uri

FORMAT = 1
ABSOLUTE_LOCATIONS = [
    ("experiments", "artifact_location"),
    ("runs", "artifact_uri"),
    ("logged_models", "artifact_location"),
    ("model_versions", "storage_location"),
    ("model_versions", "source"),
]


def artifact_root(database: Path) -> str:
    return (database.parent / "artifacts").as_uri()


def make_ready(database: Path) -> None:
    if not database.exists():
        database.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(database.with_name(".create.lock")):
            if not database.exists():
                _create(database)
    with closing(sqlite3.connect(database, timeout=60)) as connection, connection:
        (version,) = connection.execute("PRAGMA user_version").fetchone()
        check_format_version(f"The store {database}", version, FORMAT)
        if version:  # 0: MLflow made it, and its artifacts lie wherever that was told
            _relocate(connection, artifact_root(database))


def _create(database: Path) -> None:
    """Built on the local disk: MLflow's migrations are hundreds of small writes."""
    from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

    with tempfile.TemporaryDirectory() as scratch, atomic(database) as draft:
        fresh = Path(scratch, "mlflow.db")
        SqlAlchemyStore(sqlite_uri(fresh), artifact_root(database)).engine.dispose()
        with closing(sqlite3.connect(fresh)) as connection, connection:
            connection.execute("CREATE TABLE recolab_store (artifact_root TEXT)")
            connection.execute("INSERT INTO recolab_store VALUES (?)", [artifact_root(database)])
            connection.execute(f"PRAGMA user_version = {FORMAT}")
        shutil.copyfile(fresh, draft)


def _relocate(connection: sqlite3.Connection, root: str) -> None:
    """MLflow stores absolute paths, so a copy would otherwise write into the original."""
    (old,) = connection.execute("SELECT artifact_root FROM recolab_store").fetchone()
    if old == root:
        return
    for table, column in [*ABSOLUTE_LOCATIONS, ("recolab_store", "artifact_root")]:
        connection.execute(
            f"UPDATE {table} SET {column} = :root || substr({column}, length(:old) + 1) "
            f"WHERE substr({column} || '/', 1, length(:old) + 1) = :old || '/'",
            {"root": root, "old": old},
        )
