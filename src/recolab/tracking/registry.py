"""Promotion and rollback of the alias `champion`, with a history that is only ever added to."""

import json
import re
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime

from mlflow import MlflowClient
from mlflow.entities.model_registry import ModelVersion
from mlflow.exceptions import MlflowException

from recolab.runtime.errors import InputError, RecolabError, unknown
from recolab.tracking.gates import Verdict
from recolab.tracking.lease import lease
from recolab.tracking.provenance import user_name
from recolab.tracking.runs import Run
from recolab.tracking.store import connected, is_absent

CHAMPION = "champion"
HISTORY = "recolab.history."
MAX_REASON_LENGTH = 2000


@dataclass(frozen=True)
class Entry:
    """`action` is promoted, overridden, rolled back, or ungated for an alias moved by hand."""

    action: str
    version: str
    run_id: str
    reason: str = ""
    failed_gates: list[str] = field(default_factory=list)
    user: str = field(default_factory=user_name)
    time: str = field(default_factory=lambda: datetime.now(UTC).isoformat(timespec="seconds"))


def promote(
    run: Run,
    name: str,
    check: Callable[[Run | None], list[Verdict]],
    reason: str = "",
    override: bool = False,
) -> Entry:
    """`check` gets the champion, if there is another, and gives each gate's verdict."""
    _check_name(name)
    _check_reason(reason, required=override)
    _ = run.bundle  # no override promotes a model that does not load
    with connected() as client, lease(client, name):
        entries = _entries(client, name, record_manual_move=True)
        current = _champion(client, name)
        if current and current.run_id == run.run_id and entries[-1].action != "ungated":
            return entries[-1]
        is_rival = current is not None and current.run_id != run.run_id
        verdicts = check(
            Run(client, client.get_run(current.run_id)) if current and is_rival else None
        )
        failed = [verdict.gate for verdict in verdicts if not verdict.passed]
        if failed and not override:
            raise RecolabError(
                f"Not promoted; failed: {'; '.join(failed)}. "
                "--override with --reason promotes anyway."
            )
        if _registered(client, name) is None:
            client.create_registered_model(name)
        tags = {"recolab.gates": "overridden" if failed else "passed"}
        source = f"{run.stored.info.artifact_uri}/model"
        version = client.create_model_version(name, source, run.run_id, tags, description=reason)
        entry = Entry(
            "overridden" if failed else "promoted", str(version.version), run.run_id, reason, failed
        )
        return _move(client, name, entry, len(entries))


def rollback(name: str, reason: str = "") -> Entry:
    """Restore the champion before this one. Rolling back again goes one further."""
    _check_name(name)
    _check_reason(reason, required=False)
    with connected() as client, lease(client, name):
        _require(client, name)
        entries = _entries(client, name, record_manual_move=True)
        champions: list[Entry] = []
        for entry in entries:
            if entry.action == "rolled back":
                champions.pop()
            else:
                champions.append(entry)
        if len(champions) < 2:
            raise InputError(f"{name} has no earlier champion.")
        entry = Entry("rolled back", champions[-2].version, champions[-2].run_id, reason)
        return _move(client, name, entry, len(entries))


def history(name: str) -> list[Entry]:
    with connected() as client:
        _require(client, name)
        return _entries(client, name, record_manual_move=False)


def _move(client: MlflowClient, name: str, entry: Entry, number: int) -> Entry:
    """The alias moves first: after a kill between the two, the model reads as ungated."""
    client.set_registered_model_alias(name, CHAMPION, entry.version)
    _append(client, name, entry, number)
    return entry


def _append(client: MlflowClient, name: str, entry: Entry, number: int) -> None:
    client.set_registered_model_tag(
        name, f"{HISTORY}{number:05}", json.dumps(asdict(entry), ensure_ascii=False)
    )


def _entries(client: MlflowClient, name: str, record_manual_move: bool) -> list[Entry]:
    tags = getattr(_registered(client, name), "tags", {})
    entries = [Entry(**json.loads(tags[key])) for key in sorted(tags) if key.startswith(HISTORY)]
    current = _champion(client, name)
    version, run_id = (str(current.version), current.run_id) if current else ("", "")
    if version != (entries[-1].version if entries else ""):
        reason = f"the alias was {'moved' if current else 'removed'} outside recolab"
        entries.append(Entry("ungated", version, run_id, reason, user="unknown"))
        if record_manual_move:
            _append(client, name, entries[-1], len(entries) - 1)
    return entries


def _registered(client: MlflowClient, name: str) -> object | None:
    try:
        return client.get_registered_model(name)
    except MlflowException as error:
        if is_absent(error):
            return None
        raise


def _champion(client: MlflowClient, name: str) -> ModelVersion | None:
    version = getattr(_registered(client, name), "aliases", {}).get(CHAMPION)
    return client.get_model_version(name, str(version)) if version else None


def _require(client: MlflowClient, name: str) -> None:
    if _registered(client, name) is None:
        names = [model.name for model in client.search_registered_models()]
        raise unknown(
            "model", name, [n for n in names if not n.endswith(".promoting")], "the store"
        )


def _check_name(name: str) -> None:
    if not re.fullmatch(r"\w[\w.-]{0,199}", name):
        raise InputError(f"{name!r} is no model name: use letters, digits, '.', '_' and '-'.")


def _check_reason(reason: str, required: bool) -> None:
    if required and not reason.strip():
        raise InputError("An override needs --reason.")
    if len(reason) > MAX_REASON_LENGTH:
        raise InputError(f"A reason may have {MAX_REASON_LENGTH:,} characters at most.")
